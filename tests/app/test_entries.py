"""What is typed, saved and said, without a browser."""

import re

import pandas as pd
import pytest

import limen
from limen.app import priors, typed, wording
from limen.app.case import saved
from limen.app.case.entries import Case, Entries
from limen.app.reference.plan import Entries as ReferenceEntries
from limen.app.reference.plan import Plan
from limen.app.store import Model, Upload
from limen.app.transfer import csv_bytes
from limen.app.web import FieldError
from limen.cli.priors import prior_from


@pytest.fixture(scope="module")
def odd():
    """A model whose codes a spreadsheet would take for formulas."""
    fit = limen.TraitFit.from_parameters(
        "signed + marks + merged ~ log(Age)",
        thresholds={"signed": [9, 10, 11], "marks": [9, 11], "merged": [9, 11]},
        coef=dict.fromkeys(["signed", "marks", "merged"], (3,)),
        corr=0.3,
        stages={"signed": [-2, -1, 0, 1], "marks": ["o", "+", "++"], "merged": [[1, 2], 3, 4]},
    )
    return Model(fit.checksum, "odd.nc", fit)


@pytest.fixture(scope="module")
def auricular():
    return Model("auricular", "auricular", limen.load("auricular"))


def opened(text, *models):
    return saved.from_table(Upload.read("case.csv", text, {}), {m.key: m for m in models})


@pytest.mark.parametrize("text", ["12.5", "12,5", " 12.50 mm", "12.5mm"])
def test_a_number_as_people_type_it(text):
    assert typed.number(text, "mm") == 12.5


@pytest.mark.parametrize(
    ("text", "words"),
    [("1,250", "decimals or thousands"), *((t, "one number") for t in ("12 cm", "nan", "1e999"))],
)
def test_a_doubtful_number_is_refused(text, words):
    with pytest.raises(limen.InputError, match=words):
        typed.number(text, "mm")


@pytest.mark.parametrize("name", ["", "007", "12.10", "NA", "=A1", 'a,"b";c', "Total", "Łódź 4"])
def test_a_saved_case_opens_as_it_was(odd, name):
    scores = {"signed_L": ("-2", "-1"), "signed_R": ("-1", "-1"), "merged": ("2", "3")}
    scores |= {"marks_L": ("+", "+"), "marks_R": ("+", "++")}
    entries = Entries(
        models=[odd.key], name=name, scores=scores, prior="old", youngest="10.5", oldest="90"
    )
    table = saved.to_table(Case.of(entries, [odd]))
    assert opened(csv_bytes(table, index=False), odd) == (entries, [])


def test_any_table_of_one_case_opens(auricular, odd):
    entries, notes = opened(b"Burial;to;ST left;MI;Age\r\nB 4;2-3;4+;NA;40\r\n", odd, auricular)
    assert (entries.name, entries.models) == ("B 4", ["auricular"])
    assert entries.scores == {"TO": ("1", "3"), "ST_L": ("4", "5")}
    assert notes == ["1 column not used: Age."]


def test_a_case_needs_the_very_model_that_it_was_saved_with(auricular, odd):
    case = Case.of(Entries(models=[odd.key], scores={"signed": ("0", "0")}), [odd])
    with pytest.raises(limen.InputError, match=r"scored under odd\.nc\. Open that saved model"):
        opened(csv_bytes(saved.to_table(case), index=False), auricular)


def test_each_prior_is_the_one_that_the_command_makes(auricular, odd):
    ages = [20, 40, 60]
    for model in (auricular, odd):
        for choice in priors.choices([model], 18, 90).values():
            same = prior_from(choice.argument, [model.fit])
            assert choice.prior([model.fit]).pdf(ages).tolist() == same.pdf(ages).tolist()
    for choice in list(priors.choices([auricular], 15, 110).values())[2:]:
        said = int(re.search(r"\d+", choice.meaning)[0])
        assert choice.prior([auricular.fit]).median() == pytest.approx(said, abs=1.5)


def test_a_range_that_runs_backward_is_marked(auricular):
    with pytest.raises(FieldError) as caught:
        priors.possible_ages(Entries(youngest="120"), [auricular])
    assert caught.value.faults == {
        "oldest": "The oldest age must be above the youngest, which is 120."
    }


@pytest.mark.parametrize("scores", ["low high mid", "1 2 3 99", "1 2 x", "1 1.5 2", "1 2 04-Feb"])
def test_messages_name_no_argument_of_python(scores):
    table = pd.DataFrame({"y": scores.split()}).assign(Age=lambda rows: 20.0 + rows.index)
    with pytest.raises(limen.InputError, match="'y'") as caught:
        limen.fit_age_model(table, age="Age", traits=["y"])
    said = wording.plain(caught.value)
    assert "'y'" in said
    assert "=" not in said


def test_the_columns_of_a_real_reference_are_all_found_and_its_codes_are_questioned(svad):
    plan = Plan.of(ReferenceEntries(), svad)
    assert (plan.age, plan.named("covariate"), plan.named("unused")) == ("agey", ["SEX"], [])
    sheet = limen.load("subadult").score_sheet()
    assert set(plan.named("measurement")) == set(sheet.index[sheet["unit"] == "mm"])
    assert set(plan.named("stages", "measurement")) >= set(sheet.index)
    assert list(plan.suspects) == ["-1"]
    plan = Plan.of(ReferenceEntries(codes="-1"), svad)
    assert plan.suspects == {}
    assert {c.question.doubtful for c in plan.columns if c.fault} == {("12", "23")}


def upload(**cells):
    return Upload("case.csv", pd.DataFrame([cells]), [])


def test_a_word_is_not_taken_for_the_sex_that_it_begins_like():
    offered = {name: Model(name, name, limen.load(name)) for name in ("subadult", "adult")}
    assert saved.from_table(upload(SEX="Female", FDL=300), offered)[0].scores["SEX"] == ("F", "F")
    with pytest.raises(limen.InputError, match=r"has 'Mujer'\. Write F or M"):
        saved.from_table(upload(SEX="Mujer", FDL=300), offered)


def test_the_reference_prior_cannot_be_stretched_beyond_its_people():
    child = [Model("subadult", "subadult", limen.load("subadult"))]
    with pytest.raises(FieldError) as caught:
        priors.chosen(Entries(oldest="60"), child)
    assert "Choose another prior" in caught.value.faults["oldest"]
    assert priors.chosen(Entries(oldest="60", prior="flat"), child).argument == "uniform:0,60"


def test_no_age_is_chosen_among_several():
    table = pd.DataFrame({"age_min": [20, 30, 40], "age_max": [29, 39, 49], "t": [1, 2, 3]})
    assert Plan.of(ReferenceEntries(), table).obstacle == "Choose the column of known ages."


def test_shared_codes_join_a_traits_own_and_spare_real_ages():
    table = pd.DataFrame({"Age": [20, 99, 40, 50], "t": [1, 2, 9, -1]})
    plan = Plan.of(ReferenceEntries(codes="-1, 99", missing={"t": ["9"]}), table)
    assert plan.arguments()["missing"] == {"t": ["-1", "99", "9"], "Age": ["-1"]}
