"""Amounts in brackets: the incomes of US counties, and a million rows beside survreg."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import limen
from benchmarks.harness import SHARED, Result, measure, run_r

EDGES = np.array([0, 200, 400, 600, 800, 1000, 1500, np.inf])
RIGHT_SIDE = "education + experience + ethnicity"

SURVREG = f"""
d <- read.csv(args[1])
d$lo[d$lo == 0] <- NA
d$hi[is.infinite(d$hi)] <- NA
model <- Surv(lo, hi, type = "interval2") ~ {RIGHT_SIDE}
seconds <- cpu(fit <- survreg(model, d, dist = "lognormal"))
cat(seconds, format(c(coef(fit), fit$scale), digits = 12), "\\n")
"""


def run() -> Iterator[Result]:
    """Every measurement."""
    yield from counties()
    yield from million("recorded in whole years", rounded=True)
    yield from million("all distinct", rounded=False)
    yield from posteriors()


def fit_county(table, known_mean=None):
    formula = "interval(bin_min, bin_max) ~ 1"
    return limen.fit_amounts(
        formula, table, family="dagum", freq="households", known_mean=known_mean, method="ml"
    )


def counties() -> Iterator[Result]:
    """Against the Census Bureau's figures from exact incomes."""
    truth = pd.read_csv(SHARED / "data" / "county_truth.csv", index_col="fips")
    tables = dict(list(pd.read_csv(SHARED / "data" / "county_incomes.csv").groupby("fips")))
    truth = truth.loc[list(tables)]
    fit_county(next(iter(tables.values())))
    plain = measure(lambda: [fit_county(table) for table in tables.values()])
    known = [fit_county(table, truth.loc[fips, "mean_true"]) for fips, table in tables.items()]

    def error(fits, name):
        estimates = [fit.summary().loc[name, "estimate"] for fit in fits]
        return 100 * np.sqrt(np.mean((estimates / truth[f"{name}_true"] - 1) ** 2))

    yield Result("One county", 1000 * plain.cpu / len(tables), "ms", bound=14)
    yield Result("Counties' means, relative RMSE", error(plain.value, "mean"), "%", bound=2.4)
    yield Result("Their medians", error(plain.value, "median"), "%")
    yield Result("Their Gini coefficients", error(plain.value, "gini"), "%", bound=2.9)
    yield Result("Those with the mean known", error(known, "gini"), "%", bound=1)


def wages(size: int, rounded: bool) -> pd.DataFrame:
    """Lognormal wages in seven brackets, with the coefficients of the 1988 US labour survey."""
    rng = np.random.default_rng(1)
    education, experience = rng.normal(13, 3, size), rng.uniform(0, 45, size)
    if rounded:
        education, experience = education.round(), experience.round()
    majority = rng.random(size) < 0.9
    linear = 4.3 + 0.1 * education + 0.019 * experience + 0.24 * majority
    place = np.searchsorted(EDGES, rng.lognormal(linear, 0.59))
    predictors = {"education": education, "experience": experience}
    ends = {"lo": EDGES[place - 1], "hi": EDGES[place]}
    return pd.DataFrame(predictors | ends).assign(ethnicity=np.where(majority, "cauc", "afam"))


def posteriors() -> Iterator[Result]:
    """The whole default call on a tall table."""
    table, formula = wages(20_000, rounded=False), f"interval(lo, hi) ~ {RIGHT_SIDE}"
    for family in ("lognormal", "dagum", "gamma"):
        usage = measure(partial(limen.fit_amounts, formula, table, family=family, seed=1))
        assert usage.value.diagnostics.converged
        yield Result(f"20,000 distinct rows, {family}, by {usage.value.method}", usage.cpu)


def million(predictors: str, rounded: bool) -> Iterator[Result]:
    table, formula = wages(10**6, rounded), f"interval(lo, hi) ~ {RIGHT_SIDE}"
    ours = measure(lambda: limen.fit_amounts(formula, table, family="lognormal", method="ml"), 2)
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(file := Path(folder, "wages.csv"), index=False)
        seconds, *theirs = run_r(SURVREG, file, packages=["survival"]) or [None]
    if theirs:  # The two must be fitting the same model.
        assert np.allclose(ours.value.summary()["estimate"][:5], theirs, atol=1e-6)
    job = f"A million rows, predictors {predictors}"
    yield Result(job, ours.cpu, "s", "survival::survreg", seconds, 3)
