"""Importing a module registers its scenarios. A small budget goes to those that come first."""

# isort: off
from . import waiting, talking, reading, credentials, refusals, dialling  # noqa: F401
