"""The mean, median, Gini coefficient and quantiles that a fit reports."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import logit

from limen.amounts.data import AmountData
from limen.amounts.model import AmountModel
from limen.amounts.population.linearise import Linearised, linearise
from limen.amounts.population.pools import Pools
from limen.amounts.population.uncertainty import Uncertain
from limen.amounts.problem import AmountProblem
from limen.errors import InputError
from limen.inference import BLOCK, Draws, Estimates, Name, NormalApproximation, Tally
from limen.numerics import Floats

# Pools for the curvature of the mean, which is computed under every draw.
_POOLS_PER_SD = 4
# A few people may allow a mean that overflows. This many more logs say as much.
_VAST = 200


def check_has_mean(rows: AmountData, theta: Floats) -> None:
    """Refuse an estimate (P,) or draws (S, P) at which the family's mean is infinite."""
    extras = theta[..., rows.x.shape[1] : rows.size]
    if np.isinf(rows.family.residual(extras).log_mean()).any():
        verb = "is" if theta.ndim == 1 else "may be as low as"
        raise InputError(
            f"The upper tail is too heavy for a {rows.family.name} to have a mean: shape_a {verb} "
            f"{np.exp(extras[..., 0].min()):.2f}, and at 1 or below the mean is infinite. Use "
            "family='lognormal', or give the top bracket's amounts in finer brackets."
        )


@dataclass(frozen=True)
class Population:
    """The mean, median and Gini coefficient, in terms of the parameters of some working rows."""

    statistics: Uncertain
    rows: AmountData
    origin: Floats  # added to working parameters, it gives those of `rows`
    mean_is_known: bool

    def approximation(self, covariance: Floats, df: float) -> NormalApproximation:
        """After maximum likelihood."""
        return self.statistics.approximation(covariance, df)

    def draws(self, points: Floats, rng: np.random.Generator) -> Draws:
        """After sampling. The mean is not taken as linear, since a heavy tail bends it."""
        points, bend = points + self.origin, np.zeros((len(points), 3))
        if self.rows.family.logged and not self.mean_is_known:
            bend[:, 0] = _bend_of_log_mean(self.rows, self.statistics.theta, points).clip(max=_VAST)
            bend[:, 2] = bend[:, 0] * (1 + np.exp(-self.statistics.values[2]))
        return self.statistics.draws(points, rng, bend)


def population_of(
    model: AmountModel, problem: AmountProblem, theta: Floats, covariance: Floats
) -> Population:
    """The summary's statistics, for working parameters with this mean and covariance."""
    rows = replace(problem.rows, x=problem.working.x * problem.unit)
    theta = theta + problem.origin
    found = linearise(rows, theta, np.array([0.5]), model.known_mean)
    mean, lesser, median = found.values
    jacobian = np.array([[1, 0, 0], [0, 0, 1], [0, 0, 0]], dtype=float)
    gini = np.nan  # if so many amounts are negative that it has no meaning
    if 0 < lesser < mean:
        gini = 1 - lesser / mean
        jacobian[2] = [1 / (mean - lesser), -1 / (gini * lesser), 0]  # of its logit
    found = _freed(found.transformed(np.array([mean, median, logit(gini)]), jacobian), rows, 2)
    names = model.population_names
    statistics = Uncertain.of(names, found, rows, problem.tally, theta, covariance)
    return Population(statistics, rows, problem.origin, model.known_mean is not None)


def quantile_table(
    model: AmountModel,
    tally: Tally[AmountData],
    estimates: Estimates,
    shares: Floats,
    level: float,
    seed: int | None,
) -> pd.DataFrame:
    """The estimate, sd and interval of the amount below which each share of people lies."""
    rows = tally.weighted_rows()
    size = rows.size + len(tally.levels)
    points = estimates.points()[:, :size]
    theta = points.mean(axis=0)
    found = linearise(rows, theta, shares, model.known_mean)
    quantiles = found.transformed(found.values[2:], np.eye(len(found.values))[2:])
    found = _freed(quantiles, rows, len(shares))
    names = [Name("quantile", support=rows.family.support, derived=True)] * len(shares)
    result: Estimates
    if isinstance(estimates, Draws):
        statistics = Uncertain.of(names, found, rows, tally, theta, np.cov(points.T))
        result = statistics.draws(points, np.random.default_rng(seed))
    else:
        covariance = estimates.free_covariance
        statistics = Uncertain.of(names, found, rows, tally, theta, covariance)
        result = statistics.approximation(covariance, estimates.df)
    return result.table(level).set_axis(pd.Index(shares, name="share"))


def _freed(found: Linearised, rows: AmountData, amounts: int) -> Linearised:
    """The statistics with the first so many, which are amounts, on the free scale."""
    support, values, slopes = rows.family.support, found.values.copy(), np.ones(len(found.values))
    slopes[:amounts] = support.slope(values[:amounts])
    values[:amounts] = support.free(values[:amounts])
    return found.transformed(values, np.diag(1 / slopes))


def _bend_of_log_mean(rows: AmountData, theta: Floats, points: Floats) -> Floats:
    """How far the log mean at each point (S, P) lies from its tangent plane at `theta`."""
    exact = rows[rows.brackets.exact]
    pools = Pools.of(rows[~rows.brackets.exact], theta, _POOLS_PER_SD)

    def log_total(points: Floats) -> Floats:
        blocks = np.array_split(points, 1 + len(points) * len(pools.parts.lower) // BLOCK)
        means = (pools.average(pools.parts.mean, block) @ pools.rows.freq for block in blocks)
        return np.asarray(np.log(np.concatenate(list(means)) + exact.freq @ exact.lower))

    steps = 1e-4 * np.diag(points.std(axis=0))
    here, *moved = log_total(theta + np.vstack([np.zeros(len(theta)), steps]))
    gradient = (moved - here) / steps.diagonal()
    return np.asarray(log_total(points) - here - (points - theta) @ gradient)
