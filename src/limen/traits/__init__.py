"""The multivariate probit for stages and measurements."""

from limen.traits.assumed import check_assumed, kept_apart, with_assumed
from limen.traits.common_factor import CommonFactor
from limen.traits.data import (
    Prepared,
    TraitData,
    check_identified,
    prepare,
    rare_levels,
    read_people,
    specialise,
    usable_people,
)
from limen.traits.fit import Estimation, estimate_traits, margin_notes
from limen.traits.frequencies import Frequencies, people_of
from limen.traits.groups.fit import estimate_grouped
from limen.traits.groups.rows import Grouping
from limen.traits.likelihood import QMC_POINTS, log_mean_probability, trait_order
from limen.traits.ml.candidate import fit_candidate
from limen.traits.ml.design_based import Sampled, fit_design_based
from limen.traits.ml.pairwise import pairwise_loglik
from limen.traits.ml.posterior_mode import approximate_posterior
from limen.traits.ml.search import Margins, fit_each_alone, fit_quickly, refit_subsets
from limen.traits.model.cells import Cells
from limen.traits.model.choosing import TraitNames, one_staged_trait, staged_traits
from limen.traits.model.definition import MEASUREMENT_FUNCTIONS, Trait, TraitModel, case_names
from limen.traits.model.from_parameters import given_corr, given_model
from limen.traits.model.naming import coef_name, transition_names
from limen.traits.model.non_parallel import NonParallelParameters, non_parallel_names
from limen.traits.model.one_trait_prior import OneTraitPrior
from limen.traits.model.parameters import Block, Parameters
from limen.traits.model.priors import TraitPriors
from limen.traits.model.specify import Formulas, Outline, check_link, learn_model
from limen.traits.model.zero_first_threshold import zeroes_first
from limen.traits.options import ASSUMED_CORR, TraitOptions
from limen.traits.ordinal.margin import Margin
from limen.traits.outliers import far_cells, outlier_limit
from limen.traits.result import TraitRegression
from limen.traits.uncertainty import estimate_and_draws, parameter_draws
