"""The manual runs, its links lead somewhere, and it names the whole API."""

import argparse
import doctest
import importlib
import re
import shlex

import pytest
from PIL import Image

import limen
from docs.tools.hooks import public_names
from docs.tools.refresh import PAGES, ROOT, STEP, refresh, run

TEXT = {page: page.read_text(encoding="utf-8") for page in PAGES}
QUICK = ("README", "groups", "how-it-works", "input-formats", "plots", "slips", "transitions")
COMMANDS = {
    page: re.findall(r"^limen (\w.*)", text.replace("\\\n", ""), re.M)
    for page, whole in TEXT.items()
    if (text := "".join(re.findall(r"^```(?:sh|console)\n(.*?)^```", whole, re.M | re.S)))
}
WITH_EXAMPLES = [p for p in sorted((ROOT / "src").rglob("*.py")) if ">>> " in p.read_text()]
pytestmark = pytest.mark.filterwarnings("ignore::limen.DataWarning")  # examples may show them


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


# In fitting.md one person is alone in a stage, and ArviZ says that leaving them out is hard.
@pytest.mark.filterwarnings("ignore:Estimated shape parameter of Pareto:UserWarning:arviz_stats")
@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, marks=[pytest.mark.slow] * (page.stem not in QUICK))
        for page in PAGES
        if STEP.search(TEXT[page])
    ],
    ids=lambda page: page.name,
)
def test_a_page_runs_and_gives_each_output_and_picture_that_it_shows(page):
    steps = list(run(page))
    assert len(steps) == TEXT[page].count("```python\n")
    for step in steps:
        if step.source["output"] is not None:
            assert step.printed, step.source["code"]
            assert step.source["output"], "Run docs/tools/refresh.py."
        if step.source["picture"]:
            assert step.figure, step.source["code"]


def test_refreshing_rewrites_the_outputs_and_pictures_and_nothing_else(tmp_path):
    template = (
        "```python\nimport matplotlib.pyplot as plt\nx = 6\nprint('unasked')\n```\n\nText.\n\n"
        "```python\nprint(x * 7)\nplt.figure(figsize=(2, 1))\n```\n\n"
        "```output\n{}```\n\n![A picture](made.png)\n\n```text\nkept\n```\n"
    )
    page = tmp_path / "page.md"
    page.write_text(template.format("stale\nlines\n"))
    refresh(page)
    assert page.read_text() == template.format("42\n")
    with Image.open(tmp_path / "made.png") as picture:
        assert picture.width == 2 * picture.height


@pytest.mark.parametrize("page", [p for p in COMMANDS if COMMANDS[p]], ids=lambda page: page.name)
def test_commands_have_the_options_that_a_page_gives_them(page):
    for line in COMMANDS[page]:
        name, *arguments = shlex.split(line, comments=True)
        parser = argparse.ArgumentParser(allow_abbrev=False)
        importlib.import_module(f"limen.cli.{name}").add_arguments(parser)
        assert parser.parse_known_args(arguments)[1] == [], line


@pytest.mark.parametrize("file", WITH_EXAMPLES, ids=lambda file: f"{file.parent.name}/{file.name}")
def test_docstring_examples_give_what_they_show(file):
    name = ".".join(file.relative_to(ROOT / "src").with_suffix("").parts)
    result = doctest.testmod(importlib.import_module(name))
    assert result.failed == 0


@pytest.mark.parametrize("page", [*PAGES, ROOT / "data" / "README.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]


def test_the_readme_lists_every_page_and_every_picture_is_shown():
    readme, *others = PAGES
    assert [p.name for p in others if p.relative_to(ROOT).as_posix() not in TEXT[readme]] == []
    manual, pictures = "".join(TEXT.values()), (ROOT / "docs" / "images").iterdir()
    assert [p.name for p in pictures if f"images/{p.name})" not in manual] == []


def test_the_reference_has_every_public_name_and_only_members_that_exist():
    listed = public_names()
    assert sorted(listed) == sorted(limen.__all__)
    for name, members in listed.items():
        owner = getattr(limen, name)
        known = {*dir(owner), *getattr(owner, "__dataclass_fields__", ())}
        assert set(members) <= known, name
