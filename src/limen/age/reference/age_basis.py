"""What estimating ages needs of a fit, beyond the estimates that it reports."""

from dataclasses import dataclass
from typing import Any, Self, cast

from limen.age.drift import Drift
from limen.age.model import AgeModel
from limen.age.reference.fit_drift import fit_drift
from limen.age.reference.options import Options
from limen.age.reference.smoothed_ages import SmoothedAges
from limen.age.scorability import Scorability
from limen.inference import Arrays, NormalApproximation, Saved, recast_optional, schema
from limen.numerics import Bools, Floats
from limen.traits import CommonFactor, Estimation, Prepared, approximate_posterior, kept_apart

#: The groups of the approximate posterior start with this in a saved file.
_PREFIX = "ages_"


@dataclass(frozen=True)
class AgeBasis:
    """It takes longer to find than a small fit does, so a fit finds it only when it is needed."""

    posterior: NormalApproximation | None = None  # where the reported estimates are a plain maximum
    factor: CommonFactor | None = None  # after maximum likelihood, with several traits
    drift: Drift | None = None
    scorability: Scorability | None = None
    ages: SmoothedAges | None = None

    @classmethod
    def learn(
        cls,
        model: AgeModel,
        prepared: Prepared,
        found: Estimation,
        options: Options,
        everyone: tuple[Floats, Bools],
    ) -> Self:
        """``everyone`` holds the ages and scored traits of all of known age, the unscored too."""
        posterior, mode = None, found.mode
        if options.method == "ml" and mode is None:
            mode = approximate_posterior(prepared.standard, found.margins.penalised, options)
            posterior = mode.in_user_units(prepared)
        scorability = Scorability.learn(model.names, *everyone) if model.is_age else None
        drift = None
        if options.drifts(model):
            # Drift asks who in this table has which age, and so which study each came from.
            stacked = model.is_age and kept_apart(everyone[1]).any()
            sampled = Scorability.learn(model.names, *everyone, True) if stacked else scorability
            drift = fit_drift(model, prepared, options, sampled)
        ages = SmoothedAges.learn(everyone[0]) if model.is_age else None
        return cls(posterior, mode.factor if mode else None, drift, scorability, ages)

    def records(self) -> dict[str, Any]:
        """Its fields of a saved file."""
        return {
            "factor": recast_optional(self.factor, schema.CommonFactor),
            "drift": recast_optional(self.drift, schema.Drift),
            "scorability": recast_optional(self.scorability, schema.Scorability),
            "ages": recast_optional(self.ages, schema.SmoothedAges),
        }

    def beside(self, arrays: Arrays) -> Arrays:
        """A fit's arrays, with those of the posterior."""
        if self.posterior is None:
            return arrays
        return arrays.join(Arrays.of(self.posterior, ("ages_row", "ages_column")), _PREFIX)

    @classmethod
    def from_saved(cls, saved: Saved, model: AgeModel) -> Self:
        """The reverse of `records` and `beside`."""
        spec, own = saved.spec, saved.arrays.part(_PREFIX)
        return cls(
            cast(NormalApproximation, own.estimates(model.naming.names)) if own.groups else None,
            recast_optional(spec.factor, CommonFactor),
            recast_optional(spec.drift, Drift),
            recast_optional(spec.scorability, Scorability),
            recast_optional(spec.ages, SmoothedAges),
        )
