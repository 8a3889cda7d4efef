"""What each column of a reference table is for, and what is still to be settled."""

import re
from dataclasses import dataclass, replace
from typing import Any, Literal, Self, TypeAlias

import msgspec
import pandas as pd

from limen.age import blanked, called_age, measurements, usual_covariates
from limen.app import wording
from limen.errors import InputError, StageQuestion
from limen.messages import listing
from limen.tables import (
    NUMBER,
    Stages,
    distinct_labels,
    is_usual_code,
    looks_scored,
    names_rows,
    numbers,
    trait_columns,
    trait_of_header,
)

Role: TypeAlias = Literal["stages", "measurement", "covariate", "unused"]

#: More numbers than this are described by their range.
_LISTED = 16
_OLDEST = 120


class Entries(msgspec.Struct, kw_only=True):
    """All that the screen holds. What is absent from the dicts is left to limen."""

    table: str = ""
    age: str = ""
    codes: str = ""  # for "not scored" in every column, as typed
    roles: dict[str, Role] = {}
    stages: dict[str, list[list[str]]] = {}
    missing: dict[str, list[str]] = {}
    editing: str = ""  # the trait whose stages the user has asked to see
    drafts: dict[str, list[tuple[str, str]]] = {}  # unconfirmed codes, each with its use
    name: str = ""
    unit: str = ""
    population: str = ""


@dataclass(frozen=True)
class Column:
    """A column, or the two sides of one trait."""

    name: str
    role: Role
    sided: bool
    seen: str  # what it holds, in a few words
    suspect: str = ""  # a measurement that is more likely a code for "not scored"
    stages: Stages | None = None
    fault: str = ""
    question: StageQuestion | None = None


@dataclass(frozen=True)
class Plan:
    """A table with the user's choices, and limen's suggestions where there are none."""

    entries: Entries
    frame: pd.DataFrame  # in which each trait's own missing codes are blank
    age: str
    columns: list[Column]

    @classmethod
    def of(cls, entries: Entries, table: pd.DataFrame) -> Self:
        headers = list(map(str, table.columns))
        ages = list(filter(called_age, headers))
        age = entries.age or (ages[0] if len(ages) == 1 else "")
        by_header = {
            str(series.name): codes
            for name, codes in entries.missing.items()
            for series in trait_columns(table, name)
            if series.name in table
        }
        frame = blanked(table, by_header)
        names = dict.fromkeys(trait_of_header(frame, h) for h in headers if h != age)
        return cls(entries, frame, age, [_column(entries, frame, name) for name in names])

    def named(self, *roles: Role) -> list[str]:
        return [column.name for column in self.columns if column.role in roles]

    @property
    def suspects(self) -> dict[str, list[str]]:
        """Each `Column.suspect`, with the columns that have it."""
        found: dict[str, list[str]] = {}
        for column in self.columns:
            if column.suspect:
                found.setdefault(column.suspect, []).append(column.name)
        return found

    @property
    def obstacle(self) -> str:
        """What keeps the fit from starting, or an empty text."""
        if not self.age:
            return "Choose the column of known ages."
        if unsettled := [column.name for column in self.columns if column.fault]:
            return f"Settle {listing(unsettled, 4)} first."
        return "" if self.named("stages", "measurement") else "Choose at least one trait."

    def arguments(self) -> dict[str, Any]:
        """Those of `fit_age_model`, beside the table."""
        staged = {column.name: column.stages for column in self.columns if column.stages}
        traits = self.named("stages", "measurement")
        shared, own = _shared_codes(self.entries), self.entries.missing
        missing = {name: shared + own.get(name, []) for name in traits + self.named("covariate")}
        # Nobody is aged -1 or "unknown", but 99 is a real age.
        missing[self.age] = [
            c for c in shared if not (NUMBER.fullmatch(c) and 0 <= float(c) <= _OLDEST)
        ]
        return {
            "age": self.age,
            "traits": traits,
            "covariates": self.named("covariate"),
            "continuous": self.named("measurement"),
            "stages": {name: list(map(list, stages.codes)) for name, stages in staged.items()},
            "missing": {name: codes for name, codes in missing.items() if codes},
        }


def _shared_codes(entries: Entries) -> list[str]:
    separator = r"[,;]" if re.search(r"[,;]", entries.codes) else r"(?<=\d) (?=-?\d)"
    return [code.strip() for code in re.split(separator, entries.codes) if code.strip()]


def _column(entries: Entries, frame: pd.DataFrame, name: str) -> Column:
    sides, absent = trait_columns(frame, name), _shared_codes(entries)
    labels = [x for series in sides for x in distinct_labels(series, absent)[0] if x is not None]
    labels = list(dict.fromkeys(labels))
    role = entries.roles.get(name) or _usual_role(frame, name, labels, absent)
    suspect = _suspect(labels) if role == "measurement" else ""
    column = Column(name, role, len(sides) == 2, _described(labels), suspect)
    try:
        if role == "stages":
            declared = entries.stages.get(name)
            if declared:  # a code that was since declared missing is no longer a stage
                declared = [[c for c in stage if c not in absent] for stage in declared]
                declared = list(filter(None, declared))
            return replace(column, stages=Stages.learn(name, sides, declared, absent))
        for series in sides if role == "measurement" else ():
            numbers(series, absent)
    except InputError as error:
        return replace(column, fault=wording.plain(error), question=error.question)
    return column


def _usual_role(frame: pd.DataFrame, name: str, labels: list[str], absent: list[str]) -> Role:
    if len(labels) < 2 or names_rows(name) or called_age(name) or name.startswith("Unnamed"):
        return "unused"
    if name in usual_covariates(frame):
        return "covariate"
    numeric = 2 * sum(1 for label in labels if NUMBER.fullmatch(label)) > len(labels)
    if not numeric and not any(map(looks_scored, trait_columns(frame, name))):
        return "unused"
    return "stages" if measurements(frame, name, absent) is None else "measurement"


def _suspect(labels: list[str]) -> str:
    """A lone negative whole number, or a code such as 999 that is far above the rest."""
    ordered = sorted(filter(NUMBER.fullmatch, labels), key=float)
    if len(sizes := list(map(float, ordered))) < 3:
        return ""
    if sizes[0] < 0 < sizes[1] and sizes[0].is_integer():
        return ordered[0]
    return ordered[-1] if is_usual_code(sizes[-1]) and sizes[-1] > 2 * sizes[-2] > 0 else ""


def _described(labels: list[str]) -> str:
    if not labels or not all(map(NUMBER.fullmatch, labels)):
        return listing(labels, 5) or "nothing"
    ordered = sorted(labels, key=float)
    ends = float(ordered[0]), float(ordered[-1])
    return "{:g} to {:g}".format(*ends) if len(labels) > _LISTED else listing(ordered, _LISTED)
