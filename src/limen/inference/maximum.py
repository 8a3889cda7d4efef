"""Objectives for Newton's method, made from likelihoods that give no Hessian of their own.

A likelihood gives the log probability of each row of a table, and its gradient: the row's *score*.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from limen.inference.names import Name
from limen.inference.saved import schema
from limen.numerics import Floats, Objective, log_density

#: From parameters (P,) to the rows' log probabilities (N,) and scores (P, N).
RowScores = Callable[[Floats], tuple[Floats, Floats]]


@dataclass(frozen=True)
class LinearPrior:
    """Independent normal priors for the R linear combinations ``contrasts @ theta``."""

    contrasts: Floats  # (R, P)
    mean: Floats  # (R,)
    sd: Floats  # (R,)

    @classmethod
    def from_saved(cls, saved: schema.LinearPrior) -> Self:
        """The prior that a saved fit holds."""
        return cls(np.array(saved.contrasts), np.array(saved.mean), np.array(saved.sd))

    def penalise(self, objective: Objective) -> Objective:
        """The log posterior, up to a constant, from the log-likelihood.

        Any parameters after the first P are left as they are.
        """

        def penalised(theta: Floats) -> tuple[float, Floats, Floats]:
            value, gradient, hessian = objective(theta)
            scaled = np.zeros((len(self.sd), len(theta)))
            scaled[:, : self.contrasts.shape[1]] = self.contrasts / self.sd[:, None]
            z = scaled @ theta - self.mean / self.sd
            return value - float(z @ z) / 2, gradient - z @ scaled, hessian - scaled.T @ scaled

        return penalised

    def random(self, sds: Floats, rng: np.random.Generator) -> Floats:
        """Draws of ``theta``, (S, P): one for each of the groups' `sds`, on which none depends."""
        targets = self.mean / self.sd + rng.normal(size=(len(sds), len(self.sd)))
        scaled = self.contrasts / self.sd[:, None]
        orthonormal, root = np.linalg.qr(scaled)
        return np.linalg.solve(root, (targets @ orthonormal).T).T.astype(float)

    def log_density(self, theta: Floats) -> Floats:
        """The log prior (...) at `theta` (..., P or more)."""
        return np.asarray(self._log_terms(theta).sum(axis=-1))

    def log_densities(self, theta: Floats, names: Sequence[Name]) -> dict[str, Floats]:
        """The log prior of each variable in `names`, (...), at `theta` (..., P or more)."""
        log_p = self._log_terms(theta)
        owners = np.array([names[k].variable for k in np.abs(self.contrasts).argmax(axis=1)])
        return {
            str(name): log_p[..., owners == name].sum(axis=-1) for name in dict.fromkeys(owners)
        }

    def _log_terms(self, theta: Floats) -> Floats:
        theta = theta[..., : self.contrasts.shape[1]]
        return log_density((theta @ self.contrasts.T - self.mean) / self.sd) - np.log(self.sd)


def outer_product_objective(likelihood: RowScores, weights: Floats) -> Objective:
    """The weighted log-likelihood, with the outer product of the scores for its Hessian (BHHH)."""

    def objective(theta: Floats) -> tuple[float, Floats, Floats]:
        log_p, scores = likelihood(theta)
        return float(log_p @ weights), scores @ weights, -(scores * weights) @ scores.T

    return objective
