"""A trait with group effects: against R's clmm, brute force, and mpmath."""

from functools import cache

import mpmath as mp
import numpy as np
import pandas as pd
import pytest
from draw_tools import assert_agree, assert_recovers, assert_share, mean_of
from scipy import special, stats
from stan_tools import log_density
from statsmodels.tools.numdiff import approx_fprime, approx_hess
from trait_tools import LAWS, assert_matches_r

import limen
from limen.traits.groups.fit import grouped_problem
from limen.traits.groups.prior import log_prior
from limen.traits.groups.rows import StageRows
from limen.traits.ml.one_trait import fit_margin

FORMULA, GRID = "y ~ x + (1 | site)", np.linspace(-8, 8, 401)
every_link = pytest.mark.parametrize("link", LAWS)


@cache
def rated(link):
    rng = np.random.default_rng(1)
    site, judge, x = np.arange(240) // 8, np.arange(240) % 6, rng.normal(1, 2, 240)
    latent = 0.4 * x + rng.normal(0, 0.9, 30)[site] + rng.normal(0, 0.3, 6)[judge]
    y = np.searchsorted([-0.7, 0.3, 1.4], latent + LAWS[link].rvs(size=240, random_state=rng))
    return pd.DataFrame({"y": y, "x": x, "site": site, "judge": judge})


@cache
def fitted(link, method="ml"):
    sampler = limen.Sampler(chains=2)
    return limen.fit_traits(FORMULA, rated(link), link=link, method=method, sampler=sampler, seed=1)


def shares(link, theta, x, effect):
    latent = np.asarray(theta[3] * x + effect)
    return np.diff(LAWS[link].cdf(theta[:3] - latent[..., None]), prepend=0, append=1)


def log_joint(link, theta):
    """Of each site's rows and its effect, (site, point of the grid)."""
    table = rated(link)
    each = shares(link, theta, table[["x"]].to_numpy(), theta[4] * GRID)[table.index, :, table["y"]]
    by_site = np.log(each + 1e-300).reshape(30, 8, -1).sum(axis=1)
    return by_site + stats.norm.logpdf(GRID) + np.log(GRID[1] - GRID[0])


def test_wine_matches_clmm(shared, regression):
    table, formula = shared / "data" / "wine.csv", "rating ~ temp + contact + (1 | judge)"
    fit = limen.fit_traits(formula, table, link="logit", method="ml")
    clmm, sd = regression["wine_judge"], fit.summary().loc["sd[judge]"]
    assert_matches_r(fit, clmm, atol=1e-3)
    assert sd["estimate"] == pytest.approx(clmm["sd"], abs=1e-3)
    assert sd["sd"] / sd["estimate"] == pytest.approx(clmm["se"]["ST1"], rel=0.01)
    assert fit.aic == pytest.approx(14 - 2 * clmm["loglik"], abs=1e-3)


@pytest.mark.slow
@every_link
def test_the_maximum_and_the_modes_agree_with_brute_force(link):
    fit, theta = fitted(link), fitted(link).estimates.estimate

    def loglik(theta):
        return special.logsumexp(log_joint(link, theta), axis=1).sum()

    assert fit.loglik == pytest.approx(loglik(theta), abs=1e-4)
    np.testing.assert_allclose(approx_fprime(theta, loglik, centered=True), 0, atol=0.01)
    covariance = np.linalg.inv(-approx_hess(theta, loglik))
    np.testing.assert_allclose(fit.estimates.covariance, covariance, atol=1e-4)
    modes = theta[4] * GRID[log_joint(link, theta).argmax(axis=1)]
    np.testing.assert_allclose(fit.group_effects()["estimate"], modes, atol=0.021 * theta[4])


def test_predictions_for_a_known_level_and_a_new_one(seed, tmp_path):
    fit, theta = fitted("logit"), fitted("logit").estimates.estimate
    found = fit.predict(pd.DataFrame({"x": 1, "site": [3, 99]}))["estimate"].unstack()
    own = fit.group_effects()["estimate"]["site", "3"]

    def anywhere(x):
        each = shares("logit", theta, np.reshape(x, (-1, 1)), theta[4] * GRID)
        return np.average(each, 1, stats.norm.pdf(GRID)).mean(axis=0)

    np.testing.assert_allclose(found, [shares("logit", theta, 1, own), anywhere(1)], rtol=1e-4)
    x = rated("logit")["x"].to_numpy()
    slopes = (anywhere(x + 1e-4) - anywhere(x - 1e-4)) / 2e-4
    np.testing.assert_allclose(fit.effects()["estimate"].iloc[1:], slopes, atol=1e-5)

    fit.save(tmp_path / "fit.nc")
    loaded = limen.load(tmp_path / "fit.nc")
    assert (repr(loaded), loaded.checksum) == (repr(fit), fit.checksum)
    np.testing.assert_allclose(
        loaded.predict(pd.DataFrame({"x": [1]}))["estimate"], anywhere(1), rtol=1e-4
    )
    scores = loaded.simulate(pd.DataFrame({"x": [1] * 20_000}), seed=seed)["y"]
    assert_share(scores == 0, anywhere(1)[0])
    assert fit.summary(parameterisation="zero_first_threshold").index[-1] == "sd[site]"


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::limen.DataWarning")
@pytest.mark.parametrize(
    "priors", [limen.TraitPriors(), limen.TraitPriors(2, 0.7, 1.5, group_sd=2)]
)
@every_link
def test_stan_agrees_with_mpmath_far_into_both_tails(link, priors):
    table = rated(link).astype({"y": object})
    table.loc[table["y"].isin([1, 2]) & (table["judge"] == 0), "y"] = "1-2"
    fit = limen.fit_traits(FORMULA, table, link=link, method="ml")
    data, codes = fit.data.standard, fit.grouping.codes
    (block,), rows = data.layout.blocks, StageRows.of(data, codes)
    problem, coordinates = grouped_problem(rows, fit_margin(data, 0, priors), priors)
    whitening, cells = problem.whitening, data.cells[:, 0]
    points = np.tile(np.random.default_rng(0).normal(size=35), (3, 1))
    points[1:, :5] += np.linalg.solve(whitening.whitener, np.outer(np.eye(5)[0], [-45, 45])).T
    cdf, survival = {
        "probit": (mp.ncdf, lambda t: mp.ncdf(-t)),
        "logit": (mp.sigmoid, lambda t: mp.sigmoid(-t)),
        "cloglog": (lambda t: -mp.expm1(-mp.exp(t)), lambda t: mp.exp(-mp.exp(t))),
    }[link]

    def exact(white):
        theta, effects = coordinates.unpack(whitening.free(white))
        natural, sd = block.natural(theta[:-1]), np.exp(theta[-1])
        ends = np.r_[-np.inf, natural[:3], np.inf][[cells.lower, cells.upper]]
        ends = (ends - data.x @ natural[3:] - effects[codes[:, 0]]) * LAWS[link].std()
        assert np.abs(ends).min(axis=0).max() > (1 if white[0] == points[0, 0] else 12)
        log_p = mp.fsum(
            mp.log(survival(a) - survival(b) if a > 0 else cdf(b) - cdf(a)) for a, b in ends.T
        )
        unit = np.hypot(1, sd)  # of the anchor and the slope; the gaps are logs
        prior = priors.log_density(block, block.free(natural / unit))[0] - 2 * np.log(unit)
        prior += theta[-1] - sd / priors.group_sd
        steps = 1e-5 * np.eye(35)
        high, low = (
            np.hstack(coordinates.unpack(whitening.free(white + h))) for h in (steps, -steps)
        )
        jacobian = np.linalg.slogdet((high - low) / 2e-5)[1]
        return float(log_p) + prior + stats.norm.logpdf(effects, 0, sd).sum() + jacobian

    points[1:] = points[0] + (points[1:] - points[0]) / 2
    in_stan, gradient = log_density(problem.program, problem.stan_data, points)
    expected = np.array([exact(point) for point in points])
    np.testing.assert_allclose(in_stan[1:] - in_stan[0], expected[1:] - expected[0], rtol=1e-7)
    assert np.isfinite(gradient).all()


@pytest.mark.slow
def test_the_posterior_is_near_the_maximum_and_gives_arviz_its_levels():
    fit, point, table = fitted("logit", "nuts"), fitted("logit").summary(), rated("logit")
    assert_agree(mean_of(fit.estimates.values), point["estimate"], slack=0.3 * point["sd"])
    theta, effects = fit.estimates.values[1, 10], fit.groups.found[1, 10]
    expected = shares("logit", theta, table["x"], effects[table["site"]])[table.index, table["y"]]
    tree = fit.to_arviz(thin=10)
    np.testing.assert_allclose(tree.log_likelihood["scores"][1, 1], np.log(expected))
    assert fit.to_arviz(table, thin=10).log_likelihood.equals(tree.log_likelihood)
    assert set(tree.log_prior) == {"coef", "sd"}
    far = fit.predict(pd.DataFrame({"x": 9, "site": [3, 99]}))["estimate"].unstack()
    np.testing.assert_allclose(far.sum(axis=1), 1)


@pytest.mark.slow
def test_two_crossed_groups():
    fit = limen.fit_traits(f"{FORMULA} + (1 | judge)", rated("cloglog"), link="cloglog", seed=1)
    assert_recovers(fit.summary(), [-0.7, 0.3, 1.4, 0.4, 0.9, 0.3])
    assert fit.group_effects().groupby("group").size().to_dict() == {"site": 30, "judge": 6}


@pytest.mark.slow
def test_the_prior_leaves_the_thresholds_apart_when_levels_differ_much(seed):
    rng, skeleton = np.random.default_rng(seed), np.arange(400) // 4
    latent = rng.normal(0, 4, 100)[skeleton] + rng.normal(size=400)
    table = pd.DataFrame({"y": np.searchsorted([-5, -2, 2, 5], latent), "skeleton": skeleton})
    point = limen.fit_traits("y ~ (1 | skeleton)", table, method="ml").summary()
    fit = limen.fit_traits("y ~ (1 | skeleton)", table, seed=1)
    assert_agree(mean_of(fit.estimates.values), point["estimate"], slack=0.6 * point["sd"])

    # Before the data, each stage is as likely as any other, whatever the sd.
    guesses = fit.to_arviz(thin=100).prior
    first = guesses["threshold"].to_numpy().reshape(500, 4)[:, 0]
    share = stats.norm.cdf(first / np.hypot(1, guesses["sd"].to_numpy().ravel()))
    assert stats.kstest(share, stats.beta(1, 4).cdf).pvalue > 1e-4


def test_the_derivatives_of_the_prior():
    (block,), priors = fitted("logit").data.standard.layout.blocks, limen.TraitPriors()
    theta = np.array([0.3, -0.5, 0.2, 0.8, 0.4])
    _, gradient, hessian = log_prior(block, priors, theta)

    def value(theta):
        return log_prior(block, priors, theta)[0]

    np.testing.assert_allclose(gradient, approx_fprime(theta, value, centered=True), atol=1e-7)
    np.testing.assert_allclose(hessian, approx_hess(theta, value), atol=1e-5)


@pytest.mark.filterwarnings("ignore:Trait 'y' has nobody in stage 2")
def test_the_gap_of_an_empty_stage_is_about_as_uncertain_as_it_is_wide():
    table = rated("probit").replace({"y": {2: 3}})
    fit = limen.fit_traits(FORMULA, table, stages={"y": [0, 1, 2, 3]}, method="ml")
    gap = fit.estimates.combine(["gap"], np.array([[0, -1, 1, 0, 0]]))
    assert gap.sd == pytest.approx(gap.estimate, rel=0.05)  # exponential, as nobody is in it


def test_levels_that_do_not_differ_and_rows_without_one():
    table = pd.DataFrame({"y": [1, 2, 2, 3] * 10, "site": np.arange(40.0) // 4})
    table = pd.concat([table, table[:1].assign(site=np.nan)], ignore_index=True)
    with pytest.warns(limen.DataWarning) as caught:
        fit = limen.fit_traits("y ~ (1 | site)", table, method="ml")
    assert [str(w.message)[:16] for w in caught] == ["Left out 1 with ", "sd[site] is at 0"]
    np.testing.assert_allclose(fit.estimates.estimate, stats.norm.ppf([0.25, 0.75, 0.5]), atol=2e-3)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y + judge ~ (1 | site)", {}, "one trait that has stages"),
        (FORMULA, {"scale": "~ x"}, "without scale="),
        (FORMULA, {"age": "x"}, "age= is for a model of age"),
        (FORMULA, {"survey": limen.Survey("x")}, "cannot be used with survey="),
        (f"{FORMULA} + (1 | judge)", {"method": "ml"}, "cannot be integrated by quadrature"),
        ("y ~ (1 | one)", {}, "needs two or more levels"),
    ],
)
def test_faults_are_refused(formula, options, message):
    with pytest.raises(limen.InputError, match=message):
        limen.fit_traits(formula, rated("logit").assign(one=1), **options)


def test_what_takes_rows_as_independent_is_refused():
    fit = fitted("probit")
    for call in (fit.parallel_test, fit.transitions, lambda: limen.plots.latent_thresholds(fit)):
        with pytest.raises(limen.InputError, match=r"\(1 \| site\)"):
            call()
