"""What a fitted regression of one response can do, whether that is a count or an amount."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cache, cached_property, partial
from typing import Any, Generic, Self

import numpy as np
import pandas as pd

from limen.checks import check_whole, choose_seed
from limen.inference.diagnostics import mark
from limen.inference.estimates import Quantity
from limen.inference.fit import held_rows
from limen.inference.groups.effects import GroupEffects
from limen.inference.maximum import LinearPrior
from limen.inference.names import Name, Support
from limen.inference.regression.check import BinCheck, Binned, check_bins
from limen.inference.regression.effects import marginal_effects
from limen.inference.regression.model import Model
from limen.inference.regression.observations import Observations
from limen.inference.regression.result import REJECTED, Regression
from limen.inference.regression.rows import FamilyRows
from limen.inference.regression.tally import Tally, read_tally
from limen.inference.saved import schema
from limen.inference.saved.privacy import check_no_rare_level
from limen.inference.saved.schema import Target, recast, recast_optional, to_plain
from limen.inference.saved.store import Saved
from limen.inference.survey.design import FittedSurvey, Survey
from limen.numerics import Floats, Numbers
from limen.tables import Design, Table, find_column


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TallyFit(Regression, Generic[FamilyRows]):
    """A regression that was fitted to a `Tally`."""

    model: Model
    designs: Mapping[str, Design]
    # Of ``theta``. Unlike the mean, it lies on the posterior's ridge if that is curved.
    mode: Floats
    n_people: int
    n_left_out: int
    priors: Any = None  # with a ``group_sd``
    prior: LinearPrior | None = None  # what `priors` came to on this table
    tally: Tally[FamilyRows] | None = None
    saved_rejection: str | None = None

    @classmethod
    def of(
        cls, model: Model, tally: Tally[FamilyRows], survey: Survey | None, **found: Any
    ) -> Self:
        """The fit of a tally, given the fields that its method `found`."""
        return cls(
            model=model,
            designs=tally.designs,
            n_people=int(tally.rows.freq.sum()),
            n_left_out=tally.left_out,
            survey=FittedSurvey.of(survey, tally.sample) if survey and tally.sample else None,
            tally=tally,
            **found,
        )

    @property
    def family(self) -> str:
        """The family's name."""
        return str(self.model.family.name)

    @property
    def design(self) -> Design:
        """The predictors that have the coefficients ``coef``."""
        return self.designs["x"]

    @property
    def aic(self) -> float | None:
        """Akaike's criterion, after ``method="ml"``."""
        return None if self.loglik is None else 2 * (len(self.mode) - self.loglik)

    def check(self, table: Table | None = None, *, by: str | None = None) -> BinCheck:
        """Observed against expected bins, at the mode or maximum, with a test of the family.

        Parameters
        ----------
        by : str, optional
            A column whose groups are compared apart, each in its own bins. Without it, bins that
            overlap, as those of different survey waves may, are merged.
        """
        result = check_bins(self._tally(table), partial(self._bin, whole=by is None), by)
        return replace(result, table=mark(result.table, self.diagnostics))

    def simulate(self, table: Table | None = None, seed: int | None = None) -> pd.DataFrame:
        """The table's predictors with a new exact answer, under the response's name, for each row.

        The parameters are held at their estimate. A row with a frequency becomes that many rows.
        """
        rng, model = np.random.default_rng(choose_seed(seed)), self.model
        frame = held_rows(self.tally).frame if table is None else self._frame(table)
        has_freq = model.freq is not None and find_column(frame, model.freq) is not None
        sources = replace(model.sources(answers=False), freq=model.freq if has_freq else None)
        tally = read_tally(sources, frame, self.designs)
        people, fitted = tally.people(), self._predictions(tally.levels)
        rows, theta = tally.rows[tally.places[people]], fitted.centre()
        drawn = self._draw_new(rows, theta, fitted.draw(theta, rows.groups, rng), rng)
        answers = dict.fromkeys(model.response.columns, drawn)
        kept = [find_column(frame, name) for name in replace(sources, freq=None).names]
        simulated = frame.iloc[people][list(dict.fromkeys(filter(None, kept)))].assign(**answers)
        return mark(simulated, self.diagnostics)

    @abstractmethod
    def _bin(self, rows: FamilyRows, whole: bool) -> Binned:
        """Rows in the bins of the check: those of the `whole` table, or of one of its groups."""

    @abstractmethod
    def _draw_new(
        self, rows: FamilyRows, theta: Floats, shift: Floats, rng: np.random.Generator
    ) -> Numbers:
        """A new answer for each row, whose total group effect is `shift`."""

    @abstractmethod
    def _recorded(self, rows: FamilyRows) -> tuple[Callable[[Numbers], Numbers], Floats]:
        """The function that records exact answers as the table does, and each row's lower end."""

    def _derived(self, rows: FamilyRows, theta: Floats) -> Floats:
        """The summary's last rows (S, M), if they follow from the parameters (S, P) alone."""
        return theta[:, :0]

    def _description(self, model: str, *remarks: str) -> str:
        """The lines of `describe`, from the words for the model and any further lines."""
        left_out = f" ({self.n_left_out:,} more left out)" if self.n_left_out else ""
        loglik = "" if self.loglik is None else f", log-likelihood {self.loglik:.2f}"
        first = f"{model} by {self.method}, {self.n_people:,} people{left_out}{loglik}"
        lines = [first, *remarks, self.survey, self.diagnostics, self._rejection]
        return "\n".join(str(line) for line in lines if line)

    @cached_property
    def _rejection(self) -> str | None:
        """The line that `describe` has if the check rejects the family."""
        if self.tally is None or not self.diagnostics.converged:
            return self.saved_rejection
        if (check := self.check()).p_value < REJECTED:
            return f"CHECK FAILED: the family does not fit the bins. {check.verdict}"
        return None

    def _expected(
        self, table: Table | None, free_mean: Callable[..., Numbers], support: Support, level: float
    ) -> pd.DataFrame:
        """Each row's expected answer, from a method of rows that gives it on the free scale."""
        tally = self._tally(table, answers=False)
        fitted = self._predictions(tally.levels)
        means = pd.concat(
            fitted.derive(partial(free_mean, part), part.groups, support, level)
            for part in tally.rows.blocks(fitted.width())
        )
        return mark(tally.spread(means), self.diagnostics)

    def _marginal_effects(self, table: Table | None, level: float, draws: int) -> pd.DataFrame:
        """Each predictor's average effect on the expected answer. Offsets stay as they are."""
        draws, tally = check_whole("draws", draws, 2), self._tally(table)
        rows, variables = tally.weighted_rows(), tally.variables()
        designs = {name: design for name, design in tally.designs.items() if name != "offset"}

        def average(variables: pd.DataFrame) -> Quantity:
            matrices: dict[str, Any] = {name: d.matrix(variables) for name, d in designs.items()}
            changed = replace(rows, **matrices)
            return lambda theta: changed.average(theta)[:, None]

        names = [name for name in variables if any(name in d.missing for d in designs.values())]
        return marginal_effects(self.estimates, variables, names, average, level, draws)

    def _imputations(
        self, tally: Tally[FamilyRows], draw: Callable[..., Numbers], draws: int, seed: int | None
    ) -> pd.DataFrame:
        """A column for each draw of everyone's exact answer. `draw` is called like `_draw_new`."""
        rng, people = np.random.default_rng(choose_seed(seed)), tally.people()
        rows, fitted = tally.rows[tally.places[people]], self._predictions(tally.levels)
        answers = [
            draw(rows, theta, fitted.draw(theta, rows.groups, rng), rng)
            for theta in fitted.random(check_whole("draws", draws, 1), rng)
        ]
        frame = pd.DataFrame(np.transpose(answers), index=tally.frame.index[people])
        return mark(frame.rename_axis(columns="draw"), self.diagnostics)

    def _observations(self, table: Table | None) -> Observations | None:
        if table is None and self.tally is None:
            return None
        tally = self._tally(table)
        rows, (places, labels) = tally.rows, tally.labelled_people()
        (record, lower), everyone = self._recorded(rows), cache(lambda: rows[places])
        return Observations(
            variable="y",
            places=places,
            labels=labels,
            levels=tally.levels,
            groups=rows.groups,
            log_probability=lambda part, *at: rows[part].log_probability(*at),
            observed=lambda: {"y": record(lower)[places]},
            replicate=lambda *at: {"y": record(self._draw_new(everyone(), *at))},
            derived=partial(self._derived, rows),
        )

    def _prior(self) -> tuple[LinearPrior, float] | None:
        return (self.prior, self.priors.group_sd) if self.prior and self.priors else None

    def _frame(self, table: Table) -> pd.DataFrame:
        return self.model.frame(table, self.survey.columns if self.survey else None)

    def _tally(self, table: Table | None, answers: bool = True) -> Tally[FamilyRows]:
        if table is None:
            return held_rows(self.tally)
        survey = self.survey.columns if self.survey and answers else None
        return read_tally(self.model.sources(answers), self._frame(table), self.designs, survey)

    def _outcome(self) -> dict[str, Any]:
        return super()._outcome() | {
            "n_people": self.n_people,
            "n_left_out": self.n_left_out,
            "mode": self.mode.tolist(),
            "prior": recast_optional(self.prior, schema.LinearPrior),
            "survey": recast_optional(self.survey, schema.FittedSurvey),
            "rejection": self._rejection,
        }

    def _saved_model(self, kind: type[Target], **more: Any) -> Target:
        """The model's arguments and designs, as a record of the schema."""
        check_no_rare_level(self.tally.rare_levels() if self.tally else ())
        model: Any = self.model
        designs = {name: design.to_dict() for name, design in self.designs.items()}
        arguments = {field.name: getattr(model, field.name) for field in fields(model)} | more
        arguments |= {"family": self.family, "design": designs.pop("x"), "other_designs": designs}
        return recast(arguments, kind)

    @staticmethod
    def _saved_arguments(record: schema.Record) -> tuple[dict[str, Any], dict[str, Design]]:
        """The reverse of `_saved_model`."""
        arguments = to_plain(record)
        written = {"x": arguments.pop("design"), **arguments.pop("other_designs", {})}
        return arguments, {name: Design.from_dict(design) for name, design in written.items()}

    @classmethod
    def _from_saved(
        cls,
        saved: Saved,
        model: Model,
        designs: Mapping[str, Design],
        names: Sequence[Name],
        **more: Any,
    ) -> Self:
        spec = saved.spec
        return cls(
            model=model,
            designs=designs,
            mode=np.array(spec.mode),
            n_people=spec.n_people,
            n_left_out=spec.n_left_out,
            prior=LinearPrior.from_saved(spec.prior) if spec.prior else None,
            survey=recast_optional(spec.survey, FittedSurvey),
            groups=GroupEffects.unknown(model.terms.groups),
            saved_rejection=spec.rejection,
            **cls._restored(spec, saved.arrays, names),
            **more,
        )
