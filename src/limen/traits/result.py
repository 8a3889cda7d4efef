"""What a fitted trait model can tell, whatever its predictors mean."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from limen.checks import check_level, choose_seed
from limen.errors import InputError
from limen.inference import Observations, Prior, Regression, by_support, held_rows, mark
from limen.numerics import Floats
from limen.tables import Table, as_frame
from limen.traits.data import Prepared, TraitData, prepare, read_people, usable_people
from limen.traits.groups.rows import Grouping
from limen.traits.ml.design_based import Sampled
from limen.traits.ml.score_tests import normality_test, parallel_test
from limen.traits.model.choosing import TraitNames, one_staged_trait, staged_traits
from limen.traits.model.definition import TraitModel
from limen.traits.model.parameters import Parameters
from limen.traits.model.zero_first_threshold import from_first_threshold, zeroes_first
from limen.traits.observations import observations
from limen.traits.ordinal.margin import Margin
from limen.traits.ordinal.predict import predict_stages, stage_effects
from limen.traits.simulate import simulate_table


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class TraitRegression(Regression):
    """A fitted multivariate probit. Users meet it as `TraitFit`.

    Attributes
    ----------
    shrunk : bool
        Whether the reported correlations are those under the common-factor prior.
    outliers : DataFrame or None
        Scores too far from their latent mean to be chance. It is not saved.
    """

    model: TraitModel
    shrunk: bool = False
    data: Prepared | None = None
    outliers: pd.DataFrame | None = None
    sampled: Sampled | None = None
    grouping: Grouping | None = None  # of the fitted rows

    @property
    def traits(self) -> list[str]:
        """The traits' names, in the formula's order."""
        return self.model.names

    @property
    def loglik_kind(self) -> str:
        """What `loglik` is: the full log-likelihood, or for three or more traits the pairwise."""
        return "pairwise log-likelihood" if len(self.traits) > 2 else "log-likelihood"

    @property
    def aic(self) -> float | None:
        """Akaike's criterion, or None unless `loglik` is the full likelihood at its maximum."""
        if self.loglik is None or self.shrunk or len(self.traits) > 2:
            return None
        return 2 * len(self.estimates.names) - 2 * self.loglik

    @property
    def corr(self) -> pd.DataFrame:
        """The estimate of the residual correlation matrix."""
        corr = self._unpack(self.estimates.estimate).corr[0]
        return pd.DataFrame(corr, self.traits, self.traits)

    def summary(
        self, level: float = 0.95, parameterisation: str = "zero_intercept"
    ) -> pd.DataFrame:
        """Each parameter's estimate, sd and interval; after NUTS, its ESS and R-hat too.

        With ``parameterisation="zero_first_threshold"``, each trait has an intercept in place of
        its first threshold, and its other thresholds are measured from that one.
        """
        if zeroes_first(parameterisation):
            return mark(from_first_threshold(self.model, self.estimates, level), self.diagnostics)
        return super().summary(level)

    def normality_test(self, traits: TraitNames = None, table: Table | None = None) -> pd.DataFrame:
        """The Lagrange multiplier test that each staged trait's latent residuals are normal.

        Under another link, it tests that link in the same way.
        Each trait is taken alone, at its maximum likelihood, whatever this fit's method. A small
        ``p`` speaks against the formula, such as ``~ x`` where ``~ log(x)`` is right. The
        other columns are ``statistic``, ``df`` and the trait's own ``loglik``.
        A loaded fit needs its ``table``.
        """
        sampled = self._design(table)
        return normality_test(self.prepared(table), staged_traits(self.model, traits), sampled)

    def parallel_test(
        self,
        terms: Iterable[str] | str | None = None,
        traits: TraitNames = None,
        table: Table | None = None,
    ) -> pd.DataFrame:
        """The score test that a term has the same coefficient at every threshold.

        Under the logit, it tests proportional odds. There is a row for each staged trait and each
        of its ``terms``: by default every one, and ``all`` of them together. Each trait is taken
        alone, at its maximum likelihood. A loaded fit needs its ``table``.
        """
        sampled = self._design(table)
        return parallel_test(
            self.prepared(table), staged_traits(self.model, traits), terms, sampled
        )

    def predict(
        self, table: Table | None = None, trait: str | None = None, *, level: float = 0.95
    ) -> pd.DataFrame:
        """The probability of each stage for each row of predictors: by default, those fitted.

        Rows are (row, stage), so ``["estimate"].unstack()`` has a column for each stage. Name the
        ``trait`` if several have stages. A level of a group that is blank, absent or was not
        fitted is a draw from the levels' distribution.
        """
        margin = self._margin(one_staged_trait(self.model, trait))
        rows = self.people()[0] if table is None else self.model.variables(as_frame(table))
        grouping = self._grouping(rows if table is None and not self.grouping else table)
        fitted = replace(self._predictions(grouping.levels), estimates=margin.estimates)
        found = predict_stages(self.model, margin, rows, fitted, grouping.codes, check_level(level))
        return mark(found, self.diagnostics)

    def effects(
        self, table: Table | None = None, traits: TraitNames = None, *, level: float = 0.95
    ) -> pd.DataFrame:
        """Odds or hazard ratios, and each predictor's average marginal effect on each stage.

        The average is over a ``table`` of predictors, whose rows count equally. By default it is
        over those fitted, with any sampling weights.
        """
        level = check_level(level)
        rows = self.people()[0] if table is None else self.model.variables(as_frame(table)).dropna()
        if not len(rows):
            raise InputError("No row of the table has every predictor, so there is no average.")
        weights = self.sampled.weights if self.sampled and table is None else np.ones(len(rows))
        margins = map(self._margin, staged_traits(self.model, traits))
        tables = [stage_effects(self.model, margin, rows, weights, level) for margin in margins]
        return mark(pd.concat(tables), self.diagnostics)

    def simulate(self, table: Table, seed: int | None = None) -> pd.DataFrame:
        """New scores, in the scorer's codes, for each row of a table of predictors.

        The parameters are held at their estimate, and so is the effect of a level that was fitted
        by NUTS. Other levels' effects are drawn, once for each level.
        """
        parameters = self._unpack(self.estimates.estimate)
        rng = np.random.default_rng(choose_seed(seed))
        frame = as_frame(table, groups=self.model.groups)
        grouping = self._grouping(frame)
        fitted = self._predictions(grouping.levels)
        shift = fitted.draw(fitted.centre(), grouping.codes, rng)
        return simulate_table(self.model, parameters, frame, shift, rng)

    def people(self, table: Table | None = None) -> tuple[pd.DataFrame, TraitData]:
        """The predictors and cells of a table's usable rows: by default, of those fitted."""
        if table is None:
            fitted = held_rows(self.data)
            return fitted.variables, fitted.own
        return read_people(self.model, as_frame(table))

    def prepared(self, table: Table | None = None) -> Prepared:
        """The same rows, made ready for a further fit."""
        if table is None:
            return held_rows(self.data)
        variables, data = self.people(table)
        return prepare(self.model, variables, data.cells)

    def _unpack(self, values: Floats) -> Parameters:
        """Arrays from values in the summary's order, or from draws of them."""
        return self.model.layout.unpack(self.model.naming.flat(values))

    def _margin(self, d: int) -> Margin:
        return Margin.of(self.model, self.estimates, d)

    def _grouping(self, table: Table | None) -> Grouping:
        """The levels of a table's rows, or of the fitted ones."""
        if table is None:
            return held_rows(self.grouping)
        return Grouping.read(self.model, as_frame(table, groups=self.model.groups), optional=True)

    def _design(self, table: Table | None) -> Sampled | None:
        """The design of the fitted rows, if they are a complex sample, for a score test."""
        if self.model.groups:
            raise InputError(
                f"This test takes the rows as independent, so it cannot allow for "
                f"(1 | {self.model.groups[0]}). Test a fit with that column as survey= clusters."
            )
        if self.survey and (table is not None or self.sampled is None):
            raise InputError(
                "Under survey= this needs the design of the rows that were fitted, which a saved "
                "fit does not keep. Fit the model again, and leave out table=."
            )
        return self.sampled

    def _observations(self, table: Table | None) -> Observations | None:
        if table is None and self.data is None:
            return None
        (variables, data), names = self.people(table), self.estimates.names
        grouping = self.grouping or self._grouping(variables)
        if table is not None and self.model.groups:
            frame = as_frame(table, groups=self.model.groups)
            used, _ = usable_people(self.model.variables(frame), self.model.cells(frame))
            grouping = self._grouping(frame[used])
        return observations(
            self.model,
            data,
            grouping,
            variables.index,
            lambda points: self._unpack(by_support(names, "natural", points[..., : len(names)])),
        )

    def _prior(self) -> tuple[Prior, float] | None:
        """It is the options of a fit that say what its priors were."""
        return None
