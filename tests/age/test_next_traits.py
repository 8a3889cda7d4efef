"""The expected gain from one more trait, against scoring it on simulated people."""

import numpy as np
import pandas as pd
import pytest
from casework_tools import children_model, staged_model

import limen

pytestmark = pytest.mark.filterwarnings("ignore::limen.DataWarning")


def widths(model, cases, prior):
    pieces = limen.estimate_age(model, cases, prior=prior).regions()
    return (pieces["upper"] - pieces["lower"]).groupby(level=0).sum()


def check_against_simulation(model, case, prior, people, most, tolerance):
    """Of people drawn from the prior, keep those scored as the case is, and add each trait."""
    people = people[(people[list(case)] == pd.Series(case)).all(axis=1)].head(most)
    found = limen.estimate_age(model, case, prior=prior).next_traits().loc[0]
    assert set(found.index) == set(model.traits) - set(case)
    assert found["width"].is_monotonic_increasing
    now = widths(model, case, prior)[0]
    np.testing.assert_allclose(found["narrowing"], 1 - found["width"] / now)
    for trait, expected in found["width"].items():
        after = widths(model, people[[*case, trait]], prior)
        assert expected == pytest.approx(after.mean(), abs=4 * after.sem() + tolerance * now)


def test_stages_narrow_the_region_as_expected(seed):
    model, rng = staged_model(5), np.random.default_rng(seed)
    people = model.simulate(pd.DataFrame({"Age": rng.uniform(15, 100, 60_000)}), seed=seed)
    case = {"T0": 2, "T1": 2}
    check_against_simulation(model, case, limen.Uniform(15, 100), people, 5000, 0.01)


@pytest.mark.slow
def test_so_do_measurements_with_sex_unknown(seed):
    model, rng = children_model(), np.random.default_rng(seed)
    known = pd.DataFrame({"Age": rng.uniform(1, 15, 5000), "Sex": rng.choice(["F", "M"], 5000)})
    people = model.simulate(known, seed=seed)
    check_against_simulation(model, {"molar": 3}, limen.Uniform(1, 15), people, 300, 0.02)


@pytest.mark.slow
def test_so_do_real_adults_under_a_model_with_drift(shared):
    people, model = pd.read_csv(shared / "data" / "camsad.csv"), limen.load("adult")
    prior, case = limen.Empirical(people["AGE"]), {"C5SS": 1}
    found = limen.estimate_age(model, case, prior=prior).next_traits().loc[0, "width"]
    for trait in ("PSY01", "RB101", "C5IS", "FM05"):
        after = widths(model, people.loc[people["C5SS"] == 1, ["C5SS", trait]].dropna(), prior)
        assert found[trait] == pytest.approx(after.mean(), abs=4 * after.sem() + 1)


def test_a_trait_that_repeats_a_scored_one_gains_less_than_its_independent_twin():
    model = limen.TraitFit.from_parameters(
        "A + echo + fresh ~ log(Age)",
        thresholds={name: [10, 11, 12] for name in ("A", "echo", "fresh")},
        coef={name: [3] for name in ("A", "echo", "fresh")},
        corr=[[1, 0.98, 0], [0.98, 1, 0], [0, 0, 1]],
    )
    gains = limen.estimate_age(model, {"A": 2}, prior=limen.Uniform(15, 100)).next_traits().loc[0]
    assert gains.index.tolist() == ["fresh", "echo"]
    assert gains["narrowing"]["echo"] < 0.02 < 0.1 < gains["narrowing"]["fresh"]


@pytest.mark.slow
def test_a_shaft_is_not_suggested_for_someone_who_is_grown():
    model, prior = limen.load("subadult"), limen.Uniform(0, 21)
    cases = pd.DataFrame({"man_M1": [6, 13], "man_M3": [None, 13]}, index=["child", "grown"])
    shaft = limen.estimate_age(model, cases, prior=prior).next_traits().xs("FDL", level="trait")
    assert shaft["scorable"]["grown"] < 0.1 < 0.7 < shaft["scorable"]["child"]
    assert shaft["narrowing"]["grown"] < 0.05 < 0.15 < shaft["narrowing"]["child"]


def test_a_case_with_everything_or_nothing_scored_has_no_rows():
    cases = pd.DataFrame({"T0": [2, None, 2], "T1": [2, None, None]}, index=list("abc"))
    ages = limen.estimate_age(staged_model(2), cases, prior=limen.Uniform(15, 100))
    assert ages.next_traits().index.tolist() == [("c", "T1")]
