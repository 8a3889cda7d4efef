import mpmath as mp
import numpy as np
import pandas as pd
import pytest
from draw_tools import Noisy, assert_agree, mean_of, sd_of
from scipy import stats
from stan_tools import log_density
from trait_tools import COLLAPSED, FIVE, LAWS, MIXED, mixed_table

import limen
from limen.numerics.ghk import ghk_log_weights
from limen.traits import TraitOptions, approximate_posterior
from limen.traits.ml.search import fit_margins
from limen.traits.model.priors import TraitPriors
from limen.traits.nuts.problem import trait_problem

QUICK = limen.Sampler(chains=2, draws=100, retries=0)


@pytest.fixture(scope="module")
def five(buckberry):
    return limen.fit_traits(FIVE, buckberry, stages=COLLAPSED, seed=1)


def stan_problem(fit, priors, paced=True):
    options = TraitOptions(method="nuts", priors=priors, paced=paced)
    margins = fit_margins(fit.data.standard, priors)
    point = approximate_posterior(fit.data.standard, margins.penalised, options)
    problem, coordinates = trait_problem(fit.data.standard, point, options, regular=False)
    return problem, coordinates, point


def log_factor_prior(corr, loadings):
    """The default prior of a correlation matrix, as the manual states it."""
    above = np.triu_indices(len(corr), 1)
    fisher, products = np.arctanh(corr[above]), np.outer(loadings, loadings)[above]
    pattern = products / np.sqrt(np.mean(products**2))
    (strength,) = np.linalg.lstsq(pattern[:, None], fisher)[0]
    scatter = stats.t(4, scale=0.12).logpdf(fisher - strength * pattern).sum()
    return scatter + np.log1p(-(np.tanh(strength) ** 2)) - np.log1p(-(corr[above] ** 2)).sum()


@pytest.mark.slow
def test_five_traits_agree_with_a_long_run(buckberry, shared):
    flat = limen.TraitPriors.flat()
    five = limen.fit_traits(FIVE, buckberry, stages=COLLAPSED, priors=flat, seed=1)
    long = pd.read_csv(shared / "reference" / "five_trait_posterior.csv", index_col=0)
    summary = five.summary()
    assert summary.index.tolist() == long.index.tolist()
    # The long run had other priors, which move the means by a little.
    error, draws = long["sd"] / np.sqrt(long["ess_bulk"]), five.estimates.values
    assert_agree(mean_of(draws), Noisy(long["mean"], error), slack=0.15 * long["sd"])
    assert_agree(sd_of(draws), Noisy(long["sd"], error))
    assert summary["r_hat"].max() < 1.01
    assert (five.diagnostics.converged, five.diagnostics.divergences) == (True, 0)


@pytest.mark.slow
def test_the_shipped_model_is_that_posterior(five):
    shipped, fresh = limen.load("auricular").estimates.values, five.estimates.values
    assert_agree(mean_of(shipped), mean_of(fresh))
    assert_agree(sd_of(shipped), sd_of(fresh))


@pytest.mark.parametrize(
    ("priors", "paced"),
    [
        (TraitPriors(), True),
        (TraitPriors(), False),
        (TraitPriors(threshold=2, gap=0.7, coef=1.5, scale=0.4, log_sd=0.8, lkj=3), True),
    ],
    ids=["default", "without age", "chosen"],
)
@pytest.mark.parametrize("link", ["probit", "logit", "cloglog"])
def test_stan_and_numpy_give_one_log_density(priors, paced, link):
    """With every position at 0, each latent value is at the median of its interval."""
    fit = limen.fit_traits(table=mixed_table(80, 5)[0], link=link, method="ml", **MIXED)
    problem, coordinates, point = stan_problem(fit, priors, paced)
    sample, layout, pick = fit.data.standard, fit.data.standard.layout, coordinates.order

    def in_numpy(white):
        flat = coordinates.natural(problem.whitening.free(white))
        parameters = layout.unpack(flat)
        corr = parameters.corr[0][np.ix_(pick, pick)]
        edges = parameters.edges(sample.cells, sample.x, sample.w, pick)
        cholesky = np.linalg.cholesky(corr)[..., None]
        total = ghk_log_weights(*edges, cholesky, np.full((3, 1), 0.5))[0].sum()
        for block, at in layout.parts:
            total += priors.log_density(block, block.free(flat[at]))[0]
            total -= block.free(flat[at])[block.gaps].sum()  # back to the natural scale
        if priors.lkj:
            total += (priors.lkj - 1) * np.linalg.slogdet(corr)[1]
        elif not paced:  # Barnard, McCulloch and Meng's density for 4 traits on 5 df
            minors = [np.delete(np.delete(corr, d, 0), d, 1) for d in range(4)]
            total += 5 * np.linalg.slogdet(corr)[1] - 2.5 * np.linalg.slogdet(minors)[1].sum()
        else:
            total += log_factor_prior(parameters.corr[0], point.factor.loadings)
        steps = 1e-4 * np.eye(len(white))
        jacobian = (
            coordinates.natural(problem.whitening.free(white + steps))
            - coordinates.natural(problem.whitening.free(white - steps))
        ) / 2e-4
        return total + np.linalg.slogdet(jacobian)[1]

    starts = [problem.start(np.random.default_rng(seed)) for seed in range(5)]
    points = [np.r_[start["white"], 0 * start["position"]] for start in starts]
    in_stan = log_density(problem.program, problem.stan_data, points)[0]
    assert np.ptp(in_stan) > 3
    assert np.ptp(in_stan - [in_numpy(start["white"]) for start in starts]) < 1e-3


def test_stan_agrees_with_mpmath_far_into_both_tails():
    rng = np.random.default_rng(0)
    x = rng.uniform(-10, 10, 3000)
    y = np.searchsorted([-1, 0, 1], 1.5 * x + rng.normal(size=3000))
    x, y = np.r_[x[:3000], -10, -10, 10, 10], np.r_[y, 3, 2, 0, 1]
    with pytest.warns(limen.DataWarning, match="rows 3000, 3001, 3002, 3003"):
        fit = limen.fit_traits("y ~ x", pd.DataFrame({"x": x, "y": y}), method="ml")
    flat = TraitPriors(threshold=1e9, gap=1e9, coef=1e9)
    problem, coordinates, _ = stan_problem(fit, flat)
    points = np.array([[0, 0, 0, 0], [0, 0, 0, 50.0]])

    def exact(white):
        *cuts, slope = fit.data.restore(coordinates.natural(problem.whitening.free(white)))
        ends = np.array([-np.inf, *cuts, np.inf])[[y, y + 1]] - slope * x
        ends = np.where(ends[0] > 0, -ends[::-1], ends)
        assert ends[1].min() < (-20 if white.any() else -6)
        log_p = mp.fsum(mp.log(mp.ncdf(b) - mp.ncdf(a)) for a, b in ends.T)
        knee = problem.data["knee"][1:3]
        return float(log_p) + np.log(-np.expm1(-np.diff(cuts) / knee)).sum()

    in_stan = log_density(problem.program, problem.stan_data, points)[0]
    np.testing.assert_allclose(in_stan, [exact(point) for point in points], rtol=1e-9)


@pytest.mark.filterwarnings("ignore::limen.DataWarning")
@pytest.mark.parametrize(
    ("link", "cdf", "low", "high"),
    [
        ("logit", lambda t: 1 / (1 + mp.exp(-t)), -90, 90),
        ("cloglog", lambda t: -mp.expm1(-mp.exp(min(t, 50))), -90, 4.5),
    ],
    ids=["logit", "cloglog"],
)
def test_a_link_agrees_with_mpmath_far_into_both_tails(link, cdf, low, high):
    rng = np.random.default_rng(0)
    x = rng.normal(size=1000)
    y = np.searchsorted([-1, 0, 1], x + LAWS[link].rvs(size=1000, random_state=rng))
    x, y = np.r_[x, -low, -low, -high, -high], np.r_[y, 0, 1, 2, 3]
    fit = limen.fit_traits("y ~ x", pd.DataFrame({"x": x, "y": y}), link=link, method="ml")
    problem, coordinates, _ = stan_problem(fit, TraitPriors(threshold=1e9, gap=1e9, coef=1e9))
    whitening, knee = problem.whitening, problem.data["knee"][1:3]
    # The four strays flatten the fit. At the true slope they lie as far out as they were put.
    steeper = (1 - fit.estimates.estimate[3]) / fit.data.matrix[3, 3]
    points = np.array([np.zeros(4), np.linalg.solve(whitening.whitener, [0, 0, 0, steeper])])

    def exact(white):
        *cuts, slope = fit.data.restore(coordinates.natural(whitening.free(white)))
        ends = np.array([-np.inf, *cuts, np.inf])[[y, y + 1]] - slope * x
        with mp.workdps(250):
            log_p = mp.fsum(mp.log(cdf(mp.mpf(b)) - cdf(mp.mpf(a))) for a, b in ends.T)
        gaps = np.diff(cuts) / LAWS[link].std()
        return float(log_p) + np.log(-np.expm1(-gaps / knee)).sum()

    in_stan, gradient = log_density(problem.program, problem.stan_data, points)
    np.testing.assert_allclose(in_stan, [exact(point) for point in points], rtol=1e-9)
    assert np.isfinite(gradient).all()


@pytest.mark.slow
def test_mixed_traits_agree_with_maximum_likelihood():
    table = mixed_table(400, 6)[0]
    posterior = limen.fit_traits(table=table, sampler=limen.Sampler(chains=2), seed=1, **MIXED)
    point = limen.fit_traits(table=table, method="ml", **MIXED).summary()
    assert posterior.diagnostics.converged
    # The pairwise likelihood is less efficient than the whole one, so the two truly differ.
    draws = posterior.estimates.values
    assert_agree(mean_of(draws), point["estimate"], slack=0.85 * point["sd"])
    assert_agree(sd_of(draws), point["sd"], slack=0.15 * point["sd"])


def test_the_seed_fixes_the_draws_whatever_the_order_of_rows(buckberry):
    # The order changes how sums are rounded, and a long chain would magnify that without limit.
    sampler = limen.Sampler(chains=2, warmup=5, draws=5, max_depth=3, retries=0)

    def draws(table, seed):
        with pytest.warns(limen.ConvergenceWarning):
            fit = limen.fit_traits("ST + MA ~ Age", table, sampler=sampler, seed=seed)
        return fit.estimates.values

    first = draws(buckberry, 3)
    assert np.array_equal(first, draws(buckberry, 3))
    assert np.allclose(first, draws(buckberry[::-1], 3), atol=1e-5)
    assert not np.allclose(first, draws(buckberry, 4), atol=1e-3)


def test_priors_can_be_changed(buckberry):
    fit = limen.fit_traits("ST ~ Age", buckberry, priors=limen.TraitPriors(coef=0.001), seed=1)
    assert_agree(sd_of(fit.estimates["coef"] * buckberry["Age"].std(ddof=0)), 0.001)


def test_an_unconverged_fit_says_so_everywhere(buckberry, tmp_path):
    with pytest.warns(limen.ConvergenceWarning, match="ESS"):
        limen.fit_traits("ST ~ Age", buckberry, sampler=QUICK, seed=1).save(tmp_path / "fit.nc")
    fit = limen.load(tmp_path / "fit.nc")
    assert "NOT CONVERGED" in repr(fit)
    with pytest.warns(limen.ConvergenceWarning):
        tables = (
            fit.summary(),
            limen.estimate_age(fit, {"ST": 2}, prior=limen.Uniform(15, 90)).summary(),
        )
    assert not any(table["converged"].any() for table in tables)


# One person's Pareto k is about 0.7, so whether ArviZ warns of it hangs on the draws.
@pytest.mark.filterwarnings("ignore:Estimated shape parameter of Pareto:UserWarning:arviz_stats")
@pytest.mark.slow
def test_loo_uses_each_persons_marginal_likelihood(five, buckberry, tmp_path):
    from arviz_stats import loo

    tree = five.to_arviz(thin=4)
    # Given the latent values, each person would count as several parameters, with a high k.
    found = loo(tree, pointwise=True)
    assert found.p < 1.5 * len(five.summary())
    assert found.pareto_k.quantile(0.9) < 0.5

    draw, person = tree.posterior.isel(chain=1, draw=7), buckberry.iloc[6]
    stages = [person["TO"] - 2, *(person[["ST", "MI", "MA", "AP"]] - 1)]
    cuts = np.split(draw["threshold"].values, [3, 7, 9, 11])
    ends = np.array(
        [np.r_[-np.inf, c, np.inf][k : k + 2] for c, k in zip(cuts, stages, strict=True)]
    )
    corr = np.eye(5) / 2
    corr[np.triu_indices(5, 1)] = draw["corr"].values
    law = stats.multivariate_normal(
        draw["coef"].values[:, 0] * np.log(person["Age"]), corr + corr.T
    )
    expected = np.log(law.cdf(ends[:, 1], lower_limit=ends[:, 0], rng=0))
    assert tree.log_likelihood["scores"][1, 7, 6] == pytest.approx(expected, abs=0.02)

    five.save(tmp_path / "fit.nc")
    loaded = limen.load(tmp_path / "fit.nc")
    assert "log_likelihood" not in loaded.to_arviz()
    assert loaded.to_arviz(buckberry, thin=4).log_likelihood.equals(tree.log_likelihood)
