import numpy as np
import pandas as pd
import pytest
from scipy import stats
from trait_tools import staged_table, with_basis

import limen
from limen import InputError, TraitFit, Uniform
from limen.age.drift import Drift
from limen.age.reference.fit_drift import estimate_drift

LIMITS = ["mode", "median", "mean", "lower", "upper"]


def assert_posterior(fit, case, exact, **options):
    ages = limen.estimate_age(fit, case, prior=Uniform(*exact["prior"]), **options)
    found = [*ages.summary().loc[0, LIMITS], ages.quantile(0.025)[0], ages.quantile(0.975)[0]]
    expected = [*(exact[key] for key in LIMITS[:3]), *exact["hpd95"], exact["q025"], exact["q975"]]
    np.testing.assert_allclose(found, expected, atol=0.05)


def test_one_trait_agrees_with_quadrature(values):
    exact = values["recomputed"]["age_posterior_TO"]["values"]
    fits = {
        "bugs_coefficients": limen.datasets.published("bugs"),
        "printed_vglm_coefficients": limen.datasets.published("vglm"),
    }
    best = values["recomputed"]["probit_log_age"]["values"]["TO"]
    given = {"thresholds": {"TO": best["thresholds"]}, "coef": {"TO": best["slope"]}}
    fits["exact_mle"] = TraitFit.from_parameters("TO ~ log(Age)", **given)
    for name, stages in exact.items():
        for stage, posterior in stages.items():
            assert_posterior(fits[name], {"TO": stage}, posterior)


def test_two_traits_agree_with_quadrature(values):
    exact = values["recomputed"]["age_posterior_bivariate_1_2"]["values"]
    case, p = {"TO": 1, "ST": 2}, values["recomputed"]["bivariate_mle"]["values"]["mle"]
    assert_posterior(limen.datasets.published("bivariate"), case, exact["printed_parameters"])
    best = TraitFit.from_parameters(
        "TO + ST ~ log(Age)",
        thresholds={"TO": p[:3], "ST": p[4:8]},
        coef={"TO": p[3], "ST": p[8]},
        corr=[[1, p[9]], [p[9], 1]],
    )
    assert_posterior(best, case, exact["exact_mle"])


def test_five_traits_agree_with_quadrature(values):
    fit = limen.datasets.published("five")
    for stages, exact in values["recomputed"]["age_posterior_quint"]["values"].items():
        case = dict(zip(fit.traits, stages.split(","), strict=True))
        assert_posterior(fit, case, exact["dependent"])
        assert_posterior(fit, case, exact["independent"], independent=True)
        for trait, posterior in exact["single_trait"].items():
            assert_posterior(fit, case, posterior, traits=[trait])


def test_parameter_uncertainty_is_the_average_over_all_draws():
    fit, ages = with_basis(limen.load("auricular"), drift=None), np.linspace(15, 110, 381)
    draws = fit.to_arviz().posterior
    cut = draws["threshold"].sel(transition="ST,1").values.reshape(-1, 1)
    slope = draws["coef"].sel(trait="ST", term="log(Age)").values.reshape(-1, 1)
    curve = stats.norm.cdf(cut - slope * np.log(ages)).mean(axis=0)
    expected = np.trapezoid(ages * curve, ages) / np.trapezoid(curve, ages)
    found = limen.estimate_age(fit, {"ST": 1}, prior=Uniform(15, 110), traits="ST").summary()
    assert found["mean"][0] == pytest.approx(expected, abs=0.05)
    plugged = stats.norm.cdf(cut.mean() - slope.mean() * np.log(ages))
    assert abs(expected - np.trapezoid(ages * plugged, ages) / np.trapezoid(plugged, ages)) > 0.2


@pytest.mark.parametrize("traits", [2, 12])
@pytest.mark.parametrize(("age", "sd"), [(0.3, 0.05), (10, 0.2)])
def test_sharp_measurements_give_the_conjugate_normal(traits, age, sd):
    names = [f"M{d}" for d in range(traits)]
    fit = TraitFit.from_parameters(
        f"{' + '.join(names)} ~ Age",
        coef=dict.fromkeys(names, (50, 2)),
        sd=dict.fromkeys(names, sd),
        corr=0.5 + 0.5 * np.eye(traits),
    )
    ages = limen.estimate_age(fit, dict.fromkeys(names, 50 + 2 * age), prior=Uniform(0, 21))
    reach = 1.96 * sd / 2 * np.sqrt(0.5 + 0.5 / traits)
    expected = [age, age, age, age - reach, age + reach]
    np.testing.assert_allclose(ages.summary().loc[0, LIMITS], expected, atol=reach / 25)


def test_a_region_may_have_two_pieces():
    fit = TraitFit.from_parameters("M ~ I((Age - 50)^2)", coef={"M": [0, 1]}, sd={"M": 40})
    ages = limen.estimate_age(fit, pd.DataFrame({"M": [400, 0]}, ["a", "b"]), prior=Uniform(0, 100))
    regions = ages.regions()
    assert ages.summary()["pieces"].tolist() == [2, 1]
    assert regions.index.tolist() == ["a", "a", "b"]
    np.testing.assert_allclose(regions.mean(axis=1), [30.2, 69.8, 50], atol=0.2)


def test_unknown_sex_is_averaged_over():
    fit = TraitFit.from_parameters(
        "M ~ Age + Sex", coef={"M": [0, 1, 10]}, sd={"M": 2}, levels={"Sex": ["F", "M"]}
    )
    cases = pd.DataFrame({"M": 50, "Sex": ["F", "M", None], "Age": "never read"})
    ages = limen.estimate_age(fit, cases, prior=Uniform(0, 100))
    np.testing.assert_allclose(ages.summary()["mean"], [50, 40, 45], atol=0.01)
    np.testing.assert_allclose(ages.density.iloc[2], ages.density[:2].mean(), atol=5e-4)


def test_density_runs_over_the_prior_and_integrates_to_one():
    cases = limen.datasets.first_rows().set_axis(list("aabcdefghi"))
    density = limen.estimate_age(limen.load("auricular"), cases, prior=Uniform(0, 110)).density
    assert (density.index.tolist(), density.columns[[0, -1]].tolist()) == (
        list(cases.index),
        [0, 110],
    )
    np.testing.assert_allclose(np.trapezoid(density, density.columns), 1)


def test_a_case_does_not_depend_on_its_companions():
    table, formula = staged_table(150, 10, 1)
    fit = limen.fit_traits(formula, table, method="ml", drift=False)
    together = limen.estimate_age(fit, table[:20], prior=Uniform(15, 100)).summary()
    alone = limen.estimate_age(fit, table[7:8], prior=Uniform(15, 100)).summary()
    np.testing.assert_allclose(alone, together[7:8], atol=0.01)


def test_drift_shifts_and_widens_a_normal_likelihood():
    grid = np.linspace(0, 100, 513)
    kernel = Drift((0, 100), (2, 2), (3, 3), (0, 100)).kernel(grid, grid)
    expected = sum(
        share * stats.norm.pdf(grid + 2, 50, np.hypot(4, sd))
        for share, sd in ((0.96, 3), (0.04, 9))
    )
    np.testing.assert_allclose(stats.norm.pdf(grid, 50, 4) @ kernel, expected, atol=1e-4)


@pytest.mark.slow
def test_drift_is_recovered_from_curves():
    rng, grid = np.random.default_rng(0), np.linspace(0, 120, 513)
    ages = rng.uniform(20, 90, 3000)
    apparent = ages + 1 + ages / 15 * rng.normal(size=3000) + 2 * rng.normal(size=3000)
    drift = estimate_drift(grid, stats.norm.logpdf(grid, apparent[:, None], 2), ages)
    np.testing.assert_allclose(drift.spread[1:3], np.array(drift.ages[1:3]) / 15, rtol=0.15)
    np.testing.assert_allclose(drift.shift[1:3], 1, atol=0.5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prior": None}, "prior= has no default.*Uniform.*Gompertz.*Empirical"),
        ({"prior": Uniform}, "prior= cannot be"),
        ({"prior": stats.norm([30, 40])}, "one distribution"),
        ({"prior": limen.Tabulated([15, 60, 60.002, 60.004, 110], [0, 0, 1, 0, 0])}, "too fine"),
        ({"independent": "no"}, "True or False"),
        ({"traits": []}, "one or more of TO"),
        ({"fit": "auricular"}, "need a trait model"),
    ],
)
def test_bad_arguments(options, message):
    given = {"fit": limen.datasets.published("bugs"), "cases": {"TO": 2}, "prior": Uniform(15, 90)}
    with pytest.raises(InputError, match=message):
        limen.estimate_age(**given | options)


def test_a_dict_needs_no_note_on_the_traits_that_it_leaves_out():
    ages = limen.estimate_age(limen.load("auricular"), {"ST": 3}, prior="reference")
    assert ages.notes == ()
