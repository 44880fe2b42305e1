"""mumo's contract. `traffic` makes requests, `evidence` indexes a history, and `promises` judges it."""

from . import promises, traffic
from .hooks import contract

__all__ = ["contract", "promises", "traffic"]
