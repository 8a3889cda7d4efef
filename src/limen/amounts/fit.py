"""Fitting a model of amounts."""

from collections.abc import Mapping
from typing import Any

from limen.amounts.answers import check_codes
from limen.amounts.maximum import maximum_likelihood
from limen.amounts.model import AmountModel
from limen.amounts.posterior import sample_posterior
from limen.amounts.priors import AmountPriors, check_priors
from limen.amounts.problem import set_up
from limen.amounts.result import AmountFit
from limen.checks import choose_seed
from limen.inference import Sampler, Survey, asked_sampler, choose_method
from limen.tables import Missing, Table


def fit_amounts(
    formula: str,
    table: Table,
    *,
    family: str | None = None,
    bins: Mapping[Any, Any] | None = None,
    freq: str | None = None,
    known_mean: float | str | None = None,
    survey: Survey | None = None,
    missing: Missing = (),
    method: str | None = None,
    priors: AmountPriors | None = None,
    sampler: Sampler | None = None,
    seed: int | None = None,
) -> AmountFit:
    """Fit an interval regression to amounts, such as incomes, that are known only by brackets.

    Parameters
    ----------
    formula : str
        Such as ``"income ~ education"``. The response is a column of labels (``10-19k``,
        ``Less than $10,000``) and exact amounts, a column of codes, or ``interval(lower, upper)``
        of two columns. The predictors may include ``offset(x)``, and ``(1 | group)`` for one
        column or two.
    table : DataFrame or path
        Rows with a blank answer or predictor are left out and counted.
    family : str
        ``"normal"``, ``"lognormal"``, ``"gamma"`` or ``"dagum"``. There is no default.
    bins : dict, optional
        What each code of the response means: ``{1: "<10k", 2: "10-49k", 3: "50k+"}``.
    freq : str, optional
        A column that says how many people each row stands for.
    known_mean : float or str, optional
        With ``~ 1``: the mean as published beside the brackets, or a column that holds it. It
        sharpens the Gini coefficient.
    survey : Survey, optional
        The weights, strata, clusters and domain of a complex sample.
    missing : list or dict, optional
        Codes that mean no answer: a list for every column, or lists by column.
    method : {"nuts", "ml"}, optional
        The posterior by NUTS, or maximum likelihood, which needs no compiler and uses a prior only
        for the Dagum's shapes. The default is ``"ml"`` with a survey, and otherwise the posterior:
        by Metropolis-Hastings if the table is tall and that passes its checks, or else by NUTS.
        ``fit.method`` says which.
    priors : AmountPriors, optional
        Replaces the default priors.
    sampler : Sampler, optional
        Options for NUTS, which is then always the sampler.
    seed : int, optional
        The same seed gives the same draws.

    Returns
    -------
    AmountFit

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"y": ["<20k", "20-49k", "50-99k", "100k+"], "n": [18, 37, 29, 16]})
    >>> fit = fit_amounts("y ~ 1", table, family="lognormal", freq="n", method="ml")
    >>> print(round(fit.summary().loc["median", "estimate"], -3))
    45000.0
    """
    model = AmountModel.check(formula, family, bins, freq, missing, known_mean)
    sampler = asked_sampler(method, sampler)
    method = choose_method(method, survey, model.terms.groups)
    priors, seed = check_priors(priors, model.family, method), choose_seed(seed)

    tally = model.read_to_fit(table, survey)
    model = model.with_mean_from(tally.frame)
    check_codes(model, tally)
    problem, priors, start = set_up(model, tally, priors)
    if method == "ml":
        found = maximum_likelihood(model, problem, start)
    else:
        found = sample_posterior(model, problem, start, priors.group_sd or 1, sampler, seed)
    found["diagnostics"].warn()
    if method != "ml" or model.family.penalised:
        found["priors"] = priors
    return AmountFit.of(model, tally, survey, **found)
