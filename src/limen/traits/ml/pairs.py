"""Each pair of traits as rectangles of the bivariate normal, with equal ones tallied.

Without predictors, two items of six answers make 36 rectangles, however many people there are.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from limen.numerics import Floats, Ints, distinct_rows, sum_by
from limen.traits.data import TraitData

#: Pairs are joined until they have this many rectangles, so that NumPy's calls are few and long.
_BATCH = 4096


@dataclass(frozen=True)
class Pair:
    """The distinct rectangles of the people scored on the traits a and b."""

    a: int
    b: int
    first: Ints  # a person who has each rectangle
    inverse: Ints  # each person's rectangle, or -1
    people: Floats  # how many have each, or their total weight

    def by_person(self, values: Floats) -> Floats:
        """Values (k, rectangle) as (k, person), with 0 for those who lack a trait."""
        return np.hstack([values, np.zeros((len(values), 1))]).take(self.inverse, axis=1)


def tally_pairs(data: TraitData) -> Iterator[Pair]:
    """Every pair, in the order of `to_pairs`."""
    kinds = [_kinds(data, d) for d in range(len(data.layout))]
    scored, weights = np.ascontiguousarray(data.cells.scored.T), data.weigh(np.ones(len(data)))
    for a, b in combinations(range(len(kinds)), 2):
        (kind_a, size_a), (kind_b, size_b) = kinds[a], kinds[b]
        first = both = np.flatnonzero(scored[a] & scored[b])
        own = np.arange(len(both))
        if size_a * size_b < 4 * len(both):  # else few are equal
            key, holder = (kind_a * size_b + kind_b)[both], np.full(size_a * size_b, -1)
            holder[key] = both
            first, own = holder[holder >= 0], (np.cumsum(holder >= 0) - 1)[key]
        inverse = np.full(len(data), -1)
        inverse[both] = own
        yield Pair(a, b, first, inverse, sum_by(own, weights[both], len(first)))


def _kinds(data: TraitData, d: int) -> tuple[Ints, int]:
    """A number for each person that is shared by those of equal cell and predictors; how many."""
    block, cells = data.layout.blocks[d], data.cells[:, d]
    predictors = *data.x.T[block.mean_columns], *data.w.T[block.scale_columns]
    first, inverse = distinct_rows([cells.lower, cells.upper, cells.value, *predictors])
    return inverse, len(first)


def over_pairs(
    function: Callable[[Floats, Floats], Sequence[Floats]],
    data: TraitData,
    ends: Sequence[Floats],
    corr: Floats,
) -> Iterator[tuple[Pair, list[Floats]]]:
    """Each pair, with what a function of rectangles and their correlations gives for its own.

    ``ends`` holds each trait's normal scores (2, person), and ``corr`` is the matrix.
    """
    for batch in _batches(tally_pairs(data)):
        sizes = [len(pair.first) for pair in batch]
        first, second = (
            np.hstack([ends[getattr(pair, side)].take(pair.first, axis=1) for pair in batch])
            for side in "ab"
        )
        own_corr = np.repeat([corr[pair.a, pair.b] for pair in batch], sizes)
        found = function(np.vstack([first, second]), own_corr)
        for pair, stop, size in zip(batch, np.cumsum(sizes), sizes, strict=True):
            yield pair, [values[..., stop - size : stop] for values in found]


def _batches(pairs: Iterator[Pair]) -> Iterator[list[Pair]]:
    batch, size = [], 0
    for pair in pairs:
        batch.append(pair)
        if (size := size + len(pair.first)) >= _BATCH:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
