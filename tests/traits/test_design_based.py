"""Traits in a complex sample: against R's svyolr, repeated rows and the jackknife."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from trait_tools import assert_matches_r, linked_table

import limen

TABLE = linked_table("logit", 480, 5)[0].assign(
    stratum=np.arange(480) // 80, psu=np.arange(480) // 20 % 4, w=1 + np.arange(480) % 3
)
TABLE["B"] = TABLE["B"].mask(TABLE.index % 10 == 0)
DESIGN = limen.Survey(weights="w", strata="stratum", clusters="psu")


def fit(formula="A ~ x", table=TABLE, survey=DESIGN, **more):
    return limen.fit_traits(formula, table, link="logit", survey=survey, **more)


@pytest.mark.filterwarnings("ignore:Left out:limen.DataWarning")
def test_the_example_on_nhanes_matches_svyolr(shared, regression, capsys):
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "nhanes.py"))
    health = example["main"](shared / "data" / "nhanes.csv")
    assert_matches_r(health, regression["nhanes_logit"])
    assert "odds_ratio[HealthGen,Age]" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("formula", "more"), [("A ~ x", {"scale": "~ group"}), ("A + B + M ~ x", {"continuous": "M"})]
)
def test_whole_weights_give_the_estimates_of_repeated_rows(formula, more):
    weighted = fit(formula, **more)
    repeated = fit(formula, survey=None, freq="w", method="ml", **more)
    np.testing.assert_allclose(
        weighted.predict(TABLE, "A")["estimate"], repeated.predict(TABLE, "A")["estimate"], 1e-4
    )
    np.testing.assert_allclose(weighted.corr, repeated.corr, atol=1e-5)
    np.testing.assert_allclose(
        weighted.effects()["estimate"], repeated.effects()["estimate"], atol=1e-4
    )


def test_the_errors_of_two_traits_agree_with_the_jackknife():
    whole, squares = fit("A + B ~ x").estimates, 0
    for (stratum, _), cluster in TABLE.groupby(["stratum", "psu"]):
        weights = TABLE["w"] * np.where(TABLE["stratum"] == stratum, 4 / 3, 1)
        part = fit("A + B ~ x", TABLE.assign(w=weights).drop(cluster.index))
        squares += 3 / 4 * (part.estimates.estimate - whole.estimate) ** 2
    np.testing.assert_allclose(whole.sd, np.sqrt(squares), rtol=0.05)


def test_a_domain_keeps_its_design_and_is_all_that_is_read():
    inside = (TABLE["psu"] > 0) | (TABLE["stratum"] > 2)
    table = TABLE.assign(inside=inside, A=TABLE["A"].astype(object).where(inside, "not asked"))
    domain = fit(table=table, survey=limen.Survey("w", "stratum", "psu", "inside"))
    with pytest.warns(limen.DataWarning, match="Left out 60 with nothing scored"):
        blanks = fit(table=TABLE.assign(A=TABLE["A"].where(inside)))
    pd.testing.assert_frame_equal(domain.summary(), blanks.summary())
    assert not np.allclose(domain.estimates.sd, fit(table=TABLE[inside]).estimates.sd)


def test_a_saved_fit_keeps_its_design(tmp_path):
    fresh = fit()
    fresh.save(tmp_path / "fit.nc")
    loaded = limen.load(tmp_path / "fit.nc")
    assert repr(loaded) == repr(fresh)
    assert "24 clusters in 6 strata, 18 degrees of freedom" in loaded.describe()
    assert (loaded.loglik, loaded.aic) == (None, None)
    summary = loaded.summary()
    reach = stats.t.ppf(0.975, 18) * summary["sd"]
    np.testing.assert_allclose(summary["upper"], summary["estimate"] + reach)
    with pytest.raises(limen.InputError, match="needs the design of the rows"):
        loaded.parallel_test(table=TABLE)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"method": "nuts"}, "method='nuts' cannot be used with survey="),
        ({"freq": "w"}, "freq= cannot be used with survey="),
        ({"age": "x"}, "age= is for a model of age"),
        ({"priors": limen.TraitPriors(coef=1)}, "uses no priors"),
        ({"stages": {"A": [1, 2, 3, 4]}}, "weighted likelihood of 'A' has no maximum"),
        ({"table": TABLE[60:]}, "Stratum '0' of column 'stratum' has only one cluster"),
        ({"formula": "A ~ offset(x)", "survey": None}, "offset"),
    ],
)
def test_faults_are_refused(arguments, message):
    with pytest.raises(limen.InputError, match=message):
        fit(**arguments)
