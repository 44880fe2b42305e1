"""The promises by topic. Importing a module registers its promises, in the order of the report."""

from importlib import import_module

_HTTP = ("errors", "access", "tokens", "starting", "dialling", "records", "usage", "recordings")
_LIVE = ("opening", "turns", "tools", "framing", "stability", "endings")

for _topic in (*_HTTP, *_LIVE):
    import_module(f".{_topic}", __name__)
