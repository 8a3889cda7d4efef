"""Estimating drift from reference people whose curves come from fits that did not see them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import logsumexp

from limen.age.cases import Cases
from limen.age.curves import log_curves
from limen.age.drift import Drift, scatter_kernels
from limen.age.grids import GRID_SIZES, age_grid
from limen.age.model import AgeModel, along_age
from limen.age.reference.folds import FOLDS, refit_folds
from limen.age.scorability import Scorability, log_scorable
from limen.numerics import Floats, Ints, rounded, rounded_range
from limen.traits import Prepared, TraitOptions, parameter_draws

_KNOTS = 4
#: The draws of each refit. The errors of their averages cancel over the people held out.
_DRAWS = 64
#: Held-out people enough for the drift's eight numbers.
_HELD_OUT = 1000
#: The scales of the priors, as shares of the age: normal for the shift, and half-normal for the
#: spread. Fitted with no prior, CAMSAD's shifts reach 9% and its spreads 7%.
_SHIFT_SCALE, _SPREAD_SCALE = 0.03, 0.08
#: Ages are counted from before the youngest by this share of their range, as from conception.
_HEAD_START = 0.04
#: This share of people is taken to have any age, so that one mistake cannot decide the spread.
_MISTAKES = 1e-5
_SPREAD_NODES = 10


def fit_drift(
    model: AgeModel,
    prepared: Prepared,
    options: TraitOptions,
    scorability: Scorability | None,
) -> Drift:
    """Estimate drift from each fold's curves under a fit to the other folds."""
    ages = prepared.variables[model.age].to_numpy()
    cases = Cases(prepared.own.cells, prepared.variables.drop(columns=model.age))
    limits = _apparent_limits(model, ages)
    grid = age_grid(*limits, float(np.median(ages)), GRID_SIZES[0])
    held_out, curves, wanted = [], [], -(-FOLDS * _HELD_OUT // len(ages))
    for refit in refit_folds(model, prepared, options, _HELD_OUT, wanted):
        parameters = parameter_draws(model, refit.posterior, _DRAWS, refit.factor)
        held_out.append(rows := refit.held_out)
        curves.append(log_curves(model, parameters, cases[rows], grid, np.zeros(len(grid))))
    rows = np.concatenate(held_out)
    scorable = log_scorable(model, scorability, cases.cells.scored[rows], grid)
    return estimate_drift(grid, np.vstack(curves), ages[rows], scorable)


def estimate_drift(
    grid: Floats, log_curves: Floats, ages: Floats, scorable: Floats | None = None
) -> Drift:
    """The drift under which people's held-out curves (N, G) best predict their own ages.

    The shift has a Laplace approximation. The spread's posterior may pile up at 0, so each of its
    knots is integrated on a grid, with the rest held at their mode.
    """
    from scipy.optimize import minimize

    problem = _Problem.of(grid, log_curves, ages, scorable)
    size = len(problem.knots)
    bounds = [(None, None)] * size + [(0, None)] * size
    mode = minimize(problem.loss, np.repeat([0, 0.5], size), jac=True, bounds=bounds, tol=1e-5).x
    scores = problem.scores(mode)[1][:size]
    shift_sd = np.sqrt(np.linalg.inv(scores @ scores.T + np.eye(size)).diagonal())

    spread = []
    for k in range(size, 2 * size):
        nodes = (np.arange(_SPREAD_NODES) + 0.5) / _SPREAD_NODES * max(2 * mode[k], 2.5)
        points = np.where(np.arange(2 * size) == k, nodes[:, None], mode)
        log_p = np.array([problem.scores(point, False)[0] for point in points]) - nodes**2 / 2
        spread.append(np.sqrt(np.exp(log_p - logsumexp(log_p)) @ nodes**2))
    shift, spread_, error = np.array([mode[:size], spread, shift_sd]) * problem.units[[0, 1, 0]]
    limits = float(grid[0]), float(grid[-1])
    knots = tuple(problem.knots.tolist())
    return Drift(
        knots, tuple(shift.tolist()), tuple(spread_.tolist()), limits, tuple(error.tolist())
    )


@dataclass(frozen=True)
class _Problem:
    """The conditional likelihood of who has which age, in which no prior for age enters."""

    grid: Floats
    curves: Floats  # (person, apparent age)
    true: Floats  # the distinct ages
    weights: Floats  # (person or 1, true age): the people of that age, times the scorability
    own: Ints  # each person's true age
    knots: Floats
    units: Floats  # (2, knot): the scales of the priors

    @classmethod
    def of(cls, grid: Floats, logs: Floats, ages: Floats, scorable: Floats | None) -> Self:
        nearest = np.rint(np.interp(ages, grid, np.arange(len(grid)))).astype(np.intp)
        used, own, counts = np.unique(nearest, return_inverse=True, return_counts=True)
        weights = counts * (np.ones((1, 1)) if scorable is None else np.exp(scorable[:, used]))
        knots = np.unique(rounded(np.quantile(ages, np.linspace(0, 1, _KNOTS))))
        lived = knots - min(knots[0], 0) + _HEAD_START * np.ptp(ages)
        units = np.outer([_SHIFT_SCALE, _SPREAD_SCALE], lived)
        curves = np.exp(logs - logs.max(axis=1, keepdims=True))
        return cls(grid, curves, grid[used], weights.astype(float) + 1e-12, own, knots, units)

    @cached_property
    def basis(self) -> Floats:
        """(knot, true age)."""
        return np.array([np.interp(self.true, self.knots, row) for row in np.eye(len(self.knots))])

    def scores(self, scaled: Floats, derivatives: bool = True) -> tuple[float, Floats]:
        """The log-likelihood, and each person's scores (parameter, person) if they are wanted."""
        shift, spread = (scaled.reshape(2, -1) * self.units) @ self.basis
        kernels = scatter_kernels(self.grid, self.true + shift, spread, derivatives)
        mixed, *slopes = self.curves @ kernels
        people = np.arange(len(mixed))
        total = (mixed * self.weights).sum(axis=1) + 1e-300
        floor = _MISTAKES / self.weights.sum(axis=1)
        share = mixed[people, self.own] / total + floor
        scores = []
        for slope, units in zip(slopes, self.units, strict=False):
            by_own = slope[people, self.own] * self.basis[:, self.own]
            by_total = (share - floor) * (self.basis @ (slope * self.weights).T)
            scores.append(units[:, None] * (by_own - by_total) / (total * share))
        return float(np.log(share).sum()), np.vstack(scores) if scores else np.empty(0)

    def loss(self, scaled: Floats) -> tuple[float, Floats]:
        value, scores = self.scores(scaled)
        return float(scaled @ scaled) / 2 - value, scaled - scores.sum(axis=1)


def _apparent_limits(model: AgeModel, ages: Floats) -> tuple[float, float]:
    """Somewhat beyond the reference ages, as far as the formula has a value."""
    ages = np.array(rounded_range(ages))
    reach = np.ptp(ages) / 4
    grid = np.linspace(
        max(ages.min() - reach, min(ages.min(), ages.min() / 2)), ages.max() + reach, 200
    )
    x, w = along_age(model, model.usual_covariates(), grid, check=False)
    valid = grid[np.isfinite(x[0]).all(axis=1) & np.isfinite(w[0]).all(axis=1)]
    return float(min(valid[0], ages.min())), float(max(valid[-1], ages.max()))
