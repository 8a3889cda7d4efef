"""Estimating ages from traits."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from limen.age.bounds import Bounds, read_bounds
from limen.age.columns import typed_case, unused_notes
from limen.age.densities import Densities
from limen.age.gate.cases import ScreenedCases, screen_cases
from limen.age.model_set import Fits, ModelSet
from limen.age.posterior import AgeEstimates
from limen.age.reference_prior import prior_for
from limen.errors import InputError, note
from limen.tables import Missing, Table, as_frame, name_rows

CaseTable: TypeAlias = Table | Mapping[str, Any] | pd.Series


def estimate_age(
    fit: Fits,
    cases: CaseTable,
    *,
    prior: object = None,
    bounds: Bounds | None = None,
    dependence: float | None = None,
    independent: bool = False,
    traits: Iterable[str] | None = None,
    missing: Missing = (),
) -> AgeEstimates:
    """The posterior of each case's age, by integration over the model's uncertainty.

    Parameters
    ----------
    fit : TraitFit, or a list of them
        Of several models, one for which a case has no scores is passed over. A trait that two of
        them have is used by the first.
    cases : DataFrame, path, or for one case a dict or Series
        Scores in the scorer's own codes. Any trait or covariate may be blank or absent. A column
        of ages is never read.
    prior : Uniform, Gompertz, Empirical, Tabulated, MortalityFit or a frozen SciPy distribution
        There is no default.
    bounds : (least, greatest), optional
        Exact limits on age that are known apart from the scores. Each is a column of the cases, a
        number, or None. A blank is no limit.
    dependence : float, optional
        With several models, the correlation between two models' errors on one person, from 0 to 1.
        The default is 0.6.
    independent : bool
        Ignore the correlations. That gives intervals which are too narrow, and is for comparison.
    traits : list of str, optional
        Use only these traits.
    missing : list or dict, optional
        Codes that mean "unknown" in these cases, beside those that the model has.

    Returns
    -------
    AgeEstimates
        A case that is impossible under the model and the prior gets no numbers, and a reason.

    Examples
    --------
    >>> import limen
    >>> case = {"TO": 4, "ST": 3, "MI": "2-3", "MA": 1}
    >>> ages = limen.estimate_age(limen.load("auricular"), case, prior="reference")
    >>> ages.summary().columns.tolist()
    ['mode', 'median', 'mean', 'lower', 'upper', 'pieces']
    """
    models = ModelSet.of(fit, dependence, independent)
    belief, frame = prior_for(models.fits, prior), as_cases(cases)
    limits = read_bounds(frame, bounds, belief, missing)
    screened = screen_cases(models, frame, models.chosen(traits), belief, limits, missing)
    notes = screened.notes + unused_notes(models, frame, bounds or ())
    notes += unscored_notes(frame, screened)
    assumed = screened.evidence.assumptions()
    for message in notes + (assumed if dependence is None else []):
        note(message)
    models.diagnostics.warn()
    evidence, inverse = screened.evidence.distinct()
    return AgeEstimates(
        cases=frame,
        notes=(*notes, *assumed),
        evidence=evidence,
        densities=Densities.of(evidence, belief),
        inverse=inverse,
        refusals=screened.reasons,
        bounds=bounds,
        missing=missing,
    )


def unscored_notes(frame: pd.DataFrame, screened: ScreenedCases) -> list[str]:
    """A note on the cases that have no score, if there are any."""
    if not (blank := ~screened.evidence.in_use.any(axis=1) & ~screened.refused).any():
        return []
    return [
        f"Nothing is scored in {name_rows(frame, blank)}, or no score rules out a stage: with no "
        "evidence, there is no estimate."
    ]


def as_cases(cases: CaseTable) -> pd.DataFrame:
    """A table of cases, from a table or from one case."""
    if isinstance(cases, pd.Series):
        return pd.DataFrame([cases.to_dict()], index=[0 if cases.name is None else cases.name])
    if isinstance(cases, Mapping):
        if any(np.ndim(value) for value in cases.values()):
            raise InputError("A dict is one case, with one score for each trait. Use a DataFrame.")
        return typed_case(cases)
    return as_frame(cases, keep_empty=True).copy(deep=False)
