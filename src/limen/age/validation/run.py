"""How well a model estimates the ages of people whom it has not seen."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from limen.age.columns import own_table, share_out
from limen.age.estimate import estimate_age
from limen.age.gate.ages import isolated_ages, known_ages
from limen.age.model import AgeModel
from limen.age.model_set import Fits, ModelSet
from limen.age.priors import Empirical, Prior, as_prior
from limen.age.reference.classes import check_exact_ages
from limen.age.reference.fit import fit_model
from limen.age.reference.options import Options
from limen.age.reference.result import TraitFit
from limen.age.reference_prior import names_reference
from limen.age.validation.result import Validation
from limen.checks import check_method, check_whole, choose_seed
from limen.engine import check_pool, map_tasks, recorded_warnings
from limen.errors import InputError, note
from limen.messages import listing
from limen.numerics import Bools, Floats, rounded_range
from limen.tables import Table, as_frame, find_column, name_rows

if TYPE_CHECKING:
    from distributed import Client

    from limen.age.posterior import AgeEstimates


def validate(
    fit: Fits,
    table: Table,
    *,
    prior: object = None,
    dependence: float | None = None,
    independent: bool = False,
    traits: Iterable[str] | None = None,
) -> Validation:
    """Score a model, as it stands, on a separate table of people of known age.

    The arguments are those of `estimate_age`, and ``table`` has the model's column of ages. With
    several models, it may be any one's.
    """
    models = ModelSet.of(fit, dependence, independent)
    names = _chosen_names(models, traits)
    frame, ages, scored, tested = _known(models, as_frame(table), names)
    caveat = _caveat(independent, names)
    for totals, own in zip((f.reference for f in models), models.by_model(scored), strict=True):
        seen = ages[own.any(axis=1)]
        if totals and len(seen) == totals.people and rounded_range(seen) == totals.ages:
            caveat = "the table seems to be the one that the model was fitted to"
            note(f"These scores flatter the model, as {caveat}. Use cross-validation.")
    estimates = quiet_estimates(models, frame[tested], prior, names)
    parts = [(np.flatnonzero(tested), estimates)]
    return Validation.of(frame, ages, parts, repr(estimates.prior), None, models.checksum, caveat)


def cross_validate(
    fit: Fits,
    table: Table,
    *,
    prior: object = None,
    folds: int = 10,
    seed: int | None = None,
    dependence: float | None = None,
    independent: bool = False,
    traits: Iterable[str] | None = None,
    method: str | None = None,
    workers: int | None = None,
    client: "Client | None" = None,
) -> Validation:
    """Refit the model without each fold of the table in turn, and estimate that fold's ages.

    Parameters
    ----------
    fit : TraitFit, or a list of them
        Gives the formulas, stages and options. Its estimates are not used. Several models are
        refitted apart, and then used together.
    table : DataFrame or path
        People of known age.
    prior, dependence
        As for `estimate_age`. An `Empirical` prior, or ``"reference"``, is rebuilt from each
        training fold.
    folds : int
        Each fold spans the ages: people are sorted by age, and dealt out at random in rounds.
    traits : list of str, optional
        Estimate ages from these traits alone, as for partial remains. Each refit still has all.
    method : {"nuts", "ml"}, optional
        By default that of ``fit``.
    workers : int, optional
        How many folds are fitted at once: by default one for each core.
    client : dask.distributed.Client, optional
        Runs the folds on a cluster.

    Returns
    -------
    Validation
    """
    models = ModelSet.of(fit, dependence, independent)
    seed = choose_seed(seed)
    check_pool(workers, client)
    names = _chosen_names(models, traits)
    frame, ages, cells, tested = _known(models, as_frame(table), names)
    belief = Empirical(ages) if names_reference(prior) else as_prior(prior)
    scored = cells.any(axis=1)
    if check_whole("folds", folds, 2) > scored.sum():
        raise InputError(f"folds={folds} is more than the {scored.sum()} people of known age.")
    if isinstance(belief, Empirical) and all(
        abs(belief.mean - own.mean()) > ages.std() / 20 for own in (ages, ages[scored])
    ):
        note(
            "The Empirical prior was made from other ages than the table's, but is rebuilt from "
            "each training fold. To keep it as it is, pass Tabulated(prior.ages, prior.density)."
        )
    refits = [_Refit.of(models, number, frame, ages, method) for number in range(len(models))]

    # People with nothing scored are in no fold. They still show at which ages a trait is scorable.
    rng, rows = np.random.default_rng(seed), np.flatnonzero(scored)
    rounds = rng.permuted(np.tile(np.arange(folds), (-(-len(rows) // folds), 1)), axis=1)
    fold = np.full(len(frame), -1)
    fold[rows[np.lexsort([rng.random(len(rows)), ages[rows]])]] = rounds.ravel()[: len(rows)]
    shared = refits, models.dependence, independent, frame, ages, belief, names
    seeds = [int(rng.integers(2**31)) for _ in range(folds)]
    tasks = [
        _Fold(*shared, fold != k, (fold == k) & tested, seeds[k])
        for k in range(folds)
        if tested[fold == k].any()
    ]
    # Starting processes takes longer than all the folds of a small search.
    by_ml = all(refit.options.method == "ml" for refit in refits)
    small = by_ml and len(frame) * len(models.traits) ** 2 * folds < 20_000
    workers = 1 if small and workers is None and client is None else workers
    done = dict(map_tasks(_run_fold, tasks, workers=workers, client=client))
    parts = [(np.flatnonzero(task.tested), done[k]) for k, task in enumerate(tasks)]
    name = "Empirical, from each training fold" if isinstance(belief, Empirical) else repr(belief)
    caveat = _caveat(independent, names)
    return Validation.of(frame, ages, parts, name, folds, models.checksum, caveat)


@dataclass(frozen=True)
class _Refit:
    """One model, with the whole table as it reads it."""

    model: AgeModel
    options: Options
    table: pd.DataFrame

    @classmethod
    def of(
        cls, models: ModelSet, number: int, frame: pd.DataFrame, ages: Floats, method: str | None
    ) -> Self:
        fit = models.fits[number]
        table = own_table(models, number, frame, np.ones(len(fit.traits), dtype=bool))
        table = table.assign(**{str(find_column(table, str(fit.age)) or fit.age): ages})
        method = check_method(method or fit.options.refit_method)
        return cls(fit.model, replace(fit.options, method=method), table)


@dataclass(frozen=True)
class _Fold:
    refits: list[_Refit]
    dependence: float
    independent: bool
    frame: pd.DataFrame
    ages: Floats
    prior: Prior
    traits: list[str] | None
    training: Bools
    tested: Bools
    seed: int


def _run_fold(fold: _Fold) -> "AgeEstimates":
    prior = Empirical(fold.ages[fold.training]) if isinstance(fold.prior, Empirical) else fold.prior
    fits = tuple(
        fit_model(refit.model, refit.table[fold.training], refit.options, fold.seed, part=True)
        for refit in fold.refits
    )
    models = ModelSet(fits, fold.dependence, fold.independent)
    estimates = quiet_estimates(models, fold.frame[fold.tested], prior, fold.traits)
    light = replace(models, fits=tuple(replace(fit, data=None) for fit in fits))
    return replace(estimates, evidence=replace(estimates.evidence, models=light))


def quiet_estimates(
    models: ModelSet, frame: pd.DataFrame, prior: object, traits: list[str] | None
) -> "AgeEstimates":
    """The estimates, with no warning yet: `Validation.of` gives one for all who are refused."""
    with recorded_warnings():
        estimates = estimate_age(
            models.fits,
            frame,
            prior=prior,
            dependence=models.dependence,
            independent=models.independent,
            traits=traits,
        )
    for message in share_out(models, frame, models.chosen(traits))[1]:
        note(message)
    return estimates


def _chosen_names(models: ModelSet, traits: Iterable[str] | None) -> list[str] | None:
    """The traits that are named, or None for all."""
    used = models.chosen(traits)
    return None if used.all() else np.array(models.traits)[used].tolist()


def _caveat(independent: bool, traits: list[str] | None) -> str | None:
    if independent:
        return "the correlations were ignored"
    return "only some of its traits were used" if traits else None


def _known(
    models: ModelSet, frame: pd.DataFrame, traits: list[str] | None
) -> tuple[pd.DataFrame, Floats, Bools, Bools]:
    """The rows that have an age; their ages; what is scored; and who has one of the traits."""
    for fit in models:
        check_exact_ages(frame, str(fit.age), fit.options.age_ends)
    ages = recorded_ages(models.fits, frame)
    aged = ~np.isnan(ages) & ~(isolated_ages(ages) & models.fits[0].model.is_age)
    scored = np.hstack([fit.model.cells(frame).scored for fit in models])
    tested = aged & scored[:, models.chosen(traits)].any(axis=1)
    if not tested.any():
        named = " or ".join(dict.fromkeys(repr(fit.age) for fit in models))
        raise InputError(f"No row of the table has both an age in {named} and a score.")
    if (left := ~(aged if traits else tested)).any():
        note(
            f"Left out {left.sum():,} with no age, an impossible one or no score: "
            f"{name_rows(frame, left)}."
        )
    return frame[aged], ages[aged], scored[aged], tested[aged]


def recorded_ages(fits: Sequence[TraitFit], frame: pd.DataFrame) -> Floats:
    """Each row's age, from the column of whichever model has one for it."""
    present = [f.model for f in fits if find_column(frame, str(f.age)) is not None]
    present = present or [fits[0].model]  # whose error says that its column is absent
    each = [known_ages(model, model.variables(frame, [str(model.age)])) for model in present]
    if (differ := np.fmax.reduce(each) - np.fmin.reduce(each) > 1e-9).any():
        raise InputError(
            f"The columns {listing(dict.fromkeys(repr(model.age) for model in present))} give "
            f"different ages in {name_rows(frame, differ)}. Keep one of them."
        )
    return np.asarray(np.fmax.reduce(each))
