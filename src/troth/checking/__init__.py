"""All that a contract is written with."""

from troth._gate.calls import MALFORMED, UNKNOWN, Call
from troth._gate.needs import Unmet
from troth.checking._contract import Contract, Draft, Made
from troth.checking._findings import Finding, equal, expect, holds
from troth.checking._sockets import Socket
from troth.checking.run import Run
from troth.history import Exchange, Frame, History, Message, Staged, derived, dig, moment

__all__ = [
    "MALFORMED",
    "UNKNOWN",
    "Call",
    "Contract",
    "Draft",
    "Exchange",
    "Finding",
    "Frame",
    "History",
    "Made",
    "Message",
    "Run",
    "Socket",
    "Staged",
    "Unmet",
    "derived",
    "dig",
    "equal",
    "expect",
    "holds",
    "moment",
]
