"""One staged trait of a fit by itself: the probability of each of its stages."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import ndtr

from limen.inference import Draws, Estimates
from limen.numerics import Floats, Numbers, log_density
from limen.traits.model.definition import TraitModel
from limen.traits.model.parameters import Block

#: Keeps the log odds finite of a stage that is impossible, or certain, to double precision.
_TINY = 1e-300


@dataclass(frozen=True)
class Margin:
    """A trait with its own estimates alone: its block's, then the sds of any groups.

    The methods take `points` (S, P) of those, which may have complex steps, and N rows'
    predictors and group effects.
    """

    name: str
    labels: tuple[str, ...]
    block: Block
    estimates: Estimates

    @classmethod
    def of(cls, model: TraitModel, estimates: Estimates, d: int) -> Self:
        trait, (block, at) = model.traits[d], model.layout.parts[d]
        assert trait.stages is not None
        own = np.r_[model.naming.places[at], len(model.naming.names) : len(estimates.names)]
        names = [estimates.names[k] for k in own]
        if isinstance(estimates, Draws):
            estimates = Draws(names, estimates.values[..., own])
        else:
            covariance = estimates.covariance  # empty if the parameters are exact
            estimates = replace(
                estimates,
                names=names,
                estimate=estimates.estimate[own],
                sd=estimates.sd[own],
                covariance=covariance[np.ix_(own, own)] if len(covariance) else covariance,
            )
        return cls(trait.name, tuple(trait.stages.labels), block, estimates)

    def shares(self, points: Numbers, x: Floats, w: Floats, shift: Numbers) -> Numbers:
        """The probability of each stage, (S, N, stage)."""
        return self._inside_and_outside(points, x, w, shift)[0]

    def log_odds(self, points: Numbers, x: Floats, w: Floats, shift: Numbers) -> Numbers:
        """Its logit, which is exact in both tails."""
        inside, outside = self._inside_and_outside(points, x, w, shift)
        return np.asarray(np.log(inside + _TINY) - np.log(outside + _TINY))

    def _inside_and_outside(
        self, points: Numbers, x: Floats, w: Floats, shift: Numbers
    ) -> tuple[Numbers, Numbers]:
        block = self.block
        mean = points[:, block.coef] @ x[:, block.mean_columns].T + shift
        sd = np.exp(points[:, block.scale] @ w[:, block.scale_columns].T)
        t = (points[:, None, : block.n_cuts] - mean[..., None]) / sd[..., None]
        z = block.link.to_normal(t.real) if block.link else t.real
        step: Numbers | float = 0.0
        if np.iscomplexobj(t):
            slope = block.link.derivatives(t.real, z)[0] if block.link else 1
            step = 1j * t.imag * slope * np.exp(log_density(z))
        sides = (0, 0), (0, 0), (1, 1)
        below = np.pad(ndtr(z) + step, sides, constant_values=(0, 1))
        above = np.pad(ndtr(-z) - step, sides, constant_values=(1, 0))
        inside = np.where(below.real[..., :-1] > 0.5, -np.diff(above), np.diff(below))
        return inside, below[..., :-1] + above[..., 1:]
