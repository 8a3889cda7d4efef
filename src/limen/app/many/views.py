"""The routes of the screen for many cases."""

from contextlib import suppress
from functools import partial
from typing import Literal

import flask
import pandas as pd

from limen.age import blanked
from limen.app import priors, wording
from limen.app.charts import Chart
from limen.app.jobs import Job
from limen.app.many import work
from limen.app.many.columns import read_columns
from limen.app.sheet import Sheet
from limen.app.store import Model
from limen.app.transfer import csv_bytes
from limen.app.web import Reply, download, entries, fragment, store
from limen.errors import InputError

routes = flask.Blueprint("many", __name__, url_prefix="/many")
_macro = partial(fragment, "many/parts.html")

#: Below this youngest age, the usual law is the one that has infant deaths.
_INFANT = 5


class Entries(priors.Assumptions, kw_only=True):
    """All that the screen holds."""

    table: str = ""
    missing: dict[str, list[str]] = {}  # noqa: RUF012 (msgspec copies it)
    kind: Literal["cases", "cemetery"] = "cases"
    hazard: str = ""
    by: str = ""
    known_age: str = ""


@routes.get("")
def page() -> str:
    return flask.render_template("many/page.html")


@routes.post("/blank")
def blank_sheet() -> flask.Response:
    sheet = Sheet.of(store().chosen(entries(Entries).models))
    columns = ["id", *(field.column for field in sheet.fields)]
    return download(csv_bytes(pd.DataFrame(columns=columns), index=False))


@routes.post("/key")
def key_to_sheet() -> flask.Response:
    """What each column of the blank sheet is, and what it may hold."""
    sheet = Sheet.of(store().chosen(entries(Entries).models))
    regions = {field.column: row.region for row in sheet.rows for field in row.fields}
    key = pd.DataFrame(
        {
            "column": field.column,
            "region": regions.get(field.column, ""),
            "trait": field.title,
            "side": field.side.lower(),
            "holds": "; ".join(field.codes) or f"a number{field.unit and ' in '}{field.unit}",
        }
        for field in sheet.fields
    )
    return download(csv_bytes(key, index=False))


@routes.post("/review")
def review() -> Reply:
    """How the table is understood, and the choices that follow from it."""
    given = entries(Entries)
    offered = fragment("parts.html", "model_choice", list(store().models.values()))
    html = {"models": offered, "columns": "", "method": ""}
    if not given.table:
        return {"html": html, "ready": False}
    try:
        upload = store().table(given.table)
        models = _models(given, upload.frame)
        uses = (
            {given.by: "Groups", given.known_age: "Known ages"} if given.kind == "cemetery" else {}
        )
        readings = read_columns(upload.frame, models, given.missing, uses)
    except InputError as error:
        return {"html": html, "ready": False, "faults": {"table": wording.plain(error)}}
    models = _scored(models, upload.frame, given)
    usual, spare = priors.usual_ages(models), [r.header for r in readings if r.kind != "trait"]
    offer = priors.choices(models, *usual), usual, priors.unit_of(models)
    html["columns"] = _macro("columns", upload, readings, given.missing)
    html["method"] = _macro("method", given.kind, *offer, _usual_hazard(usual[0]), spare)
    ready = not any(reading.fault for reading in readings)
    html["obstacle"] = fragment(
        "parts.html", "obstacle", "" if ready else "Settle the marked columns first."
    )
    return {"html": html, "ready": ready}


@routes.post("/start")
def start() -> Reply:
    given = entries(Entries)
    frame = store().table(given.table).frame
    chosen = _models(given, frame)
    fits, models = [model.fit for model in chosen], _scored(chosen, frame, given)
    ages = priors.possible_ages(given, models)
    if given.kind == "cases":
        task = partial(
            work.separate_cases, fits, frame, given.missing, priors.chosen(given, models)
        )
    else:
        options = {
            "hazard": given.hazard or _usual_hazard(priors.usual_ages(models)[0]),
            "ages": ages if given.youngest.strip() or given.oldest.strip() else None,
            "by": given.by or None,
            "known_age": given.known_age or None,
            "missing": given.missing,
        }
        task = partial(work.cemetery, fits, frame, options)
    return {"job": store().add_job(Job(task))}


@routes.get("/results/<key>")
def results(key: str) -> Reply:
    outcome = store().job(key).outcome
    curves = list(outcome.values.get("survival", {}).values())
    chart = Chart(curves[0].index[0], curves[0].index[-1], 1, 760, 260) if curves else None
    return {"html": {"results": _macro("results", outcome.values, outcome.notes, chart)}}


def _models(given: Entries, frame: pd.DataFrame) -> list[Model]:
    """The chosen models, if the table has a column for any."""
    models = store().chosen(given.models) if given.models else []
    if any(model.reads(frame) for model in models):
        return models
    if others := [model for model in list(store().models.values()) if model.reads(frame)]:
        raise InputError(
            f"This table has traits of {' and '.join(model.title for model in others)}. Choose "
            "that above."
        )
    raise InputError(
        "No column of this table is a trait of a model. Compare its headers with those of the "
        "blank sheet."
    )


def _scored(models: list[Model], frame: pd.DataFrame, given: Entries) -> list[Model]:
    """For a cemetery, the models under which anyone is scored: they set the usual law and ages."""
    if given.kind == "cemetery":
        with suppress(InputError):  # the review marks a column that cannot be read
            table = blanked(frame, given.missing)
            return [one for one in models if one.fit.model.cells(table).scored.any()] or models
    return models


def _usual_hazard(youngest: float) -> str:
    return "siler" if youngest < _INFANT else "gompertz"
