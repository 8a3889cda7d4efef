"""A fitted count model."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from limen.checks import check_whole
from limen.counts import predict
from limen.counts.check import bin_rows
from limen.counts.common_bins import FittedBins
from limen.counts.data import CountData
from limen.counts.model import MEAN, CountModel
from limen.counts.priors import CountPriors
from limen.errors import InputError
from limen.inference import (
    POSITIVE,
    Arrays,
    Binned,
    Saved,
    TallyFit,
    mark,
    ratios,
    recast_optional,
    schema,
)
from limen.numerics import Floats, Ints, Numbers
from limen.tables import (
    Table,
    bin_label,
    given_bin,
    text_of,
)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CountFit(TallyFit[CountData]):
    """The result of `fit_counts`, or of `load`.

    Methods that take ``table=`` use the fitted table without it. A loaded fit has none.
    The last row of its summary, ``mean``, is the expected count averaged over the sample.

    Attributes
    ----------
    n_people, n_left_out : int
        How many people were used, and how many lacked an answer or a predictor.
    priors : CountPriors or None
        Those of the posterior.
    """

    model: CountModel
    bins: FittedBins
    priors: CountPriors | None = None

    def describe(self) -> str:
        """The model, its people and its convergence, and whether its check rejects it."""
        model = self.model
        zero = f", zero ~ {model.zero.strip().lstrip('~ ')}" if model.zero else ""
        truncated = f" truncated to {model.truncation}" if model.truncation else ""
        return self._description(f"{model.formula}{zero}: {self.family}{truncated}")

    def predict(self, table: Table | None = None, *, level: float = 0.95) -> pd.DataFrame:
        """Each row's expected count: ``estimate``, ``sd``, ``lower`` and ``upper``.

        For a group's level that is new, blank or absent, the estimate is the mean over levels, and
        the interval includes their spread.
        """
        return self._expected(table, CountData.log_mean, POSITIVE, level)

    def effects(
        self, table: Table | None = None, *, level: float = 0.95, draws: int = 1000
    ) -> pd.DataFrame:
        """Each coefficient as a ratio, and each predictor's average marginal effect on the count.

        The rows are ``rate_ratio[...]`` (``odds_ratio`` for the beta-binomial),
        ``zero_odds_ratio[...]`` and ``marginal[...]``.

        Parameters
        ----------
        table : DataFrame or path, optional
            The people over whom to average.
        draws : int
            How many of the posterior's draws to use for the marginal effects.
        """
        called = "odds_ratio" if self.model.family.bounded else "rate_ratio"
        parts = [
            ratios(self.estimates, "coef", called, level),
            ratios(self.estimates, "zero", "zero_odds_ratio", level),
            self._marginal_effects(table, level, draws),
        ]
        return mark(pd.concat(parts), self.diagnostics)

    def predict_bins(
        self, table: Table | None = None, *, bins: Iterable[Any] | None = None, draws: int = 400
    ) -> pd.DataFrame:
        """Each row's probability of each bin.

        Parameters
        ----------
        bins : list, optional
            Labels such as ``["0", "1-9", "10+"]``. By default, the fitted table's bins.
        draws : int
            How many of the posterior's draws to average over.
        """
        if bins is None and self.bins.cells:
            cells = {bin_label(*ends): ends for ends in self.bins.cells}
            # New rows may have more trials than any that were fitted.
            if isinstance(self.model.trials, str):
                least, _ = cells.popitem()[1]
                cells[bin_label(least, np.inf)] = least, np.inf
        elif isinstance(bins, list | tuple | range) and bins:
            cells = {text_of(label): given_bin(label) for label in bins}
        else:
            raise InputError(
                f"Give the bins as a list, like bins=['0', '1-9', '10+'], not {bins!r}."
            )
        draws, tally = check_whole("draws", draws, 1), self._tally(table, answers=False)
        fitted = self._predictions(tally.levels)
        chances = predict.bin_probabilities(tally.rows, fitted, list(cells.values()), draws)
        return mark(tally.spread(pd.DataFrame(chances, columns=list(cells))), self.diagnostics)

    def draw_counts(
        self, table: Table | None = None, *, draws: int = 20, seed: int | None = None
    ) -> pd.DataFrame:
        """Draws of each person's exact count, given their bin and predictors.

        There is a row for each person used, under their row's label, and a column for each draw.
        Each column has parameters drawn afresh, so the columns serve as multiple imputations.
        """

        def draw(rows: CountData, *at: Any) -> Ints:
            return predict.draw_exact(rows, *at).astype(np.int64)

        return self._imputations(self._tally(table), draw, draws, seed)

    def top_bin_share(
        self,
        table: Table | None = None,
        *,
        start: int | None = None,
        level: float = 0.95,
        draws: int = 400,
    ) -> pd.Series:
        """The share of ``mean`` that comes from the open top bin, where it rests on the family.

        Parameters
        ----------
        start : int, optional
            The lowest count that is included. By default, where the lowest open bin starts.
        draws : int
            How many of the posterior's draws to use.
        """
        first = self.bins.open_from if start is None else check_whole("start", start, 1)
        if first is None:
            raise InputError("The table has no open bin. Say where the top begins with start=.")
        rows = self._tally(table).weighted_rows()

        def log_share(theta: Numbers) -> Numbers:
            with np.errstate(divide="ignore"):
                return np.asarray(np.log(rows.average(theta, first) / rows.average(theta))[:, None])

        most = check_whole("draws", draws, 2)
        share = self.estimates.derive(log_share, POSITIVE, level, most).iloc[0]
        share["upper"] = np.minimum(share["upper"], 1)
        return mark(share.rename(bin_label(first, np.inf)), self.diagnostics)

    def to_saved(self) -> Saved:
        """What `save` writes."""
        spec = schema.Counts(
            model=self._saved_model(schema.CountModel, truncation=self.model.truncation),
            bins=[bin_label(*ends) for ends in self.bins.cells],
            open_from=self.bins.open_from,
            priors=recast_optional(self.priors, schema.CountPriors),
            **self._outcome(),
        )
        return Saved(spec, Arrays.of(self.estimates))

    @classmethod
    def from_saved(cls, saved: Saved) -> Self:
        """The fit that `save` wrote, with its model checked again."""
        spec: schema.Counts = saved.spec
        arguments, designs = cls._saved_arguments(spec.model)
        model = CountModel.check(**arguments)
        return cls._from_saved(
            saved,
            model,
            designs,
            [*model.parameter_names(designs), MEAN],
            bins=FittedBins(tuple(map(given_bin, spec.bins)), spec.open_from),
            priors=recast_optional(spec.priors, CountPriors),
        )

    def _bin(self, rows: CountData, whole: bool) -> Binned:
        return bin_rows(self.mode, self.model.bins if whole else {}, rows)

    def _draw_new(
        self, rows: CountData, theta: Floats, shift: Floats, rng: np.random.Generator
    ) -> Numbers:
        return predict.draw_new(rows, theta, shift, rng)

    def _recorded(self, rows: CountData) -> tuple[Callable[[Numbers], Numbers], Floats]:
        return predict.recorder(rows), rows.least

    def _derived(self, rows: CountData, theta: Floats) -> Floats:
        return rows.average(theta)[:, None]
