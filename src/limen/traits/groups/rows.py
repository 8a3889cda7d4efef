"""One trait's distinct rows in their levels, as `limen.inference` takes a family's."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from limen.inference import Predictor
from limen.numerics import Floats, Ints, distinct_rows, interval_scores
from limen.tables import column, find_column, read_groups
from limen.traits.data import TraitData
from limen.traits.model.definition import TraitModel


@dataclass(frozen=True)
class Grouping:
    """The levels of each column that has group effects, and each row's place among them."""

    levels: dict[str, tuple[str, ...]]
    codes: Ints  # (row, column), with -1 for a blank

    @classmethod
    def read(cls, model: TraitModel, frame: pd.DataFrame, optional: bool = False) -> Self:
        """Where the columns are ``optional``, a table that lacks one is blank in it."""
        levels, codes = {}, np.empty((len(frame), len(model.groups)), dtype=np.intp)
        for f, name in enumerate(model.groups):
            absent = optional and find_column(frame, name) is None
            series = pd.Series(np.nan, frame.index) if absent else column(frame, name)
            levels[name], codes[:, f] = read_groups(series, model.missing)
        return cls(levels, codes)

    def __getitem__(self, rows: Ints | slice) -> Self:
        return replace(self, codes=self.codes[rows])


@dataclass(frozen=True)
class StageRows:
    """A `RowLikelihood` whose predictors are the two ends of a cell, less the latent mean.

    Its parameters are the block's on the free scale. Rows in one interval are together.
    """

    data: TraitData
    groups: Ints
    freq: Floats

    @classmethod
    def of(cls, data: TraitData, groups: Ints) -> Self:
        keys = [*groups.T, *data.x.T, *data.cells.columns()]
        first, inverse = distinct_rows(keys)
        order = np.lexsort([key[first] for key in keys])
        rows = first[order]
        return cls(data[rows], groups[rows], np.bincount(inverse)[order].astype(float))

    def predictors(self, theta: Floats) -> list[Predictor]:
        (block,), cells = self.data.layout.blocks, self.data.cells[:, 0]
        natural, jacobian = block.natural(theta[: block.size]), block.jacobian(theta[: block.size])
        cuts = np.r_[-np.inf, natural[: block.n_cuts], np.inf]
        by_cut = np.pad(jacobian[: block.n_cuts], ((1, 1), (0, 0)))
        mean, by_mean = self.data.x @ natural[block.coef], self.data.x @ jacobian[block.coef]
        return [
            Predictor(cuts[end] - mean, by_cut[end] - by_mean, slice(block.size), lift=-1)
            for end in (cells.lower, cells.upper)
        ]

    def derivatives(self, values: Sequence[Floats]) -> tuple[Floats, Floats, Floats]:
        t, link = np.stack(values), self.data.layout.blocks[0].link
        z = link.to_normal(t) if link else t
        slope, bend = link.derivatives(t, z) if link else (1.0, 0.0)
        log_p, by_edge = interval_scores(*z)
        first = by_edge * slope
        second = -first[:, None] * first
        second[[0, 1], [0, 1]] += first * slope * (bend - np.where(np.isinf(z), 0, z))
        return log_p, first, second
