"""The vendor's default transport: the LiveKit rooms that a start hands out, or that are prepared for one."""

import asyncio
import logging
from dataclasses import dataclass
from functools import partial

from troth.serving import Call, Connection, Refusal, Reply, Room, World, can_host_rooms

from . import audio
from .account import Caller, caller
from .invitations import Invitation, refuse_if_used
from .live.loop import converse
from .refusals import typed_refusal
from .service import mock
from .tokens import jwt
from .websocket import require_upgrade, socket_base

log = logging.getLogger("troth.mock")

HINT = (
    "The mock needs an extra to speak LiveKit: pip install 'troth[livekit]'. "
    "Or set COSMO_TRANSPORT=websocket in the client's environment."
)
TOKEN_SECONDS = 600
PREPARED_TOKEN_SECONDS = 1800  # as the vendor's SDK expects


@dataclass(slots=True)
class Preparation:
    """What a room that was made before its session knows of that session."""

    grant: str
    workspace: str
    end_user: str | None
    started: asyncio.Event


@dataclass(slots=True)
class Reservation:
    """A room that may be joined."""

    name: str
    token: str
    expires: float
    invitation: Invitation | None = None
    preparation: Preparation | None = None
    hinted: bool = False  # a client tries each room several times, and one line in the log is enough

    def credentials(self, call: Call) -> dict[str, str]:
        url = f"{socket_base(call)}/livekit/{self.name}"
        return {"livekit_url": url, "token": self.token, "room_name": self.name}


class Reservations(dict[str, Reservation]):
    """By the room's name, oldest first."""

    def reserve(self, call: Call, seconds: int) -> Reservation:
        while self and (oldest := next(iter(self.values()))).expires <= call.now:
            del self[oldest.name]
        name = f"room-{call.world.hex(12)}"
        expires = call.now + seconds
        token = jwt(call.world, sub="client", video={"room": name, "roomJoin": True}, exp=int(expires))
        self[name] = Reservation(name, token, expires)
        return self[name]


def prepared_room(call: Call) -> Reservation | None:
    """The prepared room that a start names. One that has lapsed or has been used is passed over."""
    room = call.world.shared(Reservations).get(call.header("x-cosmo-prepared-room-name") or "")
    if room is None or room.preparation is None or room.preparation.started.is_set():
        return None
    if room.expires <= call.now:
        return None
    prepared, who = room.preparation, caller(call)
    is_own = (prepared.workspace, prepared.end_user) == (who.account.name, who.end_user)
    if not is_own or prepared.grant != call.header("x-cosmo-prepared-room-grant"):
        raise typed_refusal(call, "invalid_room_grant")
    return room


def dispatch(call: Call, invitation: Invitation, prepared: Reservation | None) -> dict[str, str]:
    """Give a session its room, and return what the client needs to join it."""
    room = prepared or call.world.shared(Reservations).reserve(call, TOKEN_SECONDS)
    room.invitation = invitation
    if room.preparation:
        room.preparation.started.set()
    return room.credentials(call)


@mock.page("POST", "/api/v1/external/realtime/session/prepare-room")
def prepare_room(call: Call, _: None) -> Reply:
    offered = call.world.spec.schemes["ApiKeyAuth"].credential(call.request)
    who = call.world.credentials.get(offered or "")
    if not isinstance(who, Caller) or not who.works(call.now):
        raise mock.usual_refusal(call, 401)
    if "realtime:start" not in who.scopes:
        raise typed_refusal(call, "insufficient_scope")
    room = call.world.shared(Reservations).reserve(call, PREPARED_TOKEN_SECONDS)
    room.preparation = Preparation(call.world.hex(), who.account.name, who.end_user, asyncio.Event())
    return Reply(200, room.credentials(call) | {"room_grant": room.preparation.grant})


@mock.page("GET", "/livekit/{room}/rtc/validate")
@mock.page("GET", "/livekit/{room}/rtc/v1/validate")
def validate(call: Call, _: None) -> Reply:
    """A client asks this for the reason why its handshake failed."""
    _admit(call)
    return Reply(200, "success", media_type="text/plain")


@mock.page("GET", "/livekit/{room}/rtc")
@mock.page("GET", "/livekit/{room}/rtc/v1")
def join_room(call: Call, _: None) -> Reply:
    reservation = _admit(call)
    require_upgrade(call)
    room = Room(reservation.name, input_rate=audio.INPUT_RATE, output_rate=audio.OUTPUT_RATE)
    return room.reply(call, partial(_meet, call.world, reservation, room), messages_of="connect_session")


def _admit(call: Call) -> Reservation:
    room = call.world.shared(Reservations).get(call.path["room"])
    if room is None or Room.token_of(call) != room.token or room.expires <= call.now:
        raise Refusal(401, "", "The room's token is wrong or has expired.")
    if not can_host_rooms():
        if not room.hinted:
            log.warning(HINT)
        room.hinted = True
        raise Refusal(404, "livekit_not_served", HINT)
    if room.invitation:
        refuse_if_used(call, room.invitation)
    return room


async def _meet(world: World, reservation: Reservation, room: Room, connection: Connection) -> None:
    if reservation.preparation:
        # The client may be here before its start is. What it sends meanwhile waits for the agent.
        waits = [
            asyncio.create_task(reservation.preparation.started.wait()),
            asyncio.create_task(world.clock.sleep_until(reservation.expires)),
            asyncio.create_task(room.wait_until_left()),
        ]
        try:
            await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for wait in waits:
                wait.cancel()
    if invitation := reservation.invitation:
        await converse(world, invitation, invitation.faults, connection, room)
