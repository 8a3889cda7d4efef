"""The methods by which a fit says what it is: its words, traits, formulas and errors."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import pandas as pd

from limen.age.model import AgeModel
from limen.age.reference.about import About, evident_unit, read_labels, score_sheet
from limen.age.reference.choices import formula_table
from limen.age.reference.totals import Reference
from limen.age.validation.figures import error_table
from limen.tables import Table


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Described:
    """A part of `TraitFit`."""

    model: AgeModel
    reference: Reference | None = None
    validation: Mapping[str, Any] | None = None
    about: About = field(default_factory=About)

    def errors(self, by: str = "age") -> pd.DataFrame:
        """Validated errors, by true ``"age"``, or from each ``"region"`` or ``"trait"`` alone."""
        return error_table(self.validation, by)

    def with_about(
        self,
        *,
        population: str | None = None,
        citation: str | None = None,
        age_unit: str | None = None,
        traits: Table | None = None,
    ) -> Self:
        """A copy that says whom it is of and what its traits are, in files, sheets and reports.

        ``traits`` has a column ``trait``, and any of ``name``, ``region`` and ``unit``.
        """
        words = {"population": population, "citation": citation, "age_unit": age_unit}
        given: dict[str, Any] = {key: str(text) for key, text in words.items() if text is not None}
        if traits is not None:
            given["traits"] = read_labels(self.model, traits)
        return replace(self, about=replace(self.about, **given))

    @property
    def age_unit(self) -> str:
        """Such as "years", or an empty text if it was not stated and is not evident."""
        ages = self.reference.ages if self.reference else None
        return self.about.age_unit or (
            evident_unit(str(self.model.age), ages) if self.model.is_age else ""
        )

    def score_sheet(self) -> pd.DataFrame:
        """A row for each trait: its name, region, unit or stages, and the ages of its scores.

        ``scorable`` gives the ages at which it can be scored, and ``reference_ages`` those at which
        the reference had it. ``12=13`` is one merged stage.
        """
        return score_sheet(
            self.model, self.about, self.reference.trait_ages if self.reference else {}
        )

    def choices(self) -> pd.DataFrame:
        """Each trait's transformation, curve, noise and covariates, in words."""
        return formula_table(self.model)
