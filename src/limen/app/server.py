"""Putting the screens together, and serving them."""

import gc
import logging
import mimetypes
import secrets
import socket
from collections.abc import Callable
from contextlib import closing

import flask
import jinja2
import msgspec
import waitress
from werkzeug.exceptions import InternalServerError

import limen
from limen.app import case, many, reference, shared, wording
from limen.app.guard import LOOPBACK, guarded
from limen.app.store import LARGEST_UPLOAD, Store
from limen.app.web import FieldError, Reply
from limen.errors import InputError, LimenError


def create_app(store: Store) -> flask.Flask:
    """The screens, without the guard."""
    mimetypes.add_type("text/javascript", ".js")  # Windows often calls it plain text
    app = flask.Flask(__name__)
    app.extensions["store"] = store
    app.jinja_options = {
        "undefined": jinja2.StrictUndefined,
        "trim_blocks": True,
        "lstrip_blocks": True,
    }
    app.jinja_env.globals.update(say=wording, version=limen.__version__, largest=LARGEST_UPLOAD)
    for part in (shared, case, many, reference):
        app.register_blueprint(part.routes)
    app.register_error_handler(LimenError, _explain)
    app.register_error_handler(msgspec.DecodeError, lambda error: ({"error": str(error)}, 400))
    app.register_error_handler(InternalServerError, lambda _: ({"error": wording.FAILED}, 500))
    return app


def _explain(error: LimenError) -> tuple[Reply, int]:
    faults = error.faults if isinstance(error, FieldError) else {}
    return {"error": wording.plain(error), "faults": faults}, 422


def serve(port: int, announce: Callable[[str], None]) -> None:
    """Listen on loopback until interrupted. ``announce`` is given the address once it works."""
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise InputError(
            f"Cannot use port {port}: another program has it, or it is reserved. Choose another "
            "with --port, or leave that out."
        ) from error
    with listener, closing(Store()) as store:
        port, token = listener.getsockname()[1], secrets.token_urlsafe(24)
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        server = waitress.create_server(
            guarded(create_app(store), port, token),
            sockets=[listener],
            threads=8,
            max_request_body_size=LARGEST_UPLOAD + 1,  # judged by the header, before any is read
            inbuf_overflow=LARGEST_UPLOAD + 1,  # so that an upload stays in memory
        )
        gc.freeze()  # a search through the libraries and models would delay a click
        announce(f"http://{LOOPBACK}:{port}/{token}/")
        server.run()
