"""Independence Metropolis-Hastings: against known densities, and against long runs of NUTS."""

import amount_tools
import count_tools
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from draw_tools import assert_agree, assert_moments, mean_of, sd_of
from scipy import special, stats

import limen
from limen.cli.main import main
from limen.inference import Name, try_metropolis
from limen.numerics import Maximum

LONG = limen.Sampler(draws=2000)


def run(log_density, mode, precision, seed):
    top = Maximum(np.asarray(mode, dtype=float), 0.0, -np.asarray(precision, dtype=float), True)
    names = [Name(f"v{k}") for k in range(len(mode))]
    return try_metropolis(log_density, top, names, np.copy, seed)


def log_gammas(shapes, seed):
    """The logs of independent gamma variables, which are skewed to the left."""
    shapes = np.asarray(shapes, dtype=float)
    return run(lambda z: z @ shapes - np.exp(z).sum(axis=1), np.log(shapes), np.diag(shapes), seed)


def counts(family, size, seed, binary=False, **parameters):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(size, 2))
    x = np.sign(x) if binary else x
    exact = count_tools.simulate(family, 1.2 + x @ [0.5, -0.3], rng, **parameters)
    return pd.DataFrame(x, columns=["a", "b"]).assign(y=count_tools.in_bins(exact))


def assert_same_posterior(quick, long):
    """In the mean, the sd and both 2.5% tails of every row of the summary."""
    assert (quick.method, long.method) == ("metropolis", "nuts")
    found, expected = quick.estimates.values, long.estimates.values
    assert_agree(mean_of(found), mean_of(expected))
    assert_agree(sd_of(found), sd_of(expected))
    for end in np.quantile(expected, [0.025, 0.975], axis=(0, 1)):
        assert_agree(mean_of(found < end), mean_of(expected < end), slack=0.005)


def test_a_skewed_density_is_sampled_exactly_and_not_as_its_approximation(seed):
    shapes = np.array([9, 15, 40])
    runs = [log_gammas(shapes, 10 * seed + k) for k in range(10)]
    draws = np.concatenate([free[:, :500] for free, _ in filter(None, runs)])
    assert len(draws) >= 4 * 8
    assert_moments(draws, special.digamma(shapes), np.sqrt(special.polygamma(1, shapes)))
    assert_agree(mean_of(draws < stats.loggamma.ppf(0.01, shapes)), 0.01)


def test_the_proposal_follows_mass_that_lies_away_from_the_mode(seed):
    """A normal regression's log sd: with 40 coefficients, its mode is an sd below its mean."""
    rows, size = 800, 40

    def log_density(z):
        squares = rows + np.sum(z[:, 1:] ** 2, axis=1)
        return -rows * z[:, 0] - squares * np.exp(-2 * z[:, 0]) / 2

    free, found = run(log_density, np.zeros(size + 1), np.diag([2 * rows, *[1] * size]), seed)
    shape = (rows - size) / 2  # of the precision's gamma distribution
    mean = (np.log(rows / 2) - special.digamma(shape)) / 2
    assert_moments(free[..., 0], mean, np.sqrt(special.polygamma(1, shape)) / 2)
    assert found.diagnostics.acceptance_rate > 0.65


@pytest.mark.parametrize(
    ("log_density", "precision"),
    [
        pytest.param(lambda z: stats.t.logpdf(z, 4).sum(axis=1), 1.25, id="heavy tails"),
        pytest.param(lambda z: np.logaddexp(-(z**2) / 2, -5).sum(axis=1), 1, id="a plateau"),
        pytest.param(
            lambda z: -(z[:, 0] ** 2 + (z[:, 1] - z[:, 0] ** 2 / 4) ** 2) / 2, 1, id="a bent ridge"
        ),
        pytest.param(lambda z: -50 * np.sum(z**2, axis=1), 1, id="a wrong curvature"),
        pytest.param(lambda z: np.full(len(z), np.nan), 1, id="no density"),
    ],
)
def test_what_is_far_from_normal_is_left_to_nuts(log_density, precision, seed):
    assert run(log_density, [0, 0], precision * np.eye(2), seed) is None


@pytest.mark.slow
@pytest.mark.parametrize(
    ("family", "size", "dispersion"),
    [
        ("poisson", 600, None),
        ("negative_binomial", 600, 1.5),
        ("negative_binomial", 1000, 8),  # whose posterior is skewed
        ("zero_inflated_negative_binomial", 1500, 3),
        ("hurdle_poisson", 600, None),
        ("beta_binomial", 600, 1.5),
    ],
)
def test_counts_agree_with_a_long_run_of_nuts(family, size, dispersion, seed):
    table, options = counts(family, size, 1, dispersion=dispersion), count_tools.options(family)
    quick = limen.fit_counts("y ~ a + b", table, seed=seed, **options)
    long = limen.fit_counts("y ~ a + b", table, sampler=LONG, seed=1, **options)
    assert_same_posterior(quick, long)


@pytest.mark.slow
@pytest.mark.parametrize("family", amount_tools.TRUTH)
def test_amounts_agree_with_a_long_run_of_nuts(family, seed):
    size = 100 if family == "gamma" else 600  # which for that costly family is tall
    rng, formula = np.random.default_rng(1), "interval(lo, hi) ~ x + z"
    table = amount_tools.mixed(family, size, rng).assign(z=rng.normal(size=size))
    priors = limen.AmountPriors(coef={"z": (0.1, 0.05)})  # as strong as the data, or more
    quick = limen.fit_amounts(formula, table, family=family, priors=priors, seed=seed)
    long = limen.fit_amounts(formula, table, family=family, priors=priors, sampler=LONG, seed=1)
    assert_same_posterior(quick, long)


@pytest.fixture(scope="module")
def tall():
    return counts("negative_binomial", 600, 1)


def test_every_output_names_the_method(tall, tmp_path):
    fit = limen.fit_counts("y ~ a + b", tall, family="negative_binomial", seed=1)
    assert "negative_binomial by metropolis" in repr(fit)
    assert "Metropolis-Hastings accepted" in str(fit.diagnostics)
    assert fit.to_arviz(thin=20).attrs["limen_method"] == "metropolis"
    fit.save(tmp_path / "fit.nc")
    with xr.open_datatree(tmp_path / "fit.nc") as tree:
        assert tree.attrs["limen_method"] == "metropolis"
    loaded = limen.load(tmp_path / "fit.nc")
    assert (loaded.method, loaded.diagnostics) == ("metropolis", fit.diagnostics)
    assert loaded.summary().equals(fit.summary())
    assert list(fit.summary())[4:] == ["ess_bulk", "ess_tail", "r_hat"]


def test_a_seed_repeats_the_draws_and_the_command_takes_the_same_path(tall, tmp_path, capsys):
    tall.to_csv(table := tmp_path / "tall.csv", index=False)
    output = tmp_path / "fit.nc"
    assert main(["counts", str(table), "y ~ a", "--family=poisson", "--seed=1", f"-o{output}"]) == 0
    assert "poisson by metropolis" in capsys.readouterr().err
    fit = limen.fit_counts("y ~ a", table, family="poisson", seed=1)
    np.testing.assert_array_equal(limen.load(output).estimates.values, fit.estimates.values)


@pytest.mark.slow
@pytest.mark.parametrize("options", [{"method": "nuts"}, {"sampler": limen.Sampler()}], ids=str)
def test_whoever_asks_for_nuts_gets_it(tall, options):
    fit = limen.fit_counts("y ~ a + b", tall, family="poisson", seed=1, **options)
    assert fit.method == fit.to_arviz(log_likelihood=False).attrs["limen_method"] == "nuts"
    assert "step_size" in fit.estimates.stats


@pytest.mark.slow
@pytest.mark.parametrize(
    ("family", "parameters"),
    [
        ("negative_binomial", {"dispersion": 1e4}),  # which only its prior bounds
        # Extra zeros or more spread would explain the same zeros, along a curved ridge.
        ("zero_inflated_negative_binomial", {"dispersion": 0.5, "zero_inflation": 0.1}),
    ],
)
def test_a_posterior_that_is_not_normal_gets_the_very_run_of_nuts(family, parameters, monkeypatch):
    monkeypatch.setattr("limen.inference.regression.rows.TALL", 1)  # so that NUTS has few rows
    table = counts(family, 600, 1, binary=True, **parameters)
    options = {"family": family, "seed": 1}
    default = limen.fit_counts("y ~ a + b", table, **options)
    asked = limen.fit_counts("y ~ a + b", table, method="nuts", **options)
    assert default.method == "nuts"
    np.testing.assert_array_equal(default.estimates.values, asked.estimates.values)
