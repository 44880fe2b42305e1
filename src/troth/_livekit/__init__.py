"""LiveKit rooms of two: a client and an agent.

`host` is the server and the agent in one, and `guest` is the client. Both need the extra `troth[livekit]`,
so they are imported only where a room is used. This module and `events` need nothing.
"""

from functools import cache
from importlib.util import find_spec

INSTALL = "pip install 'troth[livekit]'"


@cache
def is_installed(*modules: str) -> bool:
    """Whether these modules can be imported, without the cost of importing them."""
    try:
        return all(map(find_spec, modules))
    except ModuleNotFoundError:  # the package that holds one is missing
        return False
