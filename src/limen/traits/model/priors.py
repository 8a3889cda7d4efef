"""The priors of the trait model. stan/traits.stan states the same ones."""

from dataclasses import asdict, dataclass
from numbers import Real
from typing import Self

import numpy as np

from limen.errors import InputError
from limen.numerics import Floats
from limen.traits.model.parameters import Block

#: The sds and the scale that stand in where one of a pair of options is given without the other.
_WIDE = {"threshold": 10.0, "gap": 2.5, "coef": 5.0}
#: Beside the prior on R-squared, each coefficient is normal with this sd. It matters only where
#: the predictors separate the stages, or the people scored do not vary in one.
_COEF_TAIL = 10.0


@dataclass(frozen=True)
class TraitPriors:
    """The priors of `fit_traits`. They do not depend on anyone's units.

    By default they are stated for what can be seen. A staged trait's shares of the sample are
    uniform, and so is its multiple correlation with the predictors. In a model of age, the residual
    correlations are centred on one common factor, whose strength is uniform. An option that is
    given replaces its default, for predictors and measurements that are centred and scaled to sd 1.

    Parameters
    ----------
    threshold, gap : float, optional
        In place of uniform shares: the sd of a normal prior on the mean of a trait's thresholds
        (10 if only ``gap`` is given), and the scale of a half-Cauchy prior on the distance between
        neighbours (2.5). The first is also the sd of a measurement's intercept.
    coef : float, optional
        In place of the uniform correlation: the sd of a normal prior on a trait's coefficient. If
        it has P, each has this over the root of P. A measurement has that prior always, with 5.
    scale : float
        The sd of the normal prior on each coefficient of the log residual sd.
    log_sd : float
        The sd of the normal prior on the log residual sd of a measurement.
    lkj : float, optional
        In place of the common factor: the shape of an LKJ prior, of which 1 is uniform.
    group_sd : float
        The mean of the exponential prior on the sd of group effects, in residual sds.
    """

    threshold: float | None = None
    gap: float | None = None
    coef: float | None = None
    scale: float = 1
    log_sd: float = 3
    lkj: float | None = None
    group_sd: float = 1

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            optional = value is None and name not in ("scale", "log_sd", "group_sd")
            if not (optional or (isinstance(value, Real) and 0 < float(value) < np.inf)):
                raise InputError(f"The prior's {name} must be a positive number, not {value!r}.")

    @classmethod
    def flat(cls) -> Self:
        """Priors as good as flat, which are those of Konigsberg's Latent Traits."""
        return cls(threshold=1000, gap=1000, coef=1000, lkj=1)

    def wide(self, name: str) -> float:
        """The option ``threshold``, ``gap`` or ``coef``, or what stands in for it."""
        return float(getattr(self, name) or _WIDE[name])

    def on_shares(self, block: Block) -> bool:
        """Whether a trait's stage shares are uniform."""
        return not block.resolution and self.threshold is None and self.gap is None

    def variance_power(self, block: Block) -> float:
        """The power of a trait's total latent variance V by which its prior is divided.

        Uniform shares make the thresholds ordered normals of variance V. A uniform vector of
        correlations with the predictors makes the coefficients multivariate t on 2 df.
        """
        for_shares = block.n_cuts if self.on_shares(block) else 0
        for_coef = len(block.mean_columns) + 2 if self.coef is None and not block.resolution else 0
        return (for_shares + for_coef) / 2

    def sds(self, block: Block) -> Floats:
        """The normal sds of one trait's coef and scale."""
        terms = len(block.mean_columns)
        by_default = self.coef is None and not block.resolution
        coef = _COEF_TAIL if by_default else self.wide("coef") / max(terms, 1) ** 0.5
        sds = np.r_[np.full(terms, coef), np.full(len(block.scale_columns), float(self.scale))]
        if block.resolution:
            sds[terms] = self.log_sd
        return np.asarray(sds)

    def precision(self, block: Block) -> Floats:
        """Of the normal priors: on the mean of a trait's thresholds, and on its coef and scale."""
        precision: Floats = np.diag(np.r_[np.zeros(block.n_cuts), self.sds(block) ** -2])
        if not self.on_shares(block):
            precision[: block.n_cuts, : block.n_cuts] = (
                block.n_cuts * self.wide("threshold")
            ) ** -2
        return precision

    def log_density(self, block: Block, free: Floats) -> tuple[float, Floats, Floats]:
        """One trait's log prior on the free scale, up to a constant, with its derivatives."""
        natural, precision = block.natural(free), self.precision(block)
        value, gradient, hessian = self._by_variance(block, natural)
        value -= float(natural @ precision @ natural) / 2
        gradient, hessian = block.chain_rule(
            free, gradient - precision @ natural, hessian - precision
        )
        if self.on_shares(block):
            gradient[block.gaps] += 1
            return float(value + free[block.gaps].sum()), gradient, hessian
        # The log of a half-Cauchy variable has a hyperbolic secant density.
        gap = free[block.gaps] - np.log(self.wide("gap"))
        gradient[block.gaps] -= np.tanh(gap)
        hessian[block.gaps, block.gaps] -= np.diag(1 - np.tanh(gap) ** 2)
        return float(value - np.logaddexp(gap, -gap).sum()), gradient, hessian

    def _by_variance(self, block: Block, natural: Floats) -> tuple[float, Floats, Floats]:
        """``-power * log(V) - sum(threshold ** 2) / (2 V)``, with its derivatives."""
        spread, on_cuts = np.zeros((2, block.size, block.size))
        spread[block.coef, block.coef] = predictor_spread(block)
        on_cuts[range(block.n_cuts), range(block.n_cuts)] = self.on_shares(block)
        power, cuts, pull = self.variance_power(block), on_cuts @ natural, spread @ natural
        variance, square = 1 + natural @ pull, cuts @ cuts
        slope = square / variance**2 - 2 * power / variance  # twice the derivative by V
        bend = 4 * (power / variance**2 - square / variance**3)
        mixed = 2 * np.outer(cuts, pull) / variance**2
        hessian = slope * spread + bend * np.outer(pull, pull) + mixed + mixed.T
        value = -power * np.log(variance) - square / variance / 2
        return float(value), slope * pull - cuts / variance, hessian - on_cuts / variance


def unexplained_sd(group_sds: Floats) -> Floats:
    """The sd of the residual and the group effects together, in residual sds, from (..., F)."""
    return np.asarray(np.sqrt(1 + np.sum(group_sds**2, axis=-1)))


def predictor_spread(block: Block) -> Floats:
    """The covariance of a trait's mean predictors, among the people scored on it."""
    return np.eye(len(block.mean_columns)) if block.spread is None else block.spread
