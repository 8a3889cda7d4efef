"""Rectangles of the standard bivariate normal, with their derivatives.

A rectangle is an array ``edges`` (4, n): the lower and upper end of the first variable, then of
the second. Ends may be infinite, but not both of one variable. The correlation is one number, or
one for each rectangle.
"""

import numpy as np
from scipy.special import logsumexp, ndtr, owens_t

from limen.numerics.arrays import Floats
from limen.numerics.normal import finite, log_density, log_interval

#: Sums of four corners are good to about 1e-16, so smaller rectangles are integrated in logs.
_SMALL = 1e-8
_SIGN = np.array([-1.0, 1.0])


def log_rectangle(edges: Floats, corr: Floats | float) -> Floats:
    """The log probability of each rectangle."""
    # Mirrored into the lower tail, an open side's corners are 0 and cost nothing.
    mirrored = edges[::2] > -edges[1::2]
    lower = np.where(mirrored, -edges[1::2], edges[::2])
    upper = np.where(mirrored, -edges[::2], edges[1::2])
    r = np.where(mirrored[0] == mirrored[1], corr, -corr)
    mass = _cdf(upper[0], upper[1], r)
    for a, b, sign in ((lower[0], upper[1], -1), (upper[0], lower[1], -1), (lower[0], lower[1], 1)):
        if (closed := np.isfinite(a) & np.isfinite(b)).any():
            mass[closed] += sign * _cdf(a[closed], b[closed], r[closed])
    log_p: Floats = np.log(np.maximum(mass, _SMALL))
    if (small := mass < _SMALL).any():
        log_p[small] = _log_small_rectangle(
            edges[:, small], np.broadcast_to(corr, len(mass))[small, None]
        )
    return log_p


def _cdf(a: Floats, b: Floats, r: Floats) -> Floats:
    """P(X < a, Y < b) by Owen's T function."""
    a, b = np.where(a == 0, 1e-100, a), np.where(b == 0, 1e-100, b)
    s = np.sqrt(1 - r * r)
    wedges = owens_t(a, (b - r * a) / (a * s)) + owens_t(b, (a - r * b) / (b * s))
    mass: Floats = (ndtr(a) + ndtr(b) - (a * b < 0)) / 2 - wedges
    return mass


def _log_small_rectangle(edges: Floats, corr: Floats) -> Floats:
    """Integrate over the first variable, on panels that widen away from the densest point."""
    low, high, other_low, other_high = edges[:, :, None]
    peak = np.clip(corr * np.clip(0, other_low, other_high), low, high)
    reach = np.geomspace(1e-3, 12, 11)
    breaks = np.clip(peak + np.r_[-reach[::-1], 0, reach], low, high)  # (n, panel + 1)
    row, panel = np.nonzero(np.diff(breaks) > 0)
    start, half = breaks[row, panel, None], np.diff(breaks)[row, panel, None] / 2
    nodes, weights = np.polynomial.legendre.leggauss(10)
    x, r = start + half * (nodes + 1), corr[row]
    s = np.sqrt(1 - r * r)
    given = log_interval((other_low[row] - r * x) / s, (other_high[row] - r * x) / s)
    panels = np.full(breaks.shape, -np.inf)
    panels[row, panel] = logsumexp(log_density(x) + given + np.log(half * weights), axis=1)
    log_p: Floats = logsumexp(panels, axis=1)
    return log_p


def rectangle_derivatives(edges: Floats, corr: Floats | float) -> tuple[Floats, Floats, Floats]:
    """The log probability (n,), its gradient (5, n) and its Hessian (5, 5, n).

    The five variables are the four edges and the correlation.
    """
    log_p = log_rectangle(edges, corr)
    s2 = 1 - corr * corr
    s = np.sqrt(s2)
    e = finite(edges)
    closed = np.isfinite(edges)
    at = np.where(closed, edges, 0)  # an open side has no density, wherever it is put
    other = edges[[2, 2, 0, 0]], edges[[3, 3, 1, 1]]
    along = log_interval((other[0] - corr * at) / s, (other[1] - corr * at) / s)
    sides = np.tile(_SIGN, 2)[:, None] * np.exp(log_density(e) + along - log_p)

    a, b = e[:2, None], e[None, 2:]
    corners, distance = _corners(e, corr, log_p)

    gradient = np.vstack([sides, corners.sum(axis=(0, 1))])
    second = np.zeros((5, 5, len(log_p)))  # of the probability itself, over that probability
    beside = np.vstack([corners.sum(axis=1), corners.sum(axis=0)])
    second[range(4), range(4)] = -e * sides - corr * beside
    second[:2, 2:4], second[2:4, :2] = corners, corners.swapaxes(0, 1)
    second[:2, 4] = second[4, :2] = (corners * (corr * b - a)).sum(axis=1) / s2
    second[2:4, 4] = second[4, 2:4] = (corners * (corr * a - b)).sum(axis=0) / s2
    second[4, 4] = (corners * (corr + a * b - corr * distance)).sum(axis=(0, 1)) / s2
    return log_p, gradient, second - gradient[:, None] * gradient[None]


def correlation_scores(edges: Floats, corr: Floats | float) -> tuple[Floats, Floats]:
    """Each rectangle's log probability, and its derivative by the correlation (Plackett's)."""
    log_p = log_rectangle(edges, corr)
    return log_p, _corners(finite(edges), corr, log_p)[0].sum(axis=(0, 1))


def _corners(edges: Floats, corr: Floats | float, log_p: Floats) -> tuple[Floats, Floats]:
    """At each corner (2, 2, n): the signed density over the probability; the squared distance."""
    a, b, s2 = edges[:2, None], edges[None, 2:], 1 - corr * corr
    distance = (a - corr * b) ** 2 / s2 + b * b
    density = np.exp(-distance / 2 - log_p) / (2 * np.pi * np.sqrt(s2))
    return np.outer(_SIGN, _SIGN)[..., None] * density, distance
