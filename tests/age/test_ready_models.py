"""The models that come with limen, and the words and figures that any model can carry."""

import io

import numpy as np
import pandas as pd
import pytest

import limen
from limen.cli.main import main
from limen.resources import DATA

pytestmark = pytest.mark.filterwarnings("ignore::limen.DataWarning")


def test_each_says_what_it_is():
    models = limen.ready_models()
    assert models["traits"].to_dict() == {"adult": 61, "auricular": 5, "subadult": 62}
    assert models["citation"].str.contains("doi:").all()
    assert sum((DATA / f"{name}.nc").stat().st_size for name in ("adult", "subadult")) < 5e6
    sheet = limen.load("subadult").score_sheet()
    assert sheet.loc["FDL", ["region", "unit", "stages"]].tolist() == ["Long bones", "mm", ""]
    assert sheet.loc["HME_EF", "stages"] == "0, 1, 12, 2, 23, 3, 4"
    assert limen.load("adult").score_sheet()["scorable"].eq("from 15").all()


@pytest.mark.parametrize(("name", "file"), [("adult", "camsad"), ("subadult", "svad")])
def test_each_reads_its_own_table_and_holds_none_of_it(shared, name, file):
    fit, table = limen.load(name), pd.read_csv(shared / "data" / f"{file}.csv")
    scores = limen.validate(fit, table[::7], prior=limen.Empirical(table[fit.age]))
    assert scores.summary()["mae"] == pytest.approx(fit.validation["mae"], rel=0.25)
    assert fit.errors("region")["coverage"].min() >= 0.92
    arrays = [found for _, found in fit.to_saved().arrays.groups["point_estimate"].values()]
    assert not any(len(table) in np.shape(array) for array in arrays)


def test_a_femur_alone_and_a_fetus():
    cases = pd.DataFrame({"FDL": [300, 45]})
    summary = limen.estimate_age(
        limen.load("subadult"), cases, prior=limen.Uniform(0, 110)
    ).summary()
    assert 6 < summary.loc[0, "median"] < 11
    assert summary.loc[0, "upper"] < 12
    assert "smaller than anyone in the reference" in summary.loc[1, "reason"]


def test_errors_from_one_trait_are_those_of_its_own_validation(tmp_path):
    table, prior = limen.datasets.auricular_simulated(), limen.Uniform(15, 100)
    names = pd.DataFrame({"trait": ["mi", "MA", "other"], "region": "Porosity"})
    fit = limen.fit_traits("TO + MI + MA ~ log(Age)", table, method="ml", drift=False)
    fit = fit.with_about(population="Simulated.", traits=names)
    options = {"prior": prior, "folds": 2, "seed": 1}
    fit.with_validation(limen.cross_validate(fit, table, **options)).save(tmp_path / "fit.nc")
    loaded = limen.load(tmp_path / "fit.nc")
    assert (loaded.about, loaded.checksum) == (fit.about, fit.checksum)
    for by, row, traits in (("trait", "TO", ["TO"]), ("region", "Porosity", ["MI", "MA"])):
        expected = limen.cross_validate(fit, table, traits=traits, **options).summary()["mae"]
        assert loaded.errors(by).loc[row, "mae"] == pytest.approx(expected, abs=1e-3)
    with pytest.raises(limen.InputError, match="carries no errors by region"):
        fit.errors("region")
    with pytest.raises(limen.InputError, match="names none of the traits"):
        fit.with_about(traits=names[2:])


def test_a_blank_sheet_is_read_once_it_is_filled_in(tmp_path, capsys):
    sheet = tmp_path / "cases.csv"
    assert main(["models"]) == 0
    assert "subadult" in pd.read_csv(io.StringIO(capsys.readouterr().out))["model"].tolist()
    assert main(["models", "subadult", "--sheet", str(sheet)]) == 0
    filled = pd.read_csv(sheet).reindex([0]).assign(id="A", FDL=300)
    filled.to_csv(sheet, index=False)
    assert main(["models", "subadult", "--sheet", str(sheet)]) == 2  # it would be lost
    capsys.readouterr()
    assert main(["age", "subadult", str(sheet), "--prior", "uniform:0,21"]) == 0
    assert 6 < pd.read_csv(io.StringIO(capsys.readouterr().out))["median"].item() < 11


def test_the_command_fits_with_no_formula(tmp_path, capsys):
    table, model = tmp_path / "scores.csv", tmp_path / "model.nc"
    limen.datasets.auricular_simulated().to_csv(table, index=False)
    assert main(["traits", str(table), "--age", "Age", "--traits", "ST,MA", "-o", str(model)]) == 0
    assert pd.read_csv(io.StringIO(capsys.readouterr().out))["trait"].tolist() == ["ST", "MA"]
    expected = limen.fit_age_model(table, age="Age", traits=["ST", "MA"])
    assert limen.load(model).checksum == expected.checksum
    assert main(["traits", str(table), "--age", "Age", "--method", "nuts"]) == 2


def test_models_in_different_units_are_not_combined():
    months = limen.load("auricular").with_about(age_unit="months")
    with pytest.raises(limen.InputError, match="different units: months, years"):
        limen.estimate_age([limen.load("adult"), months], {"TO": 3}, prior=limen.Uniform(15, 90))


@pytest.mark.filterwarnings("ignore::limen.DataWarning")
def test_unfused_epiphyses_rule_out_old_age(svad):
    youths = svad[svad["agey"].between(12, 15)]
    ages = limen.estimate_age(limen.load("subadult"), youths, prior=limen.Uniform(0, 110))
    assert ages.older_than(40).mean() < 0.01
