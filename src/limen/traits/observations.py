"""Each person's scores as ArviZ takes them: observed, replicated, and their log-likelihood."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from limen.inference import Observations
from limen.numerics import Floats, Numbers, distinct_rows, log_interval
from limen.traits.data import TraitData
from limen.traits.groups.rows import Grouping
from limen.traits.likelihood import log_likelihood_by_draw
from limen.traits.model.cells import Cells
from limen.traits.model.definition import TraitModel
from limen.traits.model.parameters import Parameters
from limen.traits.simulate import recorded_like

_SCORES = "scores"


def observations(
    model: TraitModel,
    data: TraitData,
    grouping: Grouping,
    index: pd.Index,
    unpack: Callable[[Floats], Parameters],
) -> Observations:
    """The people of a table. `unpack` takes free values in the summary's order.

    The latent values are integrated out: given them, Pareto k values would be useless.
    """
    first, inverse = distinct_rows([*data.cells.columns(), *data.x.T, *data.w.T, *grouping.codes.T])
    names = model.names if len(model.traits) > 1 else [_SCORES]

    def numbers(cells: Cells) -> dict[str, Numbers]:
        """A stage counts from 1, a span is its middle, and a blank is NaN."""
        values = np.where(
            data.layout.resolution > 0, cells.value, (cells.lower + cells.upper + 1) / 2
        )
        return dict(zip(names, np.where(cells.scored, values, np.nan).T.astype("f4"), strict=True))

    def replicate(point: Floats, shift: Floats, rng: np.random.Generator) -> dict[str, Numbers]:
        parameters, normal = unpack(point), rng.normal(size=(len(names), len(data)))
        residual = np.linalg.cholesky(parameters.corr[0]) @ normal
        new = parameters.observe(data.x, data.w, residual, shift)
        return numbers(recorded_like(data.cells, new))

    def log_probability(rows: slice, points: Floats, shift: Floats) -> Floats:
        parameters, part = unpack(points), data[first[rows]]
        if not model.groups:
            return log_likelihood_by_draw(parameters, part)
        return np.asarray(
            log_interval(*parameters.edges(part.cells, part.x, part.w, shift=shift.T))[0].T
        )

    return Observations(
        variable=_SCORES,
        places=inverse,
        labels=index.to_flat_index(),
        levels=grouping.levels,
        groups=grouping.codes[first],
        log_probability=log_probability,
        observed=lambda: numbers(data.cells),
        replicate=replicate,
        derived=lambda points: points[:, :0],
    )
