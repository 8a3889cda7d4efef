"""How a model is to be fitted, kept so that it can be fitted again in the same way."""

from dataclasses import dataclass, field

from limen.errors import InputError
from limen.inference import Sampler
from limen.traits.model.priors import TraitPriors

#: The default of ``corr=``. It is on the high side for skeletal traits, which is the safer error.
ASSUMED_CORR = 0.5


@dataclass(frozen=True, kw_only=True)
class TraitOptions:
    """The arguments of `fit_traits` that do not describe the table."""

    method: str
    correlation: str = "auto"
    priors: TraitPriors = field(default_factory=TraitPriors)
    sampler: Sampler = field(default_factory=Sampler)
    paced: bool = False  # whether the traits advance together along one of the predictors
    corr: float = ASSUMED_CORR  # between such traits, if nobody has them together

    def __post_init__(self) -> None:
        if self.correlation not in ("auto", "full", "shrunk"):
            raise InputError(
                f"correlation must be 'auto', 'full' or 'shrunk', not {self.correlation!r}."
            )
        if not isinstance(self.priors, TraitPriors):
            raise InputError(f"priors must be like limen.TraitPriors(coef=5), not {self.priors!r}.")

    @property
    def refit_method(self) -> str:
        """The method of a further fit: given parameters have none, and take the quicker."""
        return "nuts" if self.method == "nuts" else "ml"

    @property
    def lkj(self) -> float | None:
        """The shape of the correlations' LKJ prior, or None for the common-factor prior."""
        if self.correlation == "shrunk":
            return None
        return self.priors.lkj or (1 if self.correlation == "full" or self.each_uniform else None)

    @property
    def each_uniform(self) -> bool:
        """Whether the LKJ prior is tilted to make each correlation uniform by itself.

        Without ages, a posterior's correlations are themselves the result. Among many traits, both
        other priors would pull down every cluster of strong ones.
        """
        by_default = self.correlation == "auto" and self.priors.lkj is None
        return by_default and self.method == "nuts" and not self.paced
