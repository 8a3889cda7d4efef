"""Fitting a count model."""

from collections.abc import Mapping
from typing import Any

from limen.checks import choose_seed
from limen.counts.answers import check_answers
from limen.counts.common_bins import fitted_bins
from limen.counts.maximum import maximum_likelihood
from limen.counts.model import CountModel
from limen.counts.posterior import sample_posterior
from limen.counts.priors import CountPriors, check_priors
from limen.counts.problem import set_up
from limen.counts.result import CountFit
from limen.errors import InputError
from limen.inference import Sampler, Survey, asked_sampler, choose_method
from limen.tables import Missing, Table


def fit_counts(
    formula: str,
    table: Table,
    *,
    family: str | None = None,
    bins: Mapping[Any, Any] | None = None,
    exposure: str | None = None,
    freq: str | None = None,
    trials: str | int | None = None,
    zero: str | None = None,
    truncation: str | None = None,
    survey: Survey | None = None,
    missing: Missing = (),
    method: str | None = None,
    priors: CountPriors | None = None,
    sampler: Sampler | None = None,
    seed: int | None = None,
) -> CountFit:
    """Fit a regression to counts that are exact, or known only to lie in bins.

    Parameters
    ----------
    formula : str
        Such as ``"visits ~ age + sex"``. The response is a column of counts and labels (``3``,
        ``2-4``, ``5+``), a column of codes, or ``interval(least, most)`` of two columns.
        The predictors may include ``offset(x)``, and ``(1 | group)`` for one column or two.
    table : DataFrame or path
        Rows with a blank answer or predictor are left out and counted.
    family : str
        ``"poisson"``, ``"negative_binomial"``, ``"zero_inflated_poisson"``,
        ``"zero_inflated_negative_binomial"``, ``"hurdle_poisson"``,
        ``"hurdle_negative_binomial"`` or ``"beta_binomial"``. There is no default.
    bins : dict, optional
        What each code of the response means: ``{1: "0", 2: "1-4", 3: "5+"}``.
    exposure : str, optional
        A column to which the mean is proportional, such as the time observed.
    freq : str, optional
        A column that says how many people each row stands for.
    trials : str or int, optional
        For ``beta_binomial``: the column or number that each count is out of.
    zero : str, optional
        For a zero-inflated or hurdle family: predictors of the zero part, such as ``"~ age"``.
    truncation : str, optional
        The counts with which a person could be in the sample, such as ``"1+"``.
    survey : Survey, optional
        The weights, strata, clusters and domain of a complex sample.
    missing : list or dict, optional
        Codes that mean no answer: a list for every column, or lists by column.
    method : {"nuts", "ml"}, optional
        The posterior by NUTS, or maximum likelihood, which needs no compiler and uses no prior.
        The default is ``"ml"`` with a survey, and otherwise the posterior: by Metropolis-Hastings
        if the table is tall and that passes its checks, or else by NUTS. ``fit.method`` says which.
    priors : CountPriors, optional
        Replaces the default priors.
    sampler : Sampler, optional
        Options for NUTS, which is then always the sampler.
    seed : int, optional
        The same seed gives the same draws.

    Returns
    -------
    CountFit

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"y": ["0", "1", "2-4", "5+"], "n": [667, 1386, 2670, 277]})
    >>> fit = fit_counts("y ~ 1", table, family="poisson", freq="n", method="ml")
    >>> print(round(fit.summary().loc["mean", "estimate"], 3))
    2.002
    """
    model = CountModel.check(
        formula, family, bins, exposure, freq, trials, missing, zero, truncation
    )
    sampler = asked_sampler(method, sampler)
    method = choose_method(method, survey, model.terms.groups)
    if method == "ml" and priors is not None:
        raise InputError("method='ml' uses no priors. Leave out priors=, or use method='nuts'.")
    priors, seed = check_priors(priors), choose_seed(seed)

    tally = model.read_to_fit(table, survey)
    check_answers(model, tally)
    problem = set_up(model, tally, priors)
    if method == "ml":
        found = maximum_likelihood(problem)
    else:
        found = sample_posterior(problem, priors.group_sd, sampler, seed) | {"priors": priors}
    found["diagnostics"].warn()
    return CountFit.of(model, tally, survey, bins=fitted_bins(tally.rows, model.bins), **found)
