"""From a click in Chromium to the new posterior on the screen, with the 62-trait model."""

import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path

import pandas as pd
import psutil
from playwright.sync_api import sync_playwright

import limen
from benchmarks.harness import LIMEN, Result

#: Resolves with the milliseconds from the next release of the mouse to the next estimate.
_STOPWATCH = """() => { window.lap = new Promise((resolve) =>
    addEventListener("pointerup", ({ timeStamp }) =>
        new MutationObserver(() => resolve(performance.now() - timeStamp))
            .observe(document.getElementById("estimate"), { childList: true }),
    { once: true, capture: true })) }"""
_STAGES = 4, 3, 2, 1, 11, 12, 13


def cases():
    """A simulated child: with one tooth and one bone, with each trait, and with both sides."""
    model = limen.load("subadult")
    child = model.simulate(pd.DataFrame({model.age: [9.0], "SEX": ["F"]}), seed=1).round(1)
    scores = (
        child.drop(columns=[model.age, "SEX"]).astype(str).map(lambda s: s.replace("-", " to "))
    )
    left, right = scores.add_suffix("_L"), scores.add_suffix("_R")
    yield "2 traits", left[["FDL_L", "man_M2_L"]].assign(SEX="F")
    yield "62 traits, one side", left.assign(SEX="F")
    yield "62 traits, both sides, sex unknown", left.join(right)


def clicks(page, server):
    """The wall and the CPU milliseconds of each click.

    Each widens a span, and so makes a case that is possible and that the app has not seen.
    """
    control = page.locator("#score-man_M2_L")
    for stage in _STAGES:
        page.wait_for_selector("body:not([data-busy])", timeout=0)
        page.evaluate(_STOPWATCH)
        before = sum(server.cpu_times()[:2])
        control.locator(f"[data-code='{stage}']").click(modifiers=["Shift"])
        wall = page.evaluate("lap")
        yield wall, 1000 * (sum(server.cpu_times()[:2]) - before)
        assert page.locator("#region").count(), "The case was refused."


def run():
    command = [LIMEN, "app", "--no-browser"]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as app,
        tempfile.TemporaryDirectory() as folder,
        sync_playwright() as playwright,
    ):
        try:
            address, server = app.stdout.readline().split()[-1], psutil.Process(app.pid)
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            page.goto(address)
            for name, table in cases():
                table.to_csv(file := Path(folder) / "case.csv", index=False)
                page.set_input_files("#case-file", file)
                wall, cpu = map(statistics.median, zip(*clicks(page, server), strict=True))
                yield Result(f"Click to posterior: {name}", wall, "ms", bound=300)
                yield Result("  the server's CPU time", cpu, "ms")
        finally:
            app.kill()
