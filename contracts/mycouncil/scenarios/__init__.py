"""Importing a module registers its scenarios. A small budget goes to those that come first."""

from . import basics, staged, teams  # noqa: F401
