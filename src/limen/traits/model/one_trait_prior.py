"""The prior of a model of one trait in the user's units, to draw from and to evaluate."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from limen.inference import Name
from limen.numerics import Floats
from limen.traits.data import Prepared
from limen.traits.model.priors import TraitPriors, predictor_spread, unexplained_sd

_SWEEPS = 200


@dataclass(frozen=True)
class OneTraitPrior:
    """`TraitPriors` as the standard units of a table make them."""

    prepared: Prepared
    priors: TraitPriors

    def random(self, sds: Floats, rng: np.random.Generator) -> Floats:
        """Draws in the summary's order, (S, P), given those of the groups' sds (S, F)."""
        (block,), priors, size = self.prepared.standard.layout.blocks, self.priors, len(sds)
        spread, terms = predictor_spread(block), len(block.mean_columns)
        flat = np.empty((size, block.size))
        flat[:, block.n_cuts :] = rng.normal(
            0, priors.sds(block), (size, block.size - block.n_cuts)
        )
        if priors.coef is None and not block.resolution and terms:
            flat[:, block.coef] = _by_correlation(spread, priors.sds(block)[0], size, rng)
        if priors.on_shares(block):
            coef = flat[:, block.coef]
            variance = 1 + np.sum(coef @ spread * coef, axis=1, keepdims=True)
            cuts = np.sort(rng.normal(size=(size, block.n_cuts))) * np.sqrt(variance)
        else:
            cuts = priors.wide("gap") * np.abs(rng.standard_cauchy((size, block.n_cuts))).cumsum(1)
            cuts += rng.normal(0, priors.wide("threshold"), (size, 1)) - cuts.mean(axis=1)[:, None]
        flat[:, : block.n_cuts] = cuts
        flat *= self._unit(sds)
        return self.prepared.model.naming.reported(self.prepared.restore(flat))

    def log_densities(self, theta: Floats, names: Sequence[Name]) -> dict[str, Floats]:
        """The log prior up to a constant. It is joint, so it has one name."""
        prepared, (block,) = self.prepared, self.prepared.standard.layout.blocks
        flat = prepared.model.naming.flat(theta).reshape(-1, block.size)
        standard = np.linalg.solve(prepared.matrix, (flat - prepared.offset).T).T.astype(float)
        unit = self._unit(np.exp(theta.reshape(len(flat), -1)[:, block.size :]))
        free = block.free(standard / unit)
        values = [self.priors.log_density(block, one)[0] - one[block.gaps].sum() for one in free]
        return {"coef": (values - block.size * np.log(unit[:, 0])).reshape(theta.shape[:-1])}

    def _unit(self, sds: Floats) -> Floats:
        return unexplained_sd(sds / self.prepared.model.link_sd)[:, None]


def _by_correlation(spread: Floats, tail: float, size: int, rng: np.random.Generator) -> Floats:
    """Coefficients that are multivariate t on 2 df times a normal ``tail``, by Gibbs sampling."""
    values, vectors = np.linalg.eigh(spread)
    coef = np.zeros((size, len(values)))
    for _ in range(_SWEEPS):
        mixing = rng.gamma(len(values) / 2 + 1, 2 / (1 + coef**2 @ values))
        coef = rng.normal(0, (np.outer(mixing, values) + tail**-2) ** -0.5)
    return np.asarray(coef @ vectors.T)
