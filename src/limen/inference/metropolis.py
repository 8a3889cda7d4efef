"""Sampling a nearly normal posterior with no gradients: independence Metropolis-Hastings.

Every proposal comes from one distribution, which is fitted to the posterior at its mode (Tierney
1994). It is accepted or rejected by the exact density, so the chains have the posterior itself for
their target. A draw costs one density, where NUTS takes several gradients, and as no proposal
depends on another they are all evaluated at once.

Such chains are slow to find mass that the proposals seldom reach, and R-hat may not show that. So
the posterior's shape is probed first, and the ratios of its density to the proposals' are judged
afterwards by their Pareto k (Vehtari and others 2024).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import softmax

from limen.inference.diagnostics import Diagnostics, judge_draws
from limen.inference.estimates import Draws
from limen.inference.names import Name
from limen.numerics import Floats, Ints, Maximum

#: From free parameters (S, P) to the log posterior (S,), up to a constant.
LogDensity = Callable[[Floats], Floats]

#: With fewer distinct rows than this, NUTS is quick anyway.
TALL = 500

_CHAINS, _WARMUP = 4, 10
# The lengths to which the chains are extended in turn. Beyond the last, NUTS costs no more.
_DRAWS = (500, 1000, 2000)
# So many sds from its mode, a normal log density has fallen by 8.
_PROBE, _NORMAL_FALL = 4, 8
# A smaller fall marks a long tail. A larger one, averaged over both sides, marks a curved ridge.
_LEAST_FALL, _MOST_FALL = 6, 9.5
_WIDEST = 1.5
# Below the first of these acceptance rates the proposal is moved, and below the second given up.
_GOOD_ACCEPTANCE, _LEAST_ACCEPTANCE = 0.8, 0.5
_MAX_PARETO_K = 0.7


@dataclass(frozen=True)
class MetropolisRun:
    """Chains that have converged."""

    draws: Draws  # of the reported quantities
    diagnostics: Diagnostics


def try_metropolis(
    log_posterior: LogDensity,
    mode: Maximum,
    names: Sequence[Name],
    report: Callable[[Floats], Floats],
    seed: int,
) -> tuple[Floats, MetropolisRun] | None:
    """Like `StanProblem.sample`, but None if the posterior is not normal enough, and needs NUTS.

    `mode` is that of `log_posterior`, which may be minus infinity or NaN where it is impossible.
    """

    def log_density(free: Floats) -> Floats:
        with np.errstate(all="ignore"):
            values = log_posterior(free.reshape(-1, len(mode.x))).reshape(free.shape[:-1])
        return np.where(np.isfinite(values), values, -np.inf)

    if not (mode.converged and (proposal := _SplitT.covering(log_density, mode))):
        return None
    rng = np.random.default_rng(seed)
    offers = proposal.offer(log_density, _WARMUP + _DRAWS[0], rng)
    if offers.walk(rng)[1].mean() < _GOOD_ACCEPTANCE:
        # With many parameters, the posterior's mass lies to one side of its mode.
        proposal = replace(proposal, centre=offers.mean() - proposal.skew())
        offers = proposal.offer(log_density, _WARMUP + _DRAWS[0], rng)

    for length in _DRAWS:
        if more := _WARMUP + length - offers.log_p.shape[1]:
            offers = offers.then(proposal.offer(log_density, more, rng))
        states, chances = offers.walk(rng)
        if (acceptance := float(chances.mean())) < _LEAST_ACCEPTANCE:
            return None
        if (pareto_k := offers.pareto_k()) < _MAX_PARETO_K:
            taken = np.arange(_CHAINS)[:, None], states
            free, stats = offers.free[taken], {"lp": offers.log_p[taken]}
            draws = Draws(names, report(free), stats | {"acceptance_rate": chances})
            if (verdict := judge_draws(draws)).converged:
                verdict = replace(verdict, acceptance_rate=acceptance, pareto_k=pareto_k)
                return free, MetropolisRun(draws, verdict)
    return None


@dataclass(frozen=True)
class _Offers:
    """Each chain's proposals in order, with their log densities up to constants."""

    free: Floats  # (chain, step, P)
    log_p: Floats  # (chain, step): under the posterior
    log_ratio: Floats  # (chain, step): that, less the proposal's own

    def then(self, later: "_Offers") -> "_Offers":
        return _Offers(*map(np.hstack, zip(vars(self).values(), vars(later).values(), strict=True)))

    def mean(self) -> Floats:
        """The posterior's, by importance sampling."""
        return np.tensordot(softmax(self.log_ratio), self.free, 2)

    def pareto_k(self) -> float:
        from arviz_stats.base import array_stats

        return float(array_stats.pareto_khat(self.log_ratio, r_eff=1, log_weights=True))

    def walk(self, rng: np.random.Generator) -> tuple[Ints, Floats]:
        """Which proposal each chain is at after each step past warm-up, and its chance to move."""
        shape, here = self.log_ratio.shape, self.log_ratio[:, 0]
        states, chances, uniform = np.zeros(shape, dtype=np.intp), np.ones(shape), rng.random(shape)
        for step, there in enumerate(self.log_ratio.T):
            with np.errstate(invalid="ignore"):  # A chain may start where the density is 0.
                chances[:, step] = np.exp(np.fmin(there - here, 0))
            moves = uniform[:, step] < chances[:, step]
            states[:, step] = np.where(moves, step, states[:, step - 1])
            here = np.where(moves, there, here)
        return states[:, _WARMUP:], chances[:, _WARMUP:]


@dataclass(frozen=True)
class _SplitT:
    """A Student t that has its own width on each side of each axis (Geweke 1989)."""

    centre: Floats
    root: Floats  # (P, P): a column for each axis, one sd of the Laplace approximation long
    widths: Floats  # (2, P): below and above the centre, in those sds

    @classmethod
    def covering(cls, log_density: LogDensity, mode: Maximum) -> Self | None:
        """One that is as wide as the posterior, or None if that has a long tail or a curved ridge.

        A straight line leaves such a ridge on both sides. No proposal reaches its far parts, so
        neither the chains nor Pareto k would show that they were missed.
        """
        root, top = mode.root(), log_density(mode.x)
        if np.isinf(top):
            return None
        sides = np.array([-1.0, 1.0])[:, None, None]
        # Each parameter is moved either way, with the others along their regression lines.
        steps = _PROBE * sides * root / np.linalg.norm(root, axis=1, keepdims=True)
        if np.max(top - log_density(mode.x + steps @ root.T).mean(axis=0)) > _MOST_FALL:
            return None
        falls = top - log_density(mode.x + _PROBE * sides * root.T)
        if not falls.min() > _NORMAL_FALL / _WIDEST**2:
            return None
        found = cls(mode.x, root, np.sqrt(np.maximum(_NORMAL_FALL / falls, 1)))
        return found if np.min(top - log_density(found.place(steps))) > _LEAST_FALL else None

    def place(self, white: Floats) -> Floats:
        """The free parameters, from points (..., P) of the symmetric distribution."""
        return np.asarray(self.centre + (white * np.where(white < 0, *self.widths)) @ self.root.T)

    def skew(self) -> Floats:
        """About how far its mean lies from its centre."""
        return np.asarray(self.root @ (self.widths[1] - self.widths[0]) * np.sqrt(2 / np.pi))

    def offer(self, log_density: LogDensity, length: int, rng: np.random.Generator) -> _Offers:
        """So many proposals for each chain."""
        size = len(self.centre)
        df = 10 * (size + 2)  # In any dimension, a normal target would accept about 19 in 20.
        shape = _CHAINS, length, size
        white = np.abs(rng.normal(size=shape)) / np.sqrt(rng.chisquare(df, (*shape[:2], 1)) / df)
        # Each side is chosen in proportion to its width, which keeps the density continuous.
        below = rng.random(shape) < self.widths[0] / self.widths.sum(axis=0)
        free = self.place(np.where(below, -white, white))
        log_p = log_density(free)
        log_q = -(df + size) / 2 * np.log1p(np.sum(white**2, axis=-1) / df)
        return _Offers(free, log_p, log_p - log_q)
