from . import artifacts, corners, lifecycle, lists, money, polling, refusals, replays, searched, writes  # noqa: F401
from .seeds import defects

__all__ = ["defects"]
