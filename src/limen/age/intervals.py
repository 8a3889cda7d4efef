"""Ages that are known exactly, or only as classes such as ``40-49``, ``<20`` and ``60+``."""

import math
from collections.abc import Mapping, Sequence
from decimal import Decimal

import numpy as np
import pandas as pd

from limen.errors import InputError
from limen.numerics import Floats
from limen.tables import (
    Bracket,
    Missing,
    check_points,
    column,
    date_hint,
    distinct_labels,
    find_column,
    fold,
    holds_numbers,
    name_labels,
    numbers,
    parse_brackets,
    read_ends,
    readings,
)

#: A column of ages or classes, or the two columns of each person's least and greatest age.
AgeColumns = str | Sequence[str]

#: What may part the end of a class from the start of the next, as in 16-16.9 and 40-49.
_STEPS = tuple(map(Decimal, ("0.001", "0.01", "0.1", "1")))


def age_intervals(
    frame: pd.DataFrame, columns: AgeColumns, missing: Missing = ()
) -> tuple[Floats, Floats]:
    """Each row's age as the interval [low, high), from one column or from two.

    The ends are equal for an exact age, and NaN for a blank. An open class starts at 0 or ends at
    infinity. Ages are counted in completed years, so ``40-49`` ends at 50 and ``16-16.9`` at 17,
    unless the classes touch, as ``40-50`` and ``50-60`` do.
    """
    match [columns] if isinstance(columns, str) else columns:
        case [str(name)]:
            low, high = _from_labels(column(frame, name), missing)
        case [str(first), str(second)]:
            low, high = _from_ends(column(frame, first), column(frame, second), missing)
        case _:
            raise InputError(
                "Ages are named by one column, or by two that hold the least and the greatest "
                f"age, such as ('from', 'to'), not by {columns!r}."
            )
    return np.where(low == -np.inf, np.minimum(high, 0), low), high


def holds_classes(frame: pd.DataFrame, name: str) -> bool:
    """Whether a table has this column, and some cell of it is a class of age."""
    if (header := find_column(frame, name)) is None or holds_numbers(frame[header]):
        return False
    labels = list(filter(None, distinct_labels(frame[header])[0]))
    return any(ends and ends[0] < ends[1] for ends in parse_brackets(labels))


def _from_labels(series: pd.Series, missing: Missing) -> tuple[Floats, Floats]:
    if holds_numbers(series):
        return numbers(series, missing), numbers(series, missing)
    check_points(series)
    labels, inverse = distinct_labels(series, missing)
    texts = list(dict.fromkeys(filter(None, labels)))
    written = dict(zip(texts, parse_brackets(texts), strict=True))
    if unread := [label for label, ends in written.items() if ends is None]:
        raise InputError(
            f"Column {series.name!r} has {name_labels(series, unread, labels, inverse)}, which "
            "cannot be read as an age."
            + (
                date_hint(unread[0])
                or " Write a number, or a class such as 40-49, <20 or 60+, all in one unit; or if "
                f"it means unknown, declare missing=[{unread[0]!r}]."
            )
        )
    ends = _scheme({label: own for label, own in written.items() if own})
    low, high = np.reshape([ends[x] if x else (np.nan, np.nan) for x in labels], (-1, 2)).T
    return low[inverse], high[inverse]


def _scheme(written: Mapping[str, Bracket]) -> dict[str, Bracket]:
    """The interval of each label, given the ends that they all show."""
    classes = {label: ends for label, ends in written.items() if ends[0] < ends[1]}
    years = _single_years(written, classes)
    starts = {low for low, _ in (classes | years).values()}
    loose = {label: ends for label, ends in classes.items() if not _states_its_end(label)}
    ranges = [ends for ends in loose.values() if math.isfinite(ends[1] - ends[0])]
    # With no neighbour to tell, 40-50 is a decade, as 40-49 is.
    round_widths = bool(ranges) and all((high - low) % 5 == 0 for low, high in ranges)
    touch = _touch(list(loose.values()), starts, round_widths)
    ends = {label: (own[0], _end(own, starts, touch)) for label, own in loose.items()}
    # Beside 51-60, "over 60" starts where that class ends.
    moved = {loose[label][1]: high for label, (_, high) in ends.items()}
    for label, (low, high) in classes.items():
        if any(reading.low_strict for reading in readings(fold(label))) and math.isinf(high):
            ends[label] = moved.get(low, low), high
    return {**written, **years, **ends}


def _single_years(
    written: Mapping[str, Bracket], classes: Mapping[str, Bracket]
) -> dict[str, Bracket]:
    """Lone numbers as classes, if each fills a gap of one year, as ``0`` does before ``1-4``."""
    lone = {label: low for label, (low, high) in written.items() if low == high}
    starts = {low for low, _ in written.values()}
    fill_gaps = all(
        age + 1 in starts and not any(low <= age < high for low, high in classes.values())
        for age in lone.values()
    )
    return {label: (age, age + 1) for label, age in lone.items() if fill_gaps}


def _states_its_end(label: str) -> bool:
    """Whether a label's upper end is an edge as it stands, as in ``<20`` and ``(20, 30]``."""
    return any(each.high_strict or each.form == "brackets" for each in readings(fold(label)))


def _from_ends(first: pd.Series, second: pd.Series, missing: Missing) -> tuple[Floats, Floats]:
    low, high = read_ends(first, second, missing, numbers)
    known = ~(np.isnan(low) & np.isnan(high))
    low = np.where(known & np.isnan(low), -np.inf, low)
    high = np.where(known & np.isnan(high), np.inf, high)
    pairs = list(zip(low[known].tolist(), high[known].tolist(), strict=True))
    classes = [ends for ends in set(pairs) if ends[0] < ends[1]]
    starts = {start for start, _ in classes}
    touch = _touch(classes, starts, False)
    # Beside ages with fractions, a whole number in both columns is exact too.
    exact = any(start == end and not start.is_integer() for start, end in pairs)
    ends = {own: _end(own, starts, touch) for own in set(pairs) if own[0] < own[1] or not exact}
    high[known] = [ends.get(own, own[1]) for own in pairs]
    return low, high


def _touch(classes: Sequence[Bracket], starts: set[float], in_doubt: bool) -> bool:
    """Whether more of the classes end where another starts than one step short of that."""
    ends = {high for _, high in classes if math.isfinite(high)}
    touching = len(ends & starts)
    short = sum(_next_start(end, starts) is not None for end in ends - starts)
    return in_doubt if touching == short else touching > short


def _end(written: Bracket, starts: set[float], touch: bool) -> float:
    """The age at which a class is over."""
    low, high = written
    if math.isinf(high) or (touch and (high in starts or low == high)):
        return high
    start = _next_start(high, starts)
    if start is not None and (not touch or start - high < high - low):
        return start
    digits = Decimal(repr(high)).normalize().as_tuple()
    if not high.is_integer():  # 16.9 and 16.99 stand for anything short of 17
        step = Decimal(1).scaleb(int(digits.exponent))
        return float(Decimal(repr(high)) + step) if digits.digits[-1] == 9 else high
    return high + 1 if not touch and (math.isinf(low) or low.is_integer()) else high


def _next_start(end: float, starts: set[float]) -> float | None:
    """The start of a class that lies one in the last digit above this end, if there is one."""
    written = Decimal(repr(end))
    after = (float(written + step) for step in _STEPS if written % step == 0)
    return next((start for start in after if start in starts), None)
