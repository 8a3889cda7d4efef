"""Which unscored trait would narrow a case's region most: a preposterior analysis.

Each score that a trait could take gives a new posterior, and the lengths of their regions are
averaged by the scores' probabilities. At each age, expectation propagation predicts the trait from
those already scored, so one that only repeats them gains little. The prediction uses the centre of
the model's parameters, and keeps the powers of several models as they are.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtr

from limen.age.cases import Cases, completions
from limen.age.densities import Part
from limen.age.evidence import Evidence
from limen.age.model import along_age
from limen.age.reference.result import TraitFit
from limen.numerics import Floats, Ints, ep_settled, grid_cdf, highest_density, quadrature
from limen.traits import Parameters

#: The posterior is followed on about so many ages, without a tail of this size at each end.
_AGES, _TAIL = 128, 1e-5
#: A measurement takes these quantiles of its predictive distribution.
_QUANTILES = (np.arange(24) + 0.5) / 24
#: Apparent ages go on beyond the true ones by these multiples of the drift's spread.
_BEYOND = np.geomspace(0.15, 8, 12)


class Expected(NamedTuple):
    """What looking at one more trait is expected to give."""

    trait: str
    width: float
    narrowing: float
    scorable: float


NEXT_COLUMNS = list(Expected._fields)


@dataclass(frozen=True)
class _Forecast:
    """Every trait given the case's scores, in each state: a value of the covariates and an age."""

    centre: Parameters
    x: Floats  # (state, column)
    mean: Floats  # (trait, state), of the latent value
    sd: Floats
    to_ages: Floats  # (state, true age): the probability of each state, given that age

    @classmethod
    def of(cls, fit: TraitFit, centre: Parameters, case: Cases, ages: Floats) -> Self:
        apparent, kernel = _apparent_ages(fit, ages)
        _, covariates, log_shares = next(completions(fit.model, case, 2**31))
        x, w = (np.vstack(list(part)) for part in along_age(fit.model, covariates, apparent))
        scored, corr = np.flatnonzero(case.cells.scored[0]), centre.corr[0]
        lower, upper = centre.boxes(case.cells[np.zeros(len(x), dtype=np.intp)], x, w)
        known = ep_settled(lower[:, scored], upper[:, scored], corr[np.ix_(scored, scored)])
        between = corr[:, scored]
        left = 1 - (between @ known.precision * between).sum(axis=2).T
        mean, sd = (part[..., 0] for part in centre.latent(x, w))

        log_p = np.nan_to_num(known.log_probability, nan=-np.inf)
        log_p += np.repeat(log_shares, len(apparent))
        joint = np.exp(log_p - log_p.max())[:, None] * np.tile(kernel, (len(log_shares), 1))
        return cls(
            centre,
            x,
            np.nan_to_num(mean + sd * (between @ known.pull.T)),
            sd * np.sqrt(np.fmax(left, 1e-9)),
            joint / (joint.sum(axis=0) + 1e-300),
        )

    def outcomes(self, d: int, mass: Floats) -> tuple[Floats, Floats]:
        """Each score's probability under a ``mass`` on the ages; its likelihood (score, age)."""
        mean, sd, states = self.mean[d], self.sd[d], self.to_ages @ mass
        if not self.centre.layout.blocks[d].resolution:
            cuts = self.centre.cuts_at(self.x, d)[..., 0].T
            stages = np.maximum(np.diff(ndtr((cuts - mean) / sd), axis=0), 0)
            return stages @ states, stages @ self.to_ages
        likely = states > states.max() * _TAIL
        sizes = np.linspace((mean - 3 * sd)[likely].min(), (mean + 3 * sd)[likely].max(), 200)
        below = ndtr((sizes[:, None] - mean) / sd) @ states / states.sum()
        z = (np.interp(_QUANTILES, below, sizes)[:, None] - mean) / sd
        chances = np.full(len(_QUANTILES), states.sum() / len(_QUANTILES))
        return chances, np.exp(-z * z / 2) / sd @ self.to_ages


def expected_regions(evidence: Evidence, part: Part, level: float) -> list[Expected]:
    """For the one case of ``evidence`` and ``part``, each unscored trait, the best first."""
    kept = _likely_ages(part)
    ages, density = part.grid[kept], part.curves[0, kept]
    now = float(_lengths(part.grid, part.curves, level)[0])
    found = [
        Expected(trait, now * (1 - narrowing), narrowing, scorable)
        for number in evidence.numbers
        for trait, narrowing, scorable in _gains(evidence, number, ages, density, level)
    ]
    return sorted(found, key=lambda expected: expected.width)


def _gains(
    evidence: Evidence, number: int, ages: Floats, density: Floats, level: float
) -> Iterator[tuple[str, float, float]]:
    """Each unscored trait of one model, its narrowing, and the chance that it can be scored."""
    models, case = evidence.models, evidence.cases[number]
    fit, scored = models.fits[number], case.cells.scored
    earlier = {trait.column for other in models.fits[:number] for trait in other.model.traits}
    open_traits = [
        d
        for d, trait in enumerate(fit.model.traits)
        if not scored[0, d] and trait.column not in earlier
    ]
    if not open_traits:
        return
    forecast = _Forecast.of(fit, models.parameters(number).centre, case, ages)

    def scorable(traits: np.ndarray) -> Floats:
        return np.broadcast_to(np.exp(fit.log_scorable(traits, ages)), (len(traits), len(ages)))

    each = np.eye(len(fit.traits), dtype=bool)
    alone, added = scorable(each), scorable(each | scored) / (scorable(scored) + 1e-300)
    now = _lengths(ages, density[None], level)[0]
    mass = density * quadrature(ages) / (density @ quadrature(ages))
    for d in open_traits:
        chance, narrowing = float(mass @ alone[d]), 0.0
        if chance > _TAIL:
            chances, likelihoods = forecast.outcomes(d, mass * alone[d])
            after = density * added[d] * likelihoods ** evidence.powers[0, number]
            possible = (chances > 1e-9) & after.any(axis=1)
            narrowing = chances[possible] @ (1 - _lengths(ages, after[possible], level) / now)
        yield fit.traits[d], float(narrowing), chance


def _likely_ages(part: Part) -> Ints:
    """The places on the grid of about `_AGES` ages that cover the posterior."""
    first, last = np.searchsorted(grid_cdf(part.grid, part.curves)[0], [_TAIL, 1 - _TAIL])
    places = np.linspace(max(first - 1, 0), min(last, len(part.grid) - 1), _AGES)
    return np.unique(places.round().astype(np.intp))


def _apparent_ages(fit: TraitFit, ages: Floats) -> tuple[Floats, Floats]:
    """The ages that the traits may follow, and the kernel (apparent, true) to the true ones."""
    if (drift := fit.drift) is None:
        return ages, np.eye(len(ages))
    first, last = np.interp(ages[[0, -1]], drift.ages, np.add(drift.spread, np.abs(drift.shift)))
    reached = np.r_[ages[0] - first * _BEYOND, ages, ages[-1] + last * _BEYOND]
    apparent = np.unique(
        reached.clip(min(drift.limits[0], ages[0]), max(drift.limits[1], ages[-1]))
    )
    return apparent, drift.kernel(apparent, ages)


def _lengths(ages: Floats, curves: Floats, level: float) -> Floats:
    """The total length of each curve's region. The curves need not integrate to 1."""
    curve, lower, upper = highest_density(
        ages, curves / (curves @ quadrature(ages))[:, None], level
    )
    return np.bincount(curve, upper - lower, len(curves)).astype(float)
