"""What a trait model is, apart from its parameters: how to read a table and name the results."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from limen.errors import InputError
from limen.messages import listing
from limen.numerics import LINKS, Floats, Ints
from limen.tables import (
    Design,
    Stages,
    Within,
    combine_measurements,
    combine_stages,
    fold,
    name_rows,
    names_rows,
    numbers,
    trait_columns,
)
from limen.traits.model.cells import Cells, measured_cells, stage_cells
from limen.traits.model.naming import Naming, coef_name, corr_name, scale_name, transition_names
from limen.traits.model.parameters import Block, Layout

#: What a formula may do to a measurement, and the way back.
MEASUREMENT_FUNCTIONS: dict[str | None, tuple[Any, Any]] = {
    None: (np.positive, np.positive),
    "log": (np.log, np.exp),
    "sqrt": (np.sqrt, np.square),
}


@dataclass(frozen=True)
class Trait:
    """One response of the model."""

    name: str  # as in the formula, such as log(FDL)
    column: str
    function: str | None
    stages: Stages | None  # None for a measurement
    mean: int  # which of the model's mean designs it uses
    scale: int | None  # likewise; None for a constant sd
    anchor: int = 0  # see Block
    resolution: float = 0


@dataclass(frozen=True)
class TraitModel:
    """The traits, their predictors, and the rules for reading them.

    Attributes
    ----------
    scale_centre
        The reference sample's mean of each scale predictor. A staged trait's sd is 1 there.
    link
        That of every staged trait. A measurement is always normal.
    groups
        The columns whose levels each move the latent mean, in a model of one staged trait.
    """

    traits: tuple[Trait, ...]
    means: tuple[Design, ...]
    scales: tuple[Design, ...]
    sides: str
    missing: Any
    scale_centre: tuple[float, ...] = ()
    link: str = "probit"
    groups: tuple[str, ...] = ()

    @property
    def link_sd(self) -> float:
        """The sd of a staged trait's residual, which is the unit of its priors."""
        return link.sd if (link := LINKS[self.link]) else 1.0

    @property
    def names(self) -> list[str]:
        """The traits' names."""
        return [trait.name for trait in self.traits]

    @property
    def by_name(self) -> list[int]:
        """The traits' positions, in an order that does not depend on the formula's."""
        return sorted(range(len(self.traits)), key=self.names.__getitem__)

    def index(self, name: str) -> int:
        """The position of a trait, given its name or its column's."""
        for d, trait in enumerate(self.traits):
            if fold(name) in (fold(trait.name), fold(trait.column)):
                return d
        raise InputError(f"The model has no trait {name!r}. Its traits are {listing(self.names)}.")

    @cached_property
    def predictors(self) -> dict[str, Design]:
        """Each variable, with a design that reads it."""
        designs = reversed(self.means + self.scales)
        return {name: d for d in designs for name in (*d.numeric, *d.levels)}

    @cached_property
    def layout(self) -> Layout:
        """Where each trait's parameters are. With measurements, w starts with a column of ones."""
        ones = int(any(trait.stages is None for trait in self.traits))
        mean_columns, scale_columns = _spans(self.means, 0), _spans(self.scales, ones)
        blocks = []
        for trait in self.traits:
            scale = [] if trait.stages else [0]
            scale += [] if trait.scale is None else scale_columns[trait.scale].tolist()
            n_cuts = len(trait.stages) - 1 if trait.stages else 1
            columns = mean_columns[trait.mean], np.array(scale, dtype=np.intp)
            link = LINKS[self.link] if trait.stages else None
            blocks.append(Block(n_cuts, trait.anchor, *columns, trait.resolution, link=link))
        n_mean, n_scale = sum(map(len, mean_columns)), sum(map(len, scale_columns))
        return Layout(tuple(blocks), n_mean, ones + n_scale)

    @cached_property
    def naming(self) -> Naming:
        """The names of the parameters, and their places in the flat vector."""
        names = []
        for trait in self.traits:
            if trait.stages:
                names += transition_names("threshold", trait.name, len(trait.stages))
            means, scales = self.means[trait.mean].names, ["Intercept"]
            scales += () if trait.scale is None else self.scales[trait.scale].names[1:]
            first = 1 if trait.stages else 0  # thresholds stand for both intercepts
            names += [coef_name(trait.name, term) for term in means[first:]]
            names += [scale_name(trait.name, term) for term in scales[first:]]
        names += [corr_name(*pair) for pair in combinations(self.names, 2)]
        return Naming.of(names, self.layout)

    def variables(self, frame: pd.DataFrame, names: Iterable[str] | None = None) -> pd.DataFrame:
        """The predictors, or those named, with NaN for blanks."""
        names = self.predictors if names is None else names
        columns = {
            name: self.predictors[name].variables(frame, [name])[name].array for name in names
        }
        variables = pd.DataFrame(columns, index=frame.index, copy=False)
        variables.attrs = frame.attrs
        return variables

    def matrices(self, variables: pd.DataFrame, check: bool = True) -> tuple[Floats, Floats]:
        """The mean predictors x and the scale predictors w, one row for each row."""
        columns = [
            design.matrix(variables, check, self._within(k))[:, 1:]
            for k, design in enumerate(self.means + self.scales)
        ]
        w = np.ones((len(variables), self.layout.n_scale))
        if self.scales:
            raw = np.hstack(columns[len(self.means) :])
            w[:, w.shape[1] - raw.shape[1] :] = raw - (self.scale_centre or 0)
        return np.hstack(columns[: len(self.means)]), w

    def _within(self, design: int) -> Within:
        """Where one of the mean designs, or of the scale ones after them, holds its variables."""
        return None

    def cells(self, frame: pd.DataFrame, rule: str | None = None) -> Cells:
        """A table's scores as intervals, with sides combined by the model's rule or another.

        A trait without a column is blank.
        """
        traits, rule = [], rule or self.sides
        for trait in self.traits:
            columns = trait_columns(frame, trait.column) or [pd.Series(np.nan, frame.index)]
            if stages := trait.stages:
                sides = [stages.intervals(series) for series in columns]
                spans = combine_stages(sides, rule, len(stages))
                traits.append(stage_cells(*spans, len(stages)))
            else:
                values = [self._measurements(trait, series) for series in columns]
                forward = MEASUREMENT_FUNCTIONS[trait.function][0]
                traits.append(measured_cells(forward(combine_measurements(values, rule))))
        return Cells.join(traits)

    def _measurements(self, trait: Trait, series: pd.Series) -> Floats:
        values = numbers(series, self.missing)
        with np.errstate(all="ignore"):
            bad = ~np.isfinite(MEASUREMENT_FUNCTIONS[trait.function][0](values)) & ~np.isnan(values)
        if bad.any():
            raise InputError(
                f"{trait.name} cannot be taken in {name_rows(series, bad)}, where column "
                f"{series.name!r} has {values[bad][0]:g}. Correct it, or if it means not measured, "
                f"declare missing=[{values[bad][0]:g}]."
            )
        return values


def case_names(frame: pd.DataFrame, traits: Iterable[Trait]) -> pd.Index:
    """What a table calls its rows: a column of names, its own index, or numbers from 1."""
    read = {s.name for trait in traits for s in trait_columns(frame, trait.column)}
    for header, names in frame.items():
        untitled = header == frame.columns[0] and re.fullmatch(r"|Unnamed: 0", str(header))
        if header not in read and (untitled or names_rows(str(header))):
            numbered = names.astype(object).where(names.notna(), np.arange(len(frame)) + 1)
            return pd.Index(numbered, name="case" if untitled else header)
    if frame.index.equals(pd.RangeIndex(len(frame))):
        return pd.RangeIndex(1, len(frame) + 1, name="case")
    return frame.index.to_flat_index().rename(frame.index.name or "case")


def _spans(designs: Iterable[Design], start: int) -> list[Ints]:
    """The columns that each design fills when they stand side by side, without intercepts."""
    spans = []
    for design in designs:
        spans.append(start + np.arange(len(design.names) - 1))
        start += len(design.names) - 1
    return spans
