"""What a fit knows of its parameters: posterior draws, or a maximum with its covariance.

Both hold values in the user's units and in the order of the summary. A *free* value is one mapped
to the whole line by its name's `Support`, such as the log of a dispersion.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self, TypeAlias

import numpy as np
import pandas as pd

from limen.inference.intervals import estimate_table, evenly_spaced, summarise_draws, wald
from limen.inference.mixing import Mixing, measure_mixing
from limen.inference.names import SHARE, Name, Support, by_support, places_by_variable
from limen.numerics import Floats, Numbers, differentiate, square_root

#: From free parameters (S, P) to M quantities (S, M), free too. It must allow complex steps.
Quantity = Callable[[Numbers], Numbers]


@dataclass(frozen=True, eq=False)
class Draws:
    """Draws from a posterior."""

    names: Sequence[Name]
    values: Floats  # (chain, draw, name)
    stats: Mapping[str, Floats] = field(default_factory=dict)  # the sampler's, each (chain, draw)
    measured: Mixing | None = None  # if it is known already, or is not that of these values alone

    def __getitem__(self, variable: str) -> Floats:
        """The draws of one variable, (chain, draw, element)."""
        return self.values[..., places_by_variable(self.names)[variable]]

    @property
    def pooled(self) -> Floats:
        """Every draw, one chain after another, (draw, name)."""
        return self.values.reshape(-1, len(self.names))

    @property
    def estimate(self) -> Floats:
        """The posterior mean."""
        return np.asarray(self.values.mean(axis=(0, 1)))

    @cached_property
    def mixing(self) -> Mixing:
        """Each name's R-hat and effective sample sizes."""
        return self.measured or measure_mixing(self.values)

    def table(self, level: float) -> pd.DataFrame:
        """Each name's estimate, sd and interval."""
        derived = np.array([name.derived for name in self.names])
        return summarise_draws(self.pooled, level, derived).set_axis(_index(self.names))

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """The `table`, with the diagnostics of each name."""
        return self.table(level).assign(**vars(self.mixing))

    def points(self, most: int | None = None) -> Floats:
        """Free values over which to average: all the draws, or at most so many."""
        total = len(self._free)
        return self._free if most is None else self._free[evenly_spaced(total, most)]

    def random(self, size: int, rng: np.random.Generator) -> Floats:
        """So many free values, drawn at random."""
        return rng.choice(self._free, size, replace=size > len(self._free))

    def derive(
        self, quantity: Quantity, support: Support, level: float, most: int | None = None
    ) -> pd.DataFrame:
        """The estimate, sd and interval of quantities, from at most so many draws.

        Probabilities are given by their means even if skewed, so that they add up to 1.
        """
        draws = support.natural(quantity(self.points(most)))
        return summarise_draws(draws, level, np.full(draws.shape[1], support is not SHARE))

    def combine(self, names: Sequence[Name], matrix: Floats) -> "Draws":
        """The linear combinations that are the rows of `matrix`."""
        return Draws(names, self.values @ matrix.T, self.stats)

    def thin(self, step: int) -> "Draws":
        """One draw in every `step` of each chain."""
        stats = {name: values[:, ::step] for name, values in self.stats.items()}
        return Draws(self.names, self.values[:, ::step], stats)

    @cached_property
    def _free(self) -> Floats:
        return by_support(self.names, "free", self.pooled)


@dataclass(frozen=True, eq=False)
class NormalApproximation:
    """A maximum with its standard errors. It is taken to be normal on the free scale.

    `covariance` covers the leading names. It leaves out any derived quantities and shrunk
    correlations that follow them, and is empty for parameters that were given as exact.
    """

    names: Sequence[Name]
    estimate: Floats
    sd: Floats
    covariance: Floats
    df: float = np.inf  # of its intervals: a survey design's degrees of freedom

    @classmethod
    def from_free(
        cls, names: Sequence[Name], free: Floats, covariance: Floats, df: float = np.inf
    ) -> Self:
        """From the free scale, by the delta method. A value with no variance has a blank sd."""
        estimate = by_support(names, "natural", free)
        slope = by_support(names, "slope", estimate)
        sd = np.sqrt(covariance.diagonal())
        natural = covariance * np.outer(slope, slope)
        return cls(names, estimate, np.where(sd > 0, sd * slope, np.nan), natural, df)

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """Each name's estimate and sd, with a Wald interval made on the free scale."""
        free_ends = wald(self._free, self.sd / self._slope, level, self.df)
        ends = by_support(self.names, "natural", free_ends)
        return estimate_table(self.estimate, self.sd, ends).set_axis(_index(self.names))

    table = summary

    def points(self, most: int | None = None) -> Floats:
        """The maximum, as the one free value over which to average."""
        return self._free[None]

    def random(self, size: int, rng: np.random.Generator) -> Floats:
        """So many free values, drawn at random. Those that are not covered stay fixed."""
        covered, draws = len(self.covariance), np.tile(self._free, (size, 1))
        draws[:, :covered] += rng.normal(size=(size, covered)) @ square_root(self.free_covariance).T
        return draws

    def derive(
        self, quantity: Quantity, support: Support, level: float, most: int | None = None
    ) -> pd.DataFrame:
        """The estimate, standard error and interval of quantities, by the delta method."""
        value, gradient = differentiate(quantity, self._free)
        sd = _delta_sd(gradient, self.free_covariance)
        with np.errstate(over="ignore"):
            estimate = support.natural(value)
            ends = support.natural(wald(value, sd, level, self.df))
        return estimate_table(estimate, sd * support.slope(estimate), ends)

    def combine(self, names: Sequence[Name], matrix: Floats) -> "NormalApproximation":
        """The linear combinations that are the rows of `matrix`, which use only covered names."""
        sd = _delta_sd(matrix.T, self.covariance)
        return NormalApproximation(names, matrix @ self.estimate, sd, np.empty((0, 0)), self.df)

    @cached_property
    def _free(self) -> Floats:
        return by_support(self.names, "free", self.estimate)

    @cached_property
    def _slope(self) -> Floats:
        return by_support(self.names, "slope", self.estimate)

    @cached_property
    def free_covariance(self) -> Floats:
        """The covariance on the free scale."""
        slope = self._slope[: len(self.covariance)]
        return self.covariance / np.outer(slope, slope)


Estimates: TypeAlias = Draws | NormalApproximation


def _delta_sd(gradient: Floats, covariance: Floats) -> Floats:
    covered = gradient[: len(covariance)]
    return np.asarray(np.sqrt(np.abs(np.sum(covered * (covariance @ covered), axis=0))))


def _index(names: Sequence[Name]) -> pd.Index:
    return pd.Index(list(map(str, names)), name="parameter")
