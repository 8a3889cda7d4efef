"""The distribution of a reference sample's ages, in a form that holds no one's own."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from limen.age.priors import Empirical
from limen.numerics import Floats, rounded, rounded_range

_POINTS = 257


@dataclass(frozen=True)
class SmoothedAges:
    """The `Empirical` density of so many people's ages, on a `grid` between two limits."""

    people: int
    limits: tuple[float, float]
    density: list[float]

    @classmethod
    def learn(cls, ages: Floats) -> Self | None:
        """None if the ages are too few to smooth."""
        coarse = rounded(ages)
        coarse[[ages.argmin(), ages.argmax()]] = rounded_range(ages)
        if len(np.unique(coarse)) < 3:
            return None
        prior = Empirical(coarse)
        limits = rounded_range(np.array(prior.support))
        density = np.interp(_grid(*limits), prior.ages, prior.density)
        return cls(len(ages), limits, rounded(density).tolist())

    @property
    def grid(self) -> Floats:
        return _grid(*self.limits)


def _grid(low: float, high: float) -> Floats:
    """Closer together in the young, where ages crowd."""
    return low + (high - low) * np.linspace(0, 1, _POINTS) ** 1.5
