"""What the screens' views share.

A screen keeps its entries in its own tab, and sends them all with each request. A reply is JSON:
``html`` has fragments by the id of the element that they fill, ``faults`` has messages by field,
and ``entries`` has any entries that the screen should take over.
"""

from typing import Any, TypeAlias, TypeVar

import flask
import msgspec

from limen.app.store import Store
from limen.errors import InputError

Reply: TypeAlias = dict[str, Any]
Entries = TypeVar("Entries")


class FieldError(InputError):
    """Faults that belong beside fields of the screen."""

    def __init__(self, faults: dict[str, str]) -> None:
        super().__init__(f"Correct the marked {'entry' if len(faults) == 1 else 'entries'}.")
        self.faults = faults


def store() -> Store:
    """What the running app holds."""
    held: Store = flask.current_app.extensions["store"]
    return held


def entries(kind: type[Entries]) -> Entries:
    """The request's body, checked."""
    return msgspec.json.decode(flask.request.data, type=kind)


def fragment(template: str, macro: str, *arguments: Any) -> str:
    """One macro of a template, rendered."""
    return str(flask.get_template_attribute(template, macro)(*arguments))


def download(content: bytes) -> flask.Response:
    """A file for the browser to save and never to show. The page names it."""
    headers = {"Content-Disposition": "attachment"}
    return flask.Response(content, headers=headers, mimetype="application/octet-stream")
