"""Importing a module registers its scenarios. A small budget goes to `basics`, and then to the patterns'."""

from . import basics  # noqa: F401

# isort: split
from .. import promises  # noqa: F401
from . import details, failures, limits, money, reads  # noqa: F401
