"""Predicted probabilities of stages, and how they change with each predictor."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from limen.errors import InputError
from limen.inference import (
    POSITIVE,
    SHARE,
    Name,
    Predictions,
    Quantity,
    marginal_effects,
    over_effects,
    ratios,
)
from limen.numerics import Floats, Ints, Numbers, distinct_rows
from limen.tables import name_rows
from limen.traits.model.definition import TraitModel
from limen.traits.ordinal.margin import Margin

#: How many rows meet all the draws at once, and how many draws an average over a sample takes.
_ROWS, _DRAWS = 256, 400


def predict_stages(
    model: TraitModel,
    margin: Margin,
    variables: pd.DataFrame,
    fitted: Predictions,
    groups: Ints,
    level: float,
) -> pd.DataFrame:
    """Each row's probability of each stage, with its sd and interval."""
    if not len(variables):
        raise InputError("The table has no rows to predict.")
    for name, values in variables.items():
        if (blank := values.isna().to_numpy()).any():
            raise InputError(
                f"Column {name!r} is blank in {name_rows(variables, blank)}, so nothing can be "
                "predicted there. Fill it in, or remove the row."
            )
    x, w = model.matrices(variables)
    first, inverse = distinct_rows([np.zeros(len(x)), *x.T, *w.T, *groups.T])
    stages = np.arange(len(margin.labels))

    def derive(rows: Ints) -> pd.DataFrame:
        def log_odds(points: Numbers, shift: Numbers) -> Numbers:
            each_row = shift[:, :: len(stages)]
            return margin.log_odds(points, x[rows], w[rows], each_row).reshape(len(points), -1)

        return fitted.derive(log_odds, groups[rows.repeat(len(stages))], SHARE, level)

    tables = [derive(first[run]) for run in _runs(len(first))]
    table = pd.concat(tables).iloc[(inverse[:, None] * len(stages) + stages).ravel()]
    rows, labels = (
        variables.index.to_flat_index(),
        pd.CategoricalIndex(margin.labels, margin.labels),
    )
    return table.set_axis(pd.MultiIndex.from_product([rows, labels], names=["row", "stage"]))


def stage_effects(
    model: TraitModel, margin: Margin, variables: pd.DataFrame, weights: Floats, level: float
) -> pd.DataFrame:
    """A trait's ratios, if its link has any, and each stage's average marginal effects.

    Those are averaged over the distribution of any group effects too.
    """

    def average(variables: pd.DataFrame) -> Quantity:
        x, w = model.matrices(variables)
        first, inverse = distinct_rows([np.zeros(len(x)), *x.T, *w.T])
        x, w, share = x[first], w[first], np.bincount(inverse, weights / weights.sum())

        def mean_shares(points: Numbers) -> Numbers:
            def given(shift: Numbers) -> Numbers:
                parts = [share[r] @ margin.shares(points, x[r], w[r], shift) for r in _runs(len(x))]
                return np.asarray(np.sum(parts, axis=0))

            variance = np.exp(2 * points[:, margin.block.size :]).sum(axis=1, keepdims=True)
            return over_effects(given, np.sqrt(variance)) if model.groups else given(np.zeros(1))

        return mean_shares

    trait = model.traits[model.index(margin.name)]
    designs = [
        model.means[trait.mean],
        *([] if trait.scale is None else [model.scales[trait.scale]]),
    ]
    names = [n for n in variables.columns if any(n in (*d.numeric, *d.levels) for d in designs)]
    outcomes = [f"{margin.name}={label}" for label in margin.labels]
    slopes = marginal_effects(margin.estimates, variables, names, average, level, _DRAWS, outcomes)
    return pd.concat([*_ratios(margin, level), slopes])


def _ratios(margin: Margin, level: float) -> Iterator[pd.DataFrame]:
    """With a ``scale=`` formula no ratio is the same for everyone, so there is none."""
    block, estimates = margin.block, margin.estimates
    if block.link is None or len(block.scale_columns):
        return
    if block.link.name == "logit":
        yield ratios(estimates, "coef", "odds_ratio", level)
    else:
        names = [str(Name("hazard_ratio", name.labels)) for name in estimates.names[block.coef]]
        table = estimates.derive(lambda points: -points[:, block.coef], POSITIVE, level)
        yield table.set_axis(pd.Index(names, name="effect", dtype=str))


def _runs(size: int) -> list[slice]:
    return [slice(start, start + _ROWS) for start in range(0, size, _ROWS)]
