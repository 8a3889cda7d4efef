"""Fitting traits, beside MCMCglmm, MCMCpack, ordinal and psych."""

import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import limen
from benchmarks.harness import LIMEN, SHARED, Result, measure, measure_command, run_r
from benchmarks.tables import COLLAPSED, FIVE, staged

BUCKBERRY = SHARED / "data" / "buckberry.csv"
_READ = "d <- read.csv(args[1]); d$TO <- pmax(d$TO - 1, 1); set.seed(1)\n"
_LEAST_ESS = "\ncat(min(apply(draws[, apply(draws, 2, sd) > 1e-9], 2, ess_bulk)) / seconds)"
MCMCGLMM = """
d[2:6] <- lapply(d[2:6], factor)
seconds <- cpu(fit <- MCMCglmm(cbind(TO, ST, MI, MA, AP) ~ trait - 1 + trait:log(Age), data = d,
  rcov = ~ corg(trait):units, family = rep("threshold", 5),
  prior = list(R = list(V = diag(5), nu = 6)), nitt = 21000, burnin = 1000, thin = 1,
  verbose = FALSE))
draws <- as.matrix(cbind(fit$Sol, fit$CP, fit$VCV))"""
MCMCOPROBIT = """
seconds <- cpu(draws <- MCMCoprobit(TO ~ log(Age), data = d, mcmc = 20000, tune = 0.3))"""
CLM = """
d <- read.csv(args[1]); d$y <- factor(d$y)
cat(cpu(clm(y ~ a + b + c + d + e, data = d, link = "probit")))"""
PSYCH = """
d <- read.csv(args[1]); options(mc.cores = 1)
cat(cpu(polychoric(d[grep("^[A-Z][0-9]$", names(d))])))"""


def posterior(formula, table, seeds=(1,), **options):
    """The least bulk ESS for each CPU second, the seconds of one fit, and the last fit."""
    runs = [measure(lambda s=s: limen.fit_traits(formula, table, seed=s, **options)) for s in seeds]
    assert all(run.value.diagnostics.converged for run in runs), runs[-1].value.diagnostics
    seconds = np.mean([run.cpu for run in runs])
    ess = np.mean([run.value.diagnostics.ess_bulk for run in runs])
    return ess / seconds, seconds, runs[-1].value


def against(job, rate, peer, code, packages, target):
    theirs = run_r(_READ + code + _LEAST_ESS, BUCKBERRY, packages=[*packages, "posterior"])
    return Result(job, rate, "ESS/s", peer, theirs and theirs[0], target, higher_is_better=True)


def posteriors(table, folder):
    from arviz_stats import loo

    limen.fit_traits("TO ~ log(Age)", table, seed=1)  # compiles
    rate, _, _ = posterior("TO ~ log(Age)", table, (1, 2, 3), stages=COLLAPSED)
    yield against("One trait, posterior", rate, "MCMCoprobit", MCMCOPROBIT, ["MCMCpack"], 3)
    rate, seconds, fit = posterior(FIVE, table, (1, 2, 3), stages=COLLAPSED)
    yield against("Five traits, posterior", rate, "MCMCglmm", MCMCGLMM, ["MCMCglmm"], 40)
    yield Result("  the whole call", seconds)
    command = measure_command([LIMEN, "traits", BUCKBERRY, FIVE, "-o", folder / "fit.nc"])
    yield Result("  by the command line", command.cpu)
    tree = measure(fit.to_arviz)
    yield Result("  to_arviz", tree.cpu)
    yield Result("  loo", measure(lambda: loo(tree.value), 2).cpu)
    yield Result("  save", measure(lambda: fit.save(folder / "fit.nc"), 3).cpu)
    yield Result("  load", measure(lambda: limen.load(folder / "fit.nc"), 3).cpu)

    large = fit.simulate(pd.concat([table] * 10, ignore_index=True), seed=1)
    ratio = posterior(FIVE, large)[1] / seconds
    yield Result("Five traits, 1,800 people, over the time for 180", ratio, "times", bound=20)
    for job, (rows, formula) in {
        "3 traits of 9 stages, some rare, 300 people": staged(300, 3, 9, rare=True),
        "4 traits correlated at 0.9, 200 people": staged(200, 4, corr=0.9),
        "7 binary traits, half blank, 300 people": staged(300, 7, 2, blank=0.5),
    }.items():
        yield Result(f"Posterior: {job}", posterior(formula, rows)[1])


def maxima(table, folder):
    def seconds(formula, rows, repeat=1, **options):
        return measure(lambda: limen.fit_traits(formula, rows, method="ml", **options), repeat).cpu

    yield Result("One trait, ML", seconds("TO ~ log(Age)", table, 5, stages=COLLAPSED))
    yield Result(
        "Five traits, ML with errors", seconds(FIVE, table, 5, stages=COLLAPSED), bound=0.4
    )
    command = measure_command([LIMEN, "traits", BUCKBERRY, FIVE, "--method", "ml"])
    yield Result("  by the command line", command.cpu)

    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(1_000_000, 5)), columns=list("abcde"))
    latent = rows @ [0.5, -0.3, 0.2, 0.8, 0] + rng.normal(size=len(rows))
    rows["y"], formula = np.searchsorted([-1, 0, 0.5, 1.5], latent), "y ~ a + b + c + d + e"
    rows.to_csv(folder / "large.csv", index=False, float_format="%.6f")
    ours, clm = seconds(formula, rows), run_r(CLM, folder / "large.csv", packages=["ordinal"])
    yield Result("One trait, 1e6 rows, five predictors, ML", ours, "s", "clm", clm and clm[0], 3)
    command = measure_command([LIMEN, "traits", folder / "large.csv", formula, "--method", "ml"])
    yield Result("  by the command line", command.cpu)
    yield Result("  peak memory", command.peak_mb, "MB")

    for job, (rows, formula) in {
        "5 traits, 1,800 people": staged(1800, 5),
        "5 traits, 18,000 people": staged(18_000, 5),
        "8 traits of 9 stages at 0.9, 500 people": staged(500, 8, 9, corr=0.9, rare=True),
        "90 binary traits, 1,700 people": staged(1700, 90, 2),
        "90 binary traits, 1,700 people, half blank": staged(1700, 90, 2, blank=0.5),
    }.items():
        yield Result(f"ML: {job}", seconds(formula, rows))


def polychoric():
    """The floor is twice the speed of psych, which gives no errors."""
    table = limen.read_table(SHARED / "data" / "bfi.csv").filter(regex=r"^[A-Z]\d$")
    formula = " + ".join(table) + " ~ 1"
    ours = measure(lambda: limen.fit_traits(formula, table, method="ml", correlation="full"), 3)
    (theirs,) = run_r(PSYCH, SHARED / "data" / "bfi.csv", packages=["psych"]) or [None]
    yield Result("bfi's polychoric matrix, with errors", ours.cpu, "s", "psych", theirs, 2)


def run():
    warnings.simplefilter("ignore", limen.DataWarning)
    table = limen.read_table(BUCKBERRY)
    with tempfile.TemporaryDirectory() as folder:
        yield from maxima(table, Path(folder))
        yield from polychoric()
        yield from posteriors(table, Path(folder))
