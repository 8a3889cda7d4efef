"""What a fitted regression can do, whatever its family."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np
import pandas as pd

from limen.errors import InputError, note
from limen.inference.arrays import DRAW_DIMS, Arrays, Variable
from limen.inference.diagnostics import mark
from limen.inference.estimates import Draws
from limen.inference.fit import Fit, Pointwise, held_rows
from limen.inference.groups.coordinates import sd_log_prior
from limen.inference.groups.effects import GroupEffects, Levels, Predictions, effects_table
from limen.inference.names import Name, by_support
from limen.inference.regression.observations import Observations
from limen.inference.survey.design import FittedSurvey
from limen.messages import listing
from limen.numerics import Floats
from limen.tables import Table

#: A fit's check rejects its family below this p-value.
REJECTED = 0.01
# Values in a gibibyte. ArviZ makes several copies of what it is given.
_LARGEST_EXPORT = 2**27
_PRIOR_DRAWS = 500


class Prior(Protocol):
    """The prior of a family's own P parameters, on the free scale. `LinearPrior` is one."""

    def random(self, sds: Floats, rng: np.random.Generator) -> Floats:
        """Draws (S, P), given those of the groups' sds (S, F)."""

    def log_densities(self, theta: Floats, names: Sequence[Name]) -> dict[str, Floats]:
        """The log prior of each variable, (...), at `theta` (..., P or more)."""


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Regression(Fit):
    """A fit that may have a survey design or group effects.

    Its estimates are the family's parameters, then each group's sd, then any that are derived.

    Attributes
    ----------
    survey : FittedSurvey or None
        The design's ``columns``, ``n_strata``, ``n_clusters`` and ``df``.
    """

    survey: FittedSurvey | None = None
    groups: GroupEffects = field(default_factory=GroupEffects)

    def group_effects(self, level: float = 0.95) -> pd.DataFrame:
        """Each level's effect on the linear predictor, indexed by ``group`` and ``level``.

        After maximum likelihood it is the conditional mode, and its sd includes the parameters'
        errors. The effects are not saved, as a level may be a person.
        """
        if not self.groups.levels:
            raise InputError("This model has no group effects. Add + (1 | column) to its formula.")
        if self.groups.found is None:
            raise InputError(
                "A saved fit keeps no group effects, as a level may be a person. Fit the model "
                "again to see them."
            )
        return mark(effects_table(self.estimates, self.groups, level), self.diagnostics)

    def loo(self, table: Table | None = None) -> Any:
        """What ArviZ's ``loo`` gives, and ``compare`` takes, but computed once for equal rows.

        One person is left out at a time. The rest of their group, if any, stays in.
        """
        draws, people = self._posterior(), held_rows(self._observations(table))
        return people.leave_one_out(Predictions(draws, self.groups, people.levels), draws)

    @abstractmethod
    def _observations(self, table: Table | None) -> Observations | None:
        """The people of a table, or of the fitted one. None if there is none."""

    @abstractmethod
    def _prior(self) -> tuple[Prior, float] | None:
        """The family's prior, and the mean of that of a group's sd. None if they are not known."""

    def _predictions(self, levels: Levels) -> Predictions:
        """The fit, lined up with a table's levels."""
        if self.groups.found is None and (named := [name for name, own in levels.items() if own]):
            note(
                f"A saved fit keeps no group effects, so every level of {listing(named)} is taken "
                "as new. Fit the model again to use each level's own effect."
            )
        return Predictions(self.estimates, self.groups, levels)

    def _pointwise(self, draws: Draws, table: Table | None) -> Pointwise | None:
        people = self._observations(table)
        return self._log_likelihood(draws, people) if people else None

    def _log_likelihood(self, draws: Draws, people: Observations) -> Pointwise | None:
        """Each person's, if there is room for it."""
        size = len(people.places) * len(draws.pooled)
        if size > _LARGEST_EXPORT:
            note(
                f"Each person's log-likelihood would take {size * 8 / 1e9:,.1f} GB, so it is left "
                "out with their predictive draws. Use thin= for fewer draws. fit.loo() gives the "
                "same result as ArviZ's loo without it, and compare accepts that."
            )
            return None
        log_p = people.log_likelihood(Predictions(draws, self.groups, people.levels))
        return Pointwise(people.variable, log_p[:, people.places], people.labels)

    def _exported(self, thin: int, table: Table | None, each_person: bool) -> Arrays:
        draws, rng = self._posterior().thin(thin), np.random.default_rng(self.seed)
        fit = replace(self, estimates=draws, groups=self.groups.thin(thin))
        people = self._observations(table) if each_person else None
        arrays, groups = Arrays.of(draws), dict[str, Any]()
        if people and (pointwise := fit._log_likelihood(draws, people)):
            arrays, fitted = pointwise.arrays(draws), Predictions(draws, fit.groups, people.levels)
            groups["observed_data"] = {n: (("row",), y) for n, y in people.observed().items()}
            groups["posterior_predictive"] = people.replicates(fitted, len(draws.values), rng)
        if prior := self._prior():
            groups["log_prior"] = fit._log_prior(draws, *prior)
            guesses = self._prior_draws(*prior, people, rng)
            groups["prior"] = Arrays.of(guesses).groups["posterior"]
            if people and "observed_data" in groups:
                unseen = Predictions(guesses, GroupEffects.unknown(people.levels), people.levels)
                groups["prior_predictive"] = people.replicates(unseen, 1, rng)
        return arrays.join(Arrays(groups, {}))

    def _log_prior(self, draws: Draws, prior: Prior, sd_prior: float) -> dict[str, Variable]:
        """On the scale on which each prior is stated."""
        densities = prior.log_densities(by_support(draws.names, "free", draws.values), draws.names)
        if self.groups.levels:
            log_sd = np.log(draws["sd"])
            densities["sd"] = np.sum(sd_log_prior(log_sd, sd_prior) - log_sd, axis=-1)
        return {name: (DRAW_DIMS, values) for name, values in densities.items()}

    def _prior_draws(
        self, prior: Prior, sd_prior: float, people: Observations | None, rng: np.random.Generator
    ) -> Draws:
        sds = rng.exponential(sd_prior, (_PRIOR_DRAWS, len(self.groups.levels)))
        free = np.hstack([prior.random(sds, rng), np.log(sds)])
        values = by_support(self.estimates.names[: free.shape[1]], "natural", free)
        if people:
            with np.errstate(over="ignore"):
                values = np.hstack([values, people.derived(free)])
        return Draws(self.estimates.names[: values.shape[1]], values[None])
