"""That a trait could be scored at all, as evidence of age.

An unfused shaft can be measured only in the young. So the share of the reference scored on each
trait is followed along age, by a logistic regression whose log odds are a random walk. It is
averaged over how rough that walk is, with most of the prior weight on no change at all.

Traits become unscorable together, and a case's other stages often say the same thing, so this
evidence is never multiplied: a case gets the geometric mean of its traits' curves. Only where a
trait can hardly be scored at all does it count in full. A blank is no evidence, since bones go
missing.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self, cast

import numpy as np
from scipy.special import expit, logsumexp

from limen.age.model import AgeModel
from limen.numerics import Bools, Floats, distinct_rows, maximise, rounded
from limen.traits import kept_apart

#: Ages are put in at most so many groups, of at least so many people.
_MOST_GROUPS, _GROUP_SIZE = 40, 6
#: The sds of the walk over the whole range that are tried, and the prior odds of each against none.
_ROUGHNESS, _PRIOR_ODDS = (1, 2, 4, 8, 16, 32), 0.002
#: The sd of the prior on the mean log odds.
_LEVEL_SD = 5
#: A curve that stays above this share of its peak is left out. Such changes tell of how the
#: reference was recorded, as of what a scan took in, and not of the skeleton.
_LEVEL = 0.5
#: Below this share of its peak, a trait can hardly be scored.
_HARDLY = 0.1


@dataclass(frozen=True)
class Scorability:
    """For the traits where it changes, the log of the share scored over its peak, at ``ages``."""

    ages: list[float]
    log_shares: dict[str, list[float]]

    @classmethod
    def learn(
        cls, names: Sequence[str], ages: Floats, scored: Bools, pooled: bool = False
    ) -> Self | None:
        """From everyone of known age, (person,) and (person, trait). None if nothing changes.

        With ``pooled``, stacked studies are not told apart, so it describes this table alone.
        """
        size = min(_MOST_GROUPS, len(ages) // _GROUP_SIZE)
        if size < 2 or scored.all():
            return None
        limits = np.quantile(ages, np.arange(1, size) / size)
        _, group = np.unique(np.searchsorted(limits, ages), return_inverse=True)
        centres, curves = rounded(np.bincount(group, ages) / np.bincount(group)), {}

        def shares(hits: Bools, among: Bools) -> Floats:
            found = _smooth_shares(*(np.bincount(group, w).astype(float) for w in (hits, among)))
            return np.asarray(found / found.max())

        for name, hits, apart in zip(names, scored.T, kept_apart(scored), strict=True):
            share = shares(hits, np.ones_like(hits))
            if apart.any() and hits.any() and not pooled:
                # The table holds several studies. The others count only where this has nobody.
                study = np.asarray(scored[:, ~apart].any(axis=1))
                reached = (ages[study].min() <= centres) & (centres <= ages[study].max())
                share = np.where(reached, shares(hits, study), share)
            if share.min() < _LEVEL:
                curves[name] = np.log(share).round(3).tolist()
        return cls(centres.tolist(), curves) if curves else None


def log_scorable(
    model: AgeModel, learned: Scorability | None, scored: Bools, grid: Floats
) -> Floats:
    """log P(these traits can be scored | age), up to a constant, (case, age) or (1, age).

    Where a trait was declared unscorable it is minus infinity. A density is linear between the
    ages of a grid, so that includes the first age within each limit.
    """
    curves = np.zeros((len(model.traits), len(grid)))
    for name, values in learned.log_shares.items() if learned else ():
        shares = np.interp(grid, cast(Scorability, learned).ages, np.exp(values))
        curves[model.index(name)] = np.log(shares)
    for name, (low, high) in model.scorable.items():
        before, after = np.r_[grid[0], grid[:-1]], np.r_[grid[1:], grid[-1]]
        outside = (before < (-np.inf if low is None else low)) | (
            after > (np.inf if high is None else high)
        )
        curves[model.index(name), outside] = -np.inf
    if not curves.any():
        return curves[:1]
    first, inverse = distinct_rows(scored.T)
    mild, patterns = np.maximum(curves, np.log(_HARDLY)), scored[first]
    mean = patterns @ mild / np.maximum(patterns.sum(axis=1, keepdims=True), 1)
    rest, hardly = curves - mild, (curves < mild).any(axis=1)
    least = [rest[own & hardly].min(axis=0, initial=0) for own in patterns]
    return np.asarray(mean + least)[inverse]


def _smooth_shares(hits: Floats, people: Floats) -> Floats:
    """Each group's posterior share, averaged over the roughness by Laplace's approximation."""
    size = len(people)
    if hits.sum() in (0, people.sum()) or size < 2:
        return np.ones(size)
    walk = np.tri(size, size - 1, -1) / np.sqrt(size - 1)
    shares, log_weights = [], []
    for roughness in (0, *_ROUGHNESS):
        basis = np.c_[np.full(size, _LEVEL_SD), roughness * (walk - walk.mean(axis=0))]
        mode = maximise(
            partial(_log_posterior, basis, hits, people), np.zeros(size), tolerance=1e-6
        )
        evidence = mode.value - np.linalg.slogdet(-mode.hessian)[1] / 2
        log_weights.append(evidence + (np.log(_PRIOR_ODDS) if roughness else 0))
        shares.append(expit(basis @ mode.x))
    return np.asarray(np.exp(log_weights - logsumexp(log_weights)) @ np.array(shares))


def _log_posterior(
    basis: Floats, hits: Floats, people: Floats, steps: Floats
) -> tuple[float, Floats, Floats]:
    odds = basis @ steps
    share = expit(odds)
    value = hits @ odds - people @ np.logaddexp(0, odds) - steps @ steps / 2
    hessian = -(basis.T * people * share * (1 - share)) @ basis - np.eye(len(steps))
    return float(value), basis.T @ (hits - people * share) - steps, hessian
