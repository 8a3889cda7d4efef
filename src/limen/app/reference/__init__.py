"""The screen that fits a model to the user's own reference sample."""

from limen.app.reference.views import routes
