"""The contract of Ask Tone. Importing a module registers what it holds."""

from . import errors, money, moves, rate_limit, stream  # noqa: F401
from .contract import contract
from .promises import failures, results  # noqa: F401
from .scenarios import basics as scenarios  # noqa: F401
from .scenarios import staged  # noqa: F401

__all__ = ["contract"]
