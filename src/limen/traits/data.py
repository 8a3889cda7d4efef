"""A reference table made ready to fit: complete predictors, standard units, a fixed row order."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd
from scipy.linalg import block_diag

from limen.errors import InputError
from limen.inference import count_rare_levels
from limen.numerics import Bools, Floats, Ints, Scaling
from limen.tables import Design, name_rows
from limen.traits.model.cells import Cells
from limen.traits.model.definition import Trait, TraitModel
from limen.traits.model.parameters import Layout

#: A measurement's width, in residual sds. Its variance adds less than 1e-7 to the residual's.
RESOLUTION = 1e-3

Model = TypeVar("Model", bound=TraitModel)


@dataclass(frozen=True)
class TraitData:
    """People's cells with their mean predictors x (N, P) and scale predictors w (N, Q)."""

    layout: Layout
    cells: Cells
    x: Floats
    w: Floats
    weights: Floats | None = None  # of a complex sample

    def __len__(self) -> int:
        return len(self.cells)

    def __getitem__(self, rows: Any) -> Self:
        weights = None if self.weights is None else self.weights[rows]
        return type(self)(self.layout, self.cells[rows], self.x[rows], self.w[rows], weights)

    def weigh(self, values: Floats) -> Floats:
        """Values (..., N) times their rows' weights."""
        return values if self.weights is None else values * self.weights

    def chunks(self, size: int = 8192) -> Iterator[Self]:
        """The rows in runs that fit the processor's cache."""
        return (self[start : start + size] for start in range(0, len(self), size))

    def row_order(self, traits: list[int]) -> Ints:
        """An order set by the rows' contents alone, so that random numbers meet them alike."""
        cells = self.cells[:, traits]
        keys = [
            *cells.lower.T,
            *cells.upper.T,
            *cells.value.T.round(9),
            *np.c_[self.w, self.x].T.round(9),
        ]
        return np.lexsort(keys)


@dataclass(frozen=True)
class Prepared:
    """A reference table in the user's units and in standard ones, and the map between them."""

    model: TraitModel
    variables: pd.DataFrame  # the predictors of the rows in use, under the table's index
    own: TraitData  # in the user's units
    standard: TraitData
    # On the user's scale, the flat vector's margins are matrix @ standard + offset.
    matrix: Floats
    offset: Floats

    def restore(self, flat: Floats) -> Floats:
        """Flat vectors in the user's units, over any leading axes."""
        margins = flat[..., : len(self.offset)] @ self.matrix.T + self.offset
        return np.concatenate([margins, flat[..., len(self.offset) :]], axis=-1)


def usable_people(variables: pd.DataFrame, cells: Cells) -> tuple[Bools, list[str]]:
    """Which rows have every predictor and a score, and a note on any others."""
    faults = {f"no {name}": variables[name].isna().to_numpy() for name in variables}
    faults["nothing scored"] = ~cells.scored.any(axis=1)
    used, notes = np.ones(len(variables), dtype=bool), []
    for fault, rows in faults.items():
        if (rows := rows & used).any():
            notes.append(f"Left out {rows.sum():,} with {fault}: {name_rows(variables, rows)}.")
            used &= ~rows
    if not used.any():
        raise InputError(f"No row of the table can be used. {' '.join(notes)}")
    return used, notes


def read_people(model: TraitModel, frame: pd.DataFrame) -> tuple[pd.DataFrame, TraitData]:
    """The predictors and the data of the rows that can be used, under a model that is fitted."""
    variables, cells = model.variables(frame), model.cells(frame)
    used, _ = usable_people(variables, cells)
    variables, cells = variables[used], cells[used]
    return variables, TraitData(model.layout, cells, *model.matrices(variables))


def specialise(model: Model, variables: pd.DataFrame, cells: Cells) -> Model:
    """The model with each trait's centres and knots learned from the people scored on it.

    Traits that have the same formula and the same people share a design.
    """
    found: dict[str, dict[tuple[str, bytes], Design]] = {"mean": {}, "scale": {}}

    def own(kind: str, design: Design, d: int) -> int:
        key = design.formula, cells.scored[:, d].tobytes()
        if key not in found[kind]:
            try:
                found[kind][key] = design.relearn(variables, cells.scored[:, d].astype(float))
            except InputError as error:
                raise InputError(f"Among those scored for {model.names[d]}: {error}") from error
        return list(found[kind]).index(key)

    traits = tuple(
        replace(
            trait,
            mean=own("mean", model.means[trait.mean], d),
            scale=None if trait.scale is None else own("scale", model.scales[trait.scale], d),
        )
        for d, trait in enumerate(model.traits)
    )
    means, scales = (tuple(designs.values()) for designs in found.values())
    return replace(model, traits=traits, means=means, scales=scales, scale_centre=())


def prepare(model: TraitModel, variables: pd.DataFrame, cells: Cells) -> Prepared:
    """Standardise the rows, and finish the model with what it must remember of them."""
    x, w = replace(model, scale_centre=()).matrices(variables)
    ones = int(any(trait.stages is None for trait in model.traits))
    blocks = model.layout.blocks
    by_x = _scaling(x, [block.mean_columns for block in blocks], cells.scored)
    by_w = _scaling(w, [block.scale_columns for block in blocks], cells.scored)
    by_w.centre[:ones] = 0
    x_standard = by_x.apply(x)

    by_y = Scaling(np.zeros(len(model.traits)), np.ones(len(model.traits)))
    traits = []
    for d, (trait, block) in enumerate(zip(model.traits, model.layout.blocks, strict=True)):
        scored = cells.scored[:, d]
        if trait.stages:
            traits.append(replace(trait, anchor=_anchor(cells[:, d], block.n_cuts)))
            by_y.spread[d] = model.link_sd
            continue
        y = cells.value[scored, d]
        residual_sd = _residual_sd(trait, y, x_standard[scored][:, block.mean_columns])
        by_y.centre[d], by_y.spread[d] = y.mean(), y.std()
        traits.append(replace(trait, resolution=RESOLUTION * residual_sd))

    centre = tuple(by_w.centre[ones:].tolist())
    model = replace(model, traits=tuple(traits), scale_centre=centre)
    layout = model.layout
    blocks = tuple(
        replace(
            block,
            resolution=block.resolution / unit,
            spread=_second_moments(x_standard[:, block.mean_columns], scored),
            link=block.link and block.link.standardised(),
        )
        for block, unit, scored in zip(layout.blocks, by_y.spread, cells.scored.T, strict=True)
    )
    values = by_y.apply(cells.value) * cells.scored if ones else cells.value
    standard = replace(layout, blocks=blocks), replace(cells, value=values)
    return Prepared(
        model,
        variables,
        TraitData(layout, cells, x, w - by_w.centre),
        TraitData(*standard, x_standard, by_w.apply(w)),
        *_way_back(layout, by_x, by_w, by_y),
    )


def _scaling(matrix: Floats, columns: list[Ints], scored: Bools) -> Scaling:
    """Each column's mean and sd among the people scored on the traits that use it."""
    centre, spread = np.zeros(matrix.shape[1]), np.ones(matrix.shape[1])
    for own, people in zip(columns, scored.T, strict=True):
        if people.any():
            found = Scaling.learn(matrix[:, own], people.astype(float))
            centre[own], spread[own] = found.centre, found.spread
    return Scaling(centre, spread)


def _second_moments(x: Floats, scored: Bools) -> Floats:
    return np.asarray((x.T * scored) @ x / max(scored.sum(), 1))


def check_identified(prepared: Prepared) -> None:
    """Refuse a trait that does not vary, and predictors that repeat one another."""
    model, data = prepared.model, prepared.standard
    varies = data.cells.lower.max(axis=0) >= data.cells.upper.min(axis=0)
    if not varies.all():
        raise InputError(
            f"Trait {model.names[varies.argmin()]!r} has fewer than two observed stages in the "
            "rows whose predictors are known, so it cannot be fitted. Leave it out."
        )
    for matrix, designs in ((data.x, model.means), (data.w, model.scales)):
        start = matrix.shape[1] - sum(len(design.names) - 1 for design in designs)
        centred = matrix - matrix.mean(axis=0)
        gram = centred.T @ centred / len(matrix)
        for design in designs:
            for k, term in enumerate(design.names[1:], start + 1):
                if np.linalg.eigvalsh(gram[start:k, start:k])[0] < 1e-11:
                    raise InputError(
                        f"The term {term!r} is constant, or repeats what other terms of "
                        f"'~ {design.formula}' say, among the {len(matrix):,} usable rows. "
                        "Leave it out."
                    )
            start += len(design.names) - 1


def _anchor(cells: Cells, n_cuts: int) -> int:
    """The cut that splits the scored people most evenly."""
    below = np.bincount(cells.upper, minlength=n_cuts + 2).cumsum()[1:-1]
    above = len(cells) - np.bincount(cells.lower, minlength=n_cuts + 1).cumsum()[:-1]
    return int(np.argmax(np.minimum(below, above)))


def _residual_sd(trait: Trait, y: Floats, x: Floats) -> float:
    if len(y) > x.shape[1] + 2:
        design, centred = np.c_[np.ones(len(y)), x], y - y.mean()
        residual = centred - design @ np.linalg.lstsq(design, centred)[0]
        if np.ptp(y) > 0 and residual.std() > 1e-7 * y.std():
            return float(residual.std())
    raise InputError(
        f"Trait {trait.name!r} has {len(y)} measurements, which are too few or vary too little "
        "about their mean to give a residual sd. Leave it out, or use a simpler formula."
    )


def _way_back(layout: Layout, x: Scaling, w: Scaling, y: Scaling) -> tuple[Floats, Floats]:
    matrices, offset = [], np.zeros(layout.n_margin)
    for (block, at), centre, unit in zip(layout.parts, y.centre, y.spread, strict=True):
        slopes = unit / x.spread[block.mean_columns]
        matrix = np.diag(np.r_[[unit] * block.n_cuts, slopes, 1 / w.spread[block.scale_columns]])
        matrix[: block.n_cuts, block.coef] = slopes * x.centre[block.mean_columns]
        matrices.append(matrix)
        if block.resolution:
            offset[at][[0, block.scale.start]] = -centre, np.log(unit)
    return block_diag(*matrices), offset


def rare_levels(model: TraitModel, prepared: Prepared) -> list[str]:
    """The levels that only one or two of the people scored on some trait hold."""
    rare = []
    for trait, scored in zip(model.traits, prepared.own.cells.scored.T, strict=True):
        design = model.means[trait.mean]
        own = prepared.variables[[*design.levels, *design.numeric]]
        rare += count_rare_levels(own, scored.astype(float))
    return rare
