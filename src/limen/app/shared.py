"""The routes that several screens use: uploads and jobs."""

import time

import flask

from limen.app import wording
from limen.app.store import Upload
from limen.app.web import Reply, download, store
from limen.errors import InputError

routes = flask.Blueprint("shared", __name__)


def uploaded_table() -> Upload:
    """The table in the request's body."""
    options = flask.request.args.to_dict()
    return Upload.read(options.pop("name", "table.csv"), flask.request.data, options)


@routes.post("/models")
def open_model() -> Reply:
    return {"key": store().add_model(flask.request.args["name"], flask.request.data).key}


@routes.post("/tables")
def open_table() -> Reply | tuple[Reply, int]:
    """A file that could be read in several ways ``asks`` for an option."""
    try:
        return {"key": store().add_table(uploaded_table())}
    except InputError as error:
        asks = [option for option in ("sheet", "decimal") if f"{option}=" in str(error)]
        return {"error": wording.plain(error), "asks": asks}, 422


@routes.get("/jobs/<key>")
def follow_job(key: str) -> Reply:
    job = store().job(key)
    seconds = round(time.monotonic() - job.started)
    progress = {"step": job.step, "share": job.share, "seconds": seconds}
    return {"state": job.state, "failure": job.error, **progress}


@routes.post("/jobs/<key>/cancel")
def cancel_job(key: str) -> Reply:
    store().job(key).cancel()
    return {}


@routes.get("/jobs/<key>/files/<name>")
def job_file(key: str, name: str) -> flask.Response:
    return download(store().job(key).outcome.files.get(name) or flask.abort(404))
