"""Labels such as ``Less than $10,000`` and ``10-19k`` as the ends of brackets of an amount."""

import math
import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from limen.errors import InputError
from limen.messages import listing
from limen.numerics import Floats
from limen.tables.columns import (
    LABELS_SHOWN,
    Missing,
    check_points,
    distinct_labels,
    holds_numbers,
    name_labels,
    numbers,
    with_open_labels,
)
from limen.tables.labels.bins import all_read, codes_of, implies_codes, read_ends
from limen.tables.labels.edges import Bracket, close_gaps
from limen.tables.labels.real_numbers import parse_real_interval
from limen.tables.labels.units import CURRENCY, split_unit
from limen.tables.text import NUMBER, date_hint, fold, key_of, literal, text_of
from limen.tables.value_labels import value_labels

_FORMS = (
    "Write a number, or a bracket such as 10-19k, under $5,000 or 75000+, all in one unit and "
    "with no point between thousands"
)
_BLANK: Bracket = -math.inf, math.inf
_POWERS = {"k": 3, "thousand": 3, "lakh": 5, "m": 6, "mn": 6, "million": 6, "bn": 9, "billion": 9}
_FIGURE = r"\d*\.?\d+"
_MULTIPLIED = re.compile(rf"({_FIGURE}) ?({'|'.join(_POWERS)})s?\b")
_SHARING_A_MULTIPLIER = re.compile(rf"({_FIGURE})([^\d.]+){_MULTIPLIED.pattern}")
_GROUPED = re.compile(r"(?<![\d.])[1-9]\d{0,2}(?:(?:,\d\d)*,\d{3}|(?:[, '’]\d{3})+)(?![\d,])")
_POINT_OR_THOUSANDS = re.compile(r"(?<![\d.,])[1-9]\d{0,2}\.\d{3}(?!\d)")


def parse_brackets(labels: Sequence[object]) -> list[Bracket | None]:
    """The ends of each label of a scheme, as written; None for what is no label.

    A number is an exact amount, and is both of its ends. A scheme has one unit.
    """
    keys = list(map(key_of, labels))
    worded = [key for key in keys if not NUMBER.fullmatch(key)]
    # Elsewhere an m may be metres or minutes.
    is_money = any(CURRENCY.search(key) or re.search(r"\d ?k\b", key) for key in worded)
    found = {key: _parse(key, is_money) for key in worded}
    fullest = max((unit for ends, unit in found.values() if ends), key=len, default=set())
    read = {key: ends if unit <= fullest else None for key, (ends, unit) in found.items()}
    return [read[key] if key in read else _ends(key) for key in keys]


def _parse(key: str, is_money: bool) -> tuple[Bracket | None, set[str]]:
    """A label's ends, and the words and signs of its unit."""
    is_cut = key.startswith(("(", "[")) and key.count(",") == 1  # by pandas.cut, or R's cut
    if not is_cut:
        if _POINT_OR_THOUSANDS.search(key) or (not is_money and re.search(r"\d ?m\b", key)):
            return None, set()
        key = _GROUPED.sub(lambda number: re.sub(r"\D", "", number[0]), key)
    if len(_MULTIPLIED.findall(key)) == 1:
        key = _SHARING_A_MULTIPLIER.sub(_share_multiplier, key)
    key = _MULTIPLIED.sub(lambda match: f"{Decimal(match[1]).scaleb(_POWERS[match[2]]):f}", key)
    if ends := _ends(key):
        return ends, set()
    bare, unit = split_unit(re.sub(r"\ban? (?=\w)", "per ", key))
    return _ends(bare), set(unit.split())


def _share_multiplier(match: re.Match[str]) -> str:
    """The k of ``10-19k`` is meant for both ends, but not that of ``500-1k``."""
    low, joiner, high, multiplier = match.groups()
    return f"{low}{multiplier * (float(low) < float(high))} {joiner}{high}{multiplier}"


def _ends(text: str) -> Bracket | None:
    if (found := parse_real_interval(text)) is None:
        return None
    lower, upper = found
    ends = -math.inf if lower is None else lower, math.inf if upper is None else upper
    return ends if ends[0] <= ends[1] and ends[0] < math.inf and ends[1] > -math.inf else None


def bracket_label(lower: float, upper: float) -> str:
    """The usual label of a bracket, which `parse_brackets` reads back."""
    if math.isinf(upper):
        return f"{_written(lower)}+"
    if math.isinf(lower):
        return f"<{_written(upper)}"
    joiner = " to " if lower < 0 else "-"
    return _written(lower) if lower == upper else f"{_written(lower)}{joiner}{_written(upper)}"


def _written(number: float) -> str:
    text = text_of(number)
    return text + "0" if _POINT_OR_THOUSANDS.search(text) else text


def given_brackets(values: Sequence[Any]) -> list[Bracket]:
    """The brackets of a ``bins=`` argument, as written: labels, or pairs with None for open."""
    brackets = parse_brackets([_as_label(value) for value in values])
    return all_read(values, brackets, f"bracket. {_FORMS}")


def _as_label(value: Any) -> Any:
    """A pair is written as ``pandas.cut`` would, in which a point always marks decimals."""
    if isinstance(value, tuple | list) and len(value) == 2:
        lower, upper = map(text_of, value)
        return f"[{lower or '-inf'}, {upper or 'inf'}]"
    return value


def check_bracket_codes(bins: Mapping[Any, Any] | None) -> dict[str, str]:
    """A ``bins=`` argument as {code: label}, which survives JSON and is itself such an argument."""
    codes = codes_of(bins, given_brackets, "{1: '<10k', 2: '10-49k', 3: '50k+'}")
    return {code: bracket_label(*ends) for code, ends in codes.items()}


def read_brackets(
    series: pd.Series, codes: Mapping[str, str], missing: Missing = ()
) -> tuple[Floats, Floats]:
    """Each row's two ends, from numbers, labels or `codes`. A blank is the whole line."""
    if holds_numbers(series) and not (codes or value_labels(series)):
        values = numbers(series, missing)
        return _opened(values, values)
    check_points(series)
    labels, inverse = distinct_labels(series, missing, keep=codes)
    labels = labels if codes else with_open_labels(series, labels)
    coded = any(implies_codes(code, label) for code, label in codes.items())
    written = list(dict.fromkeys(x for x in labels if x is not None and fold(x) not in codes))
    found = dict(zip(written, parse_brackets(written), strict=True))
    if unread := [x for x in written if not found[x] or (coded and NUMBER.fullmatch(x))]:
        raise InputError(
            f"Column {series.name!r} has {name_labels(series, unread, labels, inverse)}"
            + _remedy(unread, coded)
        )
    declared = dict(zip(codes, given_brackets(list(codes.values())), strict=True))
    as_written = {label: ends for label, ends in (found | declared).items() if ends}
    brackets = dict(zip(as_written, close_gaps(list(as_written.values())), strict=True))
    _check_overlaps(brackets, series)
    ends = [_BLANK if x is None else brackets[x if x in found else fold(x)] for x in labels]
    lower, upper = np.reshape(ends, (-1, 2)).T
    return lower[inverse], upper[inverse]


def _remedy(labels: Sequence[str], coded: bool) -> str:
    fault = ", which bins= does not list." if coded else ", which cannot be read as an amount."
    if hint := next(filter(None, map(date_hint, labels)), ""):
        return fault + hint
    return (
        f"{fault} {_FORMS}; or say what a label means with bins={{{literal(labels[0])}: ...}}; or "
        f"for no answer, declare missing=[{listing(map(literal, labels), LABELS_SHOWN)}]."
    )


def _check_overlaps(brackets: Mapping[str, Bracket], series: pd.Series) -> None:
    wide = {ends: label for label, ends in brackets.items() if ends[0] < ends[1]}
    for first, second in pairwise(sorted(wide)):
        if second[0] < first[1]:
            raise InputError(
                f"Column {series.name!r} has the brackets {wide[first]!r} and {wide[second]!r}, "
                "which overlap. Correct the label, or if rows use different schemes, give their "
                "ends in two columns, as interval(lower, upper)."
            )


def read_bracket_ends(
    lower_column: pd.Series, upper_column: pd.Series, missing: Missing = ()
) -> tuple[Floats, Floats]:
    """Each row's lower and upper end, from two columns. A blank leaves that end open."""
    lower, upper = _opened(*read_ends(lower_column, upper_column, missing, numbers))
    # As complex numbers, pairs are grouped in one pass.
    pairs = np.empty(len(lower), dtype=complex)
    pairs.real, pairs.imag = lower, upper
    wide = np.flatnonzero(lower < upper)
    inverse, distinct = pd.factorize(pairs[wide])
    closed = close_gaps(list(zip(distinct.real.tolist(), distinct.imag.tolist(), strict=True)))
    lower[wide], upper[wide] = np.reshape(closed, (-1, 2)).T[:, inverse]
    return lower, upper


def _opened(lower: Floats, upper: Floats) -> tuple[Floats, Floats]:
    return np.where(np.isnan(lower), -np.inf, lower), np.where(np.isnan(upper), np.inf, upper)
