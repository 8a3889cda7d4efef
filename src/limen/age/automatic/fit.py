"""Fitting a model of age with no formula."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from limen.age.automatic.choose import choose_formulas, trait_name
from limen.age.automatic.columns import measurements, scored_traits, usual_covariates
from limen.age.automatic.self_check import self_check
from limen.age.automatic.terms import quoted
from limen.age.model import AgeModel, check_scorable, choose_age
from limen.age.reference.age_column import age_ends
from limen.age.reference.classes import at_middles
from limen.age.reference.fit import fit_model
from limen.age.reference.options import Options
from limen.age.reference.result import TraitFit
from limen.checks import check_names, choose_seed
from limen.errors import InputError
from limen.messages import listing
from limen.tables import Missing, Table, as_frame, check_missing, column, fold
from limen.traits import Outline, learn_model


def fit_age_model(
    table: Table,
    *,
    age: str | Sequence[str],
    traits: Iterable[str] | None = None,
    covariates: Iterable[str] | None = None,
    stages: Mapping[str, Iterable[Any]] | None = None,
    continuous: Iterable[str] = (),
    missing: Missing = (),
    sides: str = "span",
    scorable: Any = None,
    progress: Callable[[str, float], object] = lambda step, share: None,
) -> TraitFit:
    """Fit a model of age to a reference sample, choosing every formula. It needs no compiler.

    Each trait gets its own transformation, monotone curve, noise and covariates, which
    ``fit.choices()`` lists. The model then cross-validates itself: see ``fit.errors()``.

    Parameters
    ----------
    table : DataFrame or path
        One row for each person of known age.
    age : str or (str, str)
        The column of ages, which may hold classes such as ``40-49``; or the two columns of the
        least and the greatest age. A model cannot validate itself on classes.
    traits : list of str, optional
        By default, every other column that holds scores or measurements.
    covariates : list of str, optional
        Columns such as sex, each used for the traits that it helps. By default, a column of sex.
    continuous : list of str, optional
        Measurements that could be taken for stages. A trait with fractions, or with more than 16
        different numbers, is a measurement unless it is in ``stages``.
    stages, missing, sides, scorable : optional
        As for `fit_traits`.
    progress : callable, optional
        Called as each step starts, with its name and the rough share of the work that is done.

    Returns
    -------
    TraitFit

    Examples
    --------
    >>> import limen
    >>> fit = limen.fit_age_model(limen.datasets.auricular_simulated(), age="Age")
    >>> fit.choices().index.tolist()
    ['TO', 'ST', 'MI', 'MA', 'AP']
    """
    progress("Reading the table", 0)
    frame = as_frame(table)
    frame = frame if frame.index.is_unique else frame.reset_index(drop=True)
    ends, missing = age_ends(age), check_missing(missing)
    given = [str(column(frame, name).name) for name in ends or [str(age)]]
    age = "Age" if ends else given[0]
    numeric = at_middles(frame, age, ends, missing)
    offered = (
        usual_covariates(frame) if covariates is None else check_names("covariates", covariates)
    )
    offered = [str(column(frame, name).name) for name in offered]
    if traits is None:
        traits = scored_traits(frame, [*given, *offered], missing)
    if not (names := check_names("traits", traits)):
        raise InputError(
            f"There are no traits to fit. Name them in traits=. The table has "
            f"{listing(map(repr, frame.columns))}."
        )
    if both := [name for name in names if fold(name) in map(fold, offered)]:
        raise InputError(f"{both[0]!r} is both a trait and a covariate. Make it one of them.")
    outline, measured = _outline(
        frame, age, names, stages, check_names("continuous", continuous), missing
    )
    model = learn_model(
        outline, numeric, stages=stages, continuous=measured, sides=sides, missing=missing
    )
    name, _ = choose_age(model, age, numeric)
    aged = AgeModel.of(model, name, scorable=check_scorable(model, scorable))

    options = Options(method="ml", correlation="shrunk", offered=tuple(offered), age_ends=ends)
    progress("Choosing each trait's curve", 0.05)
    chosen = choose_formulas(aged, numeric, offered, transform=True)
    progress("Fitting the traits together", 0.2)
    fit = fit_model(chosen, frame, options, choose_seed(None))
    if numeric is not frame:
        return fit
    progress("Cross-validating", 0.4)
    return fit.with_validation(self_check(fit, frame), by_trait=False)


def _outline(
    frame: pd.DataFrame,
    age: str,
    names: list[str],
    stages: Any,
    continuous: list[str],
    missing: Missing,
) -> tuple[Outline, list[str]]:
    """Every trait on a straight line, with positive measurements as logs; and the measurements."""
    staged, declared = set(map(fold, stages or ())), set(map(fold, continuous))
    texts, measured = [], list(continuous)
    for name in names:
        sizes = None if fold(name) in staged else measurements(frame, name, missing)
        if sizes is not None and fold(name) not in declared:
            measured.append(name)
        logged = sizes is not None and sizes.min() > 0
        texts.append(trait_name(name, "log") if logged else quoted(name))
    return Outline.parse(f"{' + '.join(texts)} ~ {quoted(age)}", None), measured
