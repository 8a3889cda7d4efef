"""Age from traits: reference models, priors, posteriors, casework and validation."""

from limen.age.automatic.columns import measurements, usual_covariates
from limen.age.automatic.fit import fit_age_model
from limen.age.bounds import Bounds, no_bounds
from limen.age.cases import Cases, completions, covariate_kinds
from limen.age.casework.claims import (
    Claim,
    check_age,
    claimed_range,
    name_claim,
    several_claims,
    share_older,
)
from limen.age.casework.compare_priors import (
    Priors,
    by_case_and_prior,
    compare_priors,
    named_priors,
)
from limen.age.casework.flags import flag_notes
from limen.age.columns import share_out, unused_columns, unused_notes
from limen.age.curves import cases_at_once, log_curves
from limen.age.densities import Part
from limen.age.estimate import estimate_age
from limen.age.evidence import Evidence
from limen.age.gate.cases import ScreenedCases, blanked, screen_cases
from limen.age.grids import resolving_grid
from limen.age.groups import estimate_group
from limen.age.hpd import sample_hpd
from limen.age.intervals import AgeColumns, age_intervals
from limen.age.likelihood import check_age_model, finest_grid, log_likelihood
from limen.age.model import AgeModel, along_age, called_age
from limen.age.model_set import Fits, ModelSet, reference_ages
from limen.age.non_parallel.result import NonParallelFit
from limen.age.posterior import SUMMARY_COLUMNS, AgeEstimates, summarise_densities, with_reasons
from limen.age.priors import Empirical, Gompertz, Prior, Tabulated, Uniform
from limen.age.published.record import Published
from limen.age.reference.classes import at_middles
from limen.age.reference.fit import fit_traits
from limen.age.reference.options import Options
from limen.age.reference.result import TraitFit
from limen.age.reference.totals import Reference
from limen.age.reference_prior import ReferenceAges
from limen.age.stages.curves import (
    At,
    StageCurves,
    check_ages,
    check_uses_age,
    evenly,
    held_covariates,
    labels_of,
    predictors_at,
    stage_shares,
    with_limits,
)
from limen.age.stages.transitions import family
from limen.age.validation.result import Validation
from limen.age.validation.run import cross_validate, recorded_ages, validate
