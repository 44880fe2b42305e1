"""The faults on offer."""

from functools import partial

from troth.serving import Call, Refusal

from .refusals import STARTS, typed
from .service import DIAL, mock

_PLAIN_START = "start_realtime_session"
_SOCKET = ("ws_start", "connect_session")


def _refusals(operations: tuple[str, ...], *codes: str) -> None:
    for code in codes:
        about = f"The request is refused with `{code}`."
        mock.fault(code.replace("_", "-"), about, *operations, refuse=partial(typed, code=code))


_refusals(STARTS, "concurrent_session_limit", "quota_exceeded", "workspace_limit_reached")
_refusals(STARTS, "free_minutes_exhausted", "provider_not_entitled", "insufficient_credits")
_refusals(STARTS, "version_mismatch", "model_unavailable", "invalid_tool_config", "instructions_too_long")
_refusals(STARTS, "voice_disabled")
_refusals((DIAL,), "phone_calls_disabled", "minute_limit_exceeded", "session_already_dialed")

SESSION_PLAYS = mock.fault("session-plays", "A simulated caller has two turns and hangs up.", _PLAIN_START)
SESSION_SILENT = mock.fault("session-silent", "The session soon ends, with no turn.", _PLAIN_START)
SESSION_FAILS = mock.fault("session-fails", "The session soon ends as `error`.", _PLAIN_START)
USAGE_LOST = mock.fault("usage-lost", "The session's usage and timeline end `unavailable`.", *STARTS)
TOKENS_UNREPORTED = mock.fault("tokens-unreported", "The provider reports no tokens.", *STARTS)

HANDSHAKE_FAILS = mock.fault(
    "handshake-fails", "A fatal `error`, of code `=CODE` if given, comes in place of `ready`.", *_SOCKET
)
NEVER_READY = mock.fault("never-ready", "Nothing follows `ws-audio-format`.", *_SOCKET)
FATAL_ERROR = mock.fault(
    "fatal-error", "The first user turn gets a fatal `error`, of code `=CODE` if given.", *_SOCKET
)
TURN_ERROR = mock.fault(
    "turn-error", "The first user turn gets an `error`, of code `=CODE` if given, and no answer.", *_SOCKET
)
SOCKET_DROPS = mock.fault("socket-drops", "At the first user turn the socket closes with 1011.", *_SOCKET)
RECONNECTING = mock.fault("reconnecting", "`reconnecting` comes before the first answer.", *_SOCKET)
EMPTY_FINAL = mock.fault("empty-final", "The first answer's final transcript is empty.", *_SOCKET)
UNKNOWN_EVENT = mock.fault("unknown-event", "A message of a new type precedes the first answer.", *_SOCKET)
CHUNKED = mock.fault("chunked", "Every event after `ready` comes in at least two chunks.", *_SOCKET)
SERVER_TOOL_FAILS = mock.fault("server-tool-fails", "Every `tool-result` has `ok: false`.", *_SOCKET)
TOOL_CANCELLED = mock.fault("tool-cancelled", "Every `rpc-request` is cancelled at once.", *_SOCKET)

_ERROR_CODES = {
    HANDSHAKE_FAILS: "voice_disabled",
    FATAL_ERROR: "upstream_disconnect",
    TURN_ERROR: "internal_error",
}


def of_socket(call: Call) -> dict[str, str]:
    """The call's faults. One that sends an `error` has that error's code as its argument."""
    known = call.world.spec.document["components"]["schemas"]["ErrorCode"]["enum"]
    codes = {name: call.faults[name] or code for name, code in _ERROR_CODES.items() if name in call.faults}
    for name, code in codes.items():
        if code not in known:
            raise Refusal(400, "", f"The fault {name} takes one of these codes: {', '.join(known)}.")
    return call.faults | codes
