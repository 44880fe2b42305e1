"""The contract of myCouncil. Importing a module registers what it holds."""

from . import (  # noqa: F401
    access,
    conversations,
    jobs,
    member_keys,
    moves,
    planning,
    quota,
    scenarios,
    scenarios_of_teams,
    staged,
    teams,
)
from .hooks import contract

__all__ = ["contract"]
