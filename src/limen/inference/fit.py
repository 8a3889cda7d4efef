"""What every fitted model can do, whatever its family."""

import html
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

import pandas as pd

from limen.checks import check_whole
from limen.errors import InputError
from limen.files import PathLike
from limen.inference.arrays import DRAW_DIMS, Arrays
from limen.inference.diagnostics import Diagnostics, mark
from limen.inference.estimates import Draws, Estimates
from limen.inference.names import Name
from limen.inference.saved import schema
from limen.inference.saved.schema import recast
from limen.inference.saved.store import METHOD_ATTRIBUTE, Saved, write_fit
from limen.numerics import Floats
from limen.tables import Table

if TYPE_CHECKING:
    from xarray import DataTree

Rows = TypeVar("Rows")
_SHOWN = {
    "max_rows": 40,
    "float_format": lambda x: f"{x:,.0f}" if 9999 < abs(x) < 1e12 else f"{x:.4g}",
}


@dataclass(frozen=True)
class Pointwise:
    """Each person's log-likelihood under each draw, as ArviZ's ``loo`` needs it."""

    variable: str
    values: Floats  # (draw, person), one chain after another
    people: Sequence[Any]  # their labels

    def arrays(self, draws: Draws) -> Arrays:
        """The draws, with this as their group ``log_likelihood``."""
        values = self.values.reshape(*draws.values.shape[:2], -1)
        group = {self.variable: ((*DRAW_DIMS, "row"), values)}
        return Arrays.of(draws).join(Arrays({"log_likelihood": group}, {"row": self.people}))


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Fit(ABC):
    """A fitted model. A family adds its `describe`, its `to_saved` and its own methods.

    Attributes
    ----------
    estimates : Draws or NormalApproximation
    diagnostics : Diagnostics
        Whether the fit converged, and the evidence.
    loglik : float or None
        After ``method="ml"``, the log-likelihood at the estimate.
    seed : int or None
        The seed with which the sampler ran.
    """

    estimates: Estimates
    diagnostics: Diagnostics
    loglik: float | None = None
    seed: int | None = None

    @property
    def method(self) -> str:
        """``"nuts"`` or ``"metropolis"`` for a posterior, ``"ml"``, or ``"given"`` as exact."""
        if isinstance(self.estimates, Draws):
            return self.diagnostics.sampler or "nuts"
        return "ml" if len(self.estimates.covariance) else "given"

    @abstractmethod
    def describe(self) -> str:
        """The model, its people and its convergence, in a few lines."""

    def __repr__(self) -> str:
        return f"{self.describe()}\n\n{self.estimates.table(0.95).to_string(**_SHOWN)}"

    def _repr_html_(self) -> str:
        """The form that Jupyter shows. The classes stop it from reading $10-$20 as mathematics."""
        lines = "<br>".join(map(html.escape, self.describe().splitlines()))
        table = self.estimates.table(0.95).to_html(**_SHOWN, escape=True, border=0)
        return f'<div class="tex2jax_ignore mathjax_ignore">\n<p>{lines}</p>\n{table}\n</div>'

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """Each parameter's estimate, sd and interval; after sampling, its ESS and R-hat too."""
        return mark(self.estimates.summary(level), self.diagnostics)

    def to_arviz(
        self, table: Table | None = None, thin: int = 1, *, log_likelihood: bool = True
    ) -> "DataTree":
        """The posterior for ArviZ, with each person's log-likelihood for ``loo`` and ``compare``.

        A regression has also the observed data, posterior and prior predictive draws, and the log
        prior, for predictive plots, ``loo_pit`` and ``psense``.

        Parameters
        ----------
        table : DataFrame or path, optional
            The people: by default, those fitted. A loaded fit has a log-likelihood only with this.
        thin : int
            Keep one draw in so many. With many traits the log-likelihood is slow to compute.
        log_likelihood : bool
            Whether to compute it, and the other groups that have a value for each person.
        """
        tree = self._exported(check_whole("thin", thin, 1), table, log_likelihood).to_datatree()
        tree.attrs[METHOD_ATTRIBUTE] = self.method
        return tree

    def save(self, path: PathLike) -> None:
        """Write one netCDF file that `load` and ArviZ open. It holds nothing about any person."""
        write_fit(path, self.to_saved(), self.method)

    @abstractmethod
    def to_saved(self) -> Saved:
        """What `save` writes."""

    @abstractmethod
    def _pointwise(self, draws: Draws, table: Table | None) -> Pointwise | None:
        """The log-likelihood of a table, or of the fitted one. None if there is none to give."""

    def _exported(self, thin: int, table: Table | None, each_person: bool) -> Arrays:
        """The groups of `to_arviz`."""
        draws = self._posterior().thin(thin)
        pointwise = self._pointwise(draws, table) if each_person else None
        return pointwise.arrays(draws) if pointwise else Arrays.of(draws)

    def _posterior(self) -> Draws:
        if not isinstance(self.estimates, Draws):
            raise InputError(
                "This needs posterior draws, and there are none. Fit with method='nuts'."
            )
        self.diagnostics.warn()
        return self.estimates

    def _outcome(self) -> dict[str, Any]:
        """The fields that every kind of saved file holds."""
        diagnostics = recast(self.diagnostics, schema.Diagnostics)
        return {"diagnostics": diagnostics, "loglik": self.loglik, "seed": self.seed}

    @staticmethod
    def _restored(spec: schema.Spec, arrays: Arrays, names: Sequence[Name]) -> dict[str, Any]:
        """The fields of `Fit`, from a saved file."""
        return {
            "estimates": arrays.estimates(names),
            "diagnostics": recast(spec.diagnostics, Diagnostics),
            "loglik": spec.loglik,
            "seed": spec.seed,
        }


def held_rows(rows: Rows | None) -> Rows:
    """Return the rows that a fit holds, or raise InputError if it holds none."""
    if rows is None:
        raise InputError("This fit holds no rows, as saved ones never do. Pass them as table=.")
    return rows
