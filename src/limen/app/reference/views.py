"""The routes of the screen for a reference sample, and its job."""

import re
from collections.abc import Mapping
from functools import partial
from pathlib import PurePath
from typing import Any

import flask
import pandas as pd

import limen
from limen.app import wording
from limen.app.jobs import Job, Outcome, Progress
from limen.app.reference.editor import Editor
from limen.app.reference.plan import Entries, Plan
from limen.app.transfer import csv_bytes, written_bytes
from limen.app.web import Reply, entries, fragment, store
from limen.errors import InputError

routes = flask.Blueprint("reference", __name__, url_prefix="/reference")
_macro = partial(fragment, "reference/parts.html")


@routes.get("")
def page() -> str:
    return flask.render_template("reference/page.html")


@routes.post("/review")
def review() -> Reply:
    """What each column is taken for, and the next question about stages."""
    given = entries(Entries)
    html = {"columns": "", "obstacle": ""}
    if not given.table:
        return {"html": html, "ready": False}
    try:
        upload = store().table(given.table)
        plan = Plan.of(given, upload.frame)
    except InputError as error:
        return {"html": html, "ready": False, "faults": {"table": wording.plain(error)}}
    html["columns"] = _macro("columns", upload, plan, Editor.of(plan))
    html["obstacle"] = fragment("parts.html", "obstacle", plan.obstacle)
    return {"html": html, "ready": not plan.obstacle}


@routes.post("/start")
def start() -> Reply:
    given = entries(Entries)
    upload = store().table(given.table)
    if (plan := Plan.of(given, upload.frame)).obstacle:
        raise InputError(plan.obstacle)
    # A comma would part two models on the command line, and Windows forbids the others.
    name = re.sub(r'[,<>:"/\\|?*]', "_", given.name.strip() or PurePath(upload.name).stem)
    about = {"age_unit": given.unit or None, "population": given.population.strip() or None}
    task = partial(fit_reference, plan.frame, plan.arguments(), about, f"{name}.nc")
    return {"job": store().add_job(Job(task))}


@routes.get("/results/<key>")
def results(key: str) -> Reply:
    """The validation. From now on the other screens offer the model."""
    outcome = store().job(key).outcome
    saved = outcome.files.get("model.nc") or flask.abort(404)
    model = store().add_model(outcome.values["name"], saved)
    return {"html": {"results": _macro("results", model, outcome.notes)}}


def fit_reference(
    frame: pd.DataFrame,
    arguments: Mapping[str, Any],
    about: Mapping[str, Any],
    name: str,
    progress: Progress,
) -> Outcome:
    """The job: a model as its file, so that the one in use is the one that can be saved."""
    fit = limen.fit_age_model(frame, **arguments, progress=progress).with_about(**about)
    progress("Finishing", 0.95)
    files = {"model.nc": written_bytes(fit.save, ".nc")}
    if fit.validation:
        files["validation.csv"] = csv_bytes(fit.errors())
    return Outcome({"name": name}, files)
