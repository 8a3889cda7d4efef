"""What follows an ordinal regression, against formulas written out with SciPy."""

from functools import cache

import arviz_stats
import numpy as np
import pandas as pd
import pytest
from draw_tools import Noisy, assert_agree, assert_share
from scipy import special, stats
from trait_tools import LAWS, linked_table

import limen

TABLE = linked_table("logit", 150, 4)[0]
every_link = pytest.mark.parametrize("link", LAWS)


@cache
def fitted(link, method="ml"):
    sampler = limen.Sampler(chains=2, draws=600)
    return limen.fit_traits(
        "A ~ x + group", TABLE, link=link, method=method, sampler=sampler, seed=1
    )


def design(table):
    return np.column_stack([table["x"], table["group"] == "b", table["group"] == "c"])


def shares(link, theta, table, tilt=0):
    """(row, stage). `tilt` moves the second threshold."""
    t = theta[:2] - (design(table) @ theta[2:5])[:, None] + np.outer(tilt, [0, 1])
    return np.diff(LAWS[link].cdf(t), prepend=0, append=1)


def slopes(function, theta):
    steps = 1e-5 * np.eye(len(theta))
    return np.array([function(theta + h) - function(theta - h) for h in steps]) / 2e-5


def assert_delta_method(table, function, fit):
    theta, covariance = fit.estimates.estimate, fit.estimates.covariance
    gradient = slopes(function, theta)
    np.testing.assert_allclose(table["estimate"], function(theta), rtol=1e-6)
    np.testing.assert_allclose(table["sd"] ** 2, np.diag(gradient.T @ covariance @ gradient), 1e-4)


@every_link
def test_predicted_probabilities(link):
    fit, new = fitted(link), TABLE.iloc[[7, 3, 7, 50]].set_axis(list("zyxw"))
    assert_delta_method(fit.predict(new), lambda theta: shares(link, theta, new).ravel(), fit)
    wide = fit.predict()["estimate"].unstack()
    np.testing.assert_allclose(wide, shares(link, fit.estimates.estimate, TABLE))
    assert list(wide) == ["1", "2", "3"]


def test_a_rare_stage_keeps_its_digits():
    fit, far = fitted("logit"), pd.DataFrame({"x": [-200, 200], "group": "a"})
    low, high, slope = fit.estimates.estimate[:3]
    expected = special.expit([-200 * slope - high, low - 200 * slope])
    np.testing.assert_allclose(fit.predict(far)["estimate"].iloc[[2, 3]], expected)


def test_one_of_several_traits_with_a_scale():
    fit = limen.fit_traits("B + A ~ x", TABLE, link="logit", scale="A ~ x", method="ml")
    found = fit.summary()["estimate"]
    sd = np.exp(found["scale[A,x]"] * (TABLE["x"] - TABLE["x"].mean()))
    expected = special.expit((found["threshold[A,1]"] - found["coef[A,x]"] * TABLE["x"]) / sd)
    np.testing.assert_allclose(fit.predict(trait="A")["estimate"].unstack()["1"], expected)
    assert fit.effects().filter(like="ratio", axis=0).index.tolist() == ["odds_ratio[B,x]"]


def test_given_parameters_predict_exactly():
    fit = limen.TraitFit.from_parameters("y ~ x", thresholds={"y": [0, 1]}, coef={"y": [2]})
    found = fit.predict(pd.DataFrame({"x": [0.25]}))
    np.testing.assert_allclose(found["lower"], np.diff(stats.norm.cdf([-99, -0.5, 0.5, 99])))


@every_link
def test_effects(link):
    fit, effects = fitted(link), fitted(link).effects()

    def change(theta, before, after):
        low, high = (shares(link, theta, TABLE.assign(**own)) for own in (before, after))
        return (high - low).mean(axis=0)

    def marginal(theta):
        by_x = change(theta, {"x": TABLE["x"] - 1e-4}, {"x": TABLE["x"] + 1e-4}) / 2e-4
        return np.r_[by_x, *(change(theta, {"group": "a"}, {"group": g}) for g in "bc")]

    names = [f"marginal[{t},A={k}]" for t in ("x", "group[T.b]", "group[T.c]") for k in "123"]
    assert_delta_method(effects.loc[names], marginal, fit)
    ratios = effects.drop(names)
    if link == "probit":
        assert ratios.empty
    else:
        name, sign = ("odds_ratio", 1) if link == "logit" else ("hazard_ratio", -1)
        assert ratios.index[0] == f"{name}[A,x]"
        assert_delta_method(ratios, lambda theta: np.exp(sign * theta[2:]), fit)


@every_link
def test_the_test_of_parallel_slopes_is_the_textbook_score_test(link):
    table = fitted(link).parallel_test().loc["A"]
    for term, columns in {"x": [0], "group": [1, 2], "all": [0, 1, 2]}.items():

        def log_shares(theta, columns=columns):
            return np.log(shares(link, theta, TABLE, design(TABLE)[:, columns] @ theta[5:]))

        null = np.r_[fitted(link).estimates.estimate, np.zeros(len(columns))]
        scores = slopes(log_shares, null)
        total = scores[:, TABLE.index, TABLE["A"] - 1].sum(axis=1)
        information = np.einsum("ink,jnk,nk->ij", scores, scores, np.exp(log_shares(null)))
        statistic = total @ np.linalg.solve(information, total)
        expected = statistic, len(columns), stats.chi2.sf(statistic, len(columns))
        np.testing.assert_allclose(table.loc[term], expected, rtol=1e-4)


def test_aic_is_that_of_clm(shared, regression):
    table = shared / "data" / "wine.csv"
    fit = limen.fit_traits("rating ~ temp + contact", table, link="logit", method="ml")
    assert fit.aic == pytest.approx(12 - 2 * regression["wine_logit"]["loglik"])
    assert limen.fit_traits("A + B + M ~ x", TABLE, continuous="M", method="ml").aic is None


@pytest.mark.slow
def test_the_posterior_for_arviz():
    fit = fitted("logit", "nuts")
    tree, draws = fit.to_arviz(), fit.estimates.pooled
    each = np.array([shares("logit", theta, TABLE) for theta in draws])
    np.testing.assert_allclose(fit.predict()["estimate"], each.mean(axis=0).ravel())
    np.testing.assert_allclose(fit.predict()["lower"], np.quantile(each, 0.025, axis=0).ravel())
    log_p = np.log(each[:, TABLE.index, TABLE["A"] - 1])
    np.testing.assert_allclose(tree.log_likelihood["scores"].values.reshape(log_p.shape), log_p)
    assert fit.loo().elpd == pytest.approx(arviz_stats.loo(tree).elpd)
    np.testing.assert_array_equal(tree.observed_data["scores"], TABLE["A"])
    lowest, chance = tree.posterior_predictive["scores"].values == 1, each[..., 0]
    error = np.sqrt(np.sum(chance * (1 - chance), axis=0))
    assert_agree(Noisy(lowest.sum(axis=(0, 1)), error), chance.sum(axis=0))
    assert tree.prior_predictive["scores"].shape == (1, 500, len(TABLE))

    # The prior as the manual states it, in sds of the logistic.
    x, coef = design(TABLE), draws[:, 2:] / stats.logistic.std()
    cuts = draws[:, :2] / stats.logistic.std() - (coef @ x.mean(axis=0))[:, None]
    variance = 1 + (x @ coef.T).var(axis=0)
    log_prior = stats.norm.logpdf(cuts.T, 0, np.sqrt(variance)).sum(axis=0) - 2.5 * np.log(variance)
    log_prior += stats.norm.logpdf(coef * x.std(axis=0), 0, 10).sum(axis=1)
    assert np.ptp(tree.log_prior["coef"].values.ravel() - log_prior) < 1e-8


@pytest.mark.parametrize("priors", [None, limen.TraitPriors(threshold=2, gap=0.5, coef=1)])
def test_prior_draws_follow_the_manual(priors, seed):
    table = TABLE.assign(x=stats.zscore(TABLE["x"]))
    fit = limen.fit_traits("A ~ x", table, method="ml", priors=priors)
    low, high, slope = fit._prior()[0].random(np.empty((4000, 0)), np.random.default_rng(seed)).T
    if priors:
        assert_share(np.c_[low + high < 4, slope < 1], stats.norm.cdf(1))
        assert_share(high - low < 0.5, 0.5)
    else:
        r = np.linspace(0, 1, 10_000, endpoint=False)
        tail = stats.norm.pdf(r / np.sqrt(1 - r * r), 0, 10)
        assert_share(np.abs(slope) / np.hypot(1, slope) < 0.5, tail[r < 0.5].sum() / tail.sum())
        assert_share(stats.norm.cdf(low / np.hypot(1, slope)) < 0.5, 0.75)  # the least of two


def test_replicates_of_several_traits_keep_their_blanks():
    table = TABLE.assign(B=TABLE["B"].mask(TABLE.index < 20))
    sampler = limen.Sampler(chains=2)
    fit = limen.fit_traits("B + M ~ x", table, continuous="M", sampler=sampler, seed=1)
    tree = fit.to_arviz(thin=20)
    np.testing.assert_allclose(tree.observed_data["M"], table["M"], rtol=1e-6)
    assert (np.isnan(tree.posterior_predictive["B"].values) == table["B"].isna().to_numpy()).all()
    means = tree.posterior_predictive["M"].values.mean(axis=-1).ravel()
    assert_agree(Noisy(means.mean(), means.std() / np.sqrt(len(means))), table["M"].mean())


def test_what_cannot_be_answered_says_why(tmp_path):
    fit = fitted("logit")
    fit.save(tmp_path / "fit.nc")
    loaded = limen.load(tmp_path / "fit.nc")
    pd.testing.assert_frame_equal(loaded.effects(TABLE), fit.effects())
    slopes = limen.fit_traits("TO ~ Age", limen.datasets.transverse(), method="ml").non_parallel()
    for call, message in [
        (loaded.predict, "holds no rows"),
        (fit.loo, "needs posterior draws"),
        (lambda: fit.predict(TABLE.assign(x=np.nan)), "Column 'x' is blank"),
        (lambda: fit.parallel_test("dose"), "no term 'dose'. Its terms are x, group"),
        (slopes.predict, "use fit.stage_probabilities"),
    ]:
        with pytest.raises(limen.InputError, match=message):
            call()
    with pytest.warns(limen.DataWarning, match="three or more stages"):
        assert limen.fit_traits("B ~ x", TABLE, method="ml").parallel_test()["p"].isna().all()
