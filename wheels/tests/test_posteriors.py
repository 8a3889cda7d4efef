"""Each bundled program beside the one that a checkout compiles, on the same data and starts."""

import os
import resource
import shlex
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from draw_tools import assert_agree, mean_of

import limen
from limen.engine import compile_program, run_chains
from limen.engine.compiler import bundled_name
from limen.inference import nuts
from limen.reproduce import ports
from limen.resources import STAN

PROGRAMS = sorted(STAN.rglob("*.stan"))
pytestmark = pytest.mark.filterwarnings(
    "ignore::limen.DataWarning", "ignore::limen.ConvergenceWarning"
)


def use_every_program():
    people, counts = limen.datasets.auricular_simulated(), limen.datasets.poisson_blog()[:100]
    few, cemetery = people[::4], people.drop(columns="Age")
    one = limen.fit_traits("MA ~ log(Age)", people, seed=1)
    one.non_parallel("MA", method="nuts", seed=1)
    ports.cumulative_probit(one, 1)
    ports.multivariate_probit(limen.fit_traits("MA + AP ~ log(Age)", few, seed=1), 1)
    limen.fit_traits("TO + ST + MI + MA + AP ~ log(Age)", people, seed=1)
    sites = people.assign(site=np.arange(len(people)) % 12)
    limen.fit_traits("MA ~ log(Age) + (1 | site)", sites, seed=1)
    given, prior = limen.datasets.published("bivariate"), limen.Uniform(15, 110)
    ports.age_from_stages(limen.estimate_age(given, {"TO": 1, "ST": 2}, prior=prior), 1)
    limen.fit_mortality(limen.load("auricular"), cemetery, seed=1)
    limen.fit_mortality(None, cemetery[::6], traits=["ST", "MA"], seed=1)
    ports.poisson("observed", counts["y_star"], 1)
    ports.poisson("binned", counts["y"], 1)
    limen.fit_counts("Age ~ MA", people.round(), family="negative_binomial", seed=1)
    incomes = pd.DataFrame(
        {"y": ["<10", "10-25", "25-50", "50-99", "100+"], "n": [9, 17, 20, 12, 3]}
    )
    limen.fit_amounts("y ~ 1", incomes, family="dagum", freq="n", seed=1)


def timed(executable, arguments, options):
    """Return the draws of a run, and Stan's CPU time for each gradient."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    draws = run_chains(executable, *arguments, **options)
    used = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    return draws, used / draws["n_leapfrog__"].sum()


@pytest.fixture(scope="module")
def compiled():
    """The last run of each compiled program: what it was given, its draws and its speed."""
    runs = {}

    def record(executable, *arguments, **options):
        runs[executable] = arguments, options, *timed(executable, arguments, options)
        return dict(runs[executable][2])

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(nuts, "run_chains", record)
        use_every_program()
    return runs


@pytest.fixture
def bundled(program, runnable_target, wheels, tmp_path, request):
    """A command that runs the wheel's program on this machine."""
    with ZipFile(wheels[runnable_target]) as wheel:
        [name] = (name for name in wheel.namelist() if bundled_name(program) in name)
        os.chmod(file := wheel.extract(name, tmp_path), 0o755)  # noqa: PTH101
    if runnable_target == "linux-x86_64":
        return tmp_path / name
    emulator = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"]
    if runnable_target == "windows-x86_64":
        wine = request.getfixturevalue("wine")
        emulator = ["env", *(f"{name}={value}" for name, value in wine.environment.items()), "wine"]
    (script := tmp_path / "run").write_text(f'#!/bin/sh\nexec {shlex.join([*emulator, file])} "$@"')
    script.chmod(0o755)
    return script


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: program.stem)
def test_the_posterior_is_the_same(program, runnable_target, bundled, compiled):
    assert compile_program(program) in compiled, "add a fit with it to use_every_program"
    arguments, options, expected, compiled_time = compiled[compile_program(program)]
    found, bundled_time = timed(bundled, arguments, options)
    print(f"{program.stem} on {runnable_target}: {compiled_time / bundled_time:.0%} of the speed")

    names = [name for name in expected if name == "lp__" or not name.endswith("__")]
    found, expected = (
        np.dstack([draws[name].reshape(*draws["lp__"].shape, -1) for name in names])
        for draws in (found, expected)
    )
    varies = expected.std(axis=(0, 1)) > 1e-6
    np.testing.assert_allclose(found[..., ~varies], expected[..., ~varies], atol=1e-5)
    # The shares below three quantiles have Monte Carlo errors however heavy the tails are.
    quantiles = np.quantile(expected[..., varies], [0.1, 0.5, 0.9], axis=(0, 1)).T
    assert_agree(*(mean_of(draws[..., varies, None] < quantiles) for draws in (found, expected)))
