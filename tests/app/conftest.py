"""The real app in its own process, and one browser for all the tests."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect, sync_playwright

PATIENCE = 300_000  # milliseconds: a cemetery may have to compile its program


@contextmanager
def running_app(temporary, *options):
    command = [shutil.which("limen", path=Path(sys.executable).parent), "app", "--no-browser"]
    environment = os.environ | dict.fromkeys(["TMPDIR", "TEMP"], str(temporary))
    with subprocess.Popen(
        [*command, *options], stdout=subprocess.PIPE, text=True, env=environment
    ) as process:
        try:
            address = process.stdout.readline().split()[-1]
            yield SimpleNamespace(address=address, process=process, temporary=temporary)
        finally:
            process.kill()


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    with running_app(tmp_path_factory.mktemp("app")) as running:
        yield running


@pytest.fixture
def own_app(tmp_path_factory):
    """For a test that stops it."""
    with running_app(tmp_path_factory.mktemp("app")) as running:
        yield running


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


class Screen:
    """A tab, with what a user does in it. Each action waits until the screen has settled."""

    def __init__(self, page, folder):
        self.page, self.folder = page, folder

    def settle(self):
        self.page.wait_for_selector("body:not([data-busy])")

    def __getattr__(self, action):
        def act(*arguments, **options):
            getattr(self.page, action)(*arguments, **options)
            self.settle()

        return act

    def stage(self, column, code):
        return self.page.locator(f'[id="score-{column}"] [data-code="{code}"]')

    def score(self, **codes):
        for column, code in codes.items():
            self.stage(column, code).click()
        self.settle()

    def chosen(self, column):
        return self.page.locator(f'[id="score-{column}"] [aria-selected=true]').all_inner_texts()

    def text(self, selector):
        return " ".join(self.page.text_content(selector).split())

    def fault(self, field):
        return self.text(f'[data-fault="{field}"]')

    def upload(self, selector, table, name="table.csv"):
        table.to_csv(self.folder / name, index=False)
        self.set_input_files(selector, self.folder / name)

    def download(self, selector):
        with self.page.expect_download() as started:
            self.page.click(selector)
        started.value.save_as(path := self.folder / started.value.suggested_filename)
        return path


@pytest.fixture
def open_tab(browser, app, tmp_path):
    """Opens tabs of one window. No script may fail, and nothing may be asked of another host."""
    context, faults = browser.new_context(viewport={"width": 1366, "height": 768}), []
    context.set_default_timeout(PATIENCE)
    context.on("weberror", lambda error: faults.append(error.error))
    context.on("dialog", faults.append)
    requested = []
    context.on("request", lambda request: requested.append(request.url))

    def open_tab(screen=""):
        tab = Screen(context.new_page(), tmp_path)
        tab.goto(app.address + screen)
        return tab

    yield open_tab
    context.close()
    assert faults == []
    assert [url for url in requested if not url.startswith((app.address, "blob:"))] == []
