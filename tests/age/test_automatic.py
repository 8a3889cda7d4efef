"""The model that chooses its own formulas."""

import numpy as np
import pandas as pd
import pytest
from scipy.interpolate import BSpline

import limen
from limen.age.automatic.terms import rises
from limen.tables import Design

pytestmark = pytest.mark.filterwarnings("ignore::limen.DataWarning")


def children(people, seed):
    """A bone that levels off and grows noisier, and a tooth that is earlier in girls."""
    rng = np.random.default_rng(seed)
    age, girl = rng.uniform(0, 20, people), rng.random(people) < 0.5
    size = 80 + 400 * np.tanh(age / 9)
    tooth = 5 * np.log(age + 0.7) + 0.9 * girl + rng.normal(size=people)
    bone = size + (3 + age) * rng.normal(size=people)
    return pd.DataFrame(
        {
            "id": np.arange(people),
            "âge (ans)": age,
            "Sex": np.where(girl, "F", "M"),
            "bone_L": bone,
            "bone_R": bone + rng.normal(0, 0.5, people),
            "tooth": np.searchsorted([2, 5, 8, 10, 12], tooth),
            "notes": rng.choice(["broken", "fine"], people),
        }
    )


@pytest.fixture(scope="module")
def fit():
    return limen.fit_age_model(children(500, 1), age="âge (ans)")


def test_the_terms_of_a_monotone_spline_are_integrals_of_hats():
    x = pd.DataFrame({"x": np.linspace(-1, 4, 51)})
    found = Design.declare(" + ".join(rises("x", 0, 3, 4))).matrix(x)[:, 1:]
    hats = BSpline([0, 0, 1, 2, 3, 3], np.eye(4), 1).antiderivative()
    np.testing.assert_allclose(found[10:41], hats(x["x"][10:41]) / hats(3), atol=1e-12)
    np.testing.assert_allclose(found[[0, -1]], [[-2, 0, 0, 0], [1, 1, 1, 3]], atol=1e-12)
    for wrong in ("rise(x, 0, 1)", "rise(x, 2, 1, 3)", "rise(x, 1, 1, 1)", "rise(x, 0, y, 2)"):
        with pytest.raises(limen.InputError, match="cannot use"):
            Design.declare(wrong)


def test_it_finds_the_traits_and_what_made_them(fit):
    choices = fit.choices()
    assert choices.index.tolist() == ["bone", "tooth"]
    assert choices.loc["bone", "curve"].startswith("monotone spline")
    assert choices.loc["bone", "noise"] != "constant"
    assert choices["covariates"].tolist() == ["none", "Sex"]
    assert choices.to_string() in repr(fit)


def test_its_curve_is_the_true_one_and_never_turns_round(fit):
    ages = np.linspace(0, 60, 121)
    people = pd.DataFrame({fit.age: np.repeat(ages, 400), "Sex": "F"})
    medians = fit.simulate(people, seed=1).groupby(fit.age)["bone"].median()
    np.testing.assert_allclose(medians.loc[:20], 80 + 400 * np.tanh(ages[:41] / 9), rtol=0.04)
    x, w = fit.model.matrices(pd.DataFrame({fit.age: ages, "Sex": "F"}))
    assert (np.diff(fit.parameters.centre.latent(x, w)[0][..., 0]) > -1e-3).all()


@pytest.mark.slow
def test_its_own_validation_is_near_that_on_new_people(fit):
    scores = limen.validate(fit, children(1500, 2), prior=limen.Uniform(0, 20))
    assert fit.errors().loc["all", "mae"] == pytest.approx(scores.summary()["mae"], rel=0.15)
    assert scores.by_age(4)["coverage"].min() > 0.92
    assert fit.errors()["people"].iloc[1:].sum() == 500


def test_it_is_an_ordinary_fit(fit, tmp_path):
    fit.save(tmp_path / "fit.nc")
    loaded, table = limen.load(tmp_path / "fit.nc"), children(150, 3)
    assert repr(loaded) == repr(fit)
    # In these folds, one refit of the noise cannot start from the one before.
    prior = limen.Uniform(0, 20)
    scores = limen.cross_validate(loaded, table, prior=prior, folds=2, workers=1, seed=103)
    assert scores.parts[0][1].fit.model.means != loaded.model.means  # chosen afresh
    assert scores.summary()["coverage"] > 0.88


@pytest.mark.slow
def test_noise_that_grows_is_covered_in_every_band(faults):
    known, test = (pd.read_csv(faults / f"growth_{part}.csv") for part in ("ref", "test"))
    scores = limen.validate(
        limen.fit_age_model(known, age="Age"), test, prior=limen.Empirical(known["Age"])
    )
    assert scores.by_age(4)["coverage"].min() >= 0.92


def test_a_small_adult_sample_keeps_the_usual_formula(buckberry):
    choices = limen.fit_age_model(buckberry, age="Age").choices()
    assert set(choices["curve"]) == {"log(Age)"}
    few = limen.fit_age_model(buckberry[::6], age="Age", traits=["MA", "AP"])
    assert few.errors().loc["all", "people"] == 30


@pytest.mark.slow
def test_slips_do_not_choose_the_formula(faults):
    clean, slipped = (
        limen.fit_age_model(faults / f"{name}.csv", age="Age") for name in ("kids", "kids_15_in_cm")
    )
    assert slipped.reference.scored["log(FDL)"] == 135
    assert slipped.choices()["noise"].equals(clean.choices()["noise"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"age": "years"}, "no column 'years'"),
        ({"traits": ["toth"]}, "Did you mean 'tooth'"),
        ({"traits": []}, "no traits to fit"),
        ({"traits": 3}, "traits= takes a list"),
        ({"covariates": ["tooth"], "traits": ["tooth"]}, "both a trait and a"),
        ({"age": "Sex"}, "numeric"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(limen.InputError, match=message):
        limen.fit_age_model(children(60, 1), **{"age": "âge (ans)"} | options)


def test_ages_may_be_classes(buckberry):
    decade = buckberry["Age"] // 10 * 10
    table = buckberry[["MA", "ST"]].assign(least=decade, most=decade + 9)
    medians = [
        limen.estimate_age(fit, buckberry, prior=limen.Uniform(15, 100)).summary()["median"]
        for fit in (
            limen.fit_age_model(table, age=("least", "most")),
            limen.fit_age_model(buckberry, age="Age", traits=["MA", "ST"]),
        )
    ]
    assert np.abs(medians[0] - medians[1]).max() < 1.5


def test_a_rare_level_does_not_silently_cost_the_covariate():
    table = children(400, 1)
    table.loc[:1, "Sex"] = "U"
    with pytest.raises(limen.InputError, match="'Sex' has 'U' for only 2 of the people"):
        limen.fit_age_model(table, age="âge (ans)", traits=["tooth"])
    fit = limen.fit_age_model(table, age="âge (ans)", traits=["tooth"], missing={"Sex": ["U"]})
    assert fit.choices().loc["tooth", "covariates"] == "Sex"
