"""A normal approximation to the posterior, with no sampling.

Each trait has the mode of its own posterior. The correlations maximise the full likelihood of the
residuals, by EM with expectation propagation as the E step. Their prior is approximated by the
conjugate one with the same centre, an inverse Wishart. Unlike a table of pairwise estimates, the
matrix is always positive definite, and holds pairs never scored together.
"""

from collections.abc import Iterator

import numpy as np

from limen.numerics import (
    Floats,
    Ints,
    Maximum,
    Scaling,
    Sites,
    cov_to_corr,
    ep_batches,
    ep_sweep,
    interval_moments,
    invert_curvature,
    to_pairs,
)
from limen.traits.common_factor import CommonFactor, factor_direction, factor_loadings
from limen.traits.data import TraitData
from limen.traits.ml.one_trait import edges_at, joint_covariance
from limen.traits.ml.point_estimate import PointEstimate
from limen.traits.model.correlation_prior import conjugate_weight
from limen.traits.options import TraitOptions

#: EM is slow where scores are coarse, so each step goes this much of the last one further.
_MOMENTUM = 0.55
#: Uniform on a correlation, the prior has about this precision on Fisher's scale.
_LEAST_WEIGHT = 2


def approximate_posterior(
    data: TraitData, margins: list[Maximum], options: TraitOptions, precision: float = 0.02
) -> PointEstimate:
    """The mode from each trait's own, stopping when a step is below ``precision`` sds."""
    layout, converged = data.layout, all(margin.converged for margin in margins)
    if len(layout) == 1:
        covariance = invert_curvature(margins[0].hessian)
        return PointEstimate(layout, margins[0].x, covariance, np.empty(0), converged)
    edges = edges_at(data, margins)
    lower, upper = np.stack([edge.z for edge in edges], axis=-1)
    _, residual, left = interval_moments(lower, upper)
    # A cell says as much of a correlation as it removes of its residual's variance.
    information = (1 - left).T @ (1 - left)
    direction = _direction(data, margins, 1 - left, residual, options)

    boxes = _Boxes(lower, upper)
    scored = data.cells.scored.sum() / len(data)
    weight = conjugate_weight(residual.T @ residual, information, direction, scored, options.lkj)
    sd = (information + weight + _LEAST_WEIGHT) ** -0.5
    corr, settled = _maximise_corr(boxes, direction * (options.lkj is None), weight, precision * sd)
    loadings = factor_loadings(corr, direction)
    free = np.concatenate([*(m.x for m in margins), np.arctanh(to_pairs(corr))])
    factor = CommonFactor(loadings.tolist(), _factor_sd(boxes, corr, loadings))
    covariance = joint_covariance(edges, margins)
    return PointEstimate(
        layout, free, covariance, to_pairs(sd), converged and settled, factor, weight
    )


def _direction(
    data: TraitData,
    margins: list[Maximum],
    information: Floats,
    residual: Floats,
    options: TraitOptions,
) -> Floats:
    """How far each trait moves with the common factor, in sds of its own noise.

    Where the traits advance together, each loads by its pace. Free loadings would let the model
    tell the factor from that advance by contrasts between traits, which are mostly noise.
    Otherwise the loadings are those of the residuals' first principal component.
    """
    blocks = data.layout.blocks
    naturals = np.concatenate([b.natural(m.x) for b, m in zip(blocks, margins, strict=True)])
    pace = _pace(data, naturals, information) if options.paced else np.zeros(len(blocks))
    if np.count_nonzero(np.abs(pace) > 1e-6) < 2:
        products = residual.T @ residual + 1e-9
        pace = np.linalg.eigh(cov_to_corr(products) + 1e-9)[1][:, -1] + 1e-6
    return np.asarray(pace / np.linalg.norm(pace) * np.copysign(1, pace.sum()))


def _pace(data: TraitData, margins: Floats, information: Floats) -> Floats:
    """Each trait's slope on the first principal component of the means, weighted by information."""
    mean, sd = data.layout.unpack(margins, np.zeros(1)).latent(data.x, data.w)
    mean, sd, weights = mean[..., 0], sd[..., 0], information.T + 1e-9
    weights = weights / weights.sum(axis=1, keepdims=True)
    standard = Scaling.learn(mean.T).apply(mean.T)
    advance = standard @ np.linalg.eigh(standard.T @ standard)[1][:, -1]  # their first component
    advance = advance - (weights @ advance)[:, None]
    rise = weights * advance * (mean - (weights * mean).sum(axis=1, keepdims=True)) / sd
    pace: Floats = rise.sum(axis=1) / ((weights * advance**2).sum(axis=1) + 1e-9)
    return pace


class _Boxes:
    """Everyone's residual intervals, with the sites that expectation propagation has reached."""

    def __init__(self, lower: Floats, upper: Floats) -> None:
        self.people, self.traits = lower.shape
        self._batches = []
        for rows, columns in ep_batches(lower, upper):
            box = lower[rows[:, None], columns], upper[rows[:, None], columns]
            self._batches.append((box, columns))
        self._sites = [Sites.match(*box)[0] for box, _ in self._batches]

    def gradients(self, corr: Floats) -> Iterator[tuple[Ints, Floats]]:
        """After one more sweep: twice each box's gradient by `corr`, with its flat places there."""
        for k, (box, columns) in enumerate(self._batches):
            places = self.traits * columns[:, :, None] + columns[:, None, :]
            step = ep_sweep(*box, corr.take(places), self._sites[k])
            self._sites[k] = step.sites
            yield places, step.by_covariance()

    def moments(self, corr: Floats) -> Floats:
        """The E step: the expected mean of the residuals' outer products."""
        total = sum(np.bincount(at.ravel(), g.ravel(), corr.size) for at, g in self.gradients(corr))
        return np.asarray(corr + corr @ np.reshape(total, corr.shape) @ corr / self.people)


def _maximise_corr(
    boxes: _Boxes, direction: Floats, weight: float, tolerance: Floats
) -> tuple[Floats, bool]:
    """The matrix, and whether a step on Fisher's scale fell below the tolerance."""
    corr = ahead = identity = np.eye(boxes.traits)
    for _ in range(300):
        moments = cov_to_corr(boxes.moments(ahead))
        loadings = factor_loadings(moments, direction)
        centre = np.where(identity, 1, np.outer(loadings, loadings))
        previous, corr = corr, (boxes.people * moments + weight * centre) / (boxes.people + weight)
        if np.mean(((corr - ahead) / (1 + identity - corr**2) / tolerance) ** 2) < 1:
            return corr, True
        ahead = corr + _MOMENTUM * (corr - previous)
        if np.linalg.eigvalsh(ahead - corr / 2)[0] <= 0:
            ahead = corr
    return corr, False


def _factor_sd(boxes: _Boxes, corr: Floats, loadings: Floats) -> float:
    """The posterior sd of the log variance along the factor, from people's scores for it."""
    direction = factor_direction(corr, loadings)
    scores = [(g * direction.take(at)).sum(axis=(1, 2)) / 2 for at, g in boxes.gradients(corr)]
    return float((np.sum(np.concatenate(scores) ** 2) + 1) ** -0.5)
