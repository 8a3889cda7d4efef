"""The routes of the screen for one case."""

from functools import partial

import flask
import msgspec
import pandas as pd

import limen
from limen.app import priors, wording
from limen.app.case import answers, saved
from limen.app.case.entries import Case, Entries
from limen.app.shared import uploaded_table
from limen.app.transfer import csv_bytes, written_bytes
from limen.app.web import FieldError, Reply, download, entries, fragment, store
from limen.engine import recorded_warnings
from limen.errors import InputError

routes = flask.Blueprint("case", __name__)


def _case() -> Case:
    given = entries(Entries)
    return Case.of(given, store().chosen(given.models))


@routes.get("/")
def page() -> str:
    return flask.render_template("case/page.html")


@routes.post("/case/sheet")
def sheet() -> Reply:
    """All that depends on the choice of models."""
    given, offered = entries(Entries), list(store().models.values())
    models = [store().models[key] for key in given.models if key in store().models]
    html = {"models": fragment("parts.html", "model_choice", offered)}
    if not models:
        welcome = fragment("case/sheet.html", "welcome")
        return {"html": html | {"covariates": "", "sheet": welcome, "priors": ""}}
    case, usual = Case.of(given, models), priors.usual_ages(models)
    for field in case.sheet.covariates:  # F under one model is Female under another
        if isinstance(score := given.scores.get(field.column), tuple):
            given.scores[field.column] = saved.matching_level(field, score[0]) or score
    html["covariates"] = fragment("case/sheet.html", "covariates", case.sheet)
    html["sheet"] = fragment("case/sheet.html", "regions", case.sheet, models)
    html["priors"] = fragment(
        "parts.html", "prior_choice", priors.choices(models, *usual), usual, case.unit
    )
    levels = {field.column: given.scores.get(field.column) for field in case.sheet.covariates}
    return {"html": html, "levels": levels}


@routes.post("/case/posterior")
def posterior() -> Reply:
    if not entries(Entries).models:
        return answers.without_estimate("")
    try:
        return answers.posterior(_case())
    except InputError as error:
        faults = error.faults if isinstance(error, FieldError) else {}
        return answers.without_estimate(wording.plain(error)) | {"faults": faults}


@routes.post("/case/parts/<name>")
def part(name: str) -> Reply:
    with recorded_warnings():  # the posterior has given them
        return (answers.PARTS.get(name) or flask.abort(404))(_case())


@routes.post("/case/save")
def save() -> flask.Response:
    return download(csv_bytes(saved.to_table(_case()), index=False))


@routes.post("/case/open")
def open_saved() -> Reply:
    found, notes = saved.from_table(uploaded_table(), store().models)
    return {"entries": msgspec.to_builtins(found), "notes": notes}


@routes.post("/case/report")
def report() -> flask.Response:
    case = _case()
    if not answers.posterior(case)["estimated"]:
        raise InputError("There is nothing to report until a trait is scored.")
    given, fits = case.entries, [model.fit for model in case.models]
    chosen = priors.chosen(given, case.models)
    offered = priors.choices(case.models, *priors.possible_ages(given, case.models)).values()
    others = {f"{c.title} ({c.argument})": c.prior(fits) for c in offered if c != chosen}
    table = pd.DataFrame([{"id": given.name, **case.cells()}])
    with recorded_warnings():
        answers.claimed_age(case)  # so that a claim which cannot be weighed is marked
        write = partial(
            limen.write_report,
            limen.estimate_age(fits, table, prior=chosen.prior(fits)),
            older_than=case.older_than(),
            claimed_age=case.claim(),
            priors=others,
            analyst=given.analyst,
            laboratory=given.laboratory,
        )
        return download(written_bytes(write, ".html"))
