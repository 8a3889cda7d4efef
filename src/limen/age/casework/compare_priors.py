"""The same cases under several priors."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from limen.age.bounds import Bounds
from limen.age.estimate import CaseTable, as_cases, estimate_age
from limen.age.model_set import Fits
from limen.age.priors import Prior
from limen.age.reference_prior import prior_for
from limen.checks import check_level
from limen.errors import InputError
from limen.tables import Missing

Priors = Mapping[str, object] | list[object] | tuple[object, ...]


def compare_priors(
    fit: Fits,
    cases: CaseTable,
    priors: Priors,
    *,
    level: float = 0.95,
    bounds: Bounds | None = None,
    dependence: float | None = None,
    independent: bool = False,
    traits: Iterable[str] | None = None,
    missing: Missing = (),
) -> pd.DataFrame:
    """Each case's estimate under each of several priors.

    Parameters
    ----------
    fit, cases, bounds, dependence, independent, traits, missing
        As for `estimate_age`.
    priors : list, or dict by name
    level : float
        The probability of the regions.

    Returns
    -------
    DataFrame
        The columns of `AgeEstimates.summary`. The index is the cases' own with the prior's name
        added, and a case's rows are together.

    Examples
    --------
    >>> import limen
    >>> priors = {"flat": limen.Uniform(15, 110), "young": limen.Gompertz(0.02, 0.05)}
    >>> table = limen.compare_priors(limen.load("auricular"), {"TO": 4, "ST": 3}, priors)
    >>> table.index.tolist()
    [(0, 'flat'), (0, 'young')]
    """
    beliefs, level, frame = named_priors(fit, priors), check_level(level), as_cases(cases)
    traits = traits if traits is None or isinstance(traits, str) else list(traits)
    estimates = {
        name: estimate_age(
            fit,
            frame,
            prior=prior,
            bounds=bounds,
            dependence=dependence,
            independent=independent,
            traits=traits,
            missing=missing,
        )
        for name, prior in beliefs.items()
    }
    return by_case_and_prior({name: ages.summary(level) for name, ages in estimates.items()})


def named_priors(fit: Fits, priors: Priors) -> dict[str, Prior]:
    """The user's priors, checked, under their own names or their descriptions."""
    if not isinstance(priors, Mapping | list | tuple) or not priors:
        raise InputError(
            f"priors must be a list of priors, or a dict of them by name, not {priors!r}."
        )
    if isinstance(priors, Mapping):
        return {name: prior_for(fit, prior) for name, prior in priors.items()}
    beliefs = [prior_for(fit, prior) for prior in priors]
    names = [repr(belief) for belief in beliefs]
    if len(set(names)) < len(names):  # two tables of ages can have one description
        names = [f"{k}: {name}" for k, name in enumerate(names, 1)]
    return dict(zip(names, beliefs, strict=True))


def by_case_and_prior(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """One table from those of the same cases under each prior."""
    parts = [table.assign(prior=name) for name, table in tables.items()]
    order = np.arange(sum(map(len, parts))).reshape(len(parts), -1).T.ravel()
    return pd.concat(parts).iloc[order].set_index("prior", append=True)
