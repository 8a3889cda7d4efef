"""Whether intervals hold their level when the sample is small. It takes about half an hour."""

import warnings
from itertools import product

import numpy as np
import pandas as pd

import limen
from benchmarks.harness import SHARED, Result
from benchmarks.tables import COLLAPSED, FIVE

REFERENCES, PEOPLE = 50, 30
ADULTS = limen.Uniform(18, 90)


def five_stages(ages, traits, corr, rng):
    """Traits with a slope of 2 on log age, and equal residual correlations."""
    shared = np.sqrt(corr) * rng.normal(size=(len(ages), 1))
    noise = shared + np.sqrt(1 - corr) * rng.normal(size=(len(ages), traits))
    stages = np.searchsorted([6.6, 7.4, 8.1, 8.9], 2 * np.log(ages)[:, None] + noise) + 1
    return pd.DataFrame(stages).add_prefix("T").assign(Age=ages)


def fitting(method):
    """Short chains will do, as their error averages out over the references."""
    short = limen.Sampler(chains=2, draws=400, retries=0, cores=1)
    return {"method": method, "sampler": short if method == "nuts" else None}


def fit_stages(table, method, seed, **options):
    names = list(table)[:-1]
    stages = dict.fromkeys(names, range(1, 6))
    formula = " + ".join(names) + " ~ log(Age)"
    return limen.fit_traits(formula, table, stages=stages, seed=seed, **fitting(method) | options)


def scores(validation):
    found = validation.summary()[["coverage", "log_score"]]
    return {**found, "answered": validation.answered}


def simulated(traits, corr, method, references=REFERENCES, cases=100):
    """The mean scores of models fitted to 30 people each."""
    found = []
    for seed in range(references):
        rng = np.random.default_rng([traits, int(10 * corr), seed])
        table = five_stages(rng.uniform(18, 90, PEOPLE + cases), traits, corr, rng)
        fit = fit_stages(table[:PEOPLE], method, seed)
        found.append(scores(limen.validate(fit, table[PEOPLE:], prior=ADULTS)))
    return pd.DataFrame(found).mean()


def real(table, method, references=REFERENCES):
    """The same for 30 of Buckberry's people, tested on the other 150."""
    stages = {name: range(1, table[name].max() + 1) for name in ("ST", "MI", "MA", "AP")}
    found, prior = [], limen.Empirical(table["Age"])
    for seed in range(references):
        rows = table.sample(frac=1, random_state=seed)
        fit = limen.fit_traits(
            FIVE, rows[:PEOPLE], stages=stages | COLLAPSED, seed=seed, **fitting(method)
        )
        found.append(scores(limen.validate(fit, rows[PEOPLE:], prior=prior)))
    return pd.DataFrame(found).mean()


def strong_correlations(table, method, samples):
    """How often samples of 200 cover the correlations that are beyond 0.45 in everyone."""
    formula = " + ".join(table.filter(regex=r"^[A-Z]\d$")) + " ~ 1"
    whole = limen.fit_traits(formula, table, method="ml").summary().filter(like="corr", axis=0)
    strong, covered = whole["estimate"][whole["estimate"].abs() > 0.45], []
    for seed in range(samples):
        rows = table.sample(200, random_state=seed)
        found = limen.fit_traits(formula, rows, seed=seed, **fitting(method)).summary()
        covered.append(strong.between(*(found[end][strong.index] for end in ("lower", "upper"))))
    return np.mean(covered)


def cemeteries(method, runs=REFERENCES, burials=5000):
    """How often a large cemetery's interval holds its life expectancy."""
    grid, covered = np.linspace(18, 90, 2001), []
    alive = np.exp(-0.008 / 0.05 * np.expm1(0.05 * (grid - 18)))
    died = (1 - alive) / (1 - alive[-1])
    expectancy = np.trapezoid(1 - died, grid)
    for seed in range(runs):
        rng = np.random.default_rng(seed)
        reference = fit_stages(five_stages(rng.uniform(18, 90, PEOPLE), 5, 0.3, rng), method, seed)
        buried = five_stages(np.interp(rng.random(burials), died, grid), 5, 0.3, rng)
        fit = limen.fit_mortality(reference, buried.drop(columns="Age"), ages=(18, 90), seed=seed)
        lower, upper = fit.summary().loc["life_expectancy", ["lower", "upper"]]
        covered.append(lower <= expectancy <= upper)
    return np.mean(covered)


def at_least(name, value, bound):
    return Result(name, value, "", bound=bound, higher_is_better=True)


def run():
    warnings.simplefilter("ignore", limen.DataWarning)
    warnings.simplefilter("ignore", limen.ConvergenceWarning)
    buckberry, bfi = (limen.read_table(SHARED / "data" / n) for n in ("buckberry.csv", "bfi.csv"))
    for method in ("ml", "nuts"):
        for traits, corr in product((3, 5, 8), (0, 0.3, 0.6)):
            found = simulated(traits, corr, method)
            name = f"{method}, {traits} traits, correlation {corr}: coverage"
            yield at_least(name, found["coverage"], 0.92)
            yield Result("  and not too high", found["coverage"], "", bound=0.98)
            yield Result("  log score", found["log_score"], "")
            yield at_least("  share answered", found["answered"], 0.99)
        found = real(buckberry, method)
        yield at_least(f"{method}, 30 of Buckberry's people: coverage", found["coverage"], 0.925)
        yield at_least("  share answered", found["answered"], 0.99)
        covered = strong_correlations(bfi, method, 50 if method == "ml" else 4)
        yield at_least(f"{method}, bfi's strong correlations: coverage", covered, 0.9)
        covered = cemeteries(method)
        yield at_least(f"{method}, 5,000 burials: coverage of life expectancy", covered, 0.9)
