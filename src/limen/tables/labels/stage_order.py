"""The order of stages that nobody declared, where their codes leave no doubt about it."""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from limen.errors import InputError, StageQuestion
from limen.messages import listing
from limen.tables import limits
from limen.tables.columns import LABELS_SHOWN, distinct_labels
from limen.tables.labels.bins import parse_bins
from limen.tables.labels.grammar import readings
from limen.tables.labels.non_answers import is_non_answer, is_usual_code
from limen.tables.row_names import name_rows
from limen.tables.text import NUMBER, date_hint, fold, key_of, literal

_UNITS = ["", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"]
_ROMAN = ["x" * (number // 10) + _UNITS[number % 10] for number in range(40)]
_ROMAN[0] = "0"
_TRUTH = ["false", "true"]


def _arabic(code: str) -> int | None:
    return int(code) if re.fullmatch(r"-?[0-9]{1,18}", code) else None


# How each system of numerals is read and written.
_SYSTEMS: list[tuple[Callable[[str], int | None], Callable[[int], str]]] = [
    (_arabic, str),
    ({code: number for number, code in enumerate(_ROMAN)}.get, lambda n: _ROMAN[n].upper()),
    ({code: number for number, code in enumerate(_TRUTH)}.get, lambda n: _TRUTH[n].title()),
]


def natural_order(
    name: str, labels: Sequence[str], columns: Sequence[pd.Series], missing: Sequence[str]
) -> list[str]:
    """Every code from the lowest to the highest of `labels`, the distinct scores of `columns`."""
    scores = [label for label in labels if fold(label) != "none"]
    strays = list(labels)
    for read, write in _SYSTEMS:
        named = {label: _numbers_in(label, read) for label in scores}
        unread = [label for label in scores if not named[label]]
        if not unread:
            seen = sorted({number for found in named.values() for number in found})
            if doubtful := _doubtful(seen, coded=read is _arabic):
                raise _doubt(name, list(map(write, seen)), list(map(write, doubtful)), columns)
            return [
                code for code in map(write, range(seen[0], seen[-1] + 1)) if code not in missing
            ]
        if len(unread) < min(len(strays), len(scores)):
            strays = unread
    raise _no_order(name, labels, strays, columns)


def check_categories(name: str, codes: Sequence[str], columns: Sequence[pd.Series]) -> None:
    """Refuse ordered categories that hold non-answers, as those of a labelled survey file do."""
    words = [code for code in codes if is_non_answer(code)]
    if len(codes) % 2 and words == [codes[len(codes) // 2]]:
        words = []  # The midpoint of a scale such as No, Not sure, Yes.
    # A value without a label is its own category, and a label stands for the next number.
    numbers: dict[str, int] = {}
    number = 0
    for code in codes:
        own = _arabic(code)
        number = numbers[code] = max(number + 1, 1) if own is None else own
    seen = sorted({numbers[code] for code in codes if code not in words})
    positive = [number for number in seen if number >= 0]
    beyond = next((positive[k:] for k in _gaps(positive)), [])
    # Evenly spaced scores, such as -3, -1, 1, 3, have gaps throughout and none that stands out.
    apart = _below_gap(seen) if 1 in np.diff(positive) else []
    apart += beyond if all(map(is_usual_code, beyond)) and len(beyond) + 1 < len(positive) else []
    if doubtful := [x for x in codes if x in words or _arabic(x) in apart]:
        raise InputError(
            f"The ordered categories of trait {name!r} include {_located(doubtful, columns)}, "
            "which may mean that there is no answer. If so, declare "
            f"missing=[{listing(map(literal, doubtful), LABELS_SHOWN)}]. If not, declare "
            f"{_declaration(name, codes)}.",
            StageQuestion(name, tuple(codes), tuple(doubtful)),
        )


def _numbers_in(label: str, read: Callable[[str], int | None]) -> list[int]:
    for reading in readings(fold(label)):
        codes = [key_of(token) for token in (reading.low, reading.high) if token is not None]
        found = [number for number in map(read, codes) if number is not None]
        if len(found) == len(codes):
            return found
    return []


def _gaps(seen: Sequence[int]) -> list[int]:
    """The place of each code that follows an unused one."""
    return [place for place, (a, b) in enumerate(pairwise(seen), start=1) if b > a + 1]


def _below_gap(seen: list[int]) -> list[int]:
    """The negative codes that an unused code parts from the rest, if the rest reach 0."""
    places = [place for place in _gaps(seen) if seen[place - 1] < 0 <= seen[-1]]
    return seen[: max(places, default=0)]


def _doubtful(seen: list[int], coded: bool) -> list[int]:
    """Codes that are as likely to mean "not scored", or "between two stages", as a stage.

    Only numerals that are `coded` have customary missing codes: VII is never one.
    """
    low = seen[:1] if len(seen) > 1 and seen[0] < 0 <= seen[1] else _below_gap(seen)
    rest = seen[len(low) :]
    for place in _gaps(rest):
        # One unused stage is common in a small sample, unless the codes after it mean missing.
        if rest[place] - rest[place - 1] > 2 or (coded and all(map(is_usual_code, rest[place:]))):
            return low + rest[place:]
    return low


def _located(labels: Sequence[str], columns: Sequence[pd.Series]) -> str:
    named = [listing([repr(label)]) + _where(label, columns) for label in labels[:LABELS_SHOWN]]
    rest = len(labels) - len(named)
    return ", ".join(named) + (f" and {rest:,} more" if rest else "")


def _where(label: str, columns: Sequence[pd.Series]) -> str:
    for series in columns:
        labels, inverse = distinct_labels(series)
        mask = np.array([fold(text) == fold(label) for text in labels], dtype=bool)[inverse]
        if mask.any():
            return f" (column {series.name!r}, {name_rows(series, mask)})"
    return ""


def _declaration(name: str, codes: Sequence[str]) -> str:
    return f"stages={{{name!r}: [{listing(map(literal, codes), limits.STAGES)}]}}"


def _doubt(
    name: str, seen: list[str], doubtful: list[str], columns: Sequence[pd.Series]
) -> InputError:
    return InputError(
        f"Trait {name!r} has the codes {listing(seen, 20)}, of which {listing(doubtful)}"
        f"{_where(doubtful[0], columns)} may be in-between stages or missing codes. Give the "
        f"stages from first to last, as in {_declaration(name, seen)}, or declare "
        f"missing=[{listing(map(literal, doubtful))}].",
        StageQuestion(name, tuple(seen), tuple(doubtful)),
    )


def _no_order(
    name: str, labels: Sequence[str], strays: list[str], columns: Sequence[pd.Series]
) -> InputError:
    if dates := list(filter(date_hint, strays)):
        found = _located(strays if len(strays) < len(labels) else dates, columns)
        return InputError(f"Trait {name!r} has the score {found}.{date_hint(dates[0])}")
    if all(map(NUMBER.fullmatch, labels)):
        return InputError(
            f"Trait {name!r} has the score {_located(strays[:1], columns)}, which is not a whole "
            f"number{f', and also {listing(strays[1:])}' if strays[1:] else ''}. Write a score "
            "between two stages as a span, such as 2-3; or declare "
            f"{_declaration(name, sorted(labels, key=float)[:20])}; or, if the trait is a "
            f"measurement, continuous=[{name!r}].",
            _question(name, labels, strays),
        )
    absent = [label for label in labels if is_non_answer(label)]
    scores = [label for label in labels if label not in absent]
    # The letters I, V and X are Roman numerals too, and 0 may come before A.
    lettered = len(strays) > 1 and _suggested_order(scores)
    if len(strays) < len(labels) and not lettered:
        one = len(strays) == 1
        return InputError(
            f"Trait {name!r} has the score{'' if one else 's'} {_located(strays, columns)}, which "
            f"{'has' if one else 'have'} no place among its other codes. Correct "
            f"{'it' if one else 'them'}, declare "
            f"missing=[{listing(map(literal, strays), LABELS_SHOWN)}], or give every stage from "
            f"first to last with stages={{{name!r}: [...]}}.",
            _question(name, labels, strays),
        )
    also = f" Declare missing=[{listing(map(literal, absent))}] too." if absent else ""
    return InputError(
        f"The stages of trait {name!r} have no natural order. Give them from first to last, "
        f"rearranging {_declaration(name, _suggested_order(scores) or scores)} as needed.{also}",
        _question(name, labels, absent),
    )


def _question(name: str, labels: Sequence[str], doubtful: Sequence[str]) -> StageQuestion:
    """Spans of other labels need no place. Doubtful labels go last, unless all are numbers."""
    known = set(map(fold, labels))
    codes = [label for label in labels if not _is_span(fold(label), known)]
    odd = [code for code in codes if code in doubtful]
    if all(map(NUMBER.fullmatch, codes)):
        return StageQuestion(name, tuple(sorted(codes, key=float)), tuple(odd))
    usual = [code for code in codes if code not in odd]
    ordered = _suggested_order(usual) if usual else []
    return StageQuestion(name, (*(ordered or usual), *odd), tuple(odd))


def _suggested_order(labels: Sequence[str]) -> list[str]:
    """Labels in order if only their numbers or single letters differ, else an empty list."""
    bins = dict(zip(labels, parse_bins(labels), strict=True))
    if all(bins.values()):
        return sorted(labels, key=lambda label: bins[label] or ())
    known = set(map(fold, labels))
    stages = [label for label in labels if not _is_span(fold(label), known)]
    tokens = {label: re.findall(r"[0-9]{1,18}|[^\W\d_]+", fold(label)) for label in stages}
    shared = {word for word in tokens[stages[0]] if all(word in x for x in tokens.values())}
    words = {word for x in tokens.values() for word in x if word.isalpha()} - shared
    roman = words <= set(_ROMAN)
    if not roman and any(len(word) > 1 for word in words):
        return []

    def rank(token: str) -> tuple[float, str]:
        if roman and token in words:
            return _ROMAN.index(token), ""
        return (int(token), "") if _arabic(token) is not None else (np.inf, token)

    return sorted(stages, key=lambda label: list(map(rank, tokens[label])))


def _is_span(key: str, known: set[str]) -> bool:
    return any(x.form != "single" and {x.low, x.high} <= known - {key} for x in readings(key))
