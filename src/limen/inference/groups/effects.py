"""What a fit knows of each level's effect, and how that enters what it says of a row."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import ndtri

from limen.errors import InputError
from limen.inference.estimates import Draws, Estimates, NormalApproximation
from limen.inference.groups.quadrature import Modes, normal_nodes
from limen.inference.intervals import estimate_table, wald
from limen.inference.names import POSITIVE, REAL, SHARE, Name, Support, by_support
from limen.numerics import Bools, Floats, Ints, Numbers
from limen.tables import fold

#: The names of the levels of each column that has group effects.
Levels = Mapping[str, tuple[str, ...]]
#: From free parameters (S, P or more) and the rows' total effects (S, N) to values (S, N).
Shifted = Callable[[Numbers, Numbers], Numbers]

# An average over effects uses so many Gauss-Hermite nodes if it is smooth. Otherwise it uses an
# even grid, with at least so many points and reaching so many sds.
_NODES, _GRID, _GRID_REACH = 15, 201, 6
_SCORE = Name("score")


def sd_names(columns: Iterable[str]) -> list[Name]:
    """The parameters that follow a family's own: the sd of each column's effects."""
    # ArviZ's plots keep the dimension "group" for themselves.
    return [Name("sd", (column,), ("sd_name",), POSITIVE) for column in columns]


def check_levels(levels: Levels) -> None:
    """Refuse a group effect for a column that has only one level."""
    for column, names in levels.items():
        if len(names) < 2:
            raise InputError(
                f"The group effect (1 | {column}) needs two or more levels, but everyone who can "
                f"be fitted is in {names[0]!r}. Leave it out of the formula."
            )


def over_effects(function: Callable[[Numbers], Numbers], sd: Numbers) -> Numbers:
    """The mean of a smooth function of an effect that is normal with this `sd`."""
    return np.asarray(sum(w * function(z * sd) for z, w in zip(*normal_nodes(_NODES), strict=True)))


def even_nodes(size: int) -> tuple[Floats, Floats]:
    """Evenly spaced nodes and weights for the standard normal, which suit narrow functions."""
    nodes = np.linspace(-_GRID_REACH, _GRID_REACH, size)
    weights = np.exp(-(nodes**2) / 2)
    return nodes, weights / weights.sum()


@dataclass(frozen=True)
class GroupEffects:
    """The effects of the L levels of a fit's columns, one column after another."""

    levels: Levels = field(default_factory=dict)
    found: Floats | Modes | None = None  # draws (chain, draw, L), or modes at the maximum

    @classmethod
    def unknown(cls, columns: Iterable[str]) -> Self:
        """Columns none of whose levels is known, as in a loaded fit: a level may be a person."""
        return cls(dict.fromkeys(columns, ()))

    def thin(self, step: int) -> Self:
        """One draw in every `step` of each chain."""
        drawn = self.found
        return replace(self, found=drawn[:, ::step]) if isinstance(drawn, np.ndarray) else self


@dataclass(frozen=True)
class Predictions:
    """A fit's estimates and effects, lined up with the levels of some table.

    A level that was fitted has its own effect. Any other is a draw from their distribution. The
    methods take `groups` (N, F): each row's place among `levels`, or -1 if its level is not given.
    """

    estimates: Estimates
    effects: GroupEffects
    levels: Levels

    def is_new(self, groups: Ints) -> Bools:
        """Which rows have a level that was not fitted."""
        new = [places[own] < 0 for places, own in zip(self._places, groups.T, strict=True)]
        return np.asarray(np.any([np.zeros(len(groups)), *new], axis=0))

    def points(self, most: int | None = None) -> Floats:
        """Free parameters over which to average, followed by what `shift` needs."""
        return self._joint.points(most)

    def centre(self) -> Floats:
        """The one point at which the parameters and effects have their estimates."""
        return by_support(self._joint.names, "free", self._joint.estimate)

    def random(self, size: int, rng: np.random.Generator) -> Floats:
        """The same, drawn at random."""
        return self._joint.random(size, rng)

    def shift(self, points: Numbers, groups: Ints) -> tuple[Numbers, Numbers]:
        """The mean and sd of each row's total effect at each point, both (S, N) or (1, 1)."""
        mean, variance = np.zeros((1, 1)), np.zeros((1, 1))
        for f, own in enumerate(groups.T):
            centre, sd = self._effects(points, f, own)
            mean, variance = mean + centre, variance + sd**2
        return mean, np.sqrt(variance)

    def draw(self, point: Floats, groups: Ints, rng: np.random.Generator) -> Floats:
        """Each row's total effect (N,), drawn once for each level, at one point."""
        total = np.zeros(len(groups))
        for f, own in enumerate(groups.T):
            shared, apart = rng.normal(size=len(self._places[f])), rng.normal(size=len(own))
            centre, sd = self._effects(point[None], f, own)
            total += (centre + sd * np.where(own < 0, apart, shared[own]))[0]
        return total

    def derive(self, free: Shifted, groups: Ints, support: Support, level: float) -> pd.DataFrame:
        """Each row's estimate, sd and interval for a quantity that is given on the `free` scale.

        For a new level the estimate is the mean over levels, and the rest includes their spread.
        """

        def drawn(points: Numbers) -> Numbers:
            mean, sd = self.shift(points, groups)
            return free(points, mean + sd * points[:, -1:] if self.levels else mean)

        table = self._joint.derive(drawn, support, level)
        if (new := self.is_new(groups)).any():
            mean, sd = self.shift(points := self.points(_GRID), groups)
            means = over_effects(lambda move: support.natural(free(points, mean + move)), sd)
            centre = means.mean(axis=0) if support is SHARE else np.median(means, axis=0)
            table.loc[new, "estimate"] = centre[new]
        return table

    def average(self, function: Shifted, groups: Ints, most: int) -> Floats:
        """Each row's mean (N,) of a function, over its effects and at most so many draws."""
        points = self.points(most)
        if self.levels and len(points) < _GRID:
            points = np.tile(points, (-(-_GRID // len(points)), 1))
        mean, sd = self.shift(points, groups)
        nodes, weights = even_nodes(len(points)) if sd.any() else (np.zeros(1), np.ones(1))
        values = function(points, mean + sd * nodes[:, None])
        shares = np.broadcast_to(np.where(sd > 0, weights[:, None], 1), values.shape)
        return np.asarray(np.average(values, axis=0, weights=shares))

    def width(self, most: int | None = None) -> int:
        """How many values these methods hold for each row, by which to choose blocks of rows."""
        return max(len(self.points(most)), _GRID if self.levels else 1)

    def _effects(self, points: Numbers, f: int, own: Ints) -> tuple[Numbers, Numbers]:
        """The mean and sd (S, N) of one column's effect on each row."""
        places, found, size = self._places[f][own], self.effects.found, len(self._parameters)
        new_sd = np.exp(points[:, [size - len(self.levels) + f]])
        if found is None:
            return np.zeros((1, len(own))), new_sd
        if isinstance(found, Modes):
            change = points[:, :size] - self.estimates.points()[:, :size]
            mean = found.effect[places] + change @ found.slope[places].T
            sd = found.precision[places] ** -0.5
        else:
            mean, sd = points[:, size + places], np.zeros(1)
        return np.where(places < 0, 0, mean), np.where(places < 0, new_sd, sd)

    @cached_property
    def _places(self) -> list[Ints]:
        """For each column, the place of each level among the L or -1, and a last -1 for blanks."""
        places, start = [], 0
        for column, fitted in self.effects.levels.items():
            known = {fold(name): start + k for k, name in enumerate(fitted)}
            places.append(np.array([*(known.get(fold(n), -1) for n in self.levels[column]), -1]))
            start += len(fitted)
        return places

    @cached_property
    def _parameters(self) -> Sequence[Name]:
        """The family's names and the sds, without what is derived from them."""
        names = list(self.estimates.names)
        return names[: names.index(sd_names(self.levels)[-1]) + 1]

    @cached_property
    def _joint(self) -> Estimates:
        """The parameters, any draws of the effects, and last a standard normal score."""
        estimates, found = self.estimates, self.effects.found
        if not self.levels:
            return estimates
        names, size = self._parameters, len(self._parameters)
        if isinstance(estimates, Draws):
            count = len(estimates.pooled)
            scores = np.random.default_rng(0).permutation(ndtri((np.arange(count) + 0.5) / count))
            drawn = [found] if isinstance(found, np.ndarray) else []
            parts = [
                estimates.values[..., :size],
                *drawn,
                scores.reshape(len(estimates.values), -1),
            ]
            values = np.dstack(parts)
            return Draws([*names, *[_SCORE] * (values.shape[-1] - size)], values)
        covariance = np.eye(size + 1)
        covariance[:size, :size] = estimates.covariance[:size, :size]
        estimate, sd = np.append(estimates.estimate[:size], 0), np.append(estimates.sd[:size], 1)
        return NormalApproximation([*names, _SCORE], estimate, sd, covariance)


def effects_table(estimates: Estimates, effects: GroupEffects, level: float) -> pd.DataFrame:
    """Each level's estimate, sd and interval, indexed by ``group`` and ``level``."""
    index = [(column, name) for column, names in effects.levels.items() for name in names]
    if isinstance(found := effects.found, Modes):
        size = found.slope.shape[1]
        by_parameters = estimates.derive(
            lambda points: points[:, :size] @ found.slope.T, REAL, level
        )
        sd = np.sqrt(by_parameters["sd"].to_numpy() ** 2 + 1 / found.precision)
        table = estimate_table(found.effect, sd, wald(found.effect, sd, level))
    else:
        table = Draws([_SCORE] * len(index), np.asarray(found)).table(level)
    return table.set_axis(pd.MultiIndex.from_tuples(index, names=["group", "level"]))
