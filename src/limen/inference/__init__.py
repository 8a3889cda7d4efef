"""What every model family shares: estimates, sampling, maxima, diagnostics and saved files."""

from limen.inference.arrays import Arrays
from limen.inference.diagnostics import Diagnostics, judge_draws, judge_search, mark
from limen.inference.estimates import Draws, Estimates, NormalApproximation, Quantity
from limen.inference.fit import Fit, Pointwise, held_rows
from limen.inference.groups.coordinates import GroupCoordinates, prepare_groups
from limen.inference.groups.effects import (
    GroupEffects,
    Predictions,
    check_levels,
    even_nodes,
    over_effects,
    sd_names,
)
from limen.inference.groups.quadrature import GroupedRows, first_guess
from limen.inference.intervals import equal_tailed, evenly_spaced
from limen.inference.likelihood import Predictor, RowLikelihood, log_likelihood, row_scores
from limen.inference.maximum import LinearPrior, outer_product_objective
from limen.inference.metropolis import TALL, try_metropolis
from limen.inference.mixing import Mixing, measure_mixing
from limen.inference.names import (
    CORRELATION,
    POSITIVE,
    REAL,
    SHARE,
    Name,
    Support,
    by_support,
    places_by_variable,
)
from limen.inference.nuts import (
    NutsRun,
    Sampler,
    asked_sampler,
    check_sampler,
    declared_draws,
    run_nuts,
)
from limen.inference.regression.check import BinCheck, Binned
from limen.inference.regression.designs import CANNOT_IDENTIFY, check_boundaries, orthonormal_basis
from limen.inference.regression.effects import marginal_effects, ratios
from limen.inference.regression.model import Model
from limen.inference.regression.observations import Observations
from limen.inference.regression.priors import MeanAndSd, check_normal_priors, design_priors
from limen.inference.regression.problem import FLAT, Problem
from limen.inference.regression.result import REJECTED, Prior, Regression
from limen.inference.regression.rows import BLOCK, Rows
from limen.inference.regression.tally import Sources, Tally, read_tally
from limen.inference.regression.tally_fit import TallyFit
from limen.inference.saved import schema
from limen.inference.saved.privacy import check_no_rare_level, count_rare_levels
from limen.inference.saved.schema import recast, recast_optional, to_plain
from limen.inference.saved.store import Saved, damaged, read_fit
from limen.inference.survey.design import FittedSurvey, Survey, choose_method
from limen.inference.survey.frequencies import read_frequencies, warn_of_weights
from limen.inference.survey.variance import Sample, rao_scott
from limen.inference.user_programs import sample
from limen.inference.whitening import StanProblem, Whitening
