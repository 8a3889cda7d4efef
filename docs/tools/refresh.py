"""Run the manual's Python, and write what it prints and draws back into the pages.

    uv run python docs/tools/refresh.py [PAGE ...]

A page asks for a block's printed text by following the block with one fenced as ``output``, which
may be empty at first. It asks for the block's figure by following either with an image. With no
PAGE, every page that asks for something is run.
"""

import contextlib
import io
import re
import sys
import tempfile
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.figure import Figure
from PIL import Image

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
STEP = re.compile(
    r"^```python\n(?P<code>.*?)^```\n"
    r"(?:\n```output\n(?P<output>.*?)^```\n)?"
    r"(?:\n!\[[^]]*\]\((?P<picture>[^)]*)\)\n)?",
    re.MULTILINE | re.DOTALL,
)


@dataclass(frozen=True)
class Step:
    """A block of a page, and what running it gave."""

    source: re.Match[str]
    printed: str
    figure: Figure | None


def run(page: Path) -> Iterator[Step]:
    """Run a page's blocks in order, in one namespace, as a reader would."""
    namespace = {"__name__": "__main__"}
    for source in STEP.finditer(page.read_text(encoding="utf-8")):
        with (
            contextlib.redirect_stdout(io.StringIO()) as stdout,
            warnings.catch_warnings(record=True) as caught,
            pd.option_context("display.width", 100, "display.max_columns", None),
        ):
            exec(compile(source["code"], page.name, "exec"), namespace)
        text = stdout.getvalue()
        # A result prints its own notes, so those are not shown again as warnings.
        notes = [
            f"{w.category.__name__}: {w.message}" for w in caught if str(w.message) not in text
        ]
        lines = [*dict.fromkeys(notes), *text.splitlines()]
        printed = "".join(f"{line.rstrip()}\n" for line in lines)
        yield Step(source, printed, plt.gcf() if plt.get_fignums() else None)
        plt.close("all")


def refresh(page: Path) -> None:
    """Rewrite a page's outputs and pictures."""
    text, pieces, done = page.read_text(encoding="utf-8"), [], 0
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for step in run(page):
            if step.source["output"] is not None:
                pieces += [text[done : step.source.start("output")], step.printed]
                done = step.source.end("output")
            if step.source["picture"] and step.figure:
                save_picture(step.figure, page.parent / step.source["picture"])
    page.write_text("".join([*pieces, text[done:]]), encoding="utf-8")


def save_picture(figure: Figure, path: Path) -> None:
    """Save with a palette, which makes the file a third of the size."""
    png = io.BytesIO()
    figure.savefig(png, dpi=110)
    Image.open(png).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE).save(
        path, optimize=True
    )


def shows_results(page: Path) -> bool:
    steps = STEP.finditer(page.read_text(encoding="utf-8"))
    return any(step["output"] is not None or step["picture"] for step in steps)


if __name__ == "__main__":
    plt.switch_backend("agg")
    for page in [Path(name).resolve() for name in sys.argv[1:]] or filter(shows_results, PAGES):
        print(page.relative_to(ROOT), flush=True)
        refresh(page)
