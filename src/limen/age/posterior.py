"""Posterior distributions of age."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from limen.age.bounds import Bounds
from limen.age.casework import claims
from limen.age.casework.conflict import find_conflict
from limen.age.casework.flags import FLAG_COLUMNS, FLAGS, find_flags, flag_notes
from limen.age.casework.next_traits import NEXT_COLUMNS, expected_regions
from limen.age.densities import Densities, Part
from limen.age.evidence import Evidence
from limen.age.model_set import ModelSet
from limen.age.priors import Prior
from limen.age.reference.result import TraitFit
from limen.checks import check_level, check_whole, choose_seed
from limen.errors import InputError, note
from limen.inference import Diagnostics, mark
from limen.numerics import (
    Bools,
    Floats,
    Ints,
    grid_cdf,
    grid_mode,
    grid_quantile,
    highest_density,
    quadrature,
)
from limen.tables import Missing, name_rows

SUMMARY_COLUMNS = ["mode", "median", "mean", "lower", "upper", "pieces"]


def summarise_densities(grid: Floats, curves: Floats, level: float) -> Floats:
    """The `SUMMARY_COLUMNS` of each density, (curve, column)."""
    curve, lower, upper = highest_density(grid, curves, level)
    pieces = np.bincount(curve)
    mode, median = grid_mode(grid, curves), grid_quantile(grid, curves, 0.5)
    mean, last = curves @ (grid * quadrature(grid)), pieces.cumsum() - 1
    return np.column_stack([mode, median, mean, lower[last + 1 - pieces], upper[last], pieces])


def with_reasons(table: pd.DataFrame, reasons: NDArray[np.object_]) -> pd.DataFrame:
    """The table with a column ``reason``, if any of its cases was refused."""
    return table.assign(reason=reasons) if (reasons != "").any() else table


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class AgeEstimates:
    """The result of `estimate_age`. Equal cases share one curve.

    Attributes
    ----------
    fits, prior, cases, bounds, dependence, independent
        What it was made from. ``cases`` is the table as entered, and ``fit`` is a lone model.
    notes : tuple of str
        What the user should know, such as traits that had no column.
    """

    cases: pd.DataFrame
    notes: tuple[str, ...]
    evidence: Evidence  # of the distinct cases
    densities: Densities  # likewise
    inverse: Ints  # each case's place among those
    refusals: NDArray[np.object_]  # for each case, why it has no estimate, or an empty text
    bounds: Bounds | None = None
    missing: Missing = ()

    @property
    def models(self) -> ModelSet:
        return self.evidence.models

    @property
    def fits(self) -> list[TraitFit]:
        """The models, in the order given."""
        return list(self.models)

    @property
    def fit(self) -> TraitFit:
        """The model, if there is only one."""
        if len(self.models) > 1:
            raise InputError("These estimates come from several models. They are in .fits.")
        return self.fits[0]

    @property
    def prior(self) -> Prior:
        """The prior for age."""
        return self.densities.prior

    @property
    def dependence(self) -> float:
        """The correlation that is assumed between the errors of models."""
        return self.models.dependence

    @property
    def independent(self) -> bool:
        """Whether the correlations between traits were ignored."""
        return self.models.independent

    @property
    def diagnostics(self) -> Diagnostics:
        """Converged if every model did."""
        return self.models.diagnostics

    @property
    def grid(self) -> Floats:
        """The ages of `density`."""
        return self.densities.grid

    @property
    def curves(self) -> Floats:
        """The densities (distinct case, age) on `grid`."""
        return self.densities.curves

    def __len__(self) -> int:
        return len(self.inverse)

    def answered(self) -> Self:
        """The estimates of the cases that have one."""
        kept = self._evidence[self.inverse]
        parts = self.cases[kept], self.inverse[kept], self.refusals[kept]
        return replace(self, cases=parts[0], inverse=parts[1], refusals=parts[2])

    @property
    def has_evidence(self) -> pd.Series:
        """Which cases have anything scored, and are not refused. The others get no numbers."""
        return pd.Series(self._evidence[self.inverse], self.cases.index, name="has_evidence")

    @cached_property
    def density(self) -> pd.DataFrame:
        """One row for each case and one column for each age. Each row integrates to 1."""
        self.diagnostics.warn()
        return self.by_case(self.curves, pd.Index(self.grid, name="age"))

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """Each case's mode, median and mean, and its highest-density region.

        ``lower`` and ``upper`` are the region's outer limits, and ``pieces`` is how many it has:
        0 for a case with no estimate. If any case is refused, a column ``reason`` says why.
        """
        level = check_level(level)
        values = self.densities.each(
            lambda part: summarise_densities(part.grid, part.curves, level)
        )
        table = self.by_case(values, SUMMARY_COLUMNS).fillna({"pieces": 0})
        return mark(with_reasons(table.astype({"pieces": int}), self.refusals), self.diagnostics)

    def regions(self, level: float = 0.95) -> pd.DataFrame:
        """Each piece of the regions, as ``lower`` and ``upper`` under the cases' index."""
        curve, lower, upper = self.densities.regions(check_level(level))
        pieces = pd.DataFrame({"lower": lower, "upper": upper}, index=curve)
        cases = pd.DataFrame({"curve": self.inverse})[self._evidence[self.inverse]]
        table = cases.join(pieces, on="curve").drop(columns="curve")
        return mark(table.set_axis(self.cases.index[table.index]), self.diagnostics)

    def quantile(self, probability: float) -> pd.Series:
        """The age below which each case lies with this probability."""
        share = check_level(probability)
        ages = self.densities.each(lambda part: grid_quantile(part.grid, part.curves, share))
        return self._series(ages, probability)

    def older_than(self, age: float) -> pd.Series:
        """The probability that each case is older than ``age``."""
        age = claims.check_age(age)
        older = self.densities.each(lambda part: claims.share_older(part.grid, part.curves, age))
        return self._series(older, f"older_than_{age:g}")

    def likelihood_ratio(self, claimed_age: claims.Claim, against: str = "prior") -> pd.Series:
        """How many times more probable the scores are at a claimed age than at another.

        Parameters
        ----------
        claimed_age : float or (float, float)
            An exact age, or a range, whose ages are weighted by the prior. None is an open end,
            as in ``(18, None)``.
        against : {"prior", "outside"}
            The other age is drawn from the whole prior, or from the part of it outside the claim.
            For a range, the second gives the posterior odds of the claim over its prior odds.

        Returns
        -------
        Series
            A case's bounds are part of its prior. If they settle the claim, it gets a blank.
        """
        settled = np.zeros(len(self.evidence), dtype=bool)

        def log_ratio(part: Part) -> Floats:
            try:
                return claims.log_ratio(self.evidence[part.rows], part.prior, claimed_age, against)
            except claims.UnweighableClaimError:
                if part.prior is self.prior:
                    raise
                settled[part.rows] = True
                return np.full(len(part.rows), np.nan)

        ratios = np.exp(self.densities.each(log_ratio))
        if (rows := (settled & self._evidence)[self.inverse]).any():
            note(
                f"The bounds alone settle a claim of {claims.name_claim(claimed_age)} in "
                f"{name_rows(self.cases, rows)}, so there is no likelihood ratio."
            )
        return self._series(ratios, "likelihood_ratio")

    def powers(self) -> pd.DataFrame:
        """The power to which each model's likelihood was raised, with a column for each model.

        It is 1 for a case's only model, and 0 for a model that was passed over.
        """
        numbers = pd.RangeIndex(1, len(self.models) + 1, name="model")
        return self.by_case(self.evidence.powers * self.evidence.in_use, numbers)

    def conflict(self, replicates: int = 2000) -> pd.DataFrame:
        """Whether each case's traits disagree with one another, and which is most at odds.

        Parameters
        ----------
        replicates : int
            How many people are simulated for each case. The same case always gets the same ones.

        Returns
        -------
        DataFrame
            ``trait`` lies farthest from what the case's other traits predict, by ``departure``
            sds: positive if it looks older than they do. ``p_value`` is the probability that a
            person who follows the model has any trait so far out. All three are blank with fewer
            than two traits scored. Under several models, a whole model may be the one at odds.
        """
        size = check_whole("replicates", replicates, 19)
        found = find_conflict(self.evidence, self.prior.support, size)
        table = self.by_case(np.c_[found.p_value, found.departure], ["p_value", "departure"])
        table.insert(1, "trait", pd.array(found.trait[self.inverse], "str"))
        return mark(table, self.diagnostics)

    def next_traits(self, level: float = 0.95) -> pd.DataFrame:
        """The unscored traits of each case, led by the one expected to narrow its region most.

        Only the models under which a case has scores are considered.

        Returns
        -------
        DataFrame
            The index is the cases' own, with the trait added. ``width`` is the expected length of
            the region once that trait has been looked at, and ``narrowing`` the share by which
            that is shorter than now. Both allow for ``scorable``, the probability that the trait
            can be scored at the case's age.
        """
        level = check_level(level)
        found = {
            curve: expected_regions(self.evidence[[curve]], self.densities.one(curve), level)
            for curve in np.unique(self.inverse).tolist()
        }
        each = [found[curve] for curve in self.inverse]
        rows = [row for own in each for row in own]
        index = self.cases.index.repeat([len(own) for own in each])
        table = pd.DataFrame(rows, index, NEXT_COLUMNS).set_index("trait", append=True)
        return mark(table.astype(float), self.diagnostics)

    def flags(self, level: float = 0.95) -> pd.DataFrame:
        """Which estimates rest on extrapolation, on where the prior ends, or on a likely slip.

        Returns
        -------
        DataFrame
            ``below_reference`` and ``above_reference`` are the probabilities of being younger or
            older than everyone in the reference sample, and ``outside_reference`` is True if they
            sum to more than 0.1. They are blank for a model with no reference sample.
            ``at_lower_edge`` and ``at_upper_edge`` are True if the region reaches the outermost
            0.1% of the prior at that end. Age 0 is no edge. ``implausible`` is True if the
            case was refused.
        """
        level = check_level(level)
        found = self.densities.each(lambda p: find_flags(self.evidence[p.rows].fits, p, level))
        table = self.by_case(found, FLAG_COLUMNS)
        table["implausible"] = np.select([self.refusals != "", self.has_evidence], [1, 0], np.nan)
        return mark(
            table.astype(dict.fromkeys([*FLAGS, "implausible"], "boolean")), self.diagnostics
        )

    def draws(self, size: int = 4000, seed: int | None = None) -> pd.DataFrame:
        """Independent draws from each case's posterior: one row for each case."""
        self.diagnostics.warn()
        rng = np.random.default_rng(choose_seed(seed))
        shares = rng.random((len(self), check_whole("size", size, 1)))
        for part in self.densities.parts:
            cdf = dict(zip(part.rows, grid_cdf(part.grid, part.curves), strict=True))
            for case in np.flatnonzero(np.isin(self.inverse, part.rows)):
                shares[case] = np.interp(shares[case], cdf[self.inverse[case]], part.grid)
        shares[~self._evidence[self.inverse]] = np.nan
        return pd.DataFrame(shares, self.cases.index, copy=False)

    def by_case(self, values: Floats, columns: Any) -> pd.DataFrame:
        """A row for each case from one for each curve, blank where nothing is scored."""
        values = np.where(self._evidence[:, None], values, np.nan)[self.inverse]
        return pd.DataFrame(values, self.cases.index, columns, copy=False)

    def _series(self, values: Floats, name: object) -> pd.Series:
        """One number for each case. A Series has no room for `mark`'s column: its name says it."""
        self.diagnostics.warn()
        name = name if self.diagnostics.converged else f"{name} (NOT CONVERGED)"
        return self.by_case(values[:, None], [name]).iloc[:, 0]

    @cached_property
    def _evidence(self) -> Bools:
        return np.asarray(self.evidence.in_use.any(axis=1))

    def __repr__(self) -> str:
        what = "Ages" if self.fits[0].model.is_age else f"Estimates of {self.models.noun}"
        within = "" if self.bounds is None else f" and the bounds {self.bounds!r}"
        lines = [f"{what} under the prior {self.prior!r}{within}, with 95% regions", *self.notes]
        lines += flag_notes(self.flags(), self.cases)
        return "\n".join([*lines, self.summary().to_string(max_rows=20, float_format="%.2f")])
