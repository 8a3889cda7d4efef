"""Tables of counts, long or crossed, as one row for each person."""

import re
from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from limen.errors import InputError
from limen.inference import read_frequencies, warn_of_weights
from limen.messages import listing
from limen.numerics import Ints
from limen.tables import (
    check_limit,
    column,
    fold,
    is_blank,
    name_rows,
    numbers,
    repeated_people,
    text_of,
    trait_columns,
)
from limen.traits.model.specify import Outline

#: The column of counts; or the columns of a cross-table, which ``"*"`` finds by itself.
Frequencies = str | Sequence[Hashable]

_MOST_PEOPLE = 10_000_000
_TOTAL = re.compile(r"(?:grand |row )?(?:totals?|sum|all|n)(?: \(?n\)?)?")
_STAGE_WORD = re.compile(r"(?i)^(?:stage|phase|score|grade|age)[ _.]*(?=.)")


def people_of(
    frame: pd.DataFrame, freq: Frequencies, outline: Outline, ends: Sequence[str] = ()
) -> pd.DataFrame:
    """Each row as often as it was counted. ``ends`` names columns that stand for a predictor."""
    if not isinstance(freq, str) or freq == "*":
        frame, counts = _uncross(frame, freq, outline, ends)
    else:
        counts = read_frequencies(column(frame, freq))
        warn_of_weights(frame, freq)
    check_limit(counts.sum(), _MOST_PEOPLE, "people", "Check that freq= names counts of people.")
    if not counts.any():
        raise InputError("Every count that freq= names is 0, so the table holds nobody.")
    people = frame.iloc[np.repeat(np.arange(len(frame)), counts)]
    # A column that numbers the table's rows would now seem to name people twice.
    while found := repeated_people(people, [*outline.predictors, *outline.groups]):
        people = people.drop(columns=found[0].name)
    return people


def _uncross(
    frame: pd.DataFrame, freq: Frequencies, outline: Outline, ends: Sequence[str]
) -> tuple[pd.DataFrame, Ints]:
    """A row for each cell, in which the variable that has no column holds the cell's header."""
    if not isinstance(freq, Sequence | pd.Index) or not len(freq):
        raise InputError(
            f"freq= takes the column of counts, or a list of a cross-table's columns, not {freq!r}."
        )
    if any(frame.index.names):  # as pandas.crosstab leaves it
        frame = frame.reset_index()
    traits = [response.columns[0] for response in outline.responses]
    wanted = [*traits, *ends, *outline.predictors, *outline.groups]
    absent = [name for name in wanted if not trait_columns(frame, name)]
    if len(absent) != 1 and not (ends and len(set(absent) & set(traits)) == 1):
        raise InputError(
            "The headers of a cross-table are the values of one variable of the formula, which has "
            f"no column of its own. The table has no column for {listing(absent) or 'none of them'}"
            ". For a table with one column of counts, give freq= its name."
        )
    if isinstance(freq, str):
        taken = {series.name for name in wanted for series in trait_columns(frame, name)}
        others = [header for header in frame.columns if header not in taken]
        headers = [header for header in others if not _TOTAL.fullmatch(fold(header))]
    else:
        headers = [column(frame, text_of(name)).name for name in freq]
    if len(set(headers)) < max(len(headers), 2):
        raise InputError(
            f"A cross-table needs two or more different columns of counts, not {listing(headers)}."
        )
    cells = [frame[header].astype(object).mask(is_blank(frame[header]), 0) for header in headers]
    counts = np.array([read_frequencies(series) for series in cells])
    rest = frame.drop(columns=headers)
    if isinstance(freq, str):
        _check_totals(rest, counts.sum(axis=0), [h for h in others if h not in headers])

    labels = [_STAGE_WORD.sub("", text_of(header)) for header in headers]
    values = np.tile(np.array(labels, dtype=object), len(frame))
    long = rest.iloc[np.repeat(np.arange(len(frame)), len(headers))].copy()
    in_order = absent[0] in traits and not isinstance(freq, str)
    long[absent[0]] = pd.Categorical(values, labels, ordered=True) if in_order else values
    return long, counts.T.ravel()


def _check_totals(frame: pd.DataFrame, sums: Ints, headers: list[Hashable]) -> None:
    for header in headers:
        totals = numbers(frame[header])
        if (wrong := (totals != sums) & ~np.isnan(totals)).any():
            raise InputError(
                f"Column {header!r} has {totals[wrong][0]:g} in {name_rows(frame, wrong)}, where "
                f"the other columns add up to {sums[wrong][0]}. Correct the row. The cells must be "
                "counts of people and not percentages; freq= can also list their columns."
            )
