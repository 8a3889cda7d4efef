"""The ordinal logit: 200 groups beside R's ordinal and brms, and coverage under a survey design."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

import limen
from benchmarks.harness import Result, measure, run_r
from limen.engine.compiler import compile_program
from limen.inference.nuts import declared_draws
from limen.resources import STAN

FORMULA = "y ~ x + treated + (1 | site)"
READ = 'd <- transform(read.csv(file.path(args[1], "d.csv")), y = ordered(y), site = factor(site))'
CLMM = f"{READ}\ncat(min(replicate(2, cpu(clmm({FORMULA}, data = d)))))"
BRMS = f"""{READ}
model <- bf({FORMULA}, family = cumulative())
writeLines(stancode(model, d), file.path(args[1], "brms.stan"))
jsonlite::write_json(unclass(standata(model, d)), file.path(args[1], "brms.json"),
                     auto_unbox = TRUE, digits = NA)
cat(0, "\\n")
"""


def run() -> Iterator[Result]:
    """Every measurement, with the programs already compiled."""
    covered, rejected = ordinal_cluster_samples(500, seed=1)
    for name, share in covered.mean().items():
        job = f"500 cluster samples, coverage of {name}"
        yield Result(job, share, "", bound=0.93, higher_is_better=True)
    yield Result("The highest of those", covered.mean().max(), "", bound=0.97)
    yield Result("Parallel slopes rejected at 5%, though true", np.mean(rejected), "")
    yield from groups()


def ordinal_cluster_samples(samples: int, seed: int) -> tuple[pd.DataFrame, list[bool]]:
    """Whether each 95% interval covered, and whether the test of parallel slopes rejected.

    There are 30 strata of two clusters. A Gaussian copula ties a cluster's people together, and
    the higher stages are sampled more often.
    """
    design = limen.Survey(weights="w", strata="stratum", clusters="psu")
    cluster, covered, rejected = np.arange(60).repeat(20), [], []
    for rng in np.random.default_rng(seed).spawn(samples):
        z = 0.4 * rng.normal(size=60)[cluster] + np.sqrt(0.84) * rng.normal(size=len(cluster))
        x = rng.integers(-1, 2, len(cluster)) + rng.integers(0, 2, 60)[cluster]
        y = np.searchsorted([-0.5, 1], 0.5 * x + stats.logistic.ppf(stats.norm.cdf(z)))
        table = pd.DataFrame({"y": y, "x": x, "w": 3 / (1 + y), "psu": cluster})
        table = table.assign(stratum=cluster // 2)[rng.random(len(y)) < 1 / table["w"]]
        fit = limen.fit_traits("y ~ x", table, link="logit", survey=design)
        summary, truth = fit.summary(), [-0.5, 1, 0.5]
        covered.append((summary["lower"] < truth) & (summary["upper"] > truth))
        rejected.append(fit.parallel_test()["p"].item() < 0.05)
    return pd.DataFrame(covered), rejected


def groups() -> Iterator[Result]:
    rng = np.random.default_rng(1)
    site, x, treated = np.arange(2000) // 10, rng.normal(size=2000), rng.integers(0, 2, 2000)
    latent = 0.7 * x - 0.5 * treated + rng.normal(size=200)[site] + rng.logistic(size=2000)
    y = np.searchsorted([-2, -0.7, 0.5, 2], latent) + 1
    table = pd.DataFrame({"y": y, "x": x, "treated": treated, "site": site})
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(Path(folder, "d.csv"), index=False)
        ours = measure(lambda: limen.fit_traits(FORMULA, table, link="logit", method="ml"), 3)
        (theirs,) = run_r(CLMM, folder, packages=["ordinal"]) or [None]
        yield Result("2,000 rows in 200 groups, ML", ours.cpu, "s", "ordinal::clmm", theirs, 5)

        compile_program(STAN / "ordinal.stan")
        ours = measure(lambda: limen.fit_traits(FORMULA, table, link="logit", seed=1))
        rate = ours.value.diagnostics.ess_bulk / ours.cpu
        theirs = brms_ess_per_second(Path(folder), ours.value)
        yield Result("The same, posterior", rate, "ESS/s", "brms", theirs, 5, higher_is_better=True)


def brms_ess_per_second(folder: Path, fit) -> float | None:
    """brms's program, run by limen's CmdStan because conda-forge's rstan cannot compile.

    One chain runs, with half of brms's usual warm-up and draws. Like limen, it is judged by the
    least ESS of the thresholds, the coefficients and the sd.
    """
    from cmdstanpy import CmdStanModel

    if run_r(BRMS, folder, packages=["brms"]) is None:
        return None
    model = CmdStanModel(exe_file=compile_program(folder / "brms.stan"))
    options = {"iter_warmup": 500, "iter_sampling": 500, "show_progress": False}
    usage = measure(
        lambda: model.sample(folder / "brms.json", chains=1, seed=1, output_dir=folder, **options)
    )
    draws = usage.value.draws_pd(["b_Intercept", "b", "sd_1"])
    summary = declared_draws(
        {f"v{k}": draws[n].to_numpy()[None] for k, n in enumerate(draws)}
    ).summary()
    # The two programs must be fitting the same model.
    assert np.allclose(summary["estimate"], fit.estimates.estimate, atol=0.05)
    return summary["ess_bulk"].min() / usage.cpu
