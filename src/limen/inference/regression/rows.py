"""Distinct rows as arrays: what a regression of one response holds, whatever its family."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self, TypeVar

import numpy as np

from limen.inference.likelihood import Predictor
from limen.inference.metropolis import TALL
from limen.numerics import Floats, Ints, Numbers

#: How many (draw, row) values are worked on at once: few enough to stay in the processor's cache.
BLOCK = 2**17
# A likelihood holds a dozen such arrays. What its rows share, such as a function of the dispersion,
# is cheapest in blocks that have many rows and few draws.
_SMALL_BLOCK, _FEWEST_DRAWS = 2**15, 16


@dataclass(frozen=True, kw_only=True)
class Rows(ABC):
    """N distinct rows, each standing for `freq` people. It is a `RowLikelihood`.

    A family adds its own arrays, and a field ``family``.
    """

    x: Floats  # (N, K)
    groups: Ints  # (N, F): the level in each column that has group effects
    offset: Floats  # (N,)
    freq: Floats  # (N,)

    @property
    @abstractmethod
    def size(self) -> int:
        """How many parameters the family has. In ``theta``, the log sds of groups follow them."""

    @abstractmethod
    def predictors(self, theta: Floats) -> Sequence[Predictor]:
        """The linear predictor, and the other numbers on which each row's probability depends."""

    @abstractmethod
    def derivatives(self, values: Sequence[Floats]) -> tuple[Floats, Floats, Floats]:
        """Each row's log probability, with its gradient and Hessian by the `predictors`."""

    @abstractmethod
    def log_probability(self, theta: Floats, shift: Floats | float = 0) -> Numbers:
        """Each row's log-likelihood, (..., N), where `shift` is its total group effect."""

    @abstractmethod
    def mean(self, theta: Numbers) -> Numbers:
        """Each row's expected response, (..., N), over the distribution of group effects."""

    @property
    def tall(self) -> bool:
        """Whether NUTS would be slow enough for another sampler to be tried first."""
        return len(self) >= TALL

    def __len__(self) -> int:
        return len(self.freq)

    def __getitem__(self, which: Any) -> Self:
        names = (field.name for field in fields(self) if field.name != "family")
        return replace(self, **{name: getattr(self, name)[which] for name in names})

    def blocks(self, draws: int, values: int = BLOCK) -> Iterator[Self]:
        """The rows in order, so few at a time that an array over `draws` stays in the cache."""
        size = max(1, values // draws)
        return (self[start : start + size] for start in range(0, len(self), size))

    def linear(self, theta: Numbers, shift: Numbers | float = 0) -> Numbers:
        """The linear predictors (..., N), where `shift` is each row's total group effect."""
        return np.asarray(theta[..., : self.x.shape[1]] @ self.x.T + self.offset + shift)

    def group_sd(self, theta: Numbers) -> Numbers:
        """The sd of a row's total group effect, (..., 1)."""
        log_sd = theta[..., self.size : self.size + self.groups.shape[1]]
        return np.asarray(np.sqrt(np.exp(2 * log_sd).sum(axis=-1, keepdims=True)))

    def average(self, theta: Numbers, *options: Any) -> Numbers:
        """The `mean` over everyone, (S,), for `theta` (S, P) and any `options` that it takes."""
        total = self._total(lambda part, run: part.mean(run, *options), theta)
        return np.asarray(total / self.freq.sum())

    def log_likelihood(self, theta: Floats) -> Floats:
        """That of the whole table without group effects, (S,), for `theta` (S, P)."""
        return np.asarray(self._total(lambda part, run: part.log_probability(run), theta))

    def _total(self, each_row: Callable[[Self, Any], Numbers], theta: Numbers) -> Numbers:
        """The sum over everyone of a function of some rows and some draws."""
        draws = min(len(theta), max(_FEWEST_DRAWS, _SMALL_BLOCK // len(self)))
        parts = list(self.blocks(draws, _SMALL_BLOCK))
        runs = (theta[start : start + draws] for start in range(0, len(theta), draws))
        return np.concatenate([sum(each_row(p, run) @ p.freq for p in parts) for run in runs])


FamilyRows = TypeVar("FamilyRows", bound=Rows)
