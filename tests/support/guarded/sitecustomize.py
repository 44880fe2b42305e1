"""Python imports this at its start when this folder is on PYTHONPATH."""

from support.loopback import Guard

Guard()
