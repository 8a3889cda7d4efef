"""The score sheet that some models call for."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from limen.app.store import Model
from limen.tables import fold, text_of
from limen.traits import Trait

SIDES = {"_L": "Left", "_R": "Right"}
#: The regions and the traits of the ready models that have no sides.
_MIDLINE = {"Vertebrae", "CRS01", "CRS03", "CRS05"}


@dataclass(frozen=True)
class Field:
    """One cell of a case."""

    column: str
    title: str
    codes: tuple[str, ...] = ()  # in order; none for a number
    unit: str = ""
    side: str = ""


@dataclass(frozen=True)
class Row:
    """One trait, with a field for each side or with one for the whole."""

    model: Model
    trait: Trait
    title: str
    fields: tuple[Field, ...]

    @property
    def region(self) -> str:
        return self.model.fit.about.label(self.trait.column).region


@dataclass(frozen=True)
class Sheet:
    """What two models share appears once, as the first has it."""

    covariates: list[Field]
    regions: dict[str, list[Row]]

    @classmethod
    def of(cls, models: Sequence[Model], filled: Collection[str] = ()) -> Self:
        """A trait that is already ``filled`` in with sides, or without, keeps that form."""
        covariates: dict[str, Field] = {}
        rows: dict[str, tuple[str, Row]] = {}
        for model in models:
            for name, (values, _) in model.fit.model.covariates.items():
                levels = isinstance(values[0], str) or len(values) == 2
                title = "Sex" if fold(name) == "sex" else name
                codes = tuple(map(text_of, values)) if levels else ()
                covariates.setdefault(fold(name), Field(name, title, codes))
            for region, row in _rows(model, filled):
                rows.setdefault(fold(row.trait.column), (region, row))
        regions: dict[str, list[Row]] = {}
        for region, row in rows.values():
            regions.setdefault(region, []).append(row)
        return cls(list(covariates.values()), regions)

    @property
    def rows(self) -> list[Row]:
        return [row for rows in self.regions.values() for row in rows]

    @property
    def fields(self) -> list[Field]:
        return [*self.covariates, *(field for row in self.rows for field in row.fields)]

    def row_of(self, trait: str) -> Row | None:
        """The row of a trait that a result names."""
        return next((row for row in self.rows if row.trait.name == trait), None)


def _rows(model: Model, filled: Collection[str]) -> Iterator[tuple[str, Row]]:
    for trait in model.fit.model.traits:
        label, stages = model.fit.about.label(trait.column), trait.stages
        codes = tuple(code for stage in stages.codes for code in stage) if stages else ()
        fields = tuple(
            Field(trait.column + mark, label.name, codes, label.unit, side)
            for mark, side in _sides(model, trait.column, filled).items()
        )
        yield label.region or f"Traits of {model.title}", Row(model, trait, label.name, fields)


def _sides(model: Model, name: str, filled: Collection[str]) -> dict[str, str]:
    """The ending of each of a trait's columns, and its side."""
    if any(name + mark in filled for mark in SIDES):
        return SIDES
    if (rule := model.fit.model.sides) in ("left", "right"):
        return {"": rule.capitalize()}
    region = model.fit.about.label(name).region
    midline = model.is_ready and not _MIDLINE.isdisjoint([name, region])
    return {"": ""} if midline or name in filled else SIDES
