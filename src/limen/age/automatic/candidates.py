"""One trait under each candidate formula."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from limen.age.automatic.terms import rises
from limen.numerics import Floats
from limen.traits import MEASUREMENT_FUNCTIONS, Cells, Trait, fit_candidate

#: A formula needs this many people for each of its coefficients, and a covariate in each level.
PEOPLE_EACH = 8


@dataclass(frozen=True)
class Form:
    """The shape of a formula, which traits can share although their knots differ."""

    function: str | None  # of a measurement
    scale: str  # of age
    curve: int = 1  # the number of terms: 1 is a line on the scale, and more are a spline
    noise: int = 0  # likewise for the log sd
    #: Each covariate, with the term of the curve that it multiplies, counted from the last; or 0.
    effects: tuple[tuple[str, int], ...] = ()


@dataclass(frozen=True)
class Candidate:
    """One trait's formula of some form, and how well it fits."""

    function: str | None
    mean: tuple[str, ...]
    noise: tuple[str, ...]
    loglik: float  # minus infinity if these people cannot support it
    size: int  # its coefficients, with those of a spline that were held at 0


class Candidates:
    """The candidates for one trait, fitted to the people scored on it as they are asked for."""

    def __init__(self, trait: Trait, cells: Cells, columns: Callable[[str], Floats]) -> None:
        """``cells`` are (person, 1), and ``columns`` gives a term's for the same people."""
        self.trait, self._scored = trait, cells.scored[:, 0]
        self._cells, self._all_columns = cells[self._scored], columns
        self._fitted: dict[Form, Candidate] = {}

    def __getitem__(self, form: Form) -> Candidate:
        if form not in self._fitted:
            self._fitted[form] = self._monotone(form)
        return self._fitted[form]

    def _monotone(self, form: Form) -> Candidate:
        """The fit without the terms of its curve that run against the rest."""
        whole, noise = self._basis(form.scale, form.curve), self._basis(form.scale, form.noise)
        curve, possible = whole, all(self._varies(name) for name, _ in form.effects)
        possible &= not noise or len(self.trait.stages or ()) != 2  # one threshold shows no noise
        while True:
            effects = [name for name, _ in form.effects]
            effects += [f"{name}:{curve[-k]}" for name, k in form.effects if 0 < k <= len(curve)]
            mean = (*curve, *effects)
            x, w = self._matrix(mean), self._matrix(noise)
            size = x.shape[1] + w.shape[1] + len(whole) - len(curve)
            too_large = size > 1 and size * PEOPLE_EACH > len(x)
            if too_large or not possible or _dependent(x) or _dependent(w):
                return Candidate(form.function, mean, noise, -np.inf, size)
            loglik, coef = self._fit(form.function, x, w)
            rising = coef[: len(curve)] * np.sign(coef[: len(curve)].sum())
            if not rising.min() < 0:
                return Candidate(form.function, mean, noise, loglik, size)
            curve = tuple(term for term in curve if term != curve[rising.argmin()])

    def _basis(self, scale: str, size: int) -> tuple[str, ...]:
        """On the ages over which the trait changes."""
        if size < 2:
            return (scale,) * size
        values, cells = self._matrix((scale,))[:, 0], self._cells
        low, high = values.min(), values.max()
        if self.trait.stages:
            started = values[cells.lower[:, 0] > cells.lower.min()]
            unfinished = values[cells.upper[:, 0] < cells.upper.max()]
            if len(started) and len(unfinished) and started.min() < unfinished.max():
                low, high = started.min(), unfinished.max()
        return tuple(rises(scale, low, high, size)) if low < high else (scale,) * size

    def _varies(self, covariate: str) -> bool:
        """Whether enough of these people differ in a covariate to estimate its effect."""
        columns = self._matrix((covariate,))
        differ = [len(own) - np.unique(own, return_counts=True)[1].max() for own in columns.T]
        return bool(min(differ) >= PEOPLE_EACH)

    def _matrix(self, terms: tuple[str, ...]) -> Floats:
        columns = (self._all_columns(term)[self._scored] for term in terms)
        return np.hstack([np.empty((len(self._cells), 0)), *columns])

    def _fit(self, function: str | None, x: Floats, w: Floats) -> tuple[float, Floats]:
        """The log-likelihood, as a density of the raw size if it is measured; the coefficients."""
        if self.trait.stages:
            return fit_candidate(self._cells, len(self.trait.stages), x, w)
        raw = MEASUREMENT_FUNCTIONS[self.trait.function][1](self._cells.value)
        if function != self.trait.function and (raw <= 0).any():
            return -np.inf, np.ones(x.shape[1])
        cells = replace(self._cells, value=MEASUREMENT_FUNCTIONS[function][0](raw))
        loglik, coef = fit_candidate(cells, 0, x, w)
        if function:
            raw = raw[raw > 0]
            loglik -= float(np.log(raw if function == "log" else 2 * np.sqrt(raw)).sum())
        return loglik, coef


def _dependent(columns: Floats) -> bool:
    """Whether a column is constant, or nearly repeats the others."""
    if not columns.size:
        return False
    centred = columns - columns.mean(axis=0)
    sizes = np.linalg.norm(centred, axis=0)
    return bool(sizes.min() < 1e-9 or np.linalg.svd(centred / sizes, compute_uv=False)[-1] < 1e-3)
