"""All that a mock is written with."""

from troth.serving.accounts import Account, Credential, Resource
from troth.serving.clock import Clock, iso
from troth.serving.ledger import Charge, Ledger
from troth.serving.mock import Call, Middleware, Mock, Proceed
from troth.serving.rates import RateWindow
from troth.serving.replies import Connection, Event, Refusal, Reply
from troth.serving.timeline import Timeline
from troth.serving.world import World

__all__ = [
    "Account",
    "Call",
    "Charge",
    "Clock",
    "Connection",
    "Credential",
    "Event",
    "Ledger",
    "Middleware",
    "Mock",
    "Proceed",
    "RateWindow",
    "Refusal",
    "Reply",
    "Resource",
    "Timeline",
    "World",
    "iso",
]
