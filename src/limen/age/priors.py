"""What is believed of a person's age before their traits are seen."""

import reprlib
from abc import ABC, abstractmethod
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from limen.age.gate.ages import before_birth, isolated_ages
from limen.errors import InputError, note
from limen.numerics import Floats, KernelDensity, grid_quantile, growing_hazard, quadrature
from limen.tables import numbers

CHOICES = (
    '"reference" (the ages of the model\'s own sample), limen.Uniform(15, 110), '
    "limen.Gompertz(alpha, beta, low=15), limen.Empirical(ages), limen.Tabulated(ages, density), a "
    "mortality fit, or a frozen SciPy distribution"
)
#: The share of an unbounded prior that is cut from each open end.
_TAIL = 1e-9
#: An empirical prior reaches this share of its ages' range beyond them. It was chosen by
#: cross-validation on SVAD and CAMSAD.
_REACH = 1 / 6


class Prior(ABC):
    """A density over a finite range of ages."""

    @property
    @abstractmethod
    def support(self) -> tuple[float, float]:
        """The youngest and oldest age allowed."""

    @abstractmethod
    def _shape(self, ages: Floats) -> Floats:
        """The density inside the support, up to a constant."""

    def pdf(self, ages: Any) -> Floats:
        """The density at these ages."""
        ages, (low, high) = np.asarray(ages, dtype=float), self.support
        grid = self._fine_grid()
        total = self._shape(grid) @ quadrature(grid)
        inside = self._shape(np.clip(ages, low, high).ravel()).reshape(ages.shape)
        return np.where((low <= ages) & (ages <= high), inside / total, 0)

    def tabulate(self, grid: Floats) -> Floats:
        """The density on a grid that runs from one end of the support to the other."""
        return self.pdf(grid)

    def median(self) -> float:
        """The age with half of the prior below it."""
        grid = self._fine_grid()
        return float(grid_quantile(grid, self.tabulate(grid)[None], 0.5)[0])

    def _fine_grid(self) -> Floats:
        low, high = self.support
        return low + (high - low) * np.linspace(0, 1, 2001) ** 2


@dataclass(frozen=True)
class Uniform(Prior):
    """Every age from ``low`` to ``high`` is equally likely."""

    low: float
    high: float

    def __post_init__(self) -> None:
        _check_range("Uniform", self.low, self.high)

    @property
    def support(self) -> tuple[float, float]:
        return float(self.low), float(self.high)

    def _shape(self, ages: Floats) -> Floats:
        return np.ones_like(ages)


@dataclass(frozen=True)
class Gompertz(Prior):
    """Ages at death under the hazard ``alpha * exp(beta * (age - low))``, from ``low`` to ``high``.

    Left out, ``high`` is the age that one in a billion reaches.
    """

    alpha: float
    beta: float
    low: float = 15
    high: float | None = None

    def __post_init__(self) -> None:
        if not all(isinstance(v, Real) and 0 < v < np.inf for v in (self.alpha, self.beta)):
            raise InputError(
                f"Gompertz needs a positive alpha and beta, not {self.alpha!r} and {self.beta!r}."
            )
        _check_range("Gompertz", self.low, self.high or 1000)

    @property
    def support(self) -> tuple[float, float]:
        span = np.log1p(-np.log(_TAIL) * self.beta / self.alpha) / self.beta
        return float(self.low), float(self.low + span if self.high is None else self.high)

    def _shape(self, ages: Floats) -> Floats:
        hazard, cumulative = growing_hazard(self.alpha, self.beta, ages - self.low)
        return hazard * np.exp(-cumulative)


class Tabulated(Prior):
    """A density, up to a constant, given at increasing ``ages`` and linear between them."""

    def __init__(self, ages: Any, density: Any) -> None:
        self.ages, self.density = _numbers("ages", ages), _numbers("density", density)
        if len(self.ages) < 2 or not (np.diff(self.ages) > 0).all():
            raise InputError("Tabulated needs two or more ages, in increasing order.")
        _check_range("Tabulated", self.ages[0], self.ages[-1])
        values = self.density
        if len(values) != len(self.ages) or not (np.isfinite(values) & (values >= 0)).all():
            raise InputError("Tabulated needs one density, 0 or more, for each age.")
        if not values.any():
            raise InputError("Tabulated needs a density above 0 at some age.")

    @property
    def support(self) -> tuple[float, float]:
        return float(self.ages[0]), float(self.ages[-1])

    def _shape(self, ages: Floats) -> Floats:
        return np.interp(ages, self.ages, self.density)

    def _fine_grid(self) -> Floats:
        return np.union1d(self.ages, super()._fine_grid())

    def __repr__(self) -> str:
        return "Tabulated({} ages from {:g} to {:g})".format(len(self.ages), *self.support)


class Empirical(Tabulated):
    """The smoothed distribution of some known ages, such as a reference sample's.

    It is an adaptive kernel density estimate, with narrower kernels where ages crowd. It falls
    away beyond the youngest and oldest, and ends a sixth of their range further on, or at 0.
    Blanks are left out.
    """

    def __init__(self, ages: Any) -> None:
        known = _numbers("ages", ages)
        if (isolated := isolated_ages(known)).any():
            note(f"Empirical left out the age {known[isolated][0]:g}, far beyond all the others.")
        known = np.sort(known[~np.isnan(known) & ~isolated])
        if len(known) and known[0] < 0 and not before_birth(known):
            raise InputError(
                f"Empirical has the negative age {known[0]:g}. Leave unknown ages out."
            )
        if len(np.unique(known)) < 3:
            raise InputError("Empirical needs at least three different ages.")
        _check_range("Empirical", known[0], known[-1])
        self.size, self.mean = len(known), float(known.mean())
        kernels, reach = KernelDensity.fit(known), np.ptp(known) * max(_REACH, 2 / len(known))
        low, high = max(known[0] - reach, min(known[0] * (1 + _REACH), 0)), known[-1] + reach
        grid = low + (high - low) * np.linspace(0, 1, 1025) ** 1.5
        # One more person is spread over the whole range, so that no age in it is ruled out.
        super().__init__(grid, kernels.density(grid) + 1 / (high - low) / len(known))

    def __repr__(self) -> str:
        return "Empirical({} ages, smoothed over {:.3g} to {:.3g})".format(self.size, *self.support)


class _Distribution(Prior):
    """A SciPy distribution, without its negative ages and its farthest tails."""

    def __init__(self, frozen: Any) -> None:
        self._frozen = frozen
        low, high = frozen.support()
        if np.ndim(low):
            raise InputError("prior= takes one distribution, not an array of them.")
        quantile = frozen.ppf if hasattr(frozen, "ppf") else frozen.icdf
        low = max(low if np.isfinite(low) else quantile(_TAIL), 0)
        high = high if np.isfinite(high) else min(quantile(1 - _TAIL), 3 * quantile(0.999))
        _check_range("The prior", low, high)
        self._support = float(low), float(high)

    @property
    def support(self) -> tuple[float, float]:
        return self._support

    def _shape(self, ages: Floats) -> Floats:
        return np.asarray(self._frozen.pdf(ages))

    def pdf(self, ages: Any) -> Floats:
        low, high = self.support
        inside = (low <= np.asarray(ages)) & (np.asarray(ages) <= high)
        return np.where(inside, self._shape(ages) / np.diff(self._frozen.cdf([low, high]))[0], 0)

    def tabulate(self, grid: Floats) -> Floats:
        """Where the density is infinite at an end, the value that gives that cell its mass."""
        values, cdf = self.pdf(grid), self._frozen.cdf(grid)
        mean = np.diff(cdf) / np.diff(grid) / (cdf[-1] - cdf[0])
        for end, beside in ((0, 1), (-1, -2)):
            if not np.isfinite(values[end]):
                values[end] = 2 * mean[end] - values[beside]
        return values

    def __repr__(self) -> str:
        if not hasattr(self._frozen, "dist"):
            return str(self._frozen)
        named = (f"{name}={value}" for name, value in self._frozen.kwds.items())
        return f"{self._frozen.dist.name}({', '.join([*map(str, self._frozen.args), *named])})"


def as_prior(prior: object) -> Prior:
    """The user's ``prior=``, checked. Anything with an ``as_prior`` method may stand for one."""
    if hasattr(prior, "as_prior"):
        prior = prior.as_prior()
    if isinstance(prior, Prior):
        return prior
    unfrozen = isinstance(prior, type) or hasattr(prior, "freeze")
    if hasattr(prior, "pdf") and hasattr(prior, "support") and not unfrozen:
        return _Distribution(prior)
    found = (
        "has no default, as it changes the answer"
        if prior is None
        else f"cannot be {reprlib.repr(prior)}"
    )
    raise InputError(f"prior= {found}. Choose {CHOICES}.")


def _check_range(name: str, low: Any, high: Any) -> None:
    if not (
        isinstance(low, Real)
        and isinstance(high, Real)
        and -np.inf < float(low) < float(high) < np.inf
    ):
        raise InputError(f"{name} needs finite ages, with the youngest first, not {low} to {high}.")


def _numbers(name: str, values: Any) -> Floats:
    if np.ndim(values) != 1:
        raise InputError(f"The prior's {name} must be a list or one column of numbers.")
    return numbers(values if isinstance(values, pd.Series) else pd.Series(values, name=name))
