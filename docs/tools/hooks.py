"""What MkDocs adds to the Markdown, which is written to be read in the repository too.

The README becomes the home page, and any other file of the repository that a page links to becomes
a page. Each name in api.md gets a page of its docstrings. Equations are drawn by matplotlib, so
the site needs no script or font from elsewhere.
"""

import base64
import html
import io
import json
import posixpath
import re
from pathlib import Path

import matplotlib
from matplotlib.font_manager import FontProperties
from matplotlib.mathtext import math_to_image
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

ROOT = Path(__file__).resolve().parents[2]
LINK = re.compile(r"(?<=\]\()(?!https?:)[^)#\s]+")
EQUATION = re.compile(r"\$\$(?P<display>.+?)\$\$|\$(?P<inline>[^$]+)\$", re.DOTALL)
#: A row of api.md: a public name, and last any methods and attributes that are public too.
API_ROW = re.compile(r"^\| `(?P<name>\w+)` \|(?:.*\|)?(?P<last>.*)\|$", re.MULTILINE)
_POINTS = 12

#: For each page of the site that is not in docs/, the file that it shows.
_origins: dict[str, str] = {}


def public_names() -> dict[str, list[str]]:
    """Each name in api.md, with the members that it lists for a class or a module."""
    rows = API_ROW.finditer((ROOT / "docs" / "api.md").read_text(encoding="utf-8"))
    return {row["name"]: re.findall(r"`(\w+)`", row["last"]) for row in rows}


def on_config(config: MkDocsConfig) -> None:
    section = next(entry["API"] for entry in config.nav if "API" in entry)
    section += [{name: f"api/{name}.md"} for name in sorted(public_names(), key=str.lower)]


def on_files(files: Files, config: MkDocsConfig) -> None:
    _origins.clear()
    waiting = ["README.md", *(f"docs/{file.src_uri}" for file in files.documentation_pages())]
    for path in waiting:
        text = (ROOT / path).read_text(encoding="utf-8")
        if path.endswith(".md"):
            targets = {_resolve(path, link) for link in LINK.findall(text)}
            waiting += sorted(t for t in targets - set(waiting) if not t.startswith("docs/"))
        else:
            text = f"# {path}\n\n````{Path(path).suffix[1:]}\n{text}````\n"
        if not path.startswith("docs/"):
            _origins[_site_path(path)] = path
            files.append(File.generated(config, _site_path(path), content=text))
    for name, members in public_names().items():
        # Results have a summary. Users never construct those, so their arguments are not shown.
        options = {"members": members or False, "merge_init_into_class": "summary" not in members}
        text = f"::: limen.{name}\n    options: {json.dumps(options)}\n"
        files.append(File.generated(config, f"api/{name}.md", content=text))


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    here = page.file.src_uri
    origin = _origins.get(here, f"docs/{here}")

    def on_site(link: re.Match[str]) -> str:
        return posixpath.relpath(_site_path(_resolve(origin, link[0])), posixpath.dirname(here))

    if origin.endswith(".md"):
        # GitHub needs a bar in a table's code to be escaped, and MkDocs would show the backslash.
        markdown = LINK.sub(on_site, markdown).replace(r"\|", "|")
    if here == "api.md":
        markdown = re.sub(r"^\| `(\w+)`", r"| [`\1`](api/\1.md)", markdown, flags=re.MULTILINE)
    # On a page with no displayed equation, a dollar sign is money.
    return EQUATION.sub(_drawn, markdown) if "\n$$\n" in markdown else markdown


def _resolve(origin: str, link: str) -> str:
    """The path in the repository to which a link leads."""
    return posixpath.normpath(posixpath.join(posixpath.dirname(origin), link))


def _site_path(path: str) -> str:
    if path == "README.md":
        return "index.md"
    if path.startswith("docs/"):
        return path.removeprefix("docs/")
    return f"repository/{path.removesuffix('.md')}.md"


def _drawn(equation: re.Match[str]) -> str:
    """An image that scales with the text and sits on its baseline."""
    tex, svg = " ".join(equation[equation.lastgroup].split()), io.BytesIO()
    font = FontProperties(size=_POINTS, math_fontfamily="cm")
    with matplotlib.rc_context({"savefig.transparent": True}):
        depth = math_to_image(f"${tex}$", svg, font, format="svg")
    width = float(re.search(rb'width="([\d.]+)pt"', svg.getvalue())[1])
    return (
        f'<img class="equation {equation.lastgroup}-equation" alt="{html.escape(tex)}" '
        f'style="--width: {width / _POINTS:.3f}em; vertical-align: {-depth / _POINTS:.3f}em" '
        f'src="data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}">'
    )
