"""Fitting ordinal and measured traits."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from limen.age.automatic.choose import choose_formulas
from limen.age.gate.reference import Finding, ScreenedReference, screen_reference
from limen.age.gate.refusals import check_reference
from limen.age.model import AgeModel, check_scorable, choose_age
from limen.age.reference.age_basis import AgeBasis
from limen.age.reference.age_column import age_ends, age_variable
from limen.age.reference.classes import at_middles
from limen.age.reference.imputation import impute_ages
from limen.age.reference.options import Options
from limen.age.reference.regression import fit_grouped, fit_survey
from limen.age.reference.result import TraitFit
from limen.age.reference.totals import Reference
from limen.checks import choose_seed
from limen.deferred import Deferred
from limen.engine import recorded_warnings
from limen.errors import InputError, note
from limen.inference import Sampler, Survey, choose_method
from limen.messages import listing
from limen.tables import Missing, Table, as_frame, grouping_columns, name_rows
from limen.traits import (
    ASSUMED_CORR,
    Formulas,
    Frequencies,
    Outline,
    Parameters,
    Prepared,
    TraitData,
    TraitPriors,
    check_assumed,
    check_identified,
    check_link,
    estimate_traits,
    far_cells,
    learn_model,
    outlier_limit,
    pairwise_loglik,
    people_of,
)


def fit_traits(
    formula: Formulas,
    table: Table,
    *,
    stages: Mapping[str, Iterable[Any]] | None = None,
    missing: Missing = (),
    continuous: Iterable[str] = (),
    scale: Formulas | None = None,
    link: str = "probit",
    sides: str = "span",
    age: str | Sequence[str] | None = None,
    freq: Frequencies | None = None,
    survey: Survey | None = None,
    scorable: Any = None,
    correlation: str = "auto",
    corr: float = ASSUMED_CORR,
    drift: bool | None = None,
    method: str | None = None,
    priors: TraitPriors | None = None,
    sampler: Sampler | None = None,
    seed: int | None = None,
) -> TraitFit:
    """Fit a multivariate cumulative link model to ordinal traits, measurements or both.

    Parameters
    ----------
    formula : str or list of str
        Traits, then predictors of their latent means: ``"TO + ST ~ log(Age)"``. A list gives
        each group of traits its own predictors. ``log(FDL)`` and ``sqrt(FDL)`` are measurements.
        One staged trait may have group effects, as in ``+ (1 | judge)``.
    table : DataFrame or path
        One row for each person. A cell may be blank, or a span of stages such as ``2-3``.
    stages : dict, optional
        A trait's codes from first to last, where an inner list is one merged stage.
    missing : list or dict, optional
        Codes that mean "not scored", for every column or by column.
    continuous : list of str, optional
        The traits that are measurements.
    scale : str or list of str, optional
        Predictors of the log residual sd: ``"~ Age"`` for all traits, ``"TO + ST ~ Age"`` for some.
    link : {"probit", "logit", "cloglog"}
        Of the staged traits, which a Gaussian copula joins. Only the probit makes a model of age:
        under the others, age is a predictor like any other.
    sides : {"span", "left", "right", "highest", "lowest"}
        How to combine a trait's left and right columns. "span" takes the span of two stages and
        the mean of two measurements.
    age : str or (str, str), optional
        Which variable is age. Needed if it is not called age. Its cells may be classes, such as
        ``40-49`` and ``60+``. Two names are the columns of the least and the greatest age.
    freq : str or list, optional
        The column that says how many people each row stands for. For a cross-table, the list of
        its columns of counts, or ``"*"`` for all that the formula does not name.
    survey : Survey, optional
        The design of a complex sample. Like another link, it makes no model of age.
    scorable : (youngest, oldest) or dict, optional
        The ages at which the traits can be scored at all, such as ``(15, None)``, or those of some
        traits by name. Where the reference sample shows this, it is also learned.
    correlation : {"auto", "full", "shrunk"}
        "shrunk" centres the correlations' prior on one common factor, and by maximum likelihood
        reports the posterior's mode. "full" makes the prior uniform over all matrices. "auto" has
        the first prior in a model of age, and by maximum likelihood reports the plain maximum.
    corr : float
        In a model of age, the residual correlation that is assumed between groups of traits that
        nobody has together, as when published tables are stacked.
    drift : bool, optional
        Whether to estimate how far a person's traits, all together, run ahead of or behind their
        age. By default it is estimated in every model of age.
    method : {"nuts", "ml"}, optional
        The posterior by Stan, or maximum likelihood, which needs no compiler. The default is
        "nuts", or "ml" with ``survey``.
    priors : TraitPriors, optional
        Replaces the default priors.
    sampler : Sampler, optional
        Options for NUTS.
    seed : int, optional
        The same seed gives the same draws.

    Returns
    -------
    TraitFit

    Examples
    --------
    >>> import limen
    >>> fit = limen.fit_traits("TO ~ log(Age)", limen.datasets.transverse(), method="ml")
    >>> fit.summary().loc["coef[TO,log(Age)]", ["estimate", "sd"]].round(3).tolist()
    [1.634, 0.252]
    """
    outline, seed = Outline.parse(formula, scale), choose_seed(seed)
    method = choose_method(method, survey, outline.groups)
    options = Options.checked(method, correlation, drift, priors, sampler)
    groups, ends = grouping_columns(formula, scale), age_ends(age)
    options = replace(options, corr=check_assumed(corr), age_ends=ends)
    frame = as_frame(table, groups=[*groups, *(survey.grouping_columns if survey else ())])
    if freq is not None and survey:
        raise InputError("freq= cannot be used with survey= for traits. Give each person a row.")
    if freq is not None:
        frame = people_of(frame, freq, outline, ends or ())
    learn = partial(
        learn_model, outline, stages=stages, continuous=continuous, sides=sides, missing=missing
    )
    if cause := _no_age_because(outline, check_link(link), survey):
        _refuse_age_options(cause, age=age, scorable=scorable, drift=drift or None)
        options = replace(options, paced=False)
        sample = survey and survey.read(frame, np.ones(len(frame), dtype=np.intp), missing)
        frame = frame[sample.weights > 0] if sample else frame
        ageless = AgeModel.of(learn(frame, link=link), None, is_age=False)
        if survey and sample:
            return fit_survey(ageless, frame, options, survey, sample)
        return (fit_grouped if outline.groups else fit_model)(ageless, frame, options, seed)
    variable = age_variable(outline, frame, age, groups)
    numeric = at_middles(frame, variable, ends, missing)
    model = learn(numeric)
    named = variable if numeric is not frame else age if isinstance(age, str) else None
    name, is_age = choose_age(model, named, numeric)
    if scorable is not None and name is None:
        raise InputError("scorable= needs age in the formula. Name it with age=.")
    aged = AgeModel.of(model, name, is_age=is_age, scorable=check_scorable(model, scorable))
    return fit_model(aged, frame, replace(options, paced=name is not None), seed)


def _no_age_because(outline: Outline, link: str, survey: Survey | None) -> str | None:
    """What makes the fit a plain regression, if anything does."""
    if survey:
        return "survey="
    if outline.groups:
        return f"(1 | {outline.groups[0]})"
    return None if link == "probit" else f"link={link!r}"


def _refuse_age_options(cause: str, **given: object) -> None:
    if names := [name for name, value in given.items() if value is not None]:
        raise InputError(
            f"{names[0]}= is for a model of age, and {cause} makes a regression from which no ages "
            "are estimated. Leave out one of them."
        )


def fit_model(
    model: AgeModel, frame: pd.DataFrame, options: Options, seed: int, part: bool = False
) -> TraitFit:
    """Fit a model that is already specified. A ``part`` of a table may lack a level or a stage."""
    options.drifts(model)
    frame, imputed = impute_ages(model, frame, options)
    if part and options.offered is not None:
        model = choose_formulas(model, frame, options.offered)
    screened = screen_reference(model, frame, options.priors)
    model, prepared, findings = screened.model, screened.prepared, screened.findings
    if options.offered is not None:
        model = model.going_on()
    if not part:
        check_identified(prepared)
        findings += check_reference(model, frame, prepared)

    found = estimate_traits(prepared, options, seed)
    by_ml, flat = options.method == "ml", model.naming.flat(found.estimates.estimate)
    outliers = _outliers(screened, model.layout.unpack(flat))
    findings += [*map(Finding, found.notes), *_name_outliers(prepared, outliers[outliers["used"]])]
    facts = imputed + [finding.fact for finding in findings if finding.fact]
    totals = Reference.of(model, prepared, len(frame), facts)
    cautions = tuple(fact for fact in facts if fact not in found.notes)
    basis = partial(AgeBasis.learn, model, prepared, found, options, screened.everyone)
    fit = TraitFit(
        model=model,
        options=options,
        estimates=found.estimates,
        diagnostics=found.diagnostics,
        shrunk=found.shrunk,
        reference=replace(totals, cautions=cautions),
        basis=Deferred(basis if model.age else AgeBasis),
        loglik=pairwise_loglik(prepared.own, flat) if by_ml and not part else None,
        seed=None if by_ml else seed,
        data=prepared,
        outliers=outliers,
    )
    for finding in () if part else findings:
        note(str(finding))
    fit.diagnostics.warn()
    if options.parallel:
        return fit
    with recorded_warnings() if part else nullcontext():
        return fit.non_parallel(sampler=options.sampler, seed=seed)


def _outliers(screened: ScreenedReference, parameters: Parameters) -> pd.DataFrame:
    """The scores that are too far out to be chance, and whether each was used."""
    model, prepared, (variables, cells) = screened.model, screened.prepared, screened.left_out
    limit = outlier_limit(prepared.own.cells)
    found = far_cells(model, parameters, prepared.own, prepared.variables.index, limit)
    if not len(cells):
        return found.assign(used=True)
    slips = TraitData(model.layout, cells, *model.matrices(variables, check=False))
    left_out = far_cells(model, parameters, slips, variables.index, 0)
    return pd.concat([left_out.assign(used=False), found.assign(used=True)])


def _name_outliers(prepared: Prepared, outliers: pd.DataFrame) -> list[Finding]:
    if outliers.empty:
        return []
    fact = (
        f"Scores of {listing(outliers['trait'].unique())} in the reference lie up to "
        f"{np.abs(outliers['distance']).max():.1f} sd from what the model expects, and were used."
    )
    rows = name_rows(prepared.variables, prepared.variables.index.isin(outliers.index))
    return [Finding(fact, f"Check them for mistakes, in {rows}; fit.outliers lists them.")]
