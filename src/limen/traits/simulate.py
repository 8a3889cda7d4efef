"""New scores drawn from a model."""

from dataclasses import replace

import numpy as np
import pandas as pd

from limen.numerics import Floats
from limen.tables import column, find_column
from limen.traits.data import TraitData
from limen.traits.model.cells import Cells
from limen.traits.model.definition import MEASUREMENT_FUNCTIONS, TraitModel
from limen.traits.model.parameters import Parameters


def simulate_table(
    model: TraitModel,
    parameters: Parameters,
    frame: pd.DataFrame,
    shift: Floats,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """The predictors of each row with a score for every trait, under the mean of ``parameters``."""
    table = model.variables(frame)
    normal = rng.normal(size=(len(model.traits), len(table)))
    residual = np.linalg.cholesky(parameters.centre.corr[0]) @ normal
    cells = parameters.observe(*model.matrices(table), residual, shift)
    scores = {
        trait.column: trait.stages.scores(cells.lower[:, d])
        if trait.stages
        else MEASUREMENT_FUNCTIONS[trait.function][1](cells.value[:, d])
        for d, trait in enumerate(model.traits)
    }
    levels = [column(frame, name) for name in model.groups if find_column(frame, name) is not None]
    return pd.concat([table, *levels, pd.DataFrame(scores, index=table.index)], axis=1)


def replicate(
    data: TraitData, flat: Floats, order: list[int], people: int
) -> tuple[TraitData, int]:
    """Tables like the sample, one above another, with at least so many people; and their number.

    The random numbers are fixed, and meet the traits in the given ``order``.
    """
    tables, parameters = -(-people // len(data)), data.layout.unpack(flat)
    like = data[np.tile(data.row_order(order), tables)]
    normal = np.random.default_rng(0).normal(size=(len(order), len(like)))
    residual = np.linalg.cholesky(parameters.corr[0][np.ix_(order, order)]) @ normal
    new = parameters.observe(like.x, like.w, residual[np.argsort(order)])
    return replace(like, cells=recorded_like(like.cells, new)), tables


def recorded_like(old: Cells, new: Cells) -> Cells:
    """The new cells with the old blanks, and with an old span wherever they fall inside it."""
    inside = (old.lower <= new.lower) & (new.upper <= old.upper)
    lower, upper = np.where(inside, old.lower, new.lower), np.where(inside, old.upper, new.upper)
    return Cells(lower, upper, new.value * old.scored, old.scored)
