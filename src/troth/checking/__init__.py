"""All that a contract is written with."""

from troth._gate.calls import MALFORMED, UNKNOWN, Key, PlannedCall
from troth._gate.destinations import ACCOUNTS
from troth._gate.effects import Effect
from troth._gate.needs import Skip
from troth.checking._contract import Contract, Draft, Made
from troth.checking._findings import Finding, equal, expect, holds, witness
from troth.checking._receiver import Receiver
from troth.checking._rooms import Room, need_livekit
from troth.checking._run import Run
from troth.checking._sockets import Socket
from troth.history import ControlEvent, Exchange, Frame, History, Message, derived, get_path, parse_timestamp
from troth.history._record import SkipReason

__all__ = [
    "ACCOUNTS",
    "MALFORMED",
    "UNKNOWN",
    "Contract",
    "ControlEvent",
    "Draft",
    "Effect",
    "Exchange",
    "Finding",
    "Frame",
    "History",
    "Key",
    "Made",
    "Message",
    "PlannedCall",
    "Receiver",
    "Room",
    "Run",
    "Skip",
    "SkipReason",
    "Socket",
    "derived",
    "equal",
    "expect",
    "get_path",
    "holds",
    "need_livekit",
    "parse_timestamp",
    "witness",
]
