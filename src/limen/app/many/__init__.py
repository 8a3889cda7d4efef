"""The screen for a table of cases, or a cemetery."""

from limen.app.many.views import routes
