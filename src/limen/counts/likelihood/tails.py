"""Poisson and negative binomial masses and tails: the twin of ``count_tails.stanfunctions``.

Parameters may be complex, for differentiation by a complex step, so every branch looks at real
parts only.
"""

import numpy as np

from limen.numerics import Bools, Floats, Numbers, stirling_gap

#: At this dispersion the negative binomial equals the Poisson to the last digit.
POISSON_LIMIT = 1e40


def log1p(x: Numbers) -> Numbers:
    """log(1 + x). NumPy's complex version is slow, and loses the digits of a small x."""
    if not np.iscomplexobj(x):
        return np.asarray(np.log1p(x))
    return np.asarray(np.log1p(x.real) + 1j * (x.imag / (1 + x.real)))


def log1p_exp(x: Numbers) -> Numbers:
    """log(1 + exp(x)), without overflow."""
    large = x.real > 0
    return np.asarray(np.where(large, x, 0) + log1p(np.exp(np.where(large, -x, x))))


def log_multiset(a: Numbers, k: Floats) -> Numbers:
    """The log of a (a + 1) ... (a + k - 1) / k!."""
    if a.shape[-1] == 1 < len(k):  # Rows share `a`, so each distinct count is needed once.
        distinct, inverse = np.unique(k, return_inverse=True)
        if len(distinct) < len(k):
            return np.asarray(log_multiset(a, distinct)[..., inverse])
    gaps = stirling_gap(a + k) - stirling_gap(a) - stirling_gap(k)
    return np.asarray(gaps + k * log1p(a / np.maximum(k, 1)) + (a - 1) * log1p(k / a))


def count_log_mass(k: Floats, log_mean: Numbers, dispersion: Numbers | None) -> Numbers:
    """log P(Y = k). A dispersion of None means the Poisson."""
    if dispersion is None:
        mean, positive = np.exp(log_mean), np.maximum(k, 1)
        log_ratio = log_mean - np.log(positive)
        return np.where(k == 0, -mean, k * (log_ratio - np.expm1(log_ratio)) - stirling_gap(k))
    # log(1 + odds) and log(1 + 1 / odds) share the part that is slow to compute.
    log_odds = log_mean - np.log(dispersion)
    above = log_odds * (log_odds.real > 0)
    below = log_odds - above
    shared = log1p(np.exp(below - above))
    falls = dispersion * (shared + above) + k * (shared - below)
    return np.asarray(log_multiset(dispersion, k) - falls)


def precise_log_mass(k: Floats, mu: Numbers, dispersion: Numbers) -> Numbers:
    """The negative binomial's log P(Y = k), for k > 0, with its large terms cancelled by hand.

    It is slower than `count_log_mass`, but keeps the digits that a difference of tails needs.
    """
    low = mu.real < k
    small, large = np.where(low, mu, k), np.where(low, k, mu)
    fall = k * log1p(dispersion / (large + dispersion) * (large - small) / small)
    fall -= dispersion * log1p((large - small) / (small + dispersion))
    gaps = stirling_gap(k + dispersion) - stirling_gap(dispersion) - stirling_gap(k)
    return np.asarray(gaps - log1p(k / dispersion) + np.where(low, -fall, fall))


def beta_fraction(a: Numbers, b: Numbers, x: Numbers, y: Numbers) -> Numbers:
    """The continued fraction f in I_x(a, b) = x^a y^b / (B(a, b) f), where y = 1 - x."""
    lead = a * y - b * x + 1
    total = a * lead / (a + 1)
    change, bound, previous = -np.ones_like(total), np.ones(len(total)), np.ones_like(total)
    rows, m = np.arange(len(total)), 0
    while len(rows):
        m += 1
        width = a + (2 * m - 1)
        weight = (a + (m - 1)) * x / width * (a + b + (m - 1)) * x / width * m
        base = m + m * (b - m) * x / width + (a + m) * (lead + m * (1 + y)) / (width + 2)
        current = 1 / (base if m == 1 else base + weight * (b - m) * previous)
        shrink = weight * current * previous
        change, previous = -change * shrink * (b - m), current
        total[rows] += change
        # The fraction ends where b = m, but its derivative in b goes on.
        bound = bound * np.abs(shrink.real) * np.maximum(np.abs(b.real - m), 1)
        going = bound > 1e-16 * total[rows].real
        if not going.all():
            state = rows, a, b, x, y, lead, change, bound, previous
            rows, a, b, x, y, lead, change, bound, previous = (part[going] for part in state)
    return np.asarray(total)


def count_log_tail(k: Floats, mu: Numbers, dispersion: Numbers) -> tuple[Bools, Numbers]:
    """Whether k is above the bulk of the distribution; if so log P(Y >= k), else log P(Y < k)."""
    above, log_tail = k > 0, np.full(len(k), -np.inf, dtype=mu.dtype)
    inside = above & np.isfinite(k)
    k, mu, shape = k[inside], mu[inside], dispersion[inside]
    p = 1 / (1 + mu / shape)
    q = mu / shape * p
    above[inside] = high = ((k + 1) * p).real > ((shape + 1) * q).real
    fraction = beta_fraction(*np.where(high, [k, shape, q, p], [shape, k, p, q]))
    log_tail[inside] = precise_log_mass(k, mu, shape) + np.log(k / fraction)
    return above, log_tail


def count_log_between(
    least: Floats, most: Floats, log_mean: Numbers, dispersion: Numbers
) -> Numbers:
    """log P(least <= Y <= most), from whichever tails are small. All arguments are (N,)."""
    left_above, left = count_log_tail(least, np.exp(log_mean), dispersion)
    right_above, right = count_log_tail(most + 1, np.exp(log_mean), dispersion)
    outer, inner = np.where(left_above, left, right), np.where(left_above, right, left)
    return np.where(
        left_above == right_above,
        outer + log1p(-np.exp(inner - outer)),
        log1p(-np.exp(left) - np.exp(right)),
    )
