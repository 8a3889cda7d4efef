"""The browser app: three screens on the public API, served to this computer alone."""

from limen.app.server import serve
