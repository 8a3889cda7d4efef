"""Binned counts: the blog's problem, ten million rows, and a regression beside brms."""

import tempfile
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import limen
from benchmarks.harness import LIMEN, Result, measure, measure_command, run_r
from limen.engine.compiler import compile_program
from limen.inference.nuts import declared_draws, run_nuts
from limen.resources import DATA, STAN

BLOG = DATA / "poisson_blog.csv"
PORT = STAN / "documents" / "poisson_binned.stan"
STARTS, LABELS = np.array([0, 1, 2, 5, 10]), np.array(["0", "1", "2-4", "5-9", "10+"], dtype=object)
RIGHT_SIDE = " + ".join(f"x{i}" for i in range(8))

# Writes brms's program and its data. Its intervals leave out their lower end.
BRMS = f"""
d <- read.csv(file.path(args[1], "counts.csv"))
d$kind <- ifelse(is.infinite(d$most), "right", ifelse(d$least == d$most, "none", "interval"))
d$above <- d$least - (d$kind != "none")
d$most[is.infinite(d$most)] <- 0
model <- bf(above | cens(kind, most) ~ {RIGHT_SIDE}, family = negbinomial())
writeLines(stancode(model, d), file.path(args[1], "brms.stan"))
jsonlite::write_json(unclass(standata(model, d)), file.path(args[1], "brms.json"),
                     auto_unbox = TRUE, digits = NA)
cat(0, "\\n")
"""


def run() -> Iterator[Result]:
    """Every measurement, with the programs already compiled."""
    compile_program(STAN / "counts.stan")
    yield from blog()
    yield from ten_million()
    yield from regression()
    yield from tall()


def ess_per_second(fit, repeat=1):
    usage = measure(fit, repeat)
    return usage.value.diagnostics.ess_bulk / usage.cpu


def blog() -> Iterator[Result]:
    table, bins = pd.read_csv(BLOG), {1: "0", 2: "1", 3: "2-4", 4: "5+"}
    compile_program(PORT)
    # The blog's own settings, but keeping the draws that it thinned away.
    port = ess_per_second(
        lambda: run_nuts(
            PORT,
            {"N": len(table), "y": table["y"].to_numpy()},
            start=lambda rng: {},
            keep=["lambda"],
            report=declared_draws,
            sampler=limen.Sampler(chains=1, warmup=500, draws=4500, retries=0),
            seed=1,
        )
    )
    ours = ess_per_second(
        lambda: limen.fit_counts("y ~ 1", table, family="poisson", bins=bins, seed=1), repeat=5
    )
    peer = "its own program"
    yield Result("The blog's problem", ours, "ESS/s", peer, port, 200, higher_is_better=True)
    command = [LIMEN, "counts", BLOG, "y ~ 1", "--family=poisson", "--bins=1=0,2=1,3=2-4,4=5+"]
    yield Result("The blog's problem, command line", measure_command(command).cpu)


def in_bins(counts):
    return np.searchsorted(STARTS, counts, side="right") - 1


def ten_million() -> Iterator[Result]:
    rng, size = np.random.default_rng(1), 10**7
    sex, region, wave = (rng.integers(0, levels, size) for levels in (2, 5, 3))
    counts = rng.poisson(np.exp(0.5 + 0.2 * sex + 0.1 * region - 0.1 * wave))
    table = pd.DataFrame(
        {
            "y": LABELS[in_bins(counts)],
            "sex": np.array(["f", "m"], dtype=object)[sex],
            "region": np.array(list("abcde"), dtype=object)[region],
            "wave": wave,
        }
    )
    for formula in ("y ~ 1", "y ~ sex + region + C(wave)"):
        usage = measure(lambda f=formula: limen.fit_counts(f, table, family="poisson", seed=1), 2)
        yield Result(f"10 million rows of text, {formula}", usage.cpu, bound=3)


def regression_table(size: int, continuous: int = 4, binary: int = 4) -> pd.DataFrame:
    """Predictors of both kinds, and negative binomial counts in five bins."""
    rng = np.random.default_rng(1)
    x = np.hstack([rng.normal(size=(size, continuous)), rng.integers(0, 2, (size, binary))])
    mean = np.exp(0.7 + x @ np.linspace(-0.3, 0.3, continuous + binary))
    bins = in_bins(rng.negative_binomial(1.5, 1.5 / (1.5 + mean)))
    most = np.append(STARTS[1:] - 1, np.inf)
    return pd.DataFrame(x).add_prefix("x").assign(least=STARTS[bins], most=most[bins])


def regression() -> Iterator[Result]:
    def fit(table, **arguments):
        formula = f"interval(least, most) ~ {RIGHT_SIDE}"
        return limen.fit_counts(formula, table, family="negative_binomial", **arguments)

    table, large = regression_table(20_000), regression_table(200_000)
    maximum = measure(lambda: fit(table, method="ml"), 3)
    yield Result("20,000 rows, 8 predictors, maximum likelihood", maximum.cpu)
    yield Result("200,000 rows, likewise", measure(lambda: fit(large, method="ml")).cpu)

    with warnings.catch_warnings(action="ignore", category=limen.ConvergenceWarning):
        ours = ess_per_second(lambda: fit(table, sampler=limen.Sampler(chains=1), seed=1))
    job, peer = "20,000 rows, 8 predictors, negative binomial", "the Stan code that brms writes"
    theirs = brms_ess_per_second(table, maximum.value)
    yield Result(job, ours, "ESS/s", peer, theirs, 10, higher_is_better=True)


def tall() -> Iterator[Result]:
    """The whole default call, beside the same call with ``method="nuts"``."""
    table = regression_table(20_000, continuous=6, binary=0)
    formula = "interval(least, most) ~ " + " + ".join(table.filter(like="x"))
    fit = partial(limen.fit_counts, formula, table, family="negative_binomial", seed=1)
    ours, nuts = measure(fit, 2), measure(lambda: fit(method="nuts"))
    found, expected = ours.value.summary(), nuts.value.summary()
    assert ours.value.diagnostics.converged
    assert np.all(abs(found["estimate"] - expected["estimate"]) < 0.15 * expected["sd"])
    job = f"20,000 rows, 6 continuous predictors, by {ours.value.method}"
    yield Result(job, ours.cpu, "s", "limen's NUTS", nuts.cpu, 15)
    ess = found[["ess_bulk", "ess_tail"]].min(axis=None)
    yield Result("Its least ESS", ess, "", bound=400, higher_is_better=True)


def brms_ess_per_second(table, maximum) -> float | None:
    """brms's program, run by limen's CmdStan because conda-forge's rstan cannot compile.

    A whole run takes too long, so this short one is given every advantage: it starts at the
    maximum with a tuned metric and no warm-up, and is judged by its median ESS, not its least.
    """
    from cmdstanpy import CmdStanModel

    theta, slope = maximum.mode, np.r_[np.ones(9), np.exp(maximum.mode[-1])]
    covariance = maximum.estimates.covariance[:-1, :-1] / np.outer(slope, slope)
    # Its parameters are the slopes, the intercept at the predictors' means, and the log shape.
    to_brms = np.eye(10)[[*range(1, 9), 0, 9]]
    to_brms[8, 1:9] = table.filter(like="x").mean()
    *slopes, intercept, log_shape = to_brms @ theta
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(Path(folder, "counts.csv"), index=False)
        if run_r(BRMS, folder, packages=["brms"]) is None:
            return None
        model = CmdStanModel(exe_file=compile_program(Path(folder, "brms.stan")))
        usage = measure(
            lambda: model.sample(
                Path(folder, "brms.json"),
                chains=1,
                iter_warmup=0,
                iter_sampling=100,
                adapt_engaged=False,
                step_size=0.75,  # what adaptation reaches with this metric
                inv_metric=np.diag(to_brms @ covariance @ to_brms.T),
                inits={"b": slopes, "Intercept": intercept, "shape": np.exp(log_shape)},
                seed=1,
                show_progress=False,
                output_dir=folder,
            )
        )
        draws = usage.value.draws_pd()
    summary = declared_draws(
        {n: draws[n].to_numpy()[None] for n in draws.filter(regex="^b|shape")}
    ).summary()
    # The two programs must be fitting the same model.
    assert np.allclose(summary["estimate"][:8], slopes, atol=0.005)
    return summary["ess_bulk"].median() / usage.cpu
