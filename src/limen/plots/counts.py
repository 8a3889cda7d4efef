"""Plots of models of counts and amounts."""

from collections.abc import Mapping
from itertools import cycle
from typing import Any, TypeAlias

import numpy as np
from matplotlib.axes import Axes

from limen.amounts import AmountFit
from limen.counts import CountFit
from limen.errors import InputError
from limen.plots.style import COLOURS, axes_or_new, plain
from limen.tables import Table

BinnedFit: TypeAlias = CountFit | AmountFit


def bin_frequencies(
    fits: BinnedFit | Mapping[str, BinnedFit],
    table: Table | None = None,
    *,
    by: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Bars for the people in each bin, and points for the number that each fit expects.

    Parameters
    ----------
    fits : CountFit, AmountFit or dict
        One fit, or several of the same table, by name.
    table, by
        As for `CountFit.check`.
    """
    named = {fits.family.replace("_", " "): fits} if isinstance(fits, BinnedFit) else fits
    given = list(named.values()) if isinstance(named, Mapping) else []
    if not given or not all(isinstance(fit, BinnedFit) for fit in given):
        raise InputError("Give one CountFit or AmountFit, or several as a dict by name.")
    tables = {name: fit.check(table, by=by).table for name, fit in named.items()}
    observed = next(iter(tables.values()))["observed"]
    if not all(np.array_equal(each["observed"], observed) for each in tables.values()):
        raise InputError("These fits are of different people or bins. Plot them apart.")

    ax = axes_or_new(ax)
    places = np.arange(len(observed), dtype=float)
    if by is not None:  # a gap between groups
        places += observed.index.get_level_values(0).factorize()[0]
    handles: list[Any] = [ax.bar(places, observed, color="0.85", edgecolor="0.6", linewidth=0.6)]
    labels = ["observed"]
    shifts = np.linspace(-0.4, 0.4, len(tables) + 2)[1:-1]
    for name, shift, colour, marker in zip(named, shifts, cycle(COLOURS), cycle("os^Dv")):
        expected = tables[name]["expected"]
        handles += ax.plot(places + shift, expected, marker, color=colour, clip_on=False)
        converged = named[name].diagnostics.converged
        labels.append(plain(name if converged else f"{name} (not converged)"))

    ticks = [plain(": ".join(key) if by else key) for key in observed.index]
    crowded = len(ticks) * max(map(len, ticks)) > 60
    ax.set_xticks(places, ticks, rotation=90 if crowded else 0)
    ax.set(xlabel=plain(next(iter(named.values())).model.response.text), ylabel="People")
    # Above the axes, where its markers cannot be taken for data.
    ax.legend(handles, labels, frameon=False, loc="lower left", bbox_to_anchor=(0, 1), ncols=2)
    return ax
