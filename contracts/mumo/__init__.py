"""mumo's contract. `traffic` makes requests, `evidence` indexes a history, and `promises` judges it."""

from . import promises
from . import scenarios as traffic
from .contract import contract

__all__ = ["contract", "promises", "traffic"]
