"""A trait's stages, and its scores as intervals of them."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from limen.errors import InputError, StageQuestion
from limen.messages import listing
from limen.numerics import Ints
from limen.tables import limits
from limen.tables.columns import (
    LABELS_SHOWN,
    Missing,
    distinct_labels,
    labels_for,
    missing_codes,
    name_labels,
)
from limen.tables.labels.grammar import readings
from limen.tables.labels.stage_order import check_categories, natural_order
from limen.tables.text import BLANKS, date_hint, fold, key_of, literal, text_of


@dataclass(frozen=True)
class Stages:
    """The ordered stages of one trait.

    Attributes
    ----------
    name
        The trait.
    codes
        For each stage, the codes that a scorer writes for it: several if it is merged.
    missing
        Codes that mean "not scored", in the reference sample and in every case.
    """

    name: str
    codes: tuple[tuple[str, ...], ...]
    missing: tuple[str, ...] = ()

    @classmethod
    def declare(cls, name: str, declared: Iterable[Any], missing: Missing = ()) -> Self:
        """Stages given from first to last, where an inner list is one merged stage."""
        if not _is_list(declared):
            raise InputError(
                f"The stages of trait {name!r} must be a list from first to last, such as "
                f"[[1, 2], 3, 4], not {declared!r}."
            )
        codes: list[tuple[str, ...]] = []
        for stage in declared:
            merged = stage if _is_list(stage) or isinstance(stage, Set) else [stage]
            texts = [text_of(code) for code in merged]
            codes.append(tuple(sorted(texts, key=_by_size) if isinstance(stage, Set) else texts))
            _check_count(name, len(codes))
        stages = cls(name, tuple(codes), tuple(missing_codes(missing, name)))
        stages._check_codes()
        return stages

    @classmethod
    def learn(
        cls,
        name: str,
        columns: Sequence[pd.Series],
        declared: Iterable[Any] | None = None,
        missing: Missing = (),
    ) -> Self:
        """The stages of a trait scored in `columns`: as declared, else in their natural order."""
        absent = missing_codes(missing, name, *(series.name for series in columns))
        absent += [label for series in columns for label in labels_for(series, absent)]
        if declared is None:
            declared = _categories(name, columns, absent) or _observed(name, columns, absent)
        stages = cls.declare(name, declared, absent)
        spans = np.concatenate([stages._distinct_spans(series, ())[0] for series in columns])
        lowest, highest = spans[:, 1].min(initial=len(stages) - 1), spans[:, 0].max(initial=0)
        if highest <= lowest:
            raise _uninformative(name, [stages.labels[highest]] if highest == lowest else [])
        return stages

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def labels(self) -> tuple[str, ...]:
        """One text for each stage; a merged stage's is like ``1-2``."""
        return tuple(
            stage[0] if len(stage) == 1 else f"{stage[0]}-{stage[-1]}" for stage in self.codes
        )

    def intervals(self, series: pd.Series, missing: Missing = ()) -> tuple[Ints, Ints]:
        """The first and last stage, counted from 0, that each score allows; a blank allows all."""
        spans, inverse = self._distinct_spans(series, missing)
        return spans[:, 0][inverse], spans[:, 1][inverse]

    def scores(self, stages: Ints) -> Any:
        """Stage numbers, counted from 0, as a scorer would write them.

        Integers if every stage is one whole number, else an ordered Categorical of the labels.
        """
        if all(label.removeprefix("-").isdecimal() for label in self.labels):
            return np.array([int(label) for label in self.labels])[stages]
        return pd.Categorical.from_codes(stages, self.labels, ordered=True)

    def to_dict(self) -> dict[str, Any]:
        """The stages in a form that survives JSON."""
        codes = [list(stage) for stage in self.codes]
        return {"name": self.name, "codes": codes, "missing": list(self.missing)}

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Self:
        """The reverse of `to_dict`."""
        return cls.declare(saved["name"], saved["codes"], saved["missing"])

    def _check_codes(self) -> None:
        keys = [fold(code) for stage in self.codes for code in stage]
        faults = {
            "need at least two stages": len(self) < 2,
            "hold a blank or empty stage": "" in keys or not all(self.codes),
            "hold a code twice": len(set(keys)) < len(keys),
            "hold a code that is also declared in missing=": set(keys) & set(self.missing),
        }
        for fault, found in faults.items():
            if found:
                raise InputError(f"The stages of trait {self.name!r} {fault}: {self._written()}.")

    def _written(self) -> str:
        stages = [", ".join(map(literal, stage)) for stage in self.codes]
        merged = [len(stage) > 1 for stage in self.codes]
        parts = (f"[{text}]" if many else text for text, many in zip(stages, merged, strict=True))
        return f"[{listing(parts, 20)}]"

    def _distinct_spans(self, series: pd.Series, missing: Missing) -> tuple[Ints, Ints]:
        """The stages that each distinct score spans, (score, 2), and each row's score."""
        stage_at = [number for number, stage in enumerate(self.codes) for _ in stage]
        codes = (fold(code) for stage in self.codes for code in stage)
        places = {code: place for place, code in enumerate(codes)}
        absent = [*self.missing, *missing_codes(missing, self.name, series.name)]
        labels, inverse = distinct_labels(series, absent, keep=places)
        spans = np.empty((len(labels), 2), dtype=np.intp)
        unknown: dict[str, None] = {}
        for number, label in enumerate(labels):
            if label is None or (fold(label) == "none" and "none" not in places):
                spans[number] = 0, len(self) - 1
            elif span := _span(fold(label), places):
                spans[number] = stage_at[span[0]], stage_at[span[1]]
            else:
                unknown[label] = None
        if unknown:
            found = name_labels(series, list(unknown), labels, inverse)
            raise self._unknown(f"Column {series.name!r} has {found}", list(unknown))
        return spans, inverse

    def _unknown(self, found: str, labels: Sequence[str]) -> InputError:
        one = len(labels) == 1
        it, means = ("it", "it means") if one else ("them", "they mean")
        remedy = next(filter(None, map(date_hint, labels)), "") or (
            f" Correct {it} or leave {it} blank; or fit the model with {it} in stages=, or in "
            f"missing=[{listing(map(literal, labels), LABELS_SHOWN)}] if {means} not scored."
        )
        codes = (code for stage in self.codes for code in stage)
        return InputError(
            f"{found}, {'which is not' if one else 'none of which is'} a stage of trait "
            f"{self.name!r} or a span of them: its stages are {self._written()}.{remedy}",
            StageQuestion(self.name, (*codes, *labels), tuple(labels)),
        )


def _span(key: str, places: Mapping[str, int]) -> tuple[int, int] | None:
    """The first and last place that a folded label covers, or None if it covers none."""
    if key in places:
        return places[key], places[key]
    for form, low, high, low_strict, high_strict in readings(key):
        first = 0 if low is None else places.get(key_of(low))
        last = len(places) - 1 if high is None else places.get(key_of(high))
        # A scorer's (1, 3) is more likely a list of two stages than the one between them.
        if first is None or last is None or (low_strict and high_strict):
            continue
        if form in ("or", "slash"):  # The scorer hesitates, and may name either stage first.
            first, last = sorted((first, last))
        first = first + 1 if low_strict else first
        last = last - 1 if high_strict else last
        if first <= last:
            return first, last
    return None


def _is_list(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping | Set)


def _by_size(code: str) -> tuple[int, str]:
    return len(code), code


def _check_count(name: str, count: int) -> None:
    remedy = f"If it is a measurement, name it in continuous=[{name!r}]."
    limits.check_limit(count, limits.STAGES, f"stages in trait {name!r}", remedy)


def _categories(name: str, columns: Sequence[pd.Series], missing: Sequence[str]) -> list[str]:
    """The order that ordered Categoricals declare, if any column is one."""
    orders = {
        tuple(map(text_of, series.cat.categories))
        for series in columns
        if isinstance(series.dtype, pd.CategoricalDtype) and series.cat.ordered
    }
    if len(orders) > 1:
        raise InputError(
            f"Columns {listing(repr(series.name) for series in columns)} have different ordered "
            "categories. Give the trait's order with stages=."
        )
    absent = BLANKS.union(missing)
    codes = [code for order in orders for code in order if fold(code) not in absent]
    check_categories(name, codes, columns)
    return codes


def _observed(name: str, columns: Sequence[pd.Series], missing: Sequence[str]) -> list[str]:
    found: dict[str, str] = {}
    for series in columns:
        for label in filter(None, distinct_labels(series, missing)[0]):
            found.setdefault(fold(label), label)
    if len(found) < 2:
        raise _uninformative(name, list(found.values()))
    codes = natural_order(name, list(found.values()), columns, missing)
    if len(codes) < 2:
        raise _uninformative(name, codes)
    return codes


def _uninformative(name: str, seen: Sequence[str]) -> InputError:
    found = f"only one observed stage, {seen[0]}" if seen else "no scores that tell stages apart"
    return InputError(f"Trait {name!r} has {found}, so it cannot be fitted. Leave it out.")
