"""The prior of the residual correlations. stan/traits.stan states the same one.

By default it is centred on one common factor: a person's being ahead or behind in everything at
once. On Fisher's scale, the correlations are regressed on the products of the traits' loadings.
The slope is the factor's strength, and is uniform as a correlation. The residuals are Student's t,
whose heavy tails leave alone any correlation that the data show to be far from the factor's.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from limen.numerics import Floats, to_pairs

#: The residuals' degrees of freedom and scale. They were checked by the coverage of ages from small
#: simulated references, and by that of strong correlations among bfi's items.
FACTOR_DF, FACTOR_SCALE = 4, 0.12
#: The more traits that a person has, the more their age rests on the matrix's inverse, whose noise
#: is great. So many double the weight of the prior, which grows at most fourfold: more would hide
#: the strong correlations within a region. Both were chosen by cross-validation on SVAD and CAMSAD.
_DOUBLING_TRAITS, _MOST_GROWTH = 16, 4


def conjugate_weight(
    products: Floats, information: Floats, direction: Floats, scored: float, lkj: float | None
) -> float:
    """How many people the inverse Wishart that approximates the prior counts for.

    For an LKJ prior, that matches the variance of each pair. About the common factor, the variance
    is estimated by moments, as Student's t adapts to it: from the sums of the residuals'
    ``products`` and their variances, the ``information``, both (D, D). The mean person is
    ``scored`` on so many traits.
    """
    traits = len(direction)
    if lkj is not None:
        return max(traits + 2 * lkj - 4, 0.1)
    loadings = direction / np.hypot(1, direction * np.sqrt(traits))
    pattern, sums = to_pairs(np.outer(loadings, loadings)), to_pairs(products)
    known = to_pairs(information) + 1e-9
    centre = np.clip(pattern * (pattern @ sums) / (pattern**2 @ known), -0.9, 0.9)
    excess = (sums - known * centre) ** 2 - known * (1 - np.abs(centre)) ** 2
    usual = FACTOR_SCALE**2 * FACTOR_DF / (FACTOR_DF - 2)
    weights = 0.5 / (1 + usual * known) ** 2  # each pair's precision, over known ** 2
    variance = (weights @ excess + 1 / usual) / (weights @ known**2 + 1 / usual**2)
    # The factor fits two traits exactly, so their prior has nothing to add.
    share = (traits - 2) / traits * min(1 + scored / _DOUBLING_TRAITS, _MOST_GROWTH)
    return max(share / max(float(variance), usual / 2), 0.1)


@dataclass(frozen=True)
class CorrelationPrior:
    """The common-factor prior, or with ``lkj`` the LKJ prior of that shape."""

    loadings: Floats  # (D,), up to a constant
    lkj: float | None = None

    @cached_property
    def pattern(self) -> Floats:
        """The product of each pair's loadings, with a mean square of 1."""
        products = to_pairs(np.outer(self.loadings, self.loadings))
        return products / np.sqrt(np.mean(products**2)) if len(products) else products

    def precision(self, corr: Floats) -> tuple[Floats, float]:
        """On Fisher's scale, that of each pair about the factor, and that of the strength."""
        pairs = to_pairs(corr)
        if self.lkj is not None:
            return 2 * self.lkj * (1 - pairs**2), 0.0
        strength, _, weight = self._regress(np.arctanh(pairs))
        return weight * (1 - self.pattern**2 / len(pairs)), 2 * (1 - np.tanh(strength) ** 2)

    def _regress(self, fisher: Floats) -> tuple[float, Floats, Floats]:
        """The strength, the residuals, and their weights in reweighted least squares."""
        strength = float(self.pattern @ fisher) / len(fisher)
        residual = fisher - strength * self.pattern
        return strength, residual, (FACTOR_DF + 1) / (FACTOR_DF * FACTOR_SCALE**2 + residual**2)
