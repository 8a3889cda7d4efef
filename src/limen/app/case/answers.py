"""The parts of the screen that follow the scores. Each is asked for alone, the posterior first."""

import re
from collections.abc import Callable
from functools import partial

import numpy as np

from limen.age import AgeEstimates, name_claim
from limen.app import wording
from limen.app.case.entries import Case
from limen.app.charts import Chart
from limen.app.web import FieldError, Reply, fragment
from limen.errors import InputError

_macro = partial(fragment, "case/answers.html")

#: A conflict this improbable is pointed out, as in a report.
_CONFLICT = 0.05
#: So many traits are suggested, if each narrows the region by this share.
_SUGGESTED, _WORTHWHILE = 3, 0.01
_FLAGS = {
    "outside_reference": "Part of this estimate lies beyond the ages of the reference sample, "
    "where the model is untested.",
    "at_lower_edge": "The region reaches the youngest age that the prior allows, which decides "
    "where it starts.",
    "at_upper_edge": "The region reaches the oldest age that the prior allows, which decides "
    "where it ends.",
}
#: Notes that only repeat what the screen shows.
_EVIDENT = ("The cases have no column", "Nothing is scored")


def posterior(case: Case) -> Reply:
    """The region, the median and the curve; or why there are none."""
    case.cells()
    if not case.scored or not (ages := _unrefused(case)).has_evidence.iloc[0]:
        return without_estimate("")
    summary, pieces = ages.summary().iloc[0], ages.regions()[["lower", "upper"]].to_numpy()
    start, end = (ages.quantile(share).iloc[0] for share in (0.002, 0.998))
    (low, high), margin = ages.prior.support, (end - start) / 3
    density, flags = ages.density.to_numpy()[0], ages.flags().iloc[0].dropna()
    chart = Chart(max(low, start - margin), min(high, end + margin), 1.05 * density.max())
    notes = (
        []
        if ages.diagnostics.converged
        else ["The model’s fit did not converge. Do not rely on it."]
    )
    notes += [_about_one(note) for note in ages.notes if not note.startswith(_EVIDENT)]
    notes += [words for flag, words in _FLAGS.items() if flags.get(flag)]
    curves = ages.grid, density, ages.prior.pdf(ages.grid)
    return {
        "estimated": True,
        "html": {
            "estimate": _macro(
                "estimate", case, summary["median"], pieces, len(notes), chart, *curves
            ),
            "dock": _macro("dock", case, summary["median"], pieces),
            "notes": _macro("notes", notes),
        },
    }


def without_estimate(reason: str) -> Reply:
    """What stands in for the posterior."""
    html = {"estimate": _macro("no_estimate", reason), "notes": ""}
    return {"estimated": False, "html": html | {"dock": _macro("no_dock", reason)}}


def under_prior(key: str, case: Case) -> Reply:
    """The answer under one of the priors on offer."""
    summary = case.estimate(key).summary().iloc[0]
    return {"html": {f"under-{key}": _macro("under_prior", summary)}}


def conflict(case: Case) -> Reply:
    """Which trait is most at odds with the others, and whether that is unusual."""
    found = case.estimate().conflict().iloc[0]
    row, unusual = case.sheet.row_of(found["trait"]), found["p_value"] <= _CONFLICT
    mark = f"Looks {'older' if found['departure'] > 0 else 'younger'} than the rest"
    return {
        "html": {"conflict": _macro("conflict", found, row, unusual, np.isnan(found["p_value"]))},
        "marks": {row.trait.column: mark} if row and unusual else {},
    }


def next_traits(case: Case) -> Reply:
    """The unscored traits that would narrow the region most."""
    gains = case.estimate().next_traits().droplevel(0)["narrowing"]
    best = gains[gains >= _WORTHWHILE].head(_SUGGESTED)
    rows = [(row, gain) for trait, gain in best.items() if (row := case.sheet.row_of(trait))]
    return {
        "html": {
            "next": _macro("next_traits", rows, len(gains), case.scored < len(case.sheet.rows))
        }
    }


def older_than(case: Case) -> Reply:
    """The probability of being older than the age that was typed."""
    ages = case.estimate()
    low, high = ages.prior.support
    answers = (
        _macro("older_than", case, age, ages.older_than(age).iloc[0], low, high)
        for age in case.older_than()
    )
    return {"html": {"older": "".join(answers)}}


def claimed_age(case: Case) -> Reply:
    """The likelihood ratio of the claim that was typed."""
    if (claim := case.claim()) is None:
        return {"html": {"claim": ""}}
    try:
        ratio = case.estimate().likelihood_ratio(claim, against="outside").iloc[0]
    except InputError as error:
        message = re.sub(r"The prior .+? rules", "The prior rules", wording.plain(error))
        raise FieldError({"claimed_age": message}) from error
    return {"html": {"claim": _macro("claimed_age", name_claim(claim), ratio)}}


def _unrefused(case: Case) -> AgeEstimates:
    """The estimate. A refusal goes beside the scores that it names."""
    ages = case.estimate()
    if not (reason := ages.refusals[0]):
        return ages
    scores, _, fault = wording.plain(reason).partition(": ")
    named = [c for c in case.entries.scores if re.search(rf"(?:^|, | and ){re.escape(c)} ", scores)]
    if not named:
        raise InputError(f"{reason}.")
    raise FieldError({f"score:{c}": f"{fault[0].upper()}{fault[1:].rstrip('.')}." for c in named})


def _about_one(note: str) -> str:
    return re.sub(r",? in row 0\b", "", wording.plain(note))


PARTS: dict[str, Callable[[Case], Reply]] = {
    "conflict": conflict,
    "next": next_traits,
    "older": older_than,
    "claim": claimed_age,
    **{f"under-{key}": partial(under_prior, key) for key in ("reference", "flat", "young", "old")},
}
