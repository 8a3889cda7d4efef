import numpy as np
import pytest
from scipy import stats

import limen

GOMPERTZ = stats.gompertz(0.01 / 0.05, loc=15, scale=1 / 0.05)


@pytest.mark.parametrize(
    ("prior", "law"),
    [
        (limen.Gompertz(0.01, 0.05, low=15), GOMPERTZ),
        (limen.Tabulated([10, 40, 100], [0, 7, 0]), stats.triang(1 / 3, 10, 90)),
        (stats.lognorm(0.4, scale=45), stats.lognorm(0.4, scale=45)),
        (stats.norm(30, 20), stats.truncnorm(-1.5, np.inf, 30, 20)),
        (stats.beta(0.5, 0.5, 10, 80), stats.beta(0.5, 0.5, 10, 80)),
    ],
)
def test_a_trait_that_says_nothing_returns_the_prior(prior, law):
    flat = limen.TraitFit.from_parameters("T ~ Age", thresholds={"T": [0]}, coef={"T": [0]})
    found = limen.estimate_age(flat, {"T": 1}, prior=prior).summary()
    np.testing.assert_allclose(
        found.loc[0, ["median", "mean"]], [law.median(), law.mean()], atol=0.1
    )


def test_empirical_follows_the_ages_and_reaches_past_them():
    ages = GOMPERTZ.rvs(5000, random_state=0)
    prior, inside = limen.Empirical([*ages, None]), np.linspace(16, 75, 30)
    np.testing.assert_allclose(prior.pdf(inside), GOMPERTZ.pdf(inside), atol=2.5e-3)
    assert (prior.pdf([ages.min() - 5, ages.max() + 5]) > 0).all()


def test_empirical_keeps_a_crowd_of_infants():
    ages = stats.expon.rvs(size=1000, scale=2, random_state=0).round(2)
    assert limen.Empirical(ages).pdf(0) == pytest.approx(0.5, rel=0.2)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: limen.Uniform(110, 15), "youngest first"),
        (lambda: limen.Uniform(15, np.inf), "finite ages"),
        (lambda: limen.Gompertz(0.01, -1), "positive alpha and beta"),
        (lambda: limen.Tabulated([1, 2], [1, -1]), "0 or more"),
        (lambda: limen.Empirical([30, 30, 40]), "three different ages"),
        (lambda: limen.Empirical([30, "old", 40, 50]), "'old' in row 1"),
    ],
)
def test_bad_priors(make, message):
    with pytest.raises(limen.InputError, match=message):
        make()


@pytest.mark.filterwarnings("ignore::limen.DataWarning")
def test_a_saved_model_offers_its_reference_ages_by_name(buckberry, tmp_path):
    limen.fit_traits("ST + MI ~ log(Age)", buckberry, method="ml").save(tmp_path / "model.nc")
    fit, case = limen.load(tmp_path / "model.nc"), {"ST": 3, "MI": 2}
    named, known = (
        limen.estimate_age(fit, case, prior=prior).summary().iloc[0, 1:5].to_numpy(float)
        for prior in ("reference", limen.Empirical(buckberry["Age"]))
    )
    np.testing.assert_allclose(named, known, atol=0.05)
    table = limen.compare_priors(fit, case, {"own": "reference", "flat": limen.Uniform(15, 110)})
    assert table.loc[(0, "own"), "median"] == pytest.approx(named[0])
    scores = limen.cross_validate(fit, buckberry, prior="reference", folds=2, seed=1)
    assert scores.prior == "Empirical, from each training fold"


def test_reference_ages_are_pooled_and_limited():
    child, adult = limen.load("subadult"), limen.load("adult")
    ages = np.linspace(0.01, 100, 50)
    apart = [limen.ReferenceAges(fit) for fit in (child, adult)]
    pooled = sum(own.people * own.pdf(ages) for own in apart) / sum(own.people for own in apart)
    np.testing.assert_allclose(limen.ReferenceAges([child, adult]).pdf(ages), pooled, rtol=0.01)
    limited = limen.ReferenceAges(adult, 30, 60)
    assert limited.support == (30, 60)
    assert np.ptp(limited.pdf([35, 45, 55]) / apart[1].pdf([35, 45, 55])) < 1e-9
    with pytest.raises(limen.InputError, match="has no ages between 40 and 60"):
        limen.ReferenceAges(child, 40, 60)


def test_a_published_model_has_no_reference_ages():
    fit = limen.TraitFit.from_parameters(
        "T ~ log(Age)", thresholds={"T": [5, 6]}, coef={"T": [1.5]}
    )
    with pytest.raises(limen.InputError, match="does not hold the distribution"):
        limen.estimate_age(fit, {"T": 2}, prior="reference")
