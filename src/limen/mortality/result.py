"""A fitted mortality."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any, Self

import numpy as np
import pandas as pd

from limen.age import ModelSet, Prior, Tabulated, TraitFit
from limen.checks import check_level, choose_seed
from limen.errors import InputError
from limen.inference import (
    Arrays,
    Draws,
    Fit,
    Mixing,
    Sampler,
    Saved,
    check_sampler,
    equal_tailed,
    evenly_spaced,
    held_rows,
    mark,
    recast,
    schema,
)
from limen.messages import listing
from limen.mortality.cemetery import Cemetery
from limen.mortality.check import scored_shares, scored_stages, stage_frequencies
from limen.mortality.choice import compare_laws
from limen.mortality.columns import Columns
from limen.mortality.hazards import Law, Priors
from limen.mortality.life_table import class_starts, life_table
from limen.mortality.people import peoples_ages
from limen.mortality.saved_models import embed, embedded
from limen.mortality.with_reference.ages import ages_with_reference
from limen.mortality.with_reference.weights import AgeGrid, reference_draws
from limen.mortality.without_reference.ages import ages_without_reference, learned_draws
from limen.mortality.without_reference.posterior import SCATTER
from limen.numerics import Floats, Ints
from limen.tables import Table, as_frame
from limen.traits import Parameters

#: How many draws of the hazard, each with its draw of the traits, stand behind `check`.
_CHECK_DRAWS = 500


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class MortalityFit(Fit):
    """The result of `fit_mortality` or `load`. It serves as ``prior=`` for `estimate_age`.

    Its summary has the hazard's terms, the modal age of adult death, and ``life_expectancy``: the
    years that remain at the youngest age. With groups, the rows are like ``beta[F]``.

    Attributes
    ----------
    fits : list of TraitFit
        The reference models, or without one any trait model that was learned from the cemetery.
        ``traits`` is a lone one.
    diagnostics : Diagnostics
        Whether the fit converged, and the evidence.
    people : list of int
        How many were used from each group, of whom ``known`` in all had a known age or class.
    notes : list of str
        What a user of the result should know, such as what rests on the prior.
    """

    law: Law
    columns: Columns
    models: ModelSet
    has_reference: bool
    estimates: Draws
    people: list[int]
    known: int
    priors: Priors
    notes: list[str]
    cemetery: Cemetery | None = None

    @property
    def groups(self) -> list[str]:
        """The labels of the groups: none without ``by=``."""
        return list(self.columns.groups) if self.columns.by else []

    @property
    def fits(self) -> list[TraitFit]:
        """The trait models."""
        return list(self.models)

    @property
    def traits(self) -> TraitFit:
        """The trait model, if there is just one."""
        if len(self.models) != 1:
            raise InputError(f"This fit has {len(self.models)} trait models. They are in .fits.")
        return self.fits[0]

    @property
    def is_learned(self) -> bool:
        """Whether the traits were learned from the cemetery, so that much rests on the prior."""
        return bool(self.models) and not self.has_reference

    def compare(self, level: float = 0.95) -> pd.DataFrame:
        """Each two groups' difference in each quantity, and the chance that it is above 0.

        The reference's error is the same for both, and largely cancels. So groups can clearly
        differ although their own intervals overlap. Rows are like ``beta[town - hill]``.
        """
        names, gaps = [], []
        for (i, a), (j, b) in self._pairs():
            for quantity in self.law.reported:
                names.append(self.columns.name(quantity, f"{b} - {a}"))
                gaps.append(np.diff(self.estimates[quantity][..., [i, j]]))
        draws = Draws(names, np.dstack(gaps))
        table = draws.table(level).assign(probability_positive=(draws.pooled > 0).mean(axis=0))
        return mark(table, self.diagnostics)

    def hazard_ratios(self, ages: Any = None, level: float = 0.95) -> pd.DataFrame:
        """Each two groups' ratio of hazards at each age, and the chance that it is above 1.

        ``estimate`` is the posterior median, and the band is pointwise.
        """
        at, tables = self.law.checked_ages(ages), {}
        for (i, a), (j, b) in self._pairs():
            first, second = self.law.curve("hazard", self._terms[[i, j]], at)
            table = _band(second / first, at, level, median=True)
            tables[f"{b} / {a}"] = table.assign(probability_above_1=(second > first).mean(axis=0))
        return mark(pd.concat(tables, names=["groups"]), self.diagnostics)

    def compare_hazards(
        self, table: Table | None = None, *, sampler: Sampler | None = None, seed: int | None = None
    ) -> pd.DataFrame:
        """Fit each law to these people, and rank them by leave-one-out cross-validation.

        A loaded fit needs the cemetery's ``table``.

        Returns
        -------
        DataFrame
            A row for each law that the data can identify, the best first. ``elpd`` is its expected
            log predictive density, up to a constant. ``difference`` is from the best, with the
            standard error ``se``. ``parameters`` is their effective number, and a ``pareto_k``
            over 0.7 means that the figures are unsteady.
        """
        if self.is_learned:
            raise InputError(
                "Without a reference model, scores can be fitted only by a Gompertz hazard, so "
                "there is none to compare it with."
            )
        seed = choose_seed(self.seed if seed is None else seed)
        fitted = self._cemetery(table), self.columns, self.law, self.priors
        return mark(compare_laws(*fitted, check_sampler(sampler), seed), self.models.diagnostics)

    def life_table(self, ages: Any = None, level: float = 0.95) -> pd.DataFrame:
        """A life table, whose classes start at ``ages``: by default 0, 1, 5, 10, 15 and so on.

        Returns
        -------
        DataFrame
            A class runs from its ``age`` to just short of ``until``, and the last to the oldest
            age. ``dx`` is its share of all deaths, ``lx`` the share alive at its start, ``qx``
            their chance of dying in it, and ``ex`` their remaining years. Each is a posterior
            mean, and has the limits ``dx_lower``, ``dx_upper`` and so on.
        """
        starts = class_starts(self.law, ages)
        tables = (life_table(self.law, terms, starts, level) for terms in self._terms)
        return self._by_group(dict(enumerate(tables)))

    def survival(self, ages: Any = None, level: float = 0.95) -> pd.DataFrame:
        """The share still alive at each age: ``estimate``, ``lower`` and ``upper``.

        The index is the age, after the group if there are any. The band is pointwise.
        """
        return self._curve("survival", ages, level)

    def density(self, ages: Any = None, level: float = 0.95) -> pd.DataFrame:
        """The density of age at death, laid out as `survival` is."""
        return self._curve("density", ages, level)

    def hazard(self, ages: Any = None, level: float = 0.95) -> pd.DataFrame:
        """The hazard per year, by its posterior median, laid out as `survival` is."""
        return self._curve("hazard", ages, level)

    def ages(self, table: Table | None = None, level: float = 0.95) -> pd.DataFrame:
        """The age of each person in the cemetery, with the columns of `AgeEstimates.summary`.

        An exact age is given as it is, and ``known`` marks it. An age class limits the estimate.
        Those who were left out get no numbers. A loaded fit needs the cemetery's ``table``. For
        anyone else use `estimate_age`.
        """
        cemetery, law = self._cemetery(table), self.law

        def posteriors(rows: Ints, group: int, span: Prior) -> tuple[Floats, Floats, Ints]:
            terms = self._terms[group]
            if not self.is_learned:
                return ages_with_reference(cemetery.evidence[rows], span, law, terms)
            cases, scatter = cemetery.cases[0][rows], self.estimates["scatter"].ravel()
            return ages_without_reference(self.traits, cases, span, law, terms, scatter)

        ages = peoples_ages(cemetery, law, posteriors, check_level(level))
        if self.columns.known_age:
            ages.insert(ages.columns.get_indexer(["pieces"])[0] + 1, "known", cemetery.exact)
        return mark(ages, self.diagnostics)

    def check(self, table: Table | None = None, level: float = 0.95) -> pd.DataFrame:
        """The people ``observed`` and ``expected`` in each stage of each trait.

        ``lower`` and ``upper`` limit the count in new cemeteries of the same size. Counts outside
        them suggest that the hazard is wrong, or that these people aged or were scored otherwise
        than the reference. A loaded fit needs the cemetery's ``table``.
        """
        cemetery, level, tables = self._cemetery(table), check_level(level), {}
        paired = evenly_spaced(self._terms.shape[1], _CHECK_DRAWS)
        models = [
            (fit, self._paired_traits(number, paired), AgeGrid.of(fit, self.law))
            for number, fit in enumerate(self.models)
        ]
        for group, terms in enumerate(self._terms):
            density, parts = self.law.density(terms[paired]), []
            shares = scored_shares(cemetery, group, self.law, density.mean(axis=0))
            for (fit, draws, scale), everyone, share in zip(
                models, cemetery.cases, shares, strict=False
            ):
                cases = everyone[cemetery.group == group]
                if scored_stages(fit.model, cases):  # a group may have only known ages
                    parts.append(
                        stage_frequencies(fit, cases, draws, scale, density * share, level)
                    )
            if parts:
                tables[group] = pd.concat(parts)
        if not tables:
            raise InputError("This check compares numbers of people in stages, and none is scored.")
        return self._by_group(tables)

    def as_prior(self, group: object = None) -> Tabulated:
        """The density of a new person's age: in one ``group``, or else in the whole cemetery."""
        shares = np.array(self.people, dtype=float)
        if group is not None:
            shares = np.eye(len(shares))[self.columns.number(group)]
        self.diagnostics.warn()
        grid = self.law.grid(513)
        means = [self.law.density(terms, grid).mean(axis=0) for terms in self._terms[shares > 0]]
        where = "" if group is None else f", group {group}"
        label = f"{self.law.name.capitalize()} mortality fitted to a cemetery{where}"
        return _Fitted(grid, shares[shares > 0] @ means, label, self.diagnostics.converged)

    def to_saved(self) -> Saved:
        """What `save` writes. It holds the trait models too."""
        traits, arrays = embed(self.models, Arrays.of(self.estimates))
        spec = schema.Mortality(
            law=recast(self.law, schema.Law),
            columns=recast(self.columns, schema.Columns),
            traits=traits[0] if traits else None,
            more_traits=traits[1:],
            dependence=self.models.dependence if traits[1:] else None,
            has_reference=self.has_reference,
            mixing={
                name: [None if np.isnan(value) else value for value in values.tolist()]
                for name, values in vars(self.estimates.mixing).items()
            },
            priors=dict(self.priors),
            people=self.people,
            known=self.known,
            notes=self.notes,
            **self._outcome(),
        )
        return Saved(spec, arrays)

    @classmethod
    def from_saved(cls, saved: Saved) -> Self:
        """The fit that `save` wrote."""
        spec: schema.Mortality = saved.spec
        law, columns = recast(spec.law, Law), recast(spec.columns, Columns)
        names = columns.names(law) + ([SCATTER] if spec.traits and not spec.has_reference else [])
        shared = cls._restored(spec, saved.arrays, names)
        mixing = Mixing(**{name: np.array(v, dtype=float) for name, v in spec.mixing.items()})
        shared["estimates"] = replace(shared["estimates"], measured=mixing)
        return cls(
            law=law,
            columns=columns,
            models=embedded(spec, saved.arrays),
            has_reference=spec.has_reference,
            priors=spec.priors,
            people=spec.people,
            known=spec.known,
            notes=spec.notes,
            **shared,
        )

    def describe(self, notes: bool = True) -> str:
        """The law, the people, the reference and the convergence, in a few lines."""
        law, traits = self.law, listing(self.columns.traits) or "none"
        sizes = ", ".join(f"{g} {n:,}" for g, n in zip(self.groups, self.people, strict=False))
        groups = f" ({self.columns.title}: {sizes})" if sizes else ""
        known = f", {self.known:,} of known age" if self.known else ""
        lines = [
            f"{law.name.capitalize()} mortality from age {law.low:g} to {law.high:g}; life "
            f"expectancy is the years that remain at {law.low:g}",
            f"{sum(self.people):,} people{groups}{known}; traits: {traits}",
        ]
        for fit in self.models if self.has_reference else ():
            totals = fit.reference or "given parameters, which are taken as exact"
            lines.append(f"Reference: {totals}")
        return "\n".join([*lines, *(self.notes if notes else ()), str(self.diagnostics)])

    @cached_property
    def _terms(self) -> Floats:
        """The hazards' draws, (group, draw, term)."""
        return self.law.terms_of(self.estimates)

    def _pointwise(self, draws: Draws, table: Table | None) -> None:
        if table is not None:
            raise InputError("A mortality fit has no log-likelihood for ArviZ. Leave out table=.")

    def _pairs(self) -> list[tuple[tuple[int, str], tuple[int, str]]]:
        """Each two groups, with their positions."""
        if len(self.groups) < 2:
            raise InputError("There are no groups to compare. Fit with by= and a column of them.")
        return list(combinations(enumerate(self.groups), 2))

    def _paired_traits(self, number: int, paired: Ints) -> Parameters:
        """One model's draws that go with these of the hazard."""
        if self.is_learned:
            return learned_draws(self.traits, paired)
        draws = reference_draws(self.fits[number], number)
        return draws[paired * len(draws) // self._terms.shape[1]]

    def _curve(self, kind: str, ages: Any, level: float) -> pd.DataFrame:
        # The hazard is unbounded, so a few draws can carry its mean outside its own band.
        at, median = self.law.checked_ages(ages), kind == "hazard"
        tables = (
            _band(self.law.curve(kind, terms, at), at, level, median) for terms in self._terms
        )
        return self._by_group(dict(enumerate(tables)))

    def _by_group(self, tables: dict[int, pd.DataFrame]) -> pd.DataFrame:
        return mark(self.columns.stack(tables), self.diagnostics)

    def _cemetery(self, table: Table | None) -> Cemetery:
        if table is None:
            return held_rows(self.cemetery)
        frame = as_frame(table, keep_empty=True, groups=self.columns.by_names)
        if self.is_learned:
            return Cemetery.read(ModelSet(()), self.traits.model, frame, self.columns, self.law)
        return Cemetery.read(self.models, None, frame, self.columns, self.law)


def _band(curves: Floats, ages: Floats, level: float, median: bool) -> pd.DataFrame:
    """The mean or median of draws (draw, age), with pointwise limits."""
    lower, upper = equal_tailed(curves, level)
    centre = np.median(curves, axis=0) if median else curves.mean(axis=0)
    columns = {"estimate": np.clip(centre, lower, upper), "lower": lower, "upper": upper}
    return pd.DataFrame(columns, pd.Index(ages, name="age"))


class _Fitted(Tabulated):
    """A prior that says, wherever it is printed, where it came from."""

    def __init__(self, ages: Floats, density: Floats, label: str, converged: bool) -> None:
        super().__init__(ages, density)
        self._label = label + ("" if converged else " (NOT CONVERGED)")

    def __repr__(self) -> str:
        return "{}, ages {:g} to {:g}".format(self._label, *self.support)
