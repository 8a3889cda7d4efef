"""A fitted model of amounts."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import pandas as pd

from limen.amounts.check import bin_rows, common_edges, place_among
from limen.amounts.data import AmountData
from limen.amounts.model import AmountModel
from limen.amounts.population.stretch import Stretch, find_pull
from limen.amounts.population.summary import quantile_table
from limen.amounts.priors import AmountPriors
from limen.checks import check_fraction
from limen.inference import (
    Arrays,
    Binned,
    Saved,
    TallyFit,
    mark,
    ratios,
    recast_optional,
    schema,
)
from limen.numerics import Floats, Numbers
from limen.tables import Table


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class AmountFit(TallyFit[AmountData]):
    """The result of `fit_amounts`, or of `load`.

    Methods that take ``table=`` use the fitted table without it. A loaded fit has none.
    The last rows of its summary, ``mean``, ``median`` and ``gini``, are those of the population
    that was sampled, with each person placed within their own bracket.

    Attributes
    ----------
    n_people, n_left_out : int
        How many people were used, and how many lacked an answer or a predictor.
    priors : AmountPriors or None
        Those of the fit. After maximum likelihood, only those of the Dagum's shapes were used.
    """

    model: AmountModel
    priors: AmountPriors | None = None

    def describe(self) -> str:
        """The model, its people and its convergence, and whether its check rejects it."""
        lines, family = [], self.model.family
        if self.priors and family.penalised:
            priors = zip(family.extras, self.priors.of_extras(family), strict=True)
            stated = (f"log {name} ~ normal({m:.3g}, {sd:.2g})" for name, (m, sd) in priors)
            lines.append(f"The shapes have priors: {', '.join(stated)}")
        if self.model.known_mean is not None:
            lines.append(f"The mean is known to be {self.model.known_mean:,.10g}")
        return self._description(f"{self.model.formula}: {self.family}", *lines)

    def quantiles(
        self,
        shares: float | Iterable[float] = (0.1, 0.25, 0.5, 0.75, 0.9),
        table: Table | None = None,
        *,
        level: float = 0.95,
    ) -> pd.DataFrame:
        """The amounts below which these shares of the population lie, with intervals."""
        listed = list(shares) if isinstance(shares, Iterable) else [shares]
        checked = np.array([check_fraction("Each share", share, 0.9) for share in listed or [0]])
        tally = self._tally(table)
        found = quantile_table(self.model, tally, self.estimates, checked, level, self.seed)
        return mark(found, self.diagnostics)

    def predict(self, table: Table | None = None, *, level: float = 0.95) -> pd.DataFrame:
        """Each row's expected amount, from its predictors: ``estimate``, ``sd`` and an interval.

        For a group's level that is new, blank or absent, the estimate is the mean over levels, and
        the interval includes their spread.
        """
        return self._expected(table, AmountData.free_mean, self.model.family.support, level)

    def effects(
        self, table: Table | None = None, *, level: float = 0.95, draws: int = 1000
    ) -> pd.DataFrame:
        """Each coefficient as a ratio of means, and each predictor's average marginal effect.

        The rows are ``ratio[...]``, unless the family is normal, and ``marginal[...]``.

        Parameters
        ----------
        table : DataFrame or path, optional
            The people over whom to average.
        draws : int
            How many of the posterior's draws to use for the marginal effects.
        """
        parts = [self._marginal_effects(table, level, draws)]
        if self.model.family.logged:
            parts.insert(0, ratios(self.estimates, "coef", "ratio", level))
        return mark(pd.concat(parts), self.diagnostics)

    def draw_amounts(
        self, table: Table | None = None, *, draws: int = 20, seed: int | None = None
    ) -> pd.DataFrame:
        """Draws of each person's exact amount, given their bracket and predictors.

        There is a row for each person used, under their row's label, and a column for each draw.
        Each column has parameters drawn afresh, so the columns serve as multiple imputations.
        """
        tally, known_mean = self._tally(table), self.model.known_mean

        def draw(
            rows: AmountData, theta: Floats, shift: Floats, rng: np.random.Generator
        ) -> Floats:
            amounts = rows.brackets.quantile(*rows.split(theta, shift), rng.random(len(rows)))
            if known_mean is None:
                return amounts
            pull = find_pull(tally.weighted_rows(), theta, known_mean)
            return Stretch.of(rows.brackets, pull).apply(amounts)

        return self._imputations(tally, draw, draws, seed)

    def to_saved(self) -> Saved:
        """What `save` writes."""
        spec = schema.Amounts(
            model=self._saved_model(schema.AmountModel),
            priors=recast_optional(self.priors, schema.AmountPriors),
            **self._outcome(),
        )
        return Saved(spec, Arrays.of(self.estimates))

    @classmethod
    def from_saved(cls, saved: Saved) -> Self:
        """The fit that `save` wrote, with its model checked again."""
        arguments, designs = cls._saved_arguments(saved.spec.model)
        model = AmountModel.check(**arguments)
        names = [*model.parameter_names(designs), *model.population_names]
        priors = recast_optional(saved.spec.priors, AmountPriors)
        return cls._from_saved(saved, model, designs, names, priors=priors)

    def _bin(self, rows: AmountData, whole: bool) -> Binned:
        return bin_rows(self.mode, rows)

    def _draw_new(
        self, rows: AmountData, theta: Floats, shift: Floats, rng: np.random.Generator
    ) -> Floats:
        return rows.draw_new(theta, shift, rng)

    def _recorded(self, rows: AmountData) -> tuple[Callable[[Numbers], Numbers], Floats]:
        """Exact amounts are recorded as they are. With any brackets, those are numbered from 0."""
        exact = rows.brackets.exact.all()
        return np.positive if exact else partial(place_among, common_edges(rows)), rows.lower
