"""Quick versions of benchmarks/bench_small_samples.py, and the results that once hung on a size."""

import numpy as np
import pandas as pd
import pytest
from draw_tools import assert_share

import limen
from benchmarks import bench_small_samples as trials

pytestmark = pytest.mark.filterwarnings("ignore::limen.DataWarning")


@pytest.mark.slow
def test_regions_from_30_simulated_people():
    found = trials.simulated(5, 0.3, "ml", references=12, cases=60)
    assert 0.92 <= found["coverage"] <= 0.98
    assert found["answered"] >= 0.99


@pytest.mark.slow
def test_regions_from_30_real_people(buckberry):
    found = trials.real(buckberry, "ml", references=6)
    assert found["coverage"] >= 0.925
    assert found["answered"] >= 0.99


@pytest.mark.slow
def test_both_methods_give_regions_of_one_width():
    table = trials.five_stages(np.linspace(18, 90, 30), 5, 0.3, np.random.default_rng(0))
    fits = (trials.fit_stages(table, method, 1, sampler=None) for method in ("ml", "nuts"))
    widths = [
        limen.estimate_age(fit, table, prior=trials.ADULTS).summary().eval("upper - lower").mean()
        for fit in fits
    ]
    assert widths[0] == pytest.approx(widths[1], rel=0.06)


@pytest.mark.slow
def test_a_large_cemetery_from_a_small_reference():
    covered = trials.cemeteries("ml", runs=8, burials=2000)
    assert_share(np.arange(8) < 8 * covered, 0.9, 1)


@pytest.mark.slow
def test_strong_correlations_are_not_shrunk(shared):
    table = pd.read_csv(shared / "data" / "bfi.csv")
    formula = " + ".join(table.filter(regex=r"^[A-Z]\d$")) + " ~ 1"
    fit = limen.fit_traits(formula, table[:200], method="ml")
    assert fit.corr.loc["N1", "N2"] == pytest.approx(0.788, abs=0.005)
    assert trials.strong_correlations(table, "ml", 5) >= 0.9

    few, pair = (limen.fit_traits(f, table[:50], method="ml") for f in (formula, "N1 + N2 ~ 1"))
    assert "smoothed" in few.describe()
    assert few.corr.loc["N1", "N2"] == pytest.approx(pair.corr.iloc[0, 1], abs=0.06)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::limen.ConvergenceWarning")
def test_nor_does_the_posterior_shrink_them(shared):
    items = pd.read_csv(shared / "data" / "bfi.csv").filter(regex=r"^[AEN]\d$")[:200]
    formula = " + ".join(items) + " ~ 1"
    plain, posterior = (
        limen.fit_traits(formula, items, seed=1, **trials.fitting(method)).corr.to_numpy()
        for method in ("ml", "nuts")
    )
    strong = (np.abs(plain) > 0.45) & (plain < 1)
    assert np.mean(np.abs(posterior[strong]) - np.abs(plain[strong])) == pytest.approx(0, abs=0.025)


def test_an_empty_cell_does_not_weaken_a_correlation():
    counts = 40, 0, 20, 40
    table = pd.DataFrame(
        {"a": np.repeat([1, 1, 2, 2], counts), "b": np.repeat([1, 2, 1, 2], counts)}
    )
    found = limen.fit_traits("a + b ~ 1", table, method="ml").summary().loc["corr[a,b]"]
    assert found["estimate"] >= 0.92
    assert found["lower"] < 0.937 < found["upper"]


@pytest.mark.slow
def test_no_result_jumps_at_a_ninth_trait(buckberry, svad):
    teeth = ["man_M1", "man_M2", "max_M1", "max_M2"]
    children = svad[["agey", *(f"{tooth}_L" for tooth in teeth)]].rename(columns={"agey": "Age"})
    table, medians = pd.concat([buckberry, children], ignore_index=True), []
    for extra in teeth[:3], teeth:
        formula = " + ".join(["TO", "ST", "MI", "MA", "AP", *extra]) + " ~ log(Age + 0.75)"
        fit = limen.fit_traits(formula, table, missing=[-1], method="ml")
        ages = limen.estimate_age(fit, buckberry, prior=limen.Empirical(buckberry["Age"]))
        medians.append(ages.summary()["median"])
    assert np.abs(medians[0] - medians[1]).max() < 0.5
    assert ages.summary()["mean"].mean() == pytest.approx(buckberry["Age"].mean(), abs=1.5)


def test_the_order_of_traits_moves_no_limit(buckberry):
    first, second = (
        limen.estimate_age(
            limen.fit_traits(f"{traits} ~ log(Age)", buckberry, method="ml"),
            buckberry,
            prior=limen.Uniform(15, 110),
        ).summary()
        for traits in ("TO + ST + MI + MA + AP", "AP + MI + TO + MA + ST")
    )
    assert (first - second).abs().max().max() < 0.1


def test_a_code_is_never_age(faults):
    fit = limen.fit_traits("notch ~ Sex", faults / "sex_only.csv", method="ml")
    assert "aged" not in fit.describe()
    with pytest.raises(limen.InputError, match="does not know which variable is age"):
        limen.estimate_age(fit, {"notch": 2}, prior=limen.Uniform(0, 1))


def test_a_lone_predictor_goes_by_its_own_name():
    table = limen.datasets.auricular_simulated().rename(columns={"Age": "BMI"})
    fit = limen.fit_traits("ST ~ BMI", table, method="ml")
    assert "with BMI" in fit.describe()
    assert repr(limen.estimate_age(fit, {"ST": 2}, prior=trials.ADULTS)).startswith(
        "Estimates of BMI"
    )


def test_a_pair_that_nobody_has_is_named(faults):
    with pytest.warns(limen.DataWarning, match="pubis, rib. .* not estimable from the data"):
        limen.fit_traits("pubis + rib ~ log(Age)", faults / "never_together.csv", method="ml")


def test_an_empirical_prior_of_the_same_table_gives_no_warning(faults):
    table = pd.read_csv(faults / "young_unscored.csv")
    fit = limen.fit_traits("y ~ Age", table, method="ml")
    with pytest.warns(limen.DataWarning, match="Left out 12") as warned:
        limen.cross_validate(fit, table, prior=limen.Empirical(table["Age"]), folds=3, seed=1)
    assert len(warned) == 1


def test_skewed_quantities_are_given_by_their_median(faults, buckberry):
    table = faults / "mean_unstable.csv"
    fit = limen.fit_counts("y ~ 1", table, family="negative_binomial", freq="n", seed=1)
    assert fit.summary().loc["mean", "estimate"] == np.median(fit.estimates["mean"])
    hazard = limen.fit_mortality(limen.load("auricular"), buckberry[:40], seed=1).hazard([80])
    assert hazard.eval("lower < estimate < upper / 2").item()
