"""Estimating a category, such as sex, from traits: Bayes' rule over a model's levels."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from limen.age.bounds import check_bounds, no_bounds
from limen.age.cases import is_code
from limen.age.columns import unused_notes
from limen.age.curves import log_at_known_ages
from limen.age.estimate import CaseTable, as_cases, unscored_notes
from limen.age.evidence import Evidence
from limen.age.gate.cases import blanked, screen_cases
from limen.age.grids import age_grid
from limen.age.intervals import age_intervals
from limen.age.likelihood import prior_on_grid
from limen.age.model import AgeModel
from limen.age.model_set import ModelSet
from limen.age.posterior import with_reasons
from limen.age.priors import Prior, Uniform
from limen.age.reference.result import TraitFit
from limen.age.reference_prior import prior_for
from limen.errors import InputError, note
from limen.inference import mark
from limen.messages import listing
from limen.numerics import Bools, Floats, quadrature
from limen.tables import Missing, find_column, fold, name_rows, text_of

#: People of exact age are screened together, in so many bands of age.
_BANDS = 16


def estimate_group(
    fit: TraitFit,
    cases: CaseTable,
    group: str,
    *,
    prior: Mapping[Any, float] | None = None,
    age_prior: object = None,
    traits: Iterable[str] | None = None,
    missing: Missing = (),
) -> pd.DataFrame:
    """The probability that each case belongs to each level of one of the model's predictors.

    Parameters
    ----------
    fit : TraitFit
        A model with the group among its predictors, such as ``chin + brow ~ Sex``.
    cases, traits, missing
        As for `estimate_age`. A column of the group is never read. If the model has an age, its
        column may hold ages, classes such as ``40-49``, or blanks.
    group : str
        The predictor to estimate.
    prior : dict
        Each level's probability before the scores are seen. There is no default.
    age_prior : optional
        A prior as for `estimate_age`, over which an age that is not known exactly is averaged. By
        default it is uniform over the reference sample's ages.

    Returns
    -------
    DataFrame
        A column for each level. A case with nothing scored gets blanks. So does an impossible one,
        and a column ``reason`` then says why.
    """
    if not isinstance(fit, TraitFit):
        raise InputError(f"estimate_group takes one trait model, not {type(fit).__name__}.")
    fit.model.check_probit("estimate_group needs")
    model, models, frame = fit.model, ModelSet((fit,)), as_cases(cases)
    name, levels = _levels(model, group)
    shares = _prior_shares(prior, name, levels)
    frame[find_column(frame, name) or name] = np.nan
    limits = _ages(fit, blanked(frame, missing))
    exact = limits[:, 0] == limits[:, 1]
    belief, notes = _age_prior(fit, age_prior, frame, exact)
    check_bounds(frame[~exact], limits[~exact], belief)

    # Exact ages need no prior, so the screen reaches them all.
    ends = [*belief.support, *limits[exact].ravel()]
    reach = belief if (min(ends), max(ends)) == belief.support else Uniform(min(ends), max(ends))
    bounds = np.where(exact[:, None], _bands(limits[:, 0], reach), np.clip(limits, *belief.support))
    screened = screen_cases(models, frame, models.chosen(traits), reach, bounds, missing)
    scored = screened.evidence.in_use[:, 0]
    for message in (
        *screened.notes,
        *unused_notes(models, frame),
        *unscored_notes(frame, screened),
        *notes,
    ):
        note(message)

    probabilities = np.full((len(frame), len(levels)), np.nan)
    evidence, inverse = replace(screened.evidence, bounds=limits)[scored].distinct()
    if len(evidence):
        logs = np.column_stack([_log_evidence(evidence, name, one, belief) for one in levels])
        logs = np.where(shares > 0, logs, -np.inf)
        weights = shares * np.exp(logs - logs.max(axis=1, keepdims=True))
        probabilities[scored] = (weights / weights.sum(axis=1, keepdims=True))[inverse]
    table = pd.DataFrame(probabilities, frame.index, pd.Index(map(text_of, levels), name=name))
    return mark(with_reasons(table, screened.reasons), fit.diagnostics)


def _log_evidence(evidence: Evidence, name: str, level: object, prior: Prior) -> Floats:
    """Each case's log probability at one level, up to a constant that all levels share."""
    (fit,), (cases,) = evidence.models, evidence.cases
    cases = replace(cases, covariates=cases.covariates.assign(**{name: level}))
    exact, logs = evidence.bounds[:, 0] == evidence.bounds[:, 1], np.empty(len(cases))
    if exact.any():
        ages = evidence.bounds[exact, 0]
        logs[exact] = log_at_known_ages(fit.model, fit.parameters, fit.drift, cases[exact], ages)
    others = np.flatnonzero(~exact)
    for rows, part, own in replace(evidence, cases=(cases,))[others].parts(prior):
        grid, weight = prior_on_grid([fit], own)
        curves = part.log_likelihood(grid, weight)
        logs[others[rows]] = logsumexp(curves, axis=1, b=weight * quadrature(grid))
    return logs


def _levels(model: AgeModel, group: object) -> tuple[str, list[Any]]:
    """The model's name for the group, and its labels or its numeric codes."""
    groups = {
        name: list(design.levels.get(name) or model.covariates[name][0])
        for name, design in model.predictors.items()
        if name in design.levels or is_code(model.covariates.get(name, ([], []))[0])
    }
    for name, levels in groups.items():
        if fold(name) == fold(group):
            return name, levels
    raise InputError(
        f"{group!r} is not a categorical predictor of the model: those are "
        f"{listing(map(repr, groups)) or 'none'}. Fit a model with the group in its formula."
    )


def _prior_shares(prior: object, name: str, levels: list[Any]) -> Floats:
    """The user's ``prior=``, in the order of the levels."""
    labels = list(map(text_of, levels))
    given = {fold(text_of(k)): v for k, v in prior.items()} if isinstance(prior, Mapping) else {}
    if set(given) != set(map(fold, labels)):
        found = "has no default, as it changes the answer" if prior is None else f"is {prior!r}"
        raise InputError(
            f"prior= {found}. Give a probability for each level of {name!r}, such as "
            f"{dict.fromkeys(labels, round(1 / len(labels), 3))}."
        )
    shares = [given[fold(label)] for label in labels]
    if (
        not all(isinstance(s, Real) and float(s) >= 0 for s in shares)
        or abs(sum(shares) - 1) > 0.02
    ):
        raise InputError(
            f"The prior's probabilities must be 0 or more and sum to 1, not {prior!r}."
        )
    return np.array(shares, dtype=float)


def _ages(fit: TraitFit, frame: pd.DataFrame) -> Floats:
    """The limits (case, 2) of age: equal if it is exact. In a model without age, all are 0."""
    model = fit.model
    if model.age is None:
        return np.zeros((len(frame), 2))
    if find_column(frame, model.age) is None:
        return no_bounds(len(frame))
    codes = model.predictors[model.age].missing[model.age]
    limits = np.column_stack(age_intervals(frame, model.age, codes))
    if model.is_age and fit.span[0] >= 0 and (negative := limits[:, 1] < 0).any():
        raise InputError(
            f"Column {model.age!r} has the negative age {limits[negative][0, 1]:g} in "
            f"{name_rows(frame, negative)}. Correct it, or leave it blank if it is unknown."
        )
    return np.where(np.isnan(limits), no_bounds(len(frame)), limits)


def _age_prior(
    fit: TraitFit, given: object, frame: pd.DataFrame, exact: Bools
) -> tuple[Prior, list[str]]:
    """The prior for the ages that are not exact, and a note if it had to be assumed."""
    if given is not None and fit.age is None:
        raise InputError("age_prior= is for a model with an age, and this one has none.")
    if given is not None:
        return prior_for(fit, given), []
    if exact.all():
        return Uniform(*fit.span), []
    unknown = f"There is no exact {fit.model.noun} in {name_rows(frame, ~exact)}"
    if not (fit.reference and fit.reference.ages):
        raise InputError(f"{unknown}, and the model has no reference sample. Give age_prior=.")
    return Uniform(*fit.span), [
        f"{unknown}, so it was averaged evenly over the reference sample's, {fit.span[0]:.4g} to "
        f"{fit.span[1]:.4g}. Choose another prior with age_prior= (--age-prior)."
    ]


def _bands(ages: Floats, prior: Prior) -> Floats:
    """Limits (case, 2) around each age: its own band and the next on each side."""
    edges = age_grid(*prior.support, prior.median(), _BANDS + 1)
    band = np.searchsorted(edges, ages)
    return np.asarray(edges[np.clip(np.c_[band - 2, band + 1], 0, _BANDS)])
