"""The contract of Ask Tone. Importing a module registers what it holds."""

from . import errors, failures, money, moves, rate_limit, results, scenarios, staged, stream  # noqa: F401
from .hooks import contract

__all__ = ["contract"]
