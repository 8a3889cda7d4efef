"""The screen for one case."""

from limen.app.case.views import routes
