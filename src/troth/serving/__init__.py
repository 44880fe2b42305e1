"""All that a mock is written with."""

from troth.serving._accounts import Account, Credential, Resource
from troth.serving._clock import Clock, iso
from troth.serving._mock import Call, Middleware, Mock, Proceed
from troth.serving._rates import RateWindow
from troth.serving._replies import Connection, Event, Refusal, Reply
from troth.serving._timeline import Timeline
from troth.serving._world import World
from troth.serving.ledger import Charge, Ledger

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
