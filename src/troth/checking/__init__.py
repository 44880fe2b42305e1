"""All that a contract is written with."""

from troth.checking.calls import MALFORMED, UNKNOWN, Call
from troth.checking.contract import Contract, Draft, Made
from troth.checking.findings import Finding, equal, expect, holds
from troth.checking.needs import Unmet
from troth.checking.run import Run
from troth.checking.sockets import Socket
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
