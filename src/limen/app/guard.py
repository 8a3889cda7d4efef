"""Who may reach the app, and what its pages may load.

The token is the first part of every path. A cookie would not do, since browsers send one to every
port of a host, and so to any other local server.
"""

from collections.abc import Iterable
from secrets import compare_digest
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment
from wsgiref.util import shift_path_info

from werkzeug import Response

LOOPBACK = "127.0.0.1"

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_REFUSAL = "Open the whole address that limen app printed. It changes each time the app starts."


def guarded(app: WSGIApplication, port: int, token: str) -> WSGIApplication:
    """The app under ``/token/``, for requests to its own host that come from its own pages."""
    hosts = {f"{name}:{port}".removesuffix(":80") for name in (LOOPBACK, "localhost")}

    def guard(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        host, given = environ.get("HTTP_HOST"), shift_path_info(environ) or ""
        own_page = environ.get("HTTP_ORIGIN") in (None, f"http://{host}")
        if host in hosts and own_page and compare_digest(given.encode(), token.encode()):
            response = Response.from_app(app, environ)
        else:
            response = Response(_REFUSAL, 403)
        response.headers.update(_HEADERS)
        return response(environ, start_response)

    return guard
