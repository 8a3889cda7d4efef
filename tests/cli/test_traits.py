import io

import numpy as np
import pandas as pd
import pytest
from trait_tools import COLLAPSED, FIVE, linked_table

import limen
from limen.cli.main import main
from limen.cli.traits import stages_from


def printed(capsys, *arguments):
    assert main([*map(str, arguments)]) == 0
    return pd.read_csv(io.StringIO(capsys.readouterr().out), index_col=0)


@pytest.mark.slow
def test_fit_validate_and_estimate(shared, buckberry, tmp_path, capsys):
    table, model = shared / "data" / "buckberry.csv", tmp_path / "model.nc"
    options = "--method", "ml", "--stages", "TO=[1,2],3,4,5"
    fit = limen.fit_traits(FIVE, buckberry, stages=COLLAPSED, method="ml")
    summary = printed(capsys, "traits", table, FIVE, *options, "-o", model)
    np.testing.assert_allclose(summary, fit.summary())

    options = "--prior", "empirical", "--folds", 3, "--seed", 2, "--results", tmp_path / "each.csv"
    scores = printed(capsys, "validate", model, table, *options, "--save", model)
    prior = limen.Empirical(buckberry["Age"])
    expected = limen.cross_validate(fit, buckberry, prior=prior, folds=3, seed=2).summary()
    np.testing.assert_allclose(scores["value"], expected)
    assert limen.load(model).validation["folds"] == 3
    assert pd.read_csv(tmp_path / "each.csv")["age"].tolist() == buckberry["Age"].tolist()

    ages = printed(capsys, "age", model, table, "--prior", f"empirical:{table}")
    expected = limen.estimate_age(fit, buckberry, prior=prior).summary()
    np.testing.assert_allclose(ages[expected.columns], expected)


@pytest.mark.parametrize("command", [["traits"], ["counts", "--family", "poisson"]])
def test_sites_that_are_equal_as_numbers_are_not_pooled(command, tmp_path, capsys):
    (tmp_path / "t.csv").write_text("y,site\n" + "1,1.1\n2,1.10\n2,1.1\n1,2.5\n2,2.5\n" * 4)
    assert main([*command, str(tmp_path / "t.csv"), "y ~ C(site)", "--method", "ml"]) == 2
    assert "'1.1', and '1.10' in rows 3" in capsys.readouterr().err


@pytest.mark.parametrize("text", ["A=[1,2],3,4", "A=[[1, 2], 3, 4]", "A = ['1', '2'], 3, 4"])
def test_ways_of_writing_stages(text):
    assert stages_from([text]) == {"A": [["1", "2"], ["3"], ["4"]]}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("traits t.csv TO~Age --stages TO", "--stages takes a trait's codes"),
        ("traits t.csv TO~Age --stages TO=1,2 --stages TO=1,2", "twice"),
        ("traits t.csv TO~Age -o fit.tsv", "writes fits as .nc, tables as .csv"),
        ("age auricular t.csv", "--prior has no default"),
        ("age auricular t.csv --prior norm:40", "needs all of its numbers: loc, scale"),
        ("age auricular t.csv --prior empirical", "--prior reference"),
        ("age auricular t.csv --prior flat", "Cannot read --prior flat"),
        ("validate auricular t.csv --prior empirical --test", "must not come from the test table"),
        ("validate auricular t.csv --prior empirical --save v.csv", "writes fits as .nc"),
    ],
)
def test_bad_input_is_one_message(arguments, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    limen.datasets.first_rows().to_csv("t.csv", index=False)
    assert main(arguments.split()) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "names"),
    [("Sex,id,TO\nF,A1,3\nM,,4\n", ["A1", "2"]), ("claimed,TO\nabout 45,3\n", ["1"])],
)
def test_cases_are_named_only_by_a_column_of_names(text, names, tmp_path, capsys):
    (tmp_path / "c.csv").write_text(text)
    ages = printed(capsys, "age", "auricular", tmp_path / "c.csv", "--prior", "uniform:15,110")
    assert list(map(str, ages.index)) == names


def test_a_link(shared, regression, capsys):
    arguments = shared / "data" / "wine.csv", "rating ~ temp + contact", "--link", "cloglog"
    summary = printed(capsys, "traits", *arguments, "--method", "ml")
    expected = list(regression["wine_cloglog"]["estimate"].values())
    np.testing.assert_allclose(summary["estimate"], expected, atol=1e-4)


def test_group_effects(shared, regression, tmp_path, capsys):
    table, formula = shared / "data" / "wine.csv", "rating ~ temp + contact + (1 | judge)"
    options = "--link", "logit", "--method", "ml", "--group-effects", tmp_path / "judges.csv"
    summary = printed(capsys, "traits", table, formula, *options)
    assert summary["estimate"]["sd[judge]"] == pytest.approx(regression["wine_judge"]["sd"], 1e-3)
    written = pd.read_csv(tmp_path / "judges.csv", index_col=["group", "level"])
    assert written.index.tolist() == [("judge", judge) for judge in range(1, 10)]
    fit = limen.fit_traits(formula, table, link="logit", method="ml")
    np.testing.assert_allclose(written, fit.group_effects())

    assert main(["traits", str(table), "rating ~ temp", *map(str, options)])
    assert "--group-effects needs a formula" in capsys.readouterr().err


def test_a_survey_with_its_effects_and_its_test(tmp_path, capsys):
    table = linked_table("logit", 200, 1)[0].assign(w=[1, 3] * 100, psu=np.arange(200) // 10)
    table.to_csv(tmp_path / "table.csv", index=False)
    fit = limen.fit_traits("A ~ x", table, link="logit", survey=limen.Survey("w", clusters="psu"))
    options = "--link", "logit", "--weights", "w", "--clusters", "psu"
    outputs = "--effects", tmp_path / "effects.csv", "--parallel-test", tmp_path / "test.csv"
    summary = printed(capsys, "traits", tmp_path / "table.csv", "A ~ x", *options, *outputs)
    np.testing.assert_allclose(summary, fit.summary())
    np.testing.assert_allclose(pd.read_csv(outputs[1], index_col=0), fit.effects())
    np.testing.assert_allclose(pd.read_csv(outputs[3], index_col=[0, 1]), fit.parallel_test())
