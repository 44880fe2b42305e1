"""The vendor's default transport. The mock hands out rooms, and turns away whoever tries to join one."""

import logging
from collections import deque

from troth.serving import Call, Refusal, Reply

from .account import Caller
from .refusals import typed
from .service import mock
from .tokens import jwt

log = logging.getLogger("troth.mock")

HINT = "The mock does not speak LiveKit. Set COSMO_TRANSPORT=websocket in the client's environment."


class _Warned(deque[str]):
    """The latest rooms that were logged. A client tries each one several times."""

    def __init__(self) -> None:
        super().__init__(maxlen=100)


def socket_base(call: Call) -> str:
    return "ws" + call.base_url.removeprefix("http")


def room(call: Call) -> dict[str, str]:
    name = f"room-{call.world.hex(12)}"
    return {
        "livekit_url": f"{socket_base(call)}/livekit/{name}",
        "token": jwt(call.world, video={"room": name}, exp=int(call.now) + 600),
        "room_name": name,
    }


@mock.page("POST", "/api/v1/external/realtime/session/prepare-room")
def prepare_room(call: Call, _: None) -> Reply:
    offered = call.world.spec.schemes["ApiKeyAuth"].credential(call.request)
    who = call.world.credentials.get(offered or "")
    if not isinstance(who, Caller) or not who.works(call.now):
        raise mock.usual_refusal(call, 401)
    if "realtime:start" not in who.scopes:
        raise typed(call, "insufficient_scope")
    return Reply(200, room(call) | {"room_grant": call.world.hex()})


@mock.page("GET", "/livekit/{room}/rtc")
@mock.page("GET", "/livekit/{room}/rtc/validate")
@mock.page("GET", "/livekit/{room}/rtc/v1")
@mock.page("GET", "/livekit/{room}/rtc/v1/validate")
def join_room(call: Call, _: None) -> Reply:
    warned = call.world.shared(_Warned)
    if call.path["room"] not in warned:
        warned.append(call.path["room"])
        log.warning(HINT)
    raise Refusal(404, "livekit_not_served", HINT)
