"""The pairwise likelihood of a few traits: its maximum, and Godambe's errors.

Each person contributes every pair of their scored traits, or their one trait if they have no
pair. For two traits that is the full likelihood.
"""

from dataclasses import dataclass, replace
from functools import reduce
from operator import add

import numpy as np

from limen.numerics import (
    Floats,
    Maximum,
    from_pairs,
    invert_curvature,
    log_interval,
    log_rectangle,
    maximise,
    rectangle_derivatives,
)
from limen.traits.data import TraitData
from limen.traits.ml.one_trait import Edges, edges_at
from limen.traits.ml.pairs import over_pairs
from limen.traits.ml.point_estimate import PointEstimate
from limen.traits.ml.two_stage import AT_EDGE, SINGULAR, rough_pairs
from limen.traits.model.parameters import Layout
from limen.traits.model.priors import TraitPriors
from limen.traits.simulate import replicate

#: How many simulated people stand in for the expectation in the errors: good to about 1%.
_SIMULATED = 4000
#: Where each trait's ends are among a rectangle's five variables.
_SIDES = slice(0, 2), slice(2, 4)


@dataclass(frozen=True)
class _Terms:
    """Sums over people, by the natural parameters."""

    value: float
    gradient: Floats
    hessian: Floats
    outer: Floats  # of each person's gradient with itself, where the Hessian is the expected one

    def __add__(self, other: "_Terms") -> "_Terms":
        return _Terms(*map(add, vars(self).values(), vars(other).values()))


def fit_pairwise(
    data: TraitData, margins: list[Maximum], priors: list[TraitPriors | None], by_name: list[int]
) -> PointEstimate | None:
    """The maximum from each trait's own, or None if the correlations have no proper one.

    ``priors`` penalise the traits that need it. ``by_name`` lists the traits in an order that
    does not depend on the formula's.
    """
    point = maximise_pairwise(data, margins, priors)
    if point is None or len(margins) == 2:
        return point

    simulated, tables = replicate(data, point.natural, by_name, _SIMULATED)
    terms, jacobian = _sum_terms(simulated, point.natural, expected=True), point.jacobian()
    prior = _penalty(data.layout, priors, point.free)[2]
    bread = invert_curvature(jacobian.T @ terms.hessian @ jacobian / tables + prior)
    meat = jacobian.T @ terms.outer @ jacobian / tables - prior * (len(margins) - 1)
    return replace(point, covariance=bread @ meat @ bread)


def maximise_pairwise(
    data: TraitData, margins: list[Maximum], priors: list[TraitPriors | None]
) -> PointEstimate | None:
    """The same maximum, with the inverse of its curvature as its covariance."""
    layout = data.layout

    def objective(free: Floats) -> tuple[float, Floats, Floats]:
        point = PointEstimate(layout, free, np.eye(len(free)), np.empty(0), True)
        terms = _sum_terms(data, point.natural, expected=False)
        jacobian = point.jacobian()
        gradient, hessian = terms.gradient @ jacobian, jacobian.T @ terms.hessian @ jacobian
        bend = np.r_[np.zeros(layout.n_margin), -2 * np.tanh(free[layout.n_margin :])]
        for block, at in layout.parts:
            bend[at][block.gaps] = 1
        hessian += np.diag(bend * gradient)
        value, pull, curvature = _penalty(layout, priors, free)
        return terms.value + value, gradient + pull, hessian + curvature

    rough = rough_pairs(data, edges_at(data, margins))
    start = np.concatenate([*(m.x for m in margins), np.arctanh(rough)])
    with np.errstate(all="ignore"):
        found = maximise(objective, start, tolerance=1e-11, max_iterations=40, longest_step=1)
    if not found.converged:
        return None
    point = PointEstimate(layout, found.x, invert_curvature(found.hessian), np.empty(0), True)
    at_edge = point.covariance.diagonal()[layout.n_margin :].max() > AT_EDGE
    if at_edge or np.linalg.eigvalsh(point.corr)[0] < SINGULAR:
        return None
    return point


def _penalty(
    layout: Layout, priors: list[TraitPriors | None], free: Floats
) -> tuple[float, Floats, Floats]:
    """The priors, counted as often as each trait's margin is."""
    value, gradient, hessian = 0.0, np.zeros(len(free)), np.zeros((len(free),) * 2)
    for (block, at), prior in zip(layout.parts, priors, strict=True):
        if prior is not None:
            part, gradient[at], hessian[at, at] = prior.log_density(block, free[at])
            value += part
    return value * (len(layout) - 1), gradient * (len(layout) - 1), hessian * (len(layout) - 1)


def person_scores(data: TraitData, natural: Floats) -> Floats:
    """The gradient of each person's pairwise log-likelihood, (parameter, person)."""
    return np.hstack([_terms(chunk, natural, expected=True)[1] for chunk in data.chunks(4096)])


def pairwise_loglik(data: TraitData, natural: Floats) -> float:
    """The pairwise log-likelihood, with measurements as densities."""
    parameters, total = data.layout.unpack(natural), 0.0
    for chunk in data.chunks():
        ends = np.stack(parameters.edges(chunk.cells, chunk.x, chunk.w), axis=1)[..., 0]
        scored = chunk.cells.scored.T
        partners = scored.sum(axis=0) - 1
        total -= np.maximum(partners, 1) @ (data.layout.log_width @ scored)
        total += log_interval(*ends[..., partners == 0].swapaxes(0, 1)).sum()
        pairs = over_pairs(_log_rectangles, chunk, list(ends), parameters.corr[0])
        total += sum(log_p @ pair.people for pair, (log_p,) in pairs)
    return float(total)


def _log_rectangles(rectangles: Floats, corr: Floats) -> list[Floats]:
    """Beside a cell that is all but certain, the pair's probability is the other's."""
    alone = log_interval(rectangles[::2], rectangles[1::2])
    log_p = alone.sum(axis=0)
    hard = (alone.max(axis=0) <= -1e-15) | (log_p <= -12)
    log_p[hard] = log_rectangle(rectangles[:, hard], corr[hard])
    return [log_p]


def _sum_terms(data: TraitData, natural: Floats, expected: bool) -> _Terms:
    return reduce(add, (_terms(chunk, natural, expected)[0] for chunk in data.chunks(4096)))


def _terms(data: TraitData, natural: Floats, expected: bool) -> tuple[_Terms, Floats]:
    """The sums, and each person's gradient.

    With ``expected``, each pair's Hessian is minus the outer product of its gradient.
    On data simulated from the model the two have one mean, and noise then cancels in the sandwich.
    """
    layout, scored = data.layout, data.cells.scored.T
    places = [at for _, at in layout.parts]
    edges = [Edges.at(data, d, natural[at]) for d, at in enumerate(places)]
    value, scores, hessian = 0.0, np.zeros((len(natural), len(data))), np.zeros((len(natural),) * 2)
    # Each trait's derivatives by its own two ends are summed over its partners first.
    slopes, bends = np.zeros((len(layout), 2, len(data))), np.zeros((len(layout), 2, 2, len(data)))

    corr = from_pairs(natural[layout.n_margin :], len(layout))
    pairs = over_pairs(rectangle_derivatives, data, [edge.z for edge in edges], corr)
    for k, (pair, (log_p, first, second)) in enumerate(pairs, layout.n_margin):
        value += float(log_p @ pair.people)
        second = (-first[:, None] * first if expected else second) * pair.people
        each = data.weigh(pair.by_person(first))
        scores[k], hessian[k, k] = each[4], second[4, 4].sum()
        jacobians = [edges[d].jacobian.take(pair.first, axis=2) for d in (pair.a, pair.b)]
        for d, own, jacobian in zip((pair.a, pair.b), _SIDES, jacobians, strict=True):
            slopes[d] += each[own]
            bends[d][..., pair.first] += second[own, own]
            hessian[places[d], k] = np.einsum("ipn,in->p", jacobian, second[own, 4])
        hessian[places[pair.a], places[pair.b]] = _between(
            jacobians[0], second[_SIDES], jacobians[1]
        )
    hessian += np.triu(hessian, 1).T

    lonely = scored.sum(axis=0) == 1
    for d, (edge, at) in enumerate(zip(edges, places, strict=True)):
        scores[at], hessian[at, at] = (
            edge.scores(slopes[d]),
            _between(edge.jacobian, bends[d], edge.jacobian),
        )
        if not expected:
            hessian[at, at] += edge.curvature(scores[at])
            hessian[at, at] += 0 if edge.bend is None else edge.outer(edge.bend * slopes[d])
        if (alone := lonely & scored[d]).any():
            part = data[alone]
            log_p, own_scores, curvature = Edges.at(part, d, natural[at]).alone(part.weights)
            value += log_p.sum()
            scores[at, alone] = own_scores
            hessian[at, at] += -own_scores @ own_scores.T if expected else curvature
    outer = scores @ scores.T if expected else np.empty(0)
    return _Terms(value, scores.sum(axis=1), hessian, outer), scores


def _between(left: Floats, second: Floats, right: Floats) -> Floats:
    """From second derivatives by two traits' ends (2, 2, n) to their sum by the parameters."""
    return np.asarray((left @ np.einsum("ijn,jqn->iqn", second, right).mT).sum(axis=0))
