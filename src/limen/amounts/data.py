"""Distinct rows as arrays, and what the model says of each for given parameters.

``theta`` is (..., P): the coefficients, the logs of the family's parameters, and the log sd of each
group effect. Anything after those, such as the mean of a summary, is ignored. ``shift`` is each
row's total group effect.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from limen.amounts.families import Family
from limen.amounts.likelihood.brackets import Brackets
from limen.inference import TALL, Predictor, Rows
from limen.numerics import Floats, Numbers

# The derivatives of so many rows stay in the processor's cache.
_AT_ONCE = 2**13


@dataclass(frozen=True, kw_only=True)
class AmountData(Rows):
    """Rows whose amounts lie between `lower` and `upper`, which are equal if one is exact."""

    family: Family
    lower: Floats
    upper: Floats

    @property
    def size(self) -> int:
        return int(self.x.shape[1]) + len(self.family.extras)

    @property
    def tall(self) -> bool:
        return len(self) * self.family.cost >= TALL

    @cached_property
    def brackets(self) -> Brackets:
        """The amounts alone."""
        return Brackets(self.family, self.lower, self.upper)

    def split(self, theta: Numbers, shift: Numbers | float = 0) -> tuple[Numbers, Numbers]:
        """The linear predictors (..., N), and the logs of the family's parameters (..., E)."""
        return self.linear(theta, shift), theta[..., self.x.shape[1] : self.size]

    def predictors(self, theta: Floats) -> list[Predictor]:
        size, ones = self.x.shape[1], np.ones((len(self), 1))
        extras = (slice(k, k + 1) for k in range(size, self.size))
        linear = Predictor(self.linear(theta), self.x, slice(size), lift=1)
        return [linear, *(Predictor(theta[own], ones, own) for own in extras)]

    def derivatives(self, values: Sequence[Floats]) -> tuple[Floats, Floats, Floats]:
        if values[0].size <= _AT_ONCE:
            return self.brackets.derivatives(values)
        step, (linear, *extras) = max(1, _AT_ONCE * len(self) // values[0].size), values
        parts = [
            Brackets(self.family, self.lower[own], self.upper[own]).derivatives(
                [linear[..., own], *extras]
            )
            for own in (slice(start, start + step) for start in range(0, len(self), step))
        ]
        log_p, first, second = (np.concatenate(each, axis=-1) for each in zip(*parts, strict=True))
        return log_p, first, second

    def log_probability(self, theta: Floats, shift: Floats | float = 0) -> Floats:
        """The log probability of each row's bracket, or its log density if exact, (..., N)."""
        return self.brackets.log_likelihood(*self.split(theta, shift))

    def draw_new(self, theta: Floats, shift: Floats, rng: np.random.Generator) -> Floats:
        """A new amount for each row, whatever its bracket."""
        anywhere = np.full(len(self), self.family.floor), np.full(len(self), np.inf)
        shares = rng.random(len(self))
        return Brackets(self.family, *anywhere).quantile(*self.split(theta, shift), shares)

    def free_mean(self, theta: Numbers, shift: Numbers | float = 0) -> Numbers:
        """Each row's expected amount, (..., N), on the scale of the linear predictor."""
        linear, extras = self.split(theta, shift)
        return linear + self.family.residual(extras).log_mean() if self.family.logged else linear

    def mean(self, theta: Numbers) -> Numbers:
        if not self.family.logged:
            return self.linear(theta)
        return np.exp(self.free_mean(theta, self.group_sd(theta) ** 2 / 2))
