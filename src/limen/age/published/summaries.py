"""A model from the number of people in each stage, and the mean and sd of their ages.

Those figures describe age given the stage, and so mirror the ages of the sample. The model is of
stage given age, and does not. Each stage's ages are rebuilt from its mean and sd, and the probit on
log age is fitted to them.
"""

from dataclasses import replace
from itertools import permutations
from typing import Any, cast

import numpy as np
import pandas as pd
from scipy.special import ndtr, stdtrit

from limen.age.model import AgeModel, check_scorable
from limen.age.published.correlation import published_pairs, with_pairs
from limen.age.published.rebuilt_ages import rebuilt_ages
from limen.age.published.record import Published
from limen.age.published.rows import (
    AGE,
    DeclaredStages,
    by_trait,
    declared_stages,
    formula_of,
    read_rows,
    refuse,
    refuse_reversal,
)
from limen.age.reference.age_basis import AgeBasis
from limen.age.reference.options import Options
from limen.age.reference.result import TraitFit
from limen.age.reference.totals import Reference
from limen.deferred import Deferred
from limen.errors import note
from limen.inference import NormalApproximation
from limen.numerics import Ints
from limen.tables import Design, Missing, Stages, Table, check_limit
from limen.traits import (
    Outline,
    Prepared,
    approximate_posterior,
    check_identified,
    estimate_traits,
    margin_notes,
    prepare,
)

#: Two stages are out of order if their difference is rarer than this many sds of a normal, and
#: also above this many sds of their ages. Smaller reversals are normal in real tables.
_REVERSED_Z, _REVERSED_SIZE = 4, 0.5
_MOST_PEOPLE = 1_000_000


def from_stage_summaries(
    table: Table, stages: DeclaredStages, corr: Any, scorable: Any, sides: str, missing: Missing
) -> TraitFit:
    """See `TraitFit.from_stage_summaries`."""
    rows = read_rows(table, ["n", "mean", "sd"])
    _check_figures(rows)
    rows = rows.astype({"n": int})
    declared, found = declared_stages(rows, stages), {}
    for name, own in by_trait(rows).items():
        found[name] = Stages.learn(name, [rows["stage"].iloc[own]], declared.get(name), missing)
        _check_order(rows, own, found[name])

    outline = Outline.parse(formula_of(rows, f"log({AGE})"), None)
    bare = outline.model(Design.declare, lambda response: found[response.text], sides, missing)
    model = AgeModel.of(bare, AGE, scorable=check_scorable(bare, scorable))
    pairs, assumed = published_pairs(model, corr)
    people = _rebuilt(rows)
    prepared = prepare(model, model.variables(people), model.cells(people))
    check_identified(prepared)
    options = Options(method="ml", correlation="shrunk", drift=False)
    fitted = estimate_traits(prepared, options, 0)
    for message in (notes := margin_notes(prepared, fitted.margins)):
        note(message)
    fitted.diagnostics.warn()
    model = cast(AgeModel, prepared.model)
    posterior = None
    if fitted.mode is None:  # one trait, for which the plain maximum is reported
        mode = approximate_posterior(prepared.standard, fitted.margins.penalised, options)
        posterior = mode.in_user_units(prepared)
    source = "numbers of people in each stage, with the mean and sd of their ages"
    return TraitFit(
        model=model,
        options=options,
        estimates=with_pairs(cast(NormalApproximation, fitted.estimates), pairs),
        diagnostics=fitted.diagnostics,
        reference=_totals(model, prepared, notes),
        basis=Deferred.of(AgeBasis(posterior)),
        source=Published(source, rows.reset_index(drop=True), assumed),
    )


def _check_figures(rows: pd.DataFrame) -> None:
    n, mean, sd = rows[["n", "mean", "sd"]].to_numpy().T
    refuse(rows, ~(n >= 0) | (n != n.round()), "n must be a whole number of people.")
    check_limit(n.sum(), _MOST_PEOPLE, "people", "Check the column n.")
    refuse(rows, (n > 0) & ~(mean > 0), "the mean age must be a number above 0.")
    refuse(rows, (n > 1) & np.isnan(sd), "the sd is blank. It may be so only for one person.")
    refuse(
        rows,
        (n > 1) & (sd > mean * np.sqrt(n)),
        "the sd is too large for ages above 0 with that mean. Check the order of the columns.",
    )


def _check_order(rows: pd.DataFrame, own: Ints, stages: Stages) -> None:
    """Refuse two stages whose mean ages are reversed far beyond sampling error, by a t test."""
    own = own[rows["n"].to_numpy()[own] > 0]
    first, last = stages.intervals(rows["stage"].iloc[own])
    n, mean, sd = np.nan_to_num(rows[["n", "mean", "sd"]].to_numpy()[own].T)
    if not (df := (n - 1).sum()):
        return
    # Each stage's variance leans a little on the trait's, as that of two or three people is noise.
    squares = (n - 1) * sd**2
    variance, limit = (squares + 2 * squares.sum() / df) / (n + 1), -stdtrit(df, ndtr(-_REVERSED_Z))
    for a, b in permutations(range(len(own)), 2):
        error = np.sqrt(variance[a] / n[a] + variance[b] / n[b])
        spread = np.sqrt((variance[a] + variance[b]) / 2)
        if last[a] < first[b] and mean[a] - mean[b] > max(limit * error, _REVERSED_SIZE * spread):
            refuse_reversal(rows, own[a], own[b], "far beyond sampling error")


def _rebuilt(rows: pd.DataFrame) -> pd.DataFrame:
    """A row for each person of each trait, with the other traits blank."""
    rows, parts = rows[rows["n"] > 0], []
    for trait, own in by_trait(rows).items():
        ages = rebuilt_ages(*rows[["n", "mean", "sd"]].to_numpy()[own].T)
        stages = rows["stage"].iloc[own].repeat(list(map(len, ages)))
        parts.append(pd.DataFrame({AGE: np.concatenate(ages), trait: stages.to_numpy()}))
    return pd.concat(parts, ignore_index=True)


def _totals(model: AgeModel, prepared: Prepared, notes: list[str]) -> Reference:
    """The traits are taken to be of one sample, which is as large as that of the fullest."""
    rebuilt = "The ages were rebuilt from each stage's mean and sd, so their range is approximate."
    totals = Reference.of(model, prepared, len(prepared.own), [rebuilt, *notes])
    return replace(totals, people=max(totals.scored.values()))
