"""What fit_mortality reads, refuses and says, and what its result gives."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import xarray
from draw_tools import assert_moments, reach, sd_of
from mortality_tools import QUICK, cemetery, given_model, new_reference, quick, weak_terms

import limen
from limen.inference.diagnostics import Diagnostics

pytestmark = weak_terms
MODEL = given_model()
TABLE, AGES = cemetery(MODEL, (0.005, 0.05), 301, np.random.default_rng(1))
TABLE["sex"] = np.where(np.arange(301) % 3, "F", "M")
NO_REFERENCE = {"reference": None, "traits": ["A", "B"]}
SHARP = limen.TraitFit.from_parameters(
    "A ~ Age", thresholds={"A": np.arange(1.0, 9)}, coef={"A": [0.1]}
)


def fit(reference=MODEL, table=TABLE, **options):
    return limen.fit_mortality(reference, table, **{"sampler": QUICK, "seed": 1} | options)


@pytest.fixture(scope="module")
def by_sex():
    return fit(new_reference(MODEL, 2000, np.random.default_rng(1)), by="sex", sampler=None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"table": TABLE[:0]}, "The table has no rows of data"),
        ({"table": TABLE[:0], **NO_REFERENCE}, "The table has no rows of data"),
        (
            {"table": TABLE.assign(A=None, B="")},
            "Nobody in the cemetery has a known age or a score",
        ),
        ({"table": TABLE[["sex"]]}, "none of the model's traits, which are A, B"),
        ({"table": TABLE.assign(B=7)}, "Column 'B' has '7' in rows 0, 1"),
        ({"table": TABLE.assign(A=5, B=4)}, "has only 1 set of scores or known ages"),
        ({"table": TABLE.assign(B=TABLE["B"].clip(3)), "traits": ["B"]}, "only 2 different sets"),
        ({"table": TABLE.assign(sex=["I"] + ["F"] * 300), "by": "sex"}, "group 'I' of column"),
        ({"hazard": "siler"}, "cannot identify a Siler hazard: two of its terms describe deaths"),
        ({"hazard": "siler", "ages": (0, 110)}, "nobody in the cemetery is likely to be under 5"),
        ({"hazard": "weibull"}, "hazard must be 'gompertz', 'makeham' or 'siler', not 'weibull'"),
        ({"ages": (110, 15)}, "ages must be the youngest and oldest possible age"),
        ({"ages": 15}, "such as (15, 110), not 15"),
        ({"by": "Site"}, "The table has no column 'Site'"),
        ({"by": [1]}, "by= takes the name of one column, or a list"),
        ({"by": ["sex", "Sex"]}, "by= names a column twice"),
        ({"table": TABLE.assign(id=range(301)), "by": "id"}, "has 301 different labels"),
        ({"table": TABLE.assign(d=9), "known_age": "d"}, "has the age 9 in rows 0, 1"),
        ({"table": TABLE.assign(d="adult"), "known_age": "d"}, "cannot be read as an age"),
        ({"traits": ["C"]}, "The model has no trait 'C'"),
        ({"traits": ["A", "a"]}, "names a trait twice"),
        ({"traits": []}, "traits= takes a list of column names"),
        ({"sides": "left"}, "are for a cemetery with no reference"),
        ({"priors": {"constant": (1, 1)}}, "are among hazard_at_45, beta,"),
        ({"priors": {"beta": 0.05}}, "takes a median and the sd of its log"),
        ({"reference": "auricular"}, "Ages need a trait model"),
        ({"reference": None}, "say which columns are scores with traits="),
        ({**NO_REFERENCE, "traits": ["A", "C"]}, "The table has no column 'C'"),
        ({**NO_REFERENCE, "hazard": "makeham"}, "cannot identify a Makeham hazard"),
        ({**NO_REFERENCE, "ages": (0, 100)}, "ages must start at 10 or more"),
        ({**NO_REFERENCE, "priors": {"beta_range": (0.1, 0.02)}}, "its least and greatest value"),
    ],
)
def test_bad_input_is_refused_before_stan(options, message, monkeypatch):
    monkeypatch.setattr("limen.inference.whitening.run_nuts", None)
    with pytest.raises(limen.InputError, match=re.escape(message)):
        fit(**options)


def test_a_reference_of_children_needs_its_range_of_ages():
    children = SHARP.simulate(pd.DataFrame({"Age": np.linspace(1, 90, 200)}), seed=1)
    with pytest.raises(limen.InputError, match="aged 1 to 90, so the usual range for adults"):
        fit(limen.fit_traits("A ~ Age", children, method="ml"))


@quick
def test_ages_are_read_only_on_request():
    with pytest.warns(limen.DataWarning, match="Column 'age' was not read.*known_age='age'"):
        unread = fit(table=TABLE.assign(age=20))
    pd.testing.assert_frame_equal(unread.summary(), fit().summary())
    table = TABLE.assign(age=np.where(TABLE["sex"] == "F", AGES, None))
    read, without = fit(table=table, known_age="age", sampler=None), fit(sampler=None)
    narrow, wide = (sd_of(each.estimates["beta"]) for each in (read, without))
    assert narrow.value + reach() * np.hypot(narrow.error, wide.error) < 0.75 * wide.value
    assert list(read.ages()["known"]) == list(TABLE["sex"] == "F")
    assert "200 of known age" in read.describe()


@quick
def test_those_left_out_are_counted_and_get_no_age():
    table = TABLE.set_axis([f"g{k}" for k in range(301)]).astype(object)
    table.loc["g1", ["A", "B"]], table.loc["g2", "sex"] = None, " "
    with pytest.warns(limen.DataWarning) as caught:
        result = fit(table=table, by="sex")
    messages = [str(warning.message) for warning in caught]
    assert "Left out 1 with nothing scored: row g1." in messages
    assert "Left out 1 with no sex: row g2." in messages
    assert result.people == [198, 101]
    ages = result.ages()
    assert (
        list(ages.index[ages["mean"].isna()])
        == list(ages.index[ages["pieces"] == 0])
        == ["g1", "g2"]
    )


@quick
def test_it_says_what_the_data_leave_to_the_prior_and_what_the_oldest_age_cuts_off():
    with pytest.warns(limen.DataWarning, match=r"rest partly on the prior: .*constant \(\d+%\)"):
        weak = fit(table=TABLE[:40], hazard="Gompertz-Makeham")
    assert "cannot identify" in weak.describe()
    with pytest.warns(limen.DataWarning, match=r"would leave \d+% alive at the oldest age, 70"):
        fit(table=TABLE[AGES < 70], ages=(15, 70))


@quick
def test_it_says_when_the_reference_is_extrapolated():
    young = MODEL.simulate(pd.DataFrame({"Age": np.linspace(16, 55, 600)}), seed=1)
    reference = limen.fit_traits("A + B ~ log(Age)", young, method="ml")
    with pytest.warns(limen.DataWarning, match="outside the reference sample's ages, 16 to 55"):
        fit(reference)


def test_a_prior_that_is_given_is_used():
    beta = fit(priors={"beta": (0.1, 1e-5)}, sampler=None).estimates["beta"]
    assert_moments(np.log(beta), np.log(0.1), 1e-5)


def test_a_failure_to_converge_marks_everything():
    broken = replace(MODEL, diagnostics=Diagnostics(False, problems=("it failed",)))
    with pytest.warns(limen.ConvergenceWarning, match="the reference model did not converge"):
        result = fit(broken, by="sex")
    for method in ("summary", "compare", "survival", "density", "hazard", "ages", "check"):
        with pytest.warns(limen.ConvergenceWarning):
            assert not getattr(result, method)()["converged"].any()
    with pytest.warns(limen.ConvergenceWarning):
        assert "NOT CONVERGED" in repr(result.as_prior())


def test_the_curves_agree_with_one_another_and_with_the_summary(by_sex):
    assert by_sex.diagnostics.converged
    survival, density = by_sex.survival().loc["M"], by_sex.density().loc["M", "estimate"]
    years = by_sex.summary().at["life_expectancy[M]", "estimate"]
    assert np.trapezoid(survival["estimate"], survival.index) == pytest.approx(years, abs=0.03)
    assert np.trapezoid(density, density.index) == pytest.approx(1, abs=1e-3)
    assert list(survival.iloc[[0, -1], 0]) == pytest.approx([1, 0])
    alpha = by_sex.summary(0.5).loc["alpha[F]", ["estimate", "lower", "upper"]]
    alpha["estimate"] = np.median(by_sex.estimates["alpha"][..., 0])
    assert list(by_sex.hazard(15, level=0.5).loc[("F", 15)]) == pytest.approx(list(alpha))
    with pytest.raises(limen.InputError, match="within the fit's range, 15 to 110"):
        by_sex.survival([10, 50])


def test_it_serves_as_a_prior(by_sex):
    grid = np.linspace(15, 110, 191)
    f, m = (by_sex.density(grid).loc[sex, "estimate"].to_numpy() for sex in "FM")
    np.testing.assert_allclose(by_sex.as_prior("m").pdf(grid), m, atol=2e-5)
    whole = limen.Tabulated(grid, 200 * f + 101 * m)
    ours, expected = (
        limen.estimate_age(MODEL, TABLE[:5], prior=p).summary() for p in (by_sex, whole)
    )
    np.testing.assert_allclose(ours["mean"], expected["mean"], atol=0.02)
    with pytest.raises(limen.InputError, match="There is no group 'X'"):
        by_sex.as_prior("X")


def test_a_saved_fit_gives_the_same_and_holds_no_people(by_sex, tmp_path):
    by_sex.save(tmp_path / "fit.nc")
    loaded = limen.load(tmp_path / "fit.nc")
    for method in ("summary", "compare", "survival"):
        pd.testing.assert_frame_equal(getattr(loaded, method)(), getattr(by_sex, method)())
    pd.testing.assert_frame_equal(loaded.ages(TABLE), by_sex.ages())
    pd.testing.assert_frame_equal(loaded.check(TABLE), by_sex.check())
    assert (repr(loaded), loaded.traits.checksum) == (repr(by_sex), by_sex.traits.checksum)
    with pytest.raises(limen.InputError, match="holds no rows, as saved ones never do"):
        loaded.ages()
    with xarray.open_datatree(tmp_path / "fit.nc") as tree:
        xarray.testing.assert_equal(tree.posterior["beta"], by_sex.to_arviz().posterior["beta"])
        sizes = {size for node in tree.subtree for size in node.sizes.values()}
    assert not sizes & {301, 200, 101}


@quick
def test_the_check_passes_over_a_group_that_has_only_known_ages():
    register = pd.DataFrame({"sex": "unsexed", "age": AGES[:40]})
    check = fit(table=pd.concat([TABLE, register]), by="sex", known_age="age").check()
    observed = check["observed"].xs("A", level="trait").groupby("sex").sum()
    assert observed.to_dict() == pytest.approx(TABLE.groupby("sex")["A"].count().to_dict())


def test_groups_that_are_one_number_are_not_pooled(tmp_path):
    TABLE.assign(site=["1.1"] * 300 + ["1.10"]).to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(limen.InputError, match=r"'site' has '1\.1', and '1\.10' in row 302 of"):
        fit(table=tmp_path / "t.csv", by="site")


def test_a_reference_in_weeks_is_refused():
    weeks = limen.load("auricular").with_about(age_unit="weeks")
    with pytest.raises(limen.InputError, match="ages are in weeks, and a cemetery's must be"):
        limen.fit_mortality(weeks, pd.DataFrame({"ST": [1, 2, 3]}))
