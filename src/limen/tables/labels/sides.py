"""Finding a trait's left and right columns, and making one observation of the two."""

import re
from collections.abc import Hashable, Sequence
from functools import lru_cache

import numpy as np
import pandas as pd

from limen.errors import InputError
from limen.messages import listing
from limen.numerics import Floats, Ints
from limen.tables.columns import find_column
from limen.tables.text import fold, tidy

RULES = ("span", "left", "right", "highest", "lowest")

_SIDES = {"l": 0, "lt": 0, "left": 0, "r": 1, "rt": 1, "right": 1}
_SIDE = "|".join(_SIDES)
_SUFFIX = re.compile(rf"(?P<gap>[ _.\-(\[]*)(?P<side>{_SIDE})[)\]]?")
_PREFIX = re.compile(rf"[(\[]?(?P<side>{_SIDE})(?P<gap>[ _.\-)\]]*)")


def trait_columns(frame: pd.DataFrame, name: str) -> list[pd.Series]:
    """A trait's column, or its left and right columns in that order, or an empty list.

    Where the table has one side only, the other is given as a blank column.
    """
    headers = tuple(frame.columns.tolist())
    named, left, right = _candidates(headers, name)
    exact = find_column(frame, name) if named else None
    if exact is not None and left and right:
        raise InputError(
            f"Trait {name!r} could be the column {exact!r} or the pair {left[0]!r} and "
            f"{right[0]!r}. Remove or rename the one that you do not mean."
        )
    if exact is not None:
        return [frame[exact]]
    if len(left) > 1 or len(right) > 1:
        raise InputError(
            f"Trait {name!r} has more than one column for a side: "
            f"{listing(map(repr, left + right))}. Remove or rename the extra ones."
        )
    if not left and not right:
        return []
    pair = [
        frame[side[0]] if side else pd.Series(np.nan, frame.index, name=name)
        for side in (left, right)
    ]
    for series in pair:
        series.attrs["trait"] = name
    return pair


def trait_of_header(frame: pd.DataFrame, header: str) -> str:
    """The trait that a column holds: its header, less any mark of a side."""
    text = tidy(header)
    for size in range(len(text) - 1, 0, -1):
        for stem in (text[:size], text[-size:]):
            sided = any(header in side for side in _side_headers(frame.columns.tolist(), stem))
            if (
                sided
                and stem[0].isalnum()
                and stem[-1].isalnum()
                and find_column(frame, stem) is None
            ):
                return stem
    return header


@lru_cache(maxsize=512)  # one estimate asks for each trait of a wide table five times
def _candidates(
    headers: tuple[Hashable, ...], name: str
) -> tuple[bool, list[Hashable], list[Hashable]]:
    """Whether any header is the trait's own name; and the headers of its two sides."""
    return fold(name) in map(fold, headers), *_side_headers(headers, name)


def _side_headers(headers: Sequence[Hashable], name: str) -> tuple[list[Hashable], list[Hashable]]:
    stem = fold(name)
    marked: tuple[list[Hashable], list[Hashable]] = ([], [])
    joined: tuple[list[Hashable], list[Hashable]] = ([], [])
    for label in headers:
        header = fold(label)
        suffix = header.startswith(stem) and _SUFFIX.fullmatch(header, len(stem))
        match = suffix or (header.endswith(stem) and _PREFIX.fullmatch(header[: -len(stem)]))
        if not match:
            continue
        # FDL is femoral length, not the left FD; CRS02L and femurL do show where the name ends.
        boundary = suffix and re.search(r"\d[LRlr]$|[a-z][LR]$", tidy(str(label)))
        clear = match["gap"] or match["side"] in ("left", "right") or boundary
        (marked if clear else joined)[_SIDES[match["side"]]].append(label)
    return joined if all(joined) and not any(marked) else marked


def check_rule(rule: str) -> str:
    """Return `rule` if it is a way to combine sides."""
    if rule not in RULES:
        raise InputError(f"sides= must be one of {', '.join(RULES)}, not {rule!r}.")
    return rule


def combine_stages(
    intervals: Sequence[tuple[Ints, Ints]], rule: str, n_stages: int
) -> tuple[Ints, Ints]:
    """One interval of stages a row, from those of each column that `trait_columns` gave."""
    if check_rule(rule) == "left" or len(intervals) == 1:
        return intervals[0]
    if rule == "right":
        return intervals[1]
    ends = np.array(intervals)  # (side, low or high, row)
    blank = (ends[:, :1] == 0) & (ends[:, 1:] == n_stages - 1)
    ends = np.where(blank, ends[::-1], ends)
    least, most = ends.min(axis=0), ends.max(axis=0)
    return (most if rule == "highest" else least)[0], (least if rule == "lowest" else most)[1]


def combine_measurements(values: Sequence[Floats], rule: str) -> Floats:
    """One measurement a row; the rule ``span`` takes the mean of the sides that were measured."""
    if check_rule(rule) == "left" or len(values) == 1:
        return values[0]
    if rule == "right":
        return values[1]
    least, most = np.fmin(values[0], values[1]), np.fmax(values[0], values[1])
    combined: Floats = {"lowest": least, "highest": most}.get(rule, (least + most) / 2)
    return combined
