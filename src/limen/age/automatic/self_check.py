"""A quick cross-validation, which a model makes of itself when it is fitted."""

from dataclasses import replace

import pandas as pd

from limen.age.model_set import ModelSet
from limen.age.priors import Empirical
from limen.age.reference.folds import FOLDS, refit_folds
from limen.age.reference.result import TraitFit
from limen.age.validation.result import Validation
from limen.age.validation.run import quiet_estimates
from limen.deferred import Deferred

_MOST_TESTED = 400


def self_check(fit: TraitFit, frame: pd.DataFrame) -> Validation:
    """Estimate each fold's ages under parameters fitted to the other folds.

    Unlike `cross_validate`, it keeps the formulas and the drift that the whole table gave.
    """
    prepared = fit.prepared()
    ages, table = prepared.variables[fit.age].to_numpy(), frame.loc[prepared.variables.index]
    parts = []
    for refit in refit_folds(fit.model, prepared, fit.options, _MOST_TESTED, FOLDS):
        basis = replace(fit.basis.value, posterior=refit.posterior, factor=refit.factor)
        own = ModelSet((replace(fit, basis=Deferred.of(basis), data=None),))
        tested, prior = refit.held_out, Empirical(ages[refit.training])
        parts.append((tested, quiet_estimates(own, table.iloc[tested], prior, None)))
    name = "Empirical, from each training fold"
    return Validation.of(table, ages, parts, name, FOLDS, fit.checksum, None)
