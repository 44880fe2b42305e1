"""The contract of myCouncil. Importing a module registers what it holds."""

from . import jobs, moves, quota  # noqa: F401
from .contract import contract
from .promises import access, conversations, member_keys, planning, teams  # noqa: F401
from .scenarios import basics as scenarios  # noqa: F401
from .scenarios import staged  # noqa: F401
from .scenarios import teams as scenarios_of_teams  # noqa: F401

__all__ = ["contract"]
