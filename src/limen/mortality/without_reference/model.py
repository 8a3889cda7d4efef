"""Learning the traits and the mortality together, when there is no reference model.

Scores alone say who is older, and not how old. The scale of years comes from a Gompertz law whose
alpha is tied to its beta (Sasaki and Kondo 2016), from the prior on that beta, and from any known
ages.
"""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from limen.age import AgeModel
from limen.inference import LinearPrior, StanProblem, Whitening, outer_product_objective
from limen.mortality.cemetery import Cemetery
from limen.mortality.hazards import Law, Priors
from limen.mortality.without_reference.apparent_age import ScoreMatrices, scatter_kernel
from limen.numerics import (
    Floats,
    Ints,
    Maximum,
    distinct_rows,
    forward_differences,
    maximise,
    to_pairs,
)
from limen.resources import STAN

#: beta is uniform on its range. The others are lognormal: a median, and the sd of the log.
JOINT_PRIORS = {"beta_range": (0.02, 0.1), "scatter": (0.2, 0.5), "loading": (1.0, 0.6)}
#: The log of the hazard at TIE_AGE is TIE[0] + TIE[1] * beta.
TIE, TIE_AGE = (-2.325, -66.768), 15
#: A trait's shares of the cemetery are the softmax of normals with this sd.
_SHARE_SD = 1.5
#: More traits than this fix an apparent age so sharply that its grid needs twice the points.
_COARSE_GRID_TRAITS = 8


@dataclass(frozen=True)
class JointPosterior:
    """The NumPy twin of the Stan program without a reference.

    The free vector holds the probit of each group's beta within its range, the log scatter, each
    trait's log loading, and the log share of each stage of each trait.
    """

    law: Law
    priors: Priors
    n_cuts: Ints  # (trait,)
    scores: ScoreMatrices
    count: Floats  # (distinct person,)
    weights: list[Floats]  # for each group, (row, node): for each distinct limits of age
    weight_row: Ints  # each distinct person's row of those, counted through all groups
    group_share: Floats

    @classmethod
    def of(cls, model: AgeModel, cemetery: Cemetery, law: Law, priors: Priors) -> Self:
        used = cemetery.used
        cells, group = cemetery.cases[0].cells[used], cemetery.group[used]
        weights: list[Floats] = []
        weight_row = np.empty(len(group), dtype=np.intp)
        for number in range(group.max() + 1):
            limits = cemetery.limits[cemetery.group == number]
            kinds, place = distinct_rows(limits.T)
            weight_row[group == number] = sum(map(len, weights)) + place
            weights.append(law.weights(limits[kinds]))
        first, inverse = distinct_rows([*cells.columns(), weight_row])
        n_cuts, count = model.layout.n_cuts, np.bincount(inverse).astype(float)
        scores, share = ScoreMatrices.of(cells[first], n_cuts), np.bincount(group) / len(group)
        return cls(law, priors, n_cuts, scores, count, weights, weight_row[first], share)

    @cached_property
    def z(self) -> Floats:
        """Standardised apparent log ages. The young tail is the long one."""
        return np.linspace(-6, 4.5, 43 if len(self.n_cuts) <= _COARSE_GRID_TRAITS else 85)

    @cached_property
    def sides(self) -> tuple[Floats, Floats]:
        """Which stages lie below each cut of their trait, and which above, (cut, stage)."""
        stage_trait = np.repeat(np.arange(len(self.n_cuts)), self.n_cuts + 1)
        cut_trait = self.scores.cut_trait
        last_below = np.arange(len(cut_trait)) + cut_trait
        below, own = (
            np.arange(len(stage_trait)) <= last_below[:, None],
            stage_trait == cut_trait[:, None],
        )
        return 1.0 * (own & below), 1.0 * (own & ~below)

    @cached_property
    def sizes(self) -> list[int]:
        """The lengths of the free vector's four parts."""
        return [len(self.weights), 1, len(self.n_cuts), int(np.sum(self.n_cuts + 1))]

    @cached_property
    def prior(self) -> tuple[Floats, Floats]:
        """The means and sds of the free vector's normal priors."""
        median, sd = zip(
            (1, 1), self.priors["scatter"], self.priors["loading"], (1, _SHARE_SD), strict=True
        )
        return np.repeat(np.log(median), self.sizes), np.repeat(sd, self.sizes).astype(float)

    def unpack(self, free: Floats) -> "JointValues":
        """The parameters, over any leading axes."""
        probit, *logs = np.split(free, np.cumsum(self.sizes)[:-1], axis=-1)
        scatter, loading, share = map(np.exp, logs)
        least, most = self.priors["beta_range"]
        beta, law = least + (most - least) * ndtr(probit), self.law
        terms = np.stack([np.exp(TIE[0] + (TIE[1] + law.low - TIE_AGE) * beta), beta], axis=-1)
        mass, log_age = self.group_share @ law.density(terms) * law.quadrature, np.log(law.nodes)
        mean = mass @ log_age[:, None]
        spread = np.sqrt(mass @ log_age[:, None] ** 2 - mean**2 + scatter**2)
        below, above = (share @ side.T for side in self.sides)
        cut = ndtri(below / (below + above)) * np.hypot(1, loading[..., self.scores.cut_trait])
        return JointValues(terms, scatter, mean, spread, loading, cut)

    def log_likelihood(self, free: Floats) -> Floats:
        """Each distinct person's, at one point."""
        at = self.unpack(free)
        kernel = scatter_kernel(at.mean + at.spread * self.z, self.law.nodes, at.scatter[0])
        mass = np.vstack(
            [w * f for w, f in zip(self.weights, self.law.density(at.terms), strict=True)]
        )
        likelihood = self.scores.likelihood(at.cut, at.loading[self.scores.cut_trait], self.z)
        apparent = (kernel @ mass.T)[:, self.weight_row]
        log_p: Floats = np.log((likelihood * apparent).sum(axis=0) + 1e-300)
        return log_p

    def maximum(self) -> Maximum:
        """The mode, roughly."""
        scores = partial(forward_differences, self.log_likelihood)
        prior = LinearPrior(np.eye(sum(self.sizes)), *self.prior)
        objective = prior.penalise(outer_product_objective(scores, self.count))
        return maximise(objective, prior.mean, tolerance=0.01, max_iterations=40, longest_step=1)

    def stan_problem(self) -> StanProblem:
        """The program with its data."""
        scores, (below, above) = self.scores, self.sides
        data = {
            **self.law.stan_data,
            "K": len(self.weights),
            "U": sum(map(len, self.weights)),
            "group": np.repeat(np.arange(len(self.weights)), list(map(len, self.weights))) + 1,
            "weights": np.vstack(self.weights).T,
            "P": len(self.count),
            "count": self.count,
            "prior_mean": self.prior[0],
            "prior_sd": self.prior[1],
            "tie_age": TIE_AGE,
            "beta_range": list(self.priors["beta_range"]),
            "tie": list(TIE),
            "group_share": self.group_share,
            "D": len(self.n_cuts),
            "A": len(self.z),
            "z": self.z,
            "n_cuts": len(below),
            "n_stages": below.shape[1],
            "cut_trait": scores.cut_trait + 1,
            "below": below,
            "above": above,
            "C": len(scores.has),
            "ends": scores.ends,
            "base": np.tile(scores.base, (len(self.z), 1)),
            "has": scores.has,
            "weight_row": self.weight_row + 1,
        }
        program = STAN / "mortality_without_reference.stan"
        return StanProblem(program, data, Whitening.at(self.maximum()), has_ml=False)


@dataclass(frozen=True)
class JointValues:
    """The parameters. Traits are stated against (apparent log age - mean) / spread."""

    terms: Floats  # (..., group, term)
    scatter: Floats  # (..., 1), as are the next two
    mean: Floats
    spread: Floats
    loading: Floats  # (..., trait)
    cut: Floats  # (..., cut)

    def flat(self, model: AgeModel) -> Floats:
        """The same traits against true age: flat vectors of a multivariate probit on log(Age)."""
        slope = self.loading / self.spread
        sd = np.hypot(1, slope * self.scatter)
        margins = []
        for d, cuts in enumerate(np.split(self.cut, model.layout.n_cuts.cumsum()[:-1], axis=-1)):
            own = slope[..., d, None]
            margins += [(cuts + own * self.mean) / sd[..., d, None], own / sd[..., d, None]]
        shared = slope * self.scatter / sd
        corr = to_pairs(shared[..., :, None] * shared[..., None, :])
        return np.concatenate([*margins, corr], axis=-1)
