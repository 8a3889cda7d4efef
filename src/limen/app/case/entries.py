"""A case as it is entered, and as the API takes it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Self, TypeAlias

import pandas as pd

import limen
from limen.age import AgeEstimates, Claim, TraitFit, claimed_range
from limen.app import priors, typed, wording
from limen.app.sheet import Field, Sheet
from limen.app.store import Model
from limen.app.web import FieldError
from limen.engine import recorded_warnings
from limen.errors import InputError
from limen.tables import NUMBER, parse_real_interval, text_of

#: A number as it was typed, or the first and the last code of a span.
Score: TypeAlias = str | tuple[str, str]


class Entries(priors.Assumptions, kw_only=True):
    """All that the screen holds."""

    name: str = ""
    scores: dict[str, Score] = {}  # noqa: RUF012 (msgspec copies it)
    older_than: str = ""
    claimed_age: str = ""
    analyst: str = ""
    laboratory: str = ""


@dataclass(frozen=True)
class Case:
    """Entries with their models."""

    entries: Entries
    models: Sequence[Model]
    sheet: Sheet

    @classmethod
    def of(cls, entries: Entries, models: Sequence[Model]) -> Self:
        return cls(entries, models, Sheet.of(models, entries.scores))

    @property
    def unit(self) -> str:
        return priors.unit_of(self.models)

    @property
    def scored(self) -> int:
        """How many traits have an entry."""
        filled = self.entries.scores.keys()
        return sum(any(field.column in filled for field in row.fields) for row in self.sheet.rows)

    def cells(self) -> dict[str, str]:
        """The case's row of a table, with an empty text for a blank."""
        cells, faults = {}, {}
        for field in self.sheet.fields:
            try:
                cells[field.column] = _cell(field, self.entries.scores.get(field.column, ""))
            except InputError as error:
                faults[f"score:{field.column}"] = str(error)
        if faults:
            raise FieldError(faults)
        return cells

    def estimate(self, prior: str = "") -> AgeEstimates:
        """The posterior under the chosen prior, or under another on offer."""
        cells, choice = self.cells(), priors.chosen(self.entries, self.models, prior)
        filled = tuple((column, cell) for column, cell in cells.items() if cell)
        try:
            return _estimate(tuple(model.fit for model in self.models), filled, choice)
        except InputError as error:
            if named := [column for column, _ in filled if repr(column) in str(error)]:
                message = wording.plain(error).replace(" in row 0", "").partition(". Correct")[0]
                raise FieldError({f"score:{named[0]}": message.rstrip(".") + "."}) from error
            raise

    def older_than(self) -> list[float]:
        """The age that was asked about, if any."""
        try:
            return [
                typed.age(text, self.unit) for text in [self.entries.older_than.strip()] if text
            ]
        except InputError as error:
            raise FieldError({"older_than": str(error)}) from error

    def claim(self) -> Claim | None:
        """The claimed age or range, if any."""
        if not (text := self.entries.claimed_age.strip()):
            return None
        try:
            ends = parse_real_interval(typed.with_decimal_points(text.removesuffix(self.unit)))
            return claimed_range(ends)
        except InputError as error:
            hint = "Type an age or a range, youngest first, such as 45, 30-40, 18+ or under 18."
            raise FieldError({"claimed_age": hint}) from error


def _cell(field: Field, score: Score) -> str:
    if isinstance(score, str):
        return score.strip() and text_of(typed.number(score, field.unit))
    if not set(score) <= set(field.codes):
        raise InputError(
            f"This model has no {' or '.join(dict.fromkeys(score))} here. Score it again."
        )
    # A spreadsheet would take 2-3 for a date, and a code such as + for a formula.
    first, last = score
    text = first if first == last else f"{first} to {last}"
    risky = text.startswith(tuple("=+-@")) and not NUMBER.fullmatch(text)
    return f"from {first} to {last}" if risky else text


@lru_cache(maxsize=32)  # the parts of the screen ask one after another
def _estimate(
    fits: tuple[TraitFit, ...], cells: tuple[tuple[str, str], ...], choice: priors.Choice
) -> AgeEstimates:
    row = pd.DataFrame([dict(cells)], dtype=object)  # whose cells are the quickest to read
    with recorded_warnings():  # the result has them as notes
        return limen.estimate_age(fits, row, prior=choice.prior(fits))
