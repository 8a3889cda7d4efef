"""The Windows wheel under Wine, in folders whose names have spaces and accents."""

import shutil
import subprocess
import sys
from contextlib import contextmanager
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
from engine_tools import all_ended, wait_for
from wine import windows_path

import limen
from limen.batch.plan import code_digest
from limen.resources import DATA, STAN

SITES = 8
JOB = (
    '[[job]]\nname = "é"\nmodel = "counts"\ntable = "enquête.csv"\nby = "site"\nformula = "y ~ 1"\n'
)
BATCH = ("batch", "jobs.toml", "-o", "résultats 1", "--workers", 2)


@pytest.fixture
def folder(tmp_path, wine):
    (folder := tmp_path / "Kraków, część 2").mkdir()
    yield folder
    wait_for(lambda: not list(wine.temp.glob("limen-*")), patience=60)
    assert not (wine.prefix / "cache").exists()  # nothing was downloaded or compiled


def running(wine, word):
    """Wine's processes are not each other's children, so they are found by its folder."""
    return [
        process
        for process in psutil.process_iter(["cmdline"])
        if word in (line := " ".join(process.info["cmdline"] or ()))
        and windows_path(wine.prefix) in line
    ]


@contextmanager
def held_open(wine, file):
    """Open a file as Excel does: others may read it, and no more."""
    code = "import _winapi as w, sys\n"
    code += "w.CreateFile(sys.argv[1], w.GENERIC_READ | w.GENERIC_WRITE, 1, 0, 3, 0, 0)\n"
    with wine.start(
        wine.python, "-c", code + "print(flush=True); input()", file.name, cwd=file.parent
    ) as excel:
        assert excel.stdout.readline() == "\n"
        yield
        excel.communicate("\n")


def test_the_demo(wine, folder):
    printed, messages = wine.run(wine.limen, "demo", cwd=folder)
    assert messages == ""
    assert "Their posteriors are plotted in limen-demo.png" in printed
    assert (folder / "limen-demo.png").stat().st_size


def test_a_cemetery_has_the_mortality_that_it_has_on_linux(wine, folder):
    cemetery = limen.datasets.auricular_simulated().drop(columns="Age")
    cemetery.to_csv(folder / "cmentarz ł.csv", index=False)
    outputs = ["-o", "śmierć.nc", "--people", "wiek.csv", "--plot", "ł.png", "--seed", 1]
    wine.run(wine.limen, "mortality", "auricular", "cmentarz ł.csv", *outputs, cwd=folder)
    found = limen.load(folder / "śmierć.nc").summary()
    expected = limen.fit_mortality(limen.load("auricular"), cemetery, seed=1).summary()
    error = np.hypot(*(fit["sd"] / np.sqrt(fit["ess_bulk"]) for fit in (found, expected)))
    assert ((found["estimate"] - expected["estimate"]).abs() < 5 * error).all()
    assert len(pd.read_csv(folder / "wiek.csv")) == len(cemetery)


def test_a_report_from_a_workbook_and_a_sign_that_the_code_page_lacks(wine, folder):
    cases = pd.DataFrame({"id": ["Łódź ≥ 1"], "TO": [4], "ST": ["≥3"], "MI": [2]})
    cases.to_excel(folder / "przypadki ż.xlsx", index=False)
    options = ["--prior", "uniform:15,110", "--report", "raport ż.html"]
    printed, _ = wine.run(wine.limen, "age", "auricular", "przypadki ż.xlsx", *options, cwd=folder)
    linux = [Path(sys.executable).with_name("limen"), "age", "auricular", "przypadki ż.xlsx"]
    expected = subprocess.check_output([*linux, *options[:2]], cwd=folder, text=True)
    found, expected = (pd.read_csv(StringIO(text)) for text in (printed, expected))
    pd.testing.assert_frame_equal(found, expected)
    assert "Łódź ≥ 1" in (folder / "raport ż.html").read_text()
    _, message = wine.run(wine.limen, "age", "auricular", "≥.csv", *options, cwd=folder, status=2)
    assert message.startswith("limen: error: ")
    assert "\\u2265.csv" in message


def test_a_file_that_excel_holds_is_named_and_nothing_is_lost(wine, folder):
    (ages := folder / "âges.csv").write_text("earlier")
    (folder / "cases.csv").write_text("TO,ST\n4,3\n")
    command = ["age", "auricular", "cases.csv", "--prior", "uniform:15,110", "-o", ages.name]
    # This is a file that is opened after the command's check, while it works.
    late = "from limen.files import *\nwith atomic_path('âges.csv') as new: new.write_text('new')"
    with held_open(wine, ages):
        _, refusal = wine.run(wine.limen, *command, cwd=folder, status=2)
        _, kept = wine.run(wine.python, "-c", late, cwd=folder, status=1)
    assert "another program, such as Excel, has it open" in refusal
    assert "the new content is in" in kept
    assert (ages.read_text(), (folder / "âges-2.csv").read_text()) == ("earlier", "new")


def test_chains_stop_with_a_python_that_is_killed(wine, folder):
    code = (
        "import limen; people = limen.datasets.auricular_simulated()\n"
        "endless = limen.Sampler(warmup=10**9, cores=2)\n"
        "limen.fit_counts('MA ~ 1', people, family='poisson', sampler=endless)"
    )
    with wine.start(wine.python, "-c", code, cwd=folder) as python:
        wait_for(lambda: len(running(wine, "method=sample")) == 2 or python.poll() is not None)
        assert python.poll() is None, python.communicate()
        children = running(wine, "method=sample") + running(wine, "guard.py")
        python.kill()
    wait_for(lambda: all_ended(children), patience=60)


def test_a_batch_of_two_workers_is_killed_and_resumed(wine, folder):
    site = np.repeat(np.arange(SITES), 50)
    table = pd.DataFrame({"site": site, "y": np.random.default_rng(1).poisson(2 + site)})
    table.to_csv(folder / "enquête.csv", index=False)
    (folder / "jobs.toml").write_text(JOB + 'family = "poisson"\n', newline="\r\n")
    output = folder / BATCH[3]

    with wine.start(wine.limen, *BATCH, cwd=folder) as batch:
        wait_for(lambda: list(output.glob("*.nc")) or batch.poll() is not None)
        assert batch.poll() is None, batch.communicate()
        everything = running(wine, "")
        assert len(running(wine, "popen_loky")) == 2
        batch.kill()  # only limen.exe, as the Task Manager would
    wait_for(lambda: all_ended(everything), patience=60)
    finished = {file: file.read_bytes() for file in output.glob("*.nc")}
    assert 0 < len(finished) < SITES

    _, message = wine.run(wine.limen, *BATCH, cwd=folder)
    assert f"{SITES} done ({len(finished)} from an earlier run)" in message
    assert all(file.read_bytes() == content for file, content in finished.items())
    means = pd.read_csv(output / "summary.csv").query("parameter == 'mean'")["estimate"]
    np.testing.assert_allclose(means, table.groupby("site")["y"].mean(), rtol=0.02)

    with held_open(wine, output / "summary.csv"):
        _, message = wine.run(wine.limen, *BATCH, cwd=folder, status=2)
    assert "summary.csv: another program, such as Excel, has it open" in message
    assert limen.fit_many(folder / "jobs.toml", output).reused == SITES  # Linux takes it over


def test_a_checkout_with_windows_line_endings_is_the_same_limen_to_a_linux_worker(wine, folder):
    shutil.copytree(Path(limen.__file__).parent, folder / "src" / "limen")
    shutil.copytree(STAN, folder / "stan")
    shutil.copytree(DATA, folder / "data")
    for file in [*folder.glob("src/**/*.py"), *folder.glob("stan/**/*.*")]:
        file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    code = "from limen.batch.plan import *; print(STAN.parent.name[:4], code_digest('counts'))"
    printed, _ = wine.run(wine.python, "-c", code, cwd=folder / "src")
    assert printed.split() == ["Krak", code_digest("counts")]
