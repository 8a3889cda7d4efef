"""The three screens, driven in Chromium and compared with the API.

They are in one file so that one worker runs them all, with one app and one browser.
"""

import csv
import io

import numpy as np
import pandas as pd
import psutil
import pytest
from casework_tools import children
from cmdstanpy import CmdStanModel
from playwright.sync_api import expect

import limen
from limen.cli.main import main
from limen.reports import wording

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::limen.DataWarning")]

ADULTS = limen.ReferenceAges(limen.load("auricular"), 15, 110)
MARKUP = '=1+1 <img src=x onerror="alert(1)"> é'


def region(ages):
    pieces = ages.regions()[["lower", "upper"]].to_numpy()
    return " or ".join(f"{wording.age(lower)} to {wording.age(upper)}" for lower, upper in pieces)


def check_shows(tab, ages):
    assert tab.text("#region") == region(ages)
    assert tab.text("#median") == wording.age(ages.summary()["median"].iloc[0])


def auricular(case, prior=ADULTS):
    return limen.estimate_age(limen.load("auricular"), case, prior=prior)


@pytest.fixture
def case(open_tab):
    tab = open_tab()
    tab.check("#model-auricular")
    return tab


@pytest.fixture
def burials():
    table = limen.datasets.auricular_simulated().drop(columns="Age").head(40).astype(object)
    table.insert(0, "burial", [MARKUP, *(f"B{k}" for k in range(39))])
    return table


def test_every_answer_about_a_case_is_the_apis(case):
    case.score(TO_L=2, ST_L=5, MI_R=1, MA_L=1)
    case.fill("#older_than", "40")
    case.fill("#claimed_age", "30-40")
    scores = {"TO": 2, "ST": 5, "MI": 1, "MA": 1}
    ages = auricular(scores)
    check_shows(case, ages)
    assert wording.percent(ages.older_than(40)[0]) in case.text("#older")
    ratio = ages.likelihood_ratio((30, 40), against="outside")[0]
    assert f"{wording.ratio(max(ratio, 1 / ratio))} times" in case.text("#claim")
    assert ("more probable" in case.text("#claim")) == (ratio > 1)

    conflict = ages.conflict().iloc[0]
    assert wording.percent(conflict["p_value"]) in case.text("#conflict")
    assert case.text('[data-trait="ST"] .mark') == "Looks older than the rest"

    young = auricular(scores, limen.Gompertz(0.02, 0.05, 15, 110))
    assert region(young) in case.text("#under-young")
    case.check("#prior-young")
    check_shows(case, young)


def test_the_suggested_traits_are_the_apis_and_lead_to_their_rows(case):
    case.score(MI_L=2)
    gains = auricular({"MI": 2}).next_traits().loc[0, "narrowing"]
    assert case.text("#next li:first-child b") == f"{gains.iloc[0]:.0%}"
    case.click("#next li:first-child button")
    expect(case.page.locator(f"#score-{gains.index[0]}_L")).to_be_focused()


@pytest.mark.parametrize("keys", ["-1", "91"])
def test_keys_that_are_no_stage_enter_none(case, keys):
    case.score(ST_L=3)
    case.page.focus("#score-ST_L")
    case.page.keyboard.type(keys)
    assert f"“{keys}” is not a stage" in case.text("#toast")
    assert case.page.locator("#score-ST_L [aria-selected='true']").count() == 0


def test_a_sheet_can_be_scored_by_keyboard_and_by_dragging(case):
    case.focus("#score-TO_L")
    for key in ["4", "ArrowDown", "2", "-", "3", "Enter", "ArrowRight", "Shift+ArrowRight"]:
        case.page.keyboard.press(key)
    for key in ["Tab", "2", "Delete"]:
        case.page.keyboard.press(key)
    case.stage("MA_R", 3).drag_to(case.stage("MA_R", 2))
    case.score(AP_L=1)
    case.score(AP_L=1)  # a second click clears it
    assert [case.chosen(column) for column in ("ST_L", "MI_R", "AP_L")] == [["2", "3"], [], []]
    check_shows(case, auricular({"TO": 4, "ST": "2-3", "MI": "1-2", "MA": "2-3"}))


def test_bad_entries_are_marked_where_they_are_and_nothing_is_lost(open_tab):
    tab = open_tab()
    tab.check("#model-subadult")
    tab.score(man_M1_L=9, SEX="F")
    for typed, words in [("3o1", "Type one number in mm"), ("3010", "check its unit")]:
        tab.fill("#score-FDL_L", typed)
        assert words in tab.fault("score:FDL_L")
        assert "No estimate" in tab.text("#estimate")
    tab.page.fill("#score-FDL_L", "301,5 mm")
    tab.fill("#claimed_age", "teenager")
    tab.reload()
    assert tab.page.input_value("#score-FDL_L") == "301,5 mm"
    assert (tab.fault("score:FDL_L"), tab.chosen("man_M1_L")) == ("", ["9"])
    assert "Type an age or a range" in tab.fault("claimed_age")
    scores = {"SEX": "F", "FDL": 301.5, "man_M1": 9}
    child = limen.load("subadult")
    check_shows(tab, limen.estimate_age(child, scores, prior=limen.ReferenceAges(child, 0, 21)))


def test_two_tabs_hold_two_cases_and_clearing_one_can_be_undone(case, open_tab):
    other = open_tab()
    other.check("#model-auricular")
    case.score(TO_L=5)
    other.score(ST_L=1)
    case.reload()
    check_shows(case, auricular({"TO": 5}))
    other.click("#new")
    assert other.chosen("ST_L") == []
    other.click("#undo")
    check_shows(other, auricular({"ST": 1}))


def test_a_saved_case_gives_the_same_answer_by_command_and_when_opened(case, open_tab, capsys):
    case.check("#model-adult")
    case.page.fill("#name", MARKUP)
    case.page.fill("#oldest", "100")
    case.page.fill("#older_than", "30")
    case.page.check("#prior-old")
    case.stage("ST_R", 2).click()
    case.stage("ST_R", 3).click(modifiers=["Shift"])
    case.score(SEX="Male", C3IS=1, PSY01_L=1, PSY01_R=2)
    saved = case.download("#save")

    (row,) = csv.DictReader(io.StringIO(saved.read_text(encoding="utf-8-sig")))
    assert (row["id"], row["ST_R"]) == (f"'{MARKUP}", "2 to 3")
    assert main(["age", row["limen_models"], str(saved), "--prior", row["limen_prior"]]) == 0
    printed = capsys.readouterr()
    assert "Not used" not in printed.err
    answer = pd.read_csv(io.StringIO(printed.out)).iloc[0]
    assert case.text("#median") == wording.age(answer["median"])

    again = open_tab()
    again.set_input_files("#case-file", saved)
    assert again.text("#details") == case.text("#details")
    assert again.page.input_value("#name") == MARKUP
    report = again.download("#report").read_text(encoding="utf-8")
    assert case.text("#median") in report
    assert "&lt;img src=x" in report


def test_a_filled_sheet_gives_each_persons_age(open_tab, burials):
    tab = open_tab("many")
    tab.check("#model-auricular")
    blank = pd.read_csv(tab.download("#blank"))
    table = burials.set_axis(["id", *blank.columns[1::2]], axis=1).reindex(columns=blank.columns)
    table.loc[2, "ST_L"], table["notes"] = 9, "broken"
    tab.upload("#table-file", table)
    assert "Column 'ST_L' has '9' in row 4 of the file" in tab.text(".notice.bad")
    assert "missing=" not in tab.text("#columns")
    assert "Not used: notes" in tab.text("#understood")
    key = pd.read_csv(tab.download("#key"), index_col=0)
    assert key.loc["MI_R"].tolist() == ["Auricular surface", "Microporosity", "right", "1; 2; 3"]
    assert "Surface texture, left" in tab.text("#columns table")
    expect(tab.page.locator("#start")).to_be_disabled()

    tab.click("text=“9” means not scored")
    tab.click("#start")
    tab.reload()
    found = pd.read_csv(tab.download("[data-file='ages.csv']"), index_col=0)
    expected = auricular(table.replace(9, None)).summary()
    np.testing.assert_allclose(found[expected.columns], expected)
    assert (found.index[0], tab.text("#people td >> nth=0")) == (f"'{MARKUP}", MARKUP)


def test_a_cemetery_gives_the_apis_life_table_and_curve(
    open_tab, burials, pytestconfig, monkeypatch
):
    if pytestconfig.getoption("seed_offset"):  # which does not reach the app's process
        monkeypatch.setattr(CmdStanModel, "sample", CmdStanModel.sample.__wrapped__)
    tab = open_tab("many")
    tab.check("#model-auricular")
    tab.upload("#table-file", burials)
    tab.check("#kind-cemetery")
    tab.click("#start")
    fit = limen.fit_mortality(limen.load("auricular"), burials, seed=1)
    life = pd.read_csv(tab.download("[data-file='life-table.csv']"), index_col=0)
    assert f"{life['ex'].iloc[0]:.1f}" in tab.text("#life-table tbody tr:first-child")
    for name, table in [
        ("life-table", fit.life_table()),
        ("survival", fit.survival()),
        ("ages", fit.ages()),
    ]:
        found = pd.read_csv(tab.download(f"[data-file='{name}.csv']"), index_col=0)
        np.testing.assert_allclose(found, table, rtol=1e-4, atol=1e-6)


def test_a_reference_is_settled_fitted_saved_and_used(open_tab):
    table = children(150, seed=1).drop(columns="radius")
    table["fusion"] = np.array(["open", "partial", "fused"])[table["fusion"] - 1]
    table = table.sort_values("fusion", ignore_index=True)  # so that fused is met first
    table.loc[:4, "molar"] = 99
    tab = open_tab("reference")
    tab.upload("#table-file", table)
    expect(tab.page.locator("#start")).to_be_disabled()
    tab.click("#confirm")
    assert tab.fault("editor") == "Choose a meaning for 99."
    tab.select_option("[aria-label='What 99 means']", "missing")
    tab.click("#confirm")
    tab.select_option("#role-fusion", "stages")
    for _ in range(2):
        tab.click("[aria-label='Move fused later']")
    tab.reload()
    tab.click("#confirm")
    tab.fill("#name", "mine")
    tab.click("#start")

    fit = limen.fit_age_model(
        table,
        age="Age",
        traits=["femur", "molar", "fusion"],
        stages={"fusion": ["open", "partial", "fused"]},
        missing={"molar": [99]},
    )
    assert tab.text("#mae") == wording.age(fit.validation["mae"])
    saved = limen.load(tab.download("text=Save the model"))
    pd.testing.assert_frame_equal(saved.errors(), fit.errors())

    tab.click("text=Score a case with it")
    tab.score(fusion_L="partial", molar_R=4)
    prior = limen.ReferenceAges(fit, np.floor(fit.span[0]), np.ceil(fit.span[1]))
    check_shows(tab, limen.estimate_age(fit, {"fusion": "partial", "molar": 4}, prior=prior))


def test_a_long_fit_holds_up_no_other_tab_and_can_be_cancelled(case, open_tab, app):
    model = limen.load("adult")
    known = pd.DataFrame({"AGE": np.linspace(20, 90, 20_000), "SEX": ["Female", "Male"] * 10_000})
    tab = open_tab("reference")
    tab.upload("#table-file", model.simulate(known, seed=1))
    before = set(psutil.Process(app.process.pid).children())
    tab.page.click("#start")
    tab.page.wait_for_function("() => document.getElementById('job-bar').value > 0.02")
    children_now = set(psutil.Process(app.process.pid).children()) - before
    workers = [child for child in children_now if "spawn_main" in " ".join(child.cmdline())]

    case.score(TO_L=4)
    check_shows(case, auricular({"TO": 4}))
    tab.click("#cancel")
    assert len(workers) == 1
    assert psutil.wait_procs(workers, timeout=60)[1] == []
    assert tab.text("#results") == ""
    expect(tab.page.locator("#start")).to_be_enabled()


def test_files_that_cannot_be_used_are_explained(open_tab, burials, tmp_path):
    tab = open_tab("many")
    with (large := tmp_path / "large.csv").open("wb") as file:
        file.truncate(50_000_001)
    tab.set_input_files("#table-file", large)
    assert tab.fault("table") == "large.csv is over 50 MB, the most that the app takes."
    tab.upload("#model-file", burials, "model.nc")
    assert tab.fault("model-file").startswith("model.nc is not a saved limen fit")

    with pd.ExcelWriter(workbook := tmp_path / "site.xlsx") as writer:
        for sheet, people in [("North", 5), ("South", 7)]:
            burials.tail(people).to_excel(writer, sheet_name=sheet, index=False)
    tab.set_input_files("#table-file", workbook)
    assert tab.fault("table").endswith("'North', 'South'. Type the name of the one to use.")
    tab.fill("#ask-sheet", "south")
    tab.click("#read-again")
    assert tab.fault("table") == "This table has traits of Auricular. Choose that above."
    tab.check("#model-auricular")
    assert tab.text("#understood").startswith("7 people")


def test_no_screen_is_wider_than_a_tablet(case, open_tab, burials):
    case.check("#model-subadult")
    many, reference = open_tab("many"), open_tab("reference")
    many.check("#model-auricular")
    many.upload("#table-file", burials)
    reference.upload("#table-file", burials)
    for tab in (case, many, reference):
        tab.set_viewport_size({"width": 768, "height": 1024})
        assert tab.page.evaluate("document.documentElement.scrollWidth") <= 768
    expect(case.page.locator("#dock")).to_be_in_viewport()
