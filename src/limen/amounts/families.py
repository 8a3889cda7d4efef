"""The distributions that an amount may follow."""

from dataclasses import dataclass

import numpy as np

from limen.amounts.likelihood.residuals import LogGamma, Normal, Residual, SkewLogistic
from limen.checks import choose_family
from limen.inference import POSITIVE, REAL, Name, Support
from limen.numerics import Floats


@dataclass(frozen=True)
class Family:
    """A distribution of amounts: a regression of the amount, or of its log, with a residual."""

    name: str
    logged: bool  # amounts are above 0, and the linear predictor is on the log scale
    kind: type[Residual]
    scale: str | None = None  # the parameter whose `power` is the residual's scale
    power: int = 0
    shape: str | None = None  # the parameter that is the residual's shape
    penalised: bool = False  # its parameters keep their priors under maximum likelihood
    cost: int = 1  # of a row's gradient in Stan, relative to the normal's

    @property
    def extras(self) -> list[Name]:
        """The parameters that follow the coefficients, in order."""
        return [Name(name, support=POSITIVE) for name in (self.scale, self.shape) if name]

    @property
    def floor(self) -> float:
        """The lower end of every bracket that is open below."""
        return 0.0 if self.logged else -np.inf

    @property
    def support(self) -> Support:
        """The values that an amount can take."""
        return POSITIVE if self.logged else REAL

    @property
    def stan_data(self) -> dict[str, int]:
        """The family, as ``amounts.stan`` takes it."""
        kinds = Normal, LogGamma, SkewLogistic
        return {"residual": 1 + kinds.index(self.kind), "E": len(self.extras), "power": self.power}

    def residual(self, extras: Floats) -> Residual:
        """The residual's distribution, from the logs (..., E) of the parameters."""
        return self.kind(np.exp(self.power * extras[..., :1]), np.exp(extras[..., -1:]))

    def to_linear(self, amounts: Floats) -> Floats:
        """Amounts on the scale of the linear predictor."""
        with np.errstate(divide="ignore"):
            return np.log(amounts) if self.logged else amounts

    def to_amounts(self, linear: Floats) -> Floats:
        """The reverse of `to_linear`."""
        return np.exp(linear) if self.logged else linear


FAMILIES = {
    family.name: family
    for family in (
        Family("normal", False, Normal, scale="sigma", power=1),
        Family("lognormal", True, Normal, scale="sigma", power=1),
        Family("gamma", True, LogGamma, shape="shape", cost=10),
        Family(
            "dagum", True, SkewLogistic, scale="shape_a", power=-1, shape="shape_p", penalised=True
        ),
    )
}


def find_family(name: object) -> Family:
    """The family that the user named."""
    return choose_family(name, FAMILIES)
