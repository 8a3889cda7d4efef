"""A fitted trait model."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd

from limen.age.drift import Drift
from limen.age.model import AgeModel, check_scorable, choose_age
from limen.age.published.correlation import directions_of, published_pairs, with_pairs
from limen.age.published.record import Published
from limen.age.reference.about import About
from limen.age.reference.age_basis import AgeBasis
from limen.age.reference.checksum import checksum
from limen.age.reference.described import Described
from limen.age.reference.description import describe_ages, describe_fit
from limen.age.reference.imputation import place_ages
from limen.age.reference.options import Options
from limen.age.reference.totals import Reference
from limen.age.scorability import log_scorable
from limen.age.stages.curves import CURVE_DRAWS, At, StageCurves, held_covariates, trait_curves
from limen.age.stages.methods import StageMethods
from limen.deferred import Deferred
from limen.errors import InputError
from limen.inference import (
    Arrays,
    Diagnostics,
    FittedSurvey,
    GroupEffects,
    Name,
    Prior,
    Sampler,
    Saved,
    check_no_rare_level,
    recast,
    recast_optional,
    schema,
    sd_names,
)
from limen.numerics import Bools, Floats, Ints
from limen.tables import Missing, Table, as_frame
from limen.traits import (
    ASSUMED_CORR,
    QMC_POINTS,
    Formulas,
    OneTraitPrior,
    Parameters,
    TraitData,
    TraitNames,
    TraitRegression,
    estimate_and_draws,
    given_model,
    one_staged_trait,
    parameter_draws,
    rare_levels,
    staged_traits,
)

if TYPE_CHECKING:
    from limen.age.non_parallel.result import NonParallelFit


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class TraitFit(Described, TraitRegression, StageMethods):
    """The result of `fit_traits`, of `load`, or of a ``from_`` method for published values.

    Attributes
    ----------
    diagnostics : Diagnostics
        Whether the fit converged, and the evidence.
    reference : Reference or None
        Totals about the people to whom it was fitted.
    loglik : float or None
        After ``method="ml"``, the log-likelihood at the estimate: see `loglik_kind`.
    validation : dict or None
        The figures attached by `with_validation`: see `errors`.
    outliers : DataFrame or None
        The reference's impossible and unlikely scores: ``trait``, ``distance`` in sds and ``used``.
    about : About
        The population, citation and names attached by `with_about`.
    """

    model: AgeModel
    options: Options
    basis: Deferred[AgeBasis] = field(default_factory=lambda: Deferred(AgeBasis))
    source: Published | None = None

    _TITLE: ClassVar[str] = "Trait model"

    @classmethod
    def from_parameters(
        cls,
        formula: Formulas,
        *,
        thresholds: Mapping[str, Iterable[float]] | None = None,
        coef: Mapping[str, Any] | None = None,
        corr: Any = None,
        sd: Mapping[str, float] | None = None,
        stages: Mapping[str, Iterable[Any]] | None = None,
        levels: Mapping[str, Iterable[Any]] | None = None,
        age: str | None = None,
        scorable: Any = None,
        sides: str = "span",
        missing: Missing = (),
    ) -> Self:
        """A model from published parameters, which are taken as exact.

        Parameters
        ----------
        thresholds, coef : dict
            By trait, with P(stage <= k) = Phi(threshold[k] - x @ coef).
        corr : array or float
            The residual correlations in the formula's order, or one number to assume for them all.
            Needed for two or more traits.
        sd : dict, optional
            The residual sd of each measured trait, whose ``coef`` starts with an intercept.
        stages : dict, optional
            As for `fit_traits`. Left out, a trait's codes are 1, 2, 3 and so on.
        levels : dict, optional
            The labels of each categorical predictor, the baseline first.
        age, scorable, sides, missing : optional
            As for `fit_traits`.
        """
        values = {"thresholds": thresholds, "coef": coef, "sd": sd}
        bare, margins = given_model(formula, values, stages, levels, sides, missing)
        name, is_age = choose_age(bare, age)
        model = AgeModel.of(bare, name, is_age=is_age, scorable=check_scorable(bare, scorable))
        pairs, assumed = published_pairs(model, corr, directions_of(model, margins))
        return cls(
            model=model,
            options=Options(method="given"),
            estimates=with_pairs(margins, pairs),
            diagnostics=Diagnostics(True),
            source=None if assumed is None else Published.of_parameters(margins, assumed),
        )

    @staticmethod
    def from_transitions(
        table: Table,
        *,
        scale: str | None = None,
        stages: Mapping[str, Iterable[Any]] | None = None,
        corr: Any = ASSUMED_CORR,
        scorable: Any = None,
        sides: str = "span",
        missing: Missing = (),
    ) -> "NonParallelFit":
        """A model from published ages at transition, each with its own sd, taken as exact.

        Parameters
        ----------
        table : DataFrame or path
            The columns ``trait``, ``stage`` (the one that is entered), ``mean`` and ``sd``.
        scale : {"log", "linear"}
            Whether the mean and sd are of the natural log of age, or of age. There is no default.
        stages : dict, optional
            As for `fit_traits`. Left out, the first stage is one below the lowest that is entered.
        corr : float or array
            The residual correlation to assume between the traits, or their matrix.
        scorable, sides, missing : optional
            As for `fit_traits`.
        """
        from limen.age.published.transitions import from_transitions

        return from_transitions(table, scale, stages, corr, scorable, sides, missing)

    @staticmethod
    def from_stage_summaries(
        table: Table,
        *,
        stages: Mapping[str, Iterable[Any]] | None = None,
        corr: Any = ASSUMED_CORR,
        scorable: Any = None,
        sides: str = "span",
        missing: Missing = (),
    ) -> "TraitFit":
        """A model on log age from the published ages of the people in each stage.

        The table has the columns ``trait``, ``stage``, ``n``, ``mean`` and ``sd``. The other
        arguments are as for `from_transitions`. The estimates carry the error that ``n`` implies.
        """
        from limen.age.published.summaries import from_stage_summaries

        return from_stage_summaries(table, stages, corr, scorable, sides, missing)

    @property
    def published(self) -> Published | None:
        """The published values from which the model was made, or None if it was fitted to rows."""
        if self.source is None and self.method == "given":
            return Published.of_parameters(self.estimates)
        return self.source

    @property
    def age(self) -> str | None:
        """The variable that is age."""
        return self.model.age

    @property
    def drift(self) -> Drift | None:
        """How apparent age scatters about true age."""
        return self.basis.value.drift

    @cached_property
    def parameters(self) -> Parameters:
        """The draws over which ages are averaged."""
        return self.parameter_draws(QMC_POINTS)

    def parameter_draws(self, size: int) -> Parameters:
        """So many draws of the posterior, or after maximum likelihood of its approximation."""
        basis = self.basis.value
        return parameter_draws(self.model, basis.posterior or self.estimates, size, basis.factor)

    def log_scorable(self, scored: Bools, ages: Floats) -> Floats:
        """The log probability that some cases' traits can be scored at these ages at all."""
        return log_scorable(self.model, self.basis.value.scorability, scored, ages)

    @cached_property
    def checksum(self) -> str:
        """SHA-256 of the model and its numbers. Saving and loading do not change it."""
        return checksum(self.model, self.estimates, self._hashed_order, self.basis.value)

    @property
    def _hashed_order(self) -> Ints:
        places = self.model.naming.places
        return np.append(places, np.arange(len(places), len(self.estimates.names)))

    @cached_property
    def curve_parameters(self) -> Parameters:
        """The estimate, then the draws behind the intervals of stages and transitions."""
        return estimate_and_draws(self.model, self.estimates, CURVE_DRAWS)

    @property
    def span(self) -> tuple[float, float]:
        """The reference's youngest and oldest age: 0 and 100 for given parameters."""
        return (self.reference and self.reference.ages) or (0, 100)

    def stage_curves(self, traits: TraitNames = None, at: At = None) -> list[StageCurves]:
        """Each trait's cumulative probits as a function of age."""
        self.model.check_probit("This needs")
        shared = held_covariates(self.model, at), self.span, self.method == "nuts"
        chosen = staged_traits(self.model, traits)
        return [trait_curves(self.model, self.curve_parameters, d, *shared) for d in chosen]

    def non_parallel(
        self,
        trait: str | None = None,
        table: Table | None = None,
        *,
        method: str | None = None,
        sampler: Sampler | None = None,
        seed: int | None = None,
    ) -> "NonParallelFit":
        """Fit one trait again, with a separate slope on age for each of its transitions.

        Its formula must hold age in one term, and any other predictors stay parallel. The method
        and priors are this fit's unless ``method`` is given. A loaded fit needs its ``table``.
        """
        from limen.age.non_parallel.fit import fit_non_parallel

        d, method = one_staged_trait(self.model, trait), method or self.options.refit_method
        return fit_non_parallel(self, self.prepared(table), d, method, sampler, seed)

    def people(self, table: Table | None = None) -> tuple[pd.DataFrame, TraitData]:
        """The predictors and cells of a table's usable rows: by default, of those fitted.

        An age that is a class is placed within it as this model suggests.
        """
        if table is not None:
            table = place_ages(
                self.model, self._unpack(self.estimates.estimate), as_frame(table), self.options
            )
        return super().people(table)

    def _prior(self) -> tuple[Prior, float] | None:
        if self.data is None or len(self.traits) > 1:
            return None
        priors = self.options.priors
        return OneTraitPrior(self.data, priors), priors.group_sd * self.model.link_sd

    def with_validation(self, validation: Any, by_trait: bool = True) -> Self:
        """A copy that carries the figures of a `Validation`, into saved files and case reports.

        With ``by_trait``, the same people's ages are also estimated from each trait alone, and from
        each region that `with_about` has named.
        """
        if not hasattr(validation, "figures"):
            raise InputError("with_validation takes the result of cross_validate or validate.")
        return replace(self, validation=validation.figures(self, by_trait))

    def to_saved(self) -> Saved:
        """What `save` writes."""
        if self.data:
            check_no_rare_level(rare_levels(self.model, self.data))
        spec = schema.Traits(
            model=self.model.to_record(),
            options=recast(self.options, schema.TraitOptions),
            reference=recast_optional(self.reference, schema.Reference),
            shrunk=self.shrunk,
            survey=recast_optional(self.survey, schema.FittedSurvey),
            published=self.source.to_record() if self.source else None,
            validation=None if self.validation is None else dict(self.validation),
            about=None if self.about == About() else recast(self.about, schema.About),
            **self.basis.value.records(),
            **self._outcome(),
        )
        return Saved(spec, self.basis.value.beside(Arrays.of(self.estimates)))

    @classmethod
    def from_saved(cls, saved: Saved) -> "TraitFit":
        """The fit that `save` wrote."""
        from limen.age.non_parallel.result import NonParallelFit

        spec: schema.Traits = saved.spec
        model = AgeModel.from_record(spec.model)
        kind = TraitFit if spec.slope_column is None else NonParallelFit
        names, own = kind._own_fields(saved, model)
        return kind(
            model=model,
            options=recast(spec.options, Options),
            reference=recast_optional(spec.reference, Reference),
            basis=Deferred.of(AgeBasis.from_saved(saved, model)),
            shrunk=spec.shrunk,
            survey=recast_optional(spec.survey, FittedSurvey),
            validation=spec.validation,
            about=recast_optional(spec.about, About) or About(),
            source=Published.from_record(spec.published) if spec.published else None,
            **cls._restored(spec, saved.arrays, names),
            **own,
        )

    @classmethod
    def _own_fields(cls, saved: Saved, model: AgeModel) -> tuple[list[Name], dict[str, Any]]:
        """The names of a saved fit's parameters, and the fields that a subclass adds."""
        names = [*model.naming.names, *sd_names(model.groups)]
        return names, {"groups": GroupEffects.unknown(model.groups)}

    def describe(self) -> str:
        """The model, its reference sample and its convergence, in a few lines."""
        return describe_fit(self, self._TITLE, self._describe_ages())

    def _describe_ages(self) -> list[str]:
        return describe_ages(self)

    def __repr__(self) -> str:
        if self.options.offered is None:
            return super().__repr__()
        tables = [self.choices().to_string()]
        if self.validation and "by_age" in self.validation:
            tables.append(f"Cross-validated errors\n{self.errors().to_string(float_format='%.3g')}")
        return "\n\n".join([self.describe(), *tables])
