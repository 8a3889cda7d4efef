"""The case report: a page for each case, with all that its estimate rests on."""

import datetime
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from limen.age import (
    AgeEstimates,
    Claim,
    Priors,
    check_age,
    estimate_age,
    name_claim,
    named_priors,
    reference_ages,
    several_claims,
    share_older,
    unused_columns,
)
from limen.checks import check_level
from limen.errors import DataWarning, InputError
from limen.files import REPORT_FILE, PathLike, check_writable
from limen.plots import age_posterior, new_axes
from limen.reports import wording
from limen.reports.errors import validated_errors
from limen.reports.page import picture, write_page
from limen.reports.scores import covariate_entries, trait_entries

#: A conflict this improbable is flagged.
_CONFLICT = 0.05


@dataclass(frozen=True)
class _Estimate:
    """One case under one prior."""

    prior: str
    summary: dict[str, float]
    pieces: list[tuple[float, float]]
    flags: dict[str, Any]  # None where blank
    older: list[tuple[float, float, float | None]]  # an age; its probability after and before
    ratios: list[float]  # of each claim
    reason: str  # why there is no estimate, or empty


def write_report(
    ages: AgeEstimates,
    path: PathLike,
    *,
    level: float = 0.95,
    older_than: float | Sequence[float] = (),
    claimed_age: Claim | list[Claim] | None = None,
    priors: Priors | None = None,
    analyst: str = "",
    laboratory: str = "",
    date: object = None,
) -> None:
    """Write one self-contained HTML file, in which each case starts a page and can be signed.

    Of the cases' table, only the names, traits and covariates are shown. A column of ages is not.

    Parameters
    ----------
    ages : AgeEstimates
    path : str or path
    level : float
        The probability of the regions.
    older_than : float or list of float
        Adds the probability of being older than each of these ages.
    claimed_age : float or (float, float), or a list of such pairs, optional
        Adds its likelihood ratio against the ages outside it: see `AgeEstimates.likelihood_ratio`.
    priors : list, or dict by name, optional
        Adds the same results under these other priors.
    analyst, laboratory : str, optional
        Left out, each gets a line to write on.
    date : str or date, optional
        By default, today.
    """
    if not isinstance(ages, AgeEstimates):
        raise InputError(f"Expected the result of limen.estimate_age, not {type(ages).__name__}.")
    check_writable(path, REPORT_FILE)
    level, limits = check_level(level), [check_age(a) for a in np.array(older_than, object).flat]
    claims = several_claims(claimed_age)
    estimates = [(repr(ages.prior), ages), *_under_other_priors(ages, priors)]
    results = [_results(name, one, level, limits, claims) for name, one in estimates]
    units = {fit.age_unit for fit in ages.fits}
    write_page(
        path,
        "reports/case.html",
        cases=list(_cases(ages, results, level)),
        fits=ages.fits,
        diagnostics=ages.diagnostics,
        independent=ages.independent,
        level=f"{100 * level:g}%",
        claims=[(*claim, name_claim(claim)) for claim in claims],
        unused=unused_columns(ages.models, ages.cases, ages.bounds or ()),
        noun=ages.models.noun,
        unit=f" {units.pop()}" if len(units) == 1 and all(units) else "",
        signed={
            "Analyst": analyst,
            "Laboratory": laboratory,
            "Date": date or datetime.date.today(),
        },
        rare=_CONFLICT,
        say=wording,
    )


def _cases(
    ages: AgeEstimates, results: list[list[_Estimate]], level: float
) -> Iterator[dict[str, Any]]:
    """What the template shows of each case."""
    _, first = np.unique(ages.inverse, return_index=True)

    @cache
    def plot(curve: int) -> str:
        ax = new_axes(size=(7.2, 2.5))
        return picture(
            age_posterior(ages, int(first[curve]), level=level, independent=False, ax=ax)
        )

    names, conflicts = ages.models.case_names(ages.cases), _records(ages.conflict())
    traits, covariates = trait_entries(ages), covariate_entries(ages)
    for k, curve in enumerate(ages.inverse.tolist()):
        own = ages.evidence[[curve]]
        scored = int(own.scored.sum())
        yield {
            "name": ("" if pd.isna(names[k]) else str(names[k])) or f"without a name (no. {k + 1})",
            "traits": [entries[k] for entries in traits],
            "covariates": [entries[k] for entries in covariates],
            "scored": scored,
            "fits": own.fits,
            "errors": [
                validated_errors(ages.fits[n], own.cases[n].cells.scored[0]) for n in own.numbers
            ],
            "known": reference_ages(own.fits),
            "prior": ages.densities.one(curve).prior,
            "assumptions": own.assumptions(),
            "estimates": [result[k] for result in results],
            "conflict": conflicts[k],
            "plot": plot(curve) if scored else None,
        }


def _under_other_priors(
    ages: AgeEstimates, priors: Priors | None
) -> Iterator[tuple[str, AgeEstimates]]:
    used = np.array(ages.models.traits)[ages.evidence.scored.any(axis=0)].tolist()
    for name, prior in ({} if priors is None else named_priors(ages.models.fits, priors)).items():
        with warnings.catch_warnings(action="ignore", category=DataWarning):  # given once already
            again = estimate_age(
                ages.fits,
                ages.cases,
                prior=prior,
                bounds=ages.bounds,
                dependence=ages.dependence,
                independent=ages.independent,
                traits=used or None,
                missing=ages.missing,
            )
        yield name, again


def _results(
    name: str, ages: AgeEstimates, level: float, limits: list[float], claims: Sequence[Claim]
) -> list[_Estimate]:
    summaries, flags = _records(ages.summary(level)), _records(ages.flags(level))
    curve, lower, upper = ages.densities.regions(level)
    older = [(age, ages.older_than(age).to_numpy(), _before(ages, age)) for age in limits]
    ratios = [ages.likelihood_ratio(claim, against="outside").tolist() for claim in claims]
    return [
        _Estimate(
            name,
            summaries[k],
            list(zip(lower[curve == own], upper[curve == own], strict=True)),
            flags[k],
            [(age, after[k], before[own]) for age, after, before in older],
            [ratio[k] for ratio in ratios],
            ages.refusals[k],
        )
        for k, own in enumerate(ages.inverse)
    ]


def _before(ages: AgeEstimates, age: float) -> dict[int, float | None]:
    """By curve, the prior probability of being older, or None if the prior settles the question."""
    shares: dict[int, float | None] = {}
    for part in ages.densities.parts:
        grid, belief = part.grid, part.prior.pdf(part.grid)
        in_doubt = belief[grid < age].any() and belief[grid > age].any()
        share = float(share_older(grid, belief[None], age)[0]) if in_doubt else None
        shares |= dict.fromkeys(part.rows.tolist(), share)
    return shares


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    return list(table.astype(object).where(table.notna(), None).to_dict("records"))
