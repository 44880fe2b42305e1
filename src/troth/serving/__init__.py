"""All that a mock is written with."""

from troth.serving import etags, prose
from troth.serving._accounts import Account, Credential, Resource
from troth.serving._clock import Clock, iso
from troth.serving._faults import Fault
from troth.serving._idempotency import IdempotencyStore, KeyReused
from troth.serving._ledger import Charge, Ledger, Transaction
from troth.serving._mock import Call, Handler, Middleware, Mock, Proceed
from troth.serving._paging import Page, paginate
from troth.serving._rates import RateWindow
from troth.serving._records import Records
from troth.serving._replies import Connection, Event, Refusal, Reply
from troth.serving._rooms import ByteStream, Room, RoomEvent, RpcResponse, VideoTrack, can_host_rooms
from troth.serving._timeline import Timeline
from troth.serving._world import World

__all__ = [
    "Account",
    "ByteStream",
    "Call",
    "Charge",
    "Clock",
    "Connection",
    "Credential",
    "Event",
    "Fault",
    "Handler",
    "IdempotencyStore",
    "KeyReused",
    "Ledger",
    "Middleware",
    "Mock",
    "Page",
    "Proceed",
    "RateWindow",
    "Records",
    "Refusal",
    "Reply",
    "Resource",
    "Room",
    "RoomEvent",
    "RpcResponse",
    "Timeline",
    "Transaction",
    "VideoTrack",
    "World",
    "can_host_rooms",
    "etags",
    "iso",
    "paginate",
    "prose",
]
