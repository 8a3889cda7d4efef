"""Count labels such as ``2-4`` and ``5+`` as intervals of whole numbers, both ends included."""

import math
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from limen.errors import InputError, note
from limen.messages import listing
from limen.numerics import Floats
from limen.tables.columns import (
    LABELS_SHOWN,
    Missing,
    check_points,
    distinct_labels,
    holds_numbers,
    missing_codes,
    name_labels,
    numbers,
    with_open_labels,
)
from limen.tables.labels.grammar import Reading, readings
from limen.tables.labels.non_answers import is_usual_code
from limen.tables.labels.units import OCCASIONS, split_unit
from limen.tables.row_names import name_rows
from limen.tables.text import NUMBER, date_hint, fold, key_of, literal, text_of

Bin = tuple[float, float]
"""The least and the most that a count can be. The most is infinite in an open bin."""

#: Counts are held as floats, which are exact well past this.
LARGEST_COUNT = 10**12

_FORMS = "Write a whole number from 0 up, or a bin such as 2-4, 5+ or <3, all in one unit"
_COUNT = re.compile(r"[0-9]{1,3}(?:,[0-9]{3})+|[0-9]+")


def parse_bins(labels: Sequence[object]) -> list[Bin | None]:
    """The counts that each label of a scheme covers; None for what is no label or covers none.

    A scheme has one unit, so ``1-2 weeks`` is not read beside ``0 days`` and ``1-6 days``.
    """
    parts = [split_unit(key_of(label)) for label in labels]
    bins = [next(filter(None, map(_resolve, readings(bare))), None) for bare, _ in parts]
    units = [unit for _, unit in parts]
    accepted = "", _common_unit([(x, unit) for x, unit in zip(bins, units, strict=True) if x])
    return [ends if unit in accepted else None for ends, unit in zip(bins, units, strict=True)]


def parse_bin(label: object) -> Bin | None:
    """`parse_bins` of a label that stands alone."""
    return parse_bins([label])[0]


def _common_unit(labels: Sequence[tuple[Bin, str]]) -> str:
    """The most usual unit, unless it may be a remark on one count, as in ``5 max``."""
    units = Counter(unit for _, unit in labels if unit)
    unit = max(units, key=units.__getitem__, default="")
    on_a_bin = any(least < most for (least, most), own in labels if own == unit)
    on_all = units[unit] > 1 and all(own or ends == (0, 0) for ends, own in labels)
    return unit if on_a_bin or on_all or unit == OCCASIONS else ""


def _resolve(reading: Reading) -> Bin | None:
    # Brackets cut the real line, so their ends need not be counts: (-0.001, 2.0].
    number = NUMBER if reading.form == "brackets" else _COUNT
    if not all(token is None or number.fullmatch(token) for token in (reading.low, reading.high)):
        return None
    low = -math.inf if reading.low is None else float(reading.low.replace(",", ""))
    high = math.inf if reading.high is None else float(reading.high.replace(",", ""))
    if (
        reading.form == "slash"  # 2/3 may be a fraction.
        or (reading.form == "or" and high != low + 1)  # 2 or 4 leaves out 3.
        or (reading.form == "single" and "," in str(reading.low))  # 1,000 may be 1.
    ):
        return None
    least = max(0.0, float(np.floor(low) + 1 if reading.low_strict else np.ceil(low)))
    most = float(np.ceil(high) - 1 if reading.high_strict else np.floor(high))
    valid = least <= min(most, LARGEST_COUNT) and (most <= LARGEST_COUNT or most == math.inf)
    return (least, most) if valid else None


def bin_label(least: float, most: float) -> str:
    """The usual label of a bin, which `parse_bin` reads back."""
    if math.isinf(most):
        return f"{least:.0f}+"
    return f"{least:.0f}" if least == most else f"{least:.0f}-{most:.0f}"


def given_bin(value: Any) -> Bin:
    """One bin of a ``bins=`` argument: a label, or a pair whose second part may be None."""
    return _given_bins([value])[0]


def _given_bins(values: Sequence[Any]) -> list[Bin]:
    return all_read(values, parse_bins([_as_label(value) for value in values]), f"bin. {_FORMS}")


def all_read(values: Sequence[Any], parsed: Sequence[Bin | None], kind: str) -> list[Bin]:
    """The ends that were `parsed` from the values of ``bins=``, or an error if any were not."""
    if unread := [repr(value) for value, ends in zip(values, parsed, strict=True) if not ends]:
        raise InputError(f"bins= has {listing(unread)}, which is not a {kind}.")
    return list(filter(None, parsed))


def _as_label(value: Any) -> Any:
    if isinstance(value, tuple | list) and len(value) == 2:
        least, most = map(text_of, value)
        return f"{least}+" if most in ("", "inf") else f"{least} to {most}"
    return value


def check_codes(bins: Mapping[Any, Any] | None) -> dict[str, str]:
    """A ``bins=`` argument as {code: label}, which survives JSON and is itself such an argument."""
    codes = codes_of(bins, _given_bins, "{1: '0', 2: '1-4', 3: '5+'}")
    return {code: bin_label(*ends) for code, ends in codes.items()}


def codes_of(
    bins: Mapping[Any, Any] | None, read: Callable[[list[Any]], list[Bin]], example: str
) -> dict[str, Bin]:
    """The ends that `read` finds for each code of a ``bins=`` argument."""
    if bins is None:
        return {}
    if not isinstance(bins, Mapping):
        raise InputError(
            f"bins= says what each code means, as in {example}, not {bins!r}. "
            "Leave it out if the column already holds such labels."
        )
    codes = dict(zip(map(key_of, bins), read(list(bins.values())), strict=True))
    if len(codes) < len(bins):
        raise InputError(f"bins= lists a code twice: {listing(map(repr, bins))}.")
    return codes


def _check_overlaps(bins: Sequence[Bin], source: str) -> None:
    """Refuse bins that touch, such as 0-5 and 5-10, and warn of any that overlap by more."""
    wide = sorted({ends for ends in bins if ends[0] < ends[1]})
    ending = {ends[1]: ends for ends in wide}
    for ends in wide:
        if (shared := ends[0]) in ending:
            raise InputError(
                f"{source} has the bins {bin_label(*ending[shared])} and {bin_label(*ends)}. "
                f"Which of them holds {shared:.0f}? Both ends of a bin are included, so relabel "
                "one, or say what each label means with bins=. If rows use different schemes, "
                "give their ends in two columns, as interval(least, most)."
            )
    for first, second in pairwise(wide):
        if second[0] < first[1]:
            note(
                f"{source} has the bins {bin_label(*first)} and {bin_label(*second)}, which "
                "overlap. Each is taken as written, as if they came from different schemes."
            )
            return


def read_labels(
    series: pd.Series, codes: Mapping[str, str], missing: Missing = ()
) -> tuple[Floats, Floats]:
    """Each row's least and most, from labels or `codes`. A blank is 0 to infinity."""
    check_points(series)
    labels, inverse = distinct_labels(series, missing, keep=codes)
    labels = labels if codes else with_open_labels(series, labels)
    # Where numbers are codes, an unlisted number is more likely a forgotten code than a count.
    coded = any(implies_codes(code, label) for code, label in codes.items())
    written = list(dict.fromkeys(x for x in labels if x is not None and fold(x) not in codes))
    found = dict(zip(written, parse_bins(written), strict=True))
    if unread := [x for x in written if not found[x] or (coded and NUMBER.fullmatch(x))]:
        raise InputError(
            f"Column {series.name!r} has {name_labels(series, unread, labels, inverse)}"
            + _remedy(unread, codes)
        )
    bins = [
        (0, math.inf) if label is None else found.get(label) or given_bin(codes[fold(label)])
        for label in labels
    ]
    answers = [ends for ends in bins if ends != (0, math.inf)]
    _check_overlaps([*answers, *map(given_bin, codes.values())], f"Column {series.name!r}")
    least, most = np.reshape(bins, (-1, 2)).T
    return least[inverse], most[inverse]


def implies_codes(code: str, label: str) -> bool:
    """To say what 88 means, or that 9 is a real count, does not make codes of other numbers."""
    if not NUMBER.fullmatch(code):
        return False
    return not (is_usual_code(float(code)) and (len(code) > 1 or code == label))


def _remedy(labels: Sequence[str], codes: Mapping[str, str]) -> str:
    one = len(labels) == 1
    fault = ", which is not a count or a bin." if one else ", which are not counts or bins."
    if hint := next(filter(None, map(date_hint, labels)), ""):
        return fault + hint
    listed = listing(map(literal, labels), LABELS_SHOWN)
    declare = f"if {'it means' if one else 'they mean'} no answer, declare missing=[{listed}]"
    if codes:
        known = listing(map(literal, codes))
        return f", but bins= lists only {known}. Add {'it' if one else 'them'}, or {declare}."
    return (
        f"{fault} {_FORMS}; or say what a label means with bins={{{literal(labels[0])}: ...}}; "
        f"or {declare}."
    )


def read_bounds(
    least_column: pd.Series, most_column: pd.Series, missing: Missing = ()
) -> tuple[Floats, Floats]:
    """Each row's least and most, from two columns. A blank leaves that end open."""
    least, most = read_ends(least_column, most_column, missing, whole_numbers)
    return np.where(np.isnan(least), 0, least), np.where(np.isnan(most), np.inf, most)


def read_ends(
    first: pd.Series,
    second: pd.Series,
    missing: Missing,
    read: Callable[[pd.Series, Missing], Floats],
) -> tuple[Floats, Floats]:
    """The lower and upper ends that `read` finds in two columns, with NaN for an open end."""

    def ends(series: pd.Series, far: float) -> Floats:
        if holds_numbers(series) and far in series.to_numpy(dtype=float, na_value=np.nan):
            series = series.mask(series == far)
        return read(series, [*missing_codes(missing, series.name), str(far)])

    lower, upper = ends(first, -np.inf), ends(second, np.inf)
    if (backwards := lower > upper).any():
        row = backwards.argmax()
        raise InputError(
            f"Column {first.name!r} is above column {second.name!r} in "
            f"{name_rows(first, backwards)} ({text_of(lower[row])} against {text_of(upper[row])}). "
            f"Correct it, or leave {second.name!r} blank where there is no upper end."
        )
    return lower, upper


def whole_numbers(series: pd.Series, missing: Missing = (), remedy: str = "") -> Floats:
    """A column of whole numbers from 0 up, with NaN for blanks."""
    values = numbers(series, missing)
    bad = (values < 0) | (values > np.floor(values)) | (values > LARGEST_COUNT)
    if bad.any():
        text = text_of(values[bad.argmax()])
        raise InputError(
            f"Column {series.name!r} must hold whole numbers from 0 to {LARGEST_COUNT:.0e}, but "
            f"has {text} in {name_rows(series, values == values[bad.argmax()])}. "
            + (remedy or f"Correct it, or if it means not recorded, declare missing=[{text}].")
        )
    return values
