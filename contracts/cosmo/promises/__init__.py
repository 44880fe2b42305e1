"""The promises by topic. Importing a module registers its promises."""

# isort: off
from . import errors, access, tokens, starting, dialling, records, usage, recordings
from . import opening, turns, tools, framing, endings

__all__ = [
    *("errors", "access", "tokens", "starting", "dialling", "records", "usage", "recordings"),
    *("opening", "turns", "tools", "framing", "endings"),
]
