"""How the columns of a table of cases are understood."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import filterfalse

import pandas as pd

from limen.age import blanked
from limen.app import wording
from limen.app.sheet import SIDES, Row, Sheet
from limen.app.store import Model
from limen.errors import InputError
from limen.tables import (
    NUMBER,
    Missing,
    date_hint,
    distinct_labels,
    find_column,
    fold,
    is_blank,
    name_labels,
    names_rows,
    numbers,
    trait_columns,
)


@dataclass(frozen=True)
class Reading:
    """One column."""

    header: str
    kind: str  # trait, covariate, other or unused
    meaning: str
    filled: int
    fault: str = ""
    unknown: tuple[str, ...] = ()  # the cells at fault, which may mean "not scored"


def read_columns(
    table: pd.DataFrame,
    models: Sequence[Model],
    missing: Mapping[str, list[str]],
    uses: Mapping[str, str],
) -> list[Reading]:
    """Each column, in the table's order. ``uses`` has what the user chose some for."""
    frame, sheet = blanked(table, missing), Sheet.of(models)
    found = {reading.header: reading for row in sheet.rows for reading in _trait(frame, row)}
    for field in sheet.covariates:
        if (header := find_column(frame, field.column)) is not None:
            found[str(header)] = _covariate(frame[header], field.title, field.column, models)
    names = next((h for h in map(str, frame.columns) if h not in found and names_rows(h)), None)
    for header, series in frame.items():
        use = uses.get(str(header)) or ("The people’s names" if header == names else "")
        kind = ("other", use) if use else ("unused", "Not used")
        found.setdefault(str(header), Reading(str(header), *kind, _filled(series)))
    return [found[str(header)] for header in frame.columns]


def _trait(frame: pd.DataFrame, row: Row) -> Iterator[Reading]:
    columns, absent = trait_columns(frame, row.trait.column), row.model.fit.model.missing
    sides = [f", {side.lower()}" for side in SIDES.values()] if len(columns) == 2 else [""]
    for side, series in zip(sides, columns, strict=False):
        known = str(series.name), "trait", row.title + side, _filled(series, absent)
        try:
            row.trait.stages.intervals(series) if row.trait.stages else numbers(series, absent)
        except InputError as error:
            labels = distinct_labels(series, absent)[0]
            words = [text for text in labels if text and not NUMBER.fullmatch(text)]
            unknown = error.question.doubtful if error.question else words
            yield Reading(*known, wording.plain(error), tuple(filterfalse(date_hint, unknown)))
        else:
            yield Reading(*known)


def _covariate(series: pd.Series, title: str, name: str, models: Sequence[Model]) -> Reading:
    """Its labels may be any model's."""
    absent = models[0].fit.model.missing
    known = str(series.name), "covariate", title, _filled(series, absent)
    each = (item for model in models for item in model.fit.model.covariates.items())
    values = (value for own, (seen, _) in each if fold(own) == fold(name) for value in seen)
    levels = list(dict.fromkeys(value for value in values if isinstance(value, str)))
    labels, inverse = distinct_labels(series, absent)
    allowed = {*map(fold, levels), "none"}
    unknown = [text for text in labels if text and fold(text) not in allowed]
    if not (levels and unknown):
        return Reading(*known)
    fault = (
        f"Column {series.name!r} has {name_labels(series, unknown, labels, inverse)}. Write "
        f"{' or '.join(levels)}, or leave it blank."
    )
    return Reading(*known, fault, tuple(unknown))


def _filled(series: pd.Series, missing: Missing = ()) -> int:
    return int((~is_blank(series, missing)).sum())
