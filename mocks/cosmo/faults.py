"""The faults on offer."""

from functools import partial

from troth.serving import Call

from .refusals import STARTS, describe, typed_refusal
from .service import DIAL, mock

# The codes of an `error` event.
ERROR_CODES = (
    "auth_failed",
    "workspace_forbidden",
    "voice_disabled",
    "upstream_disconnect",
    "internal_error",
    "invalid_message",
    "version_mismatch",
)
_ROOM_START = ("start_realtime_session",)
_LIVE = (*STARTS, "connect_session")


def _refusals(operations: tuple[str, ...], *codes: str) -> None:
    for code in codes:
        about = f"The request is refused with {describe(code)}"
        mock.fault(
            code.replace("_", "-"), about, *operations, refuse=partial(typed_refusal, code=code), arguments=()
        )


def _in_session(
    name: str, about: str, operations: tuple[str, ...] = _LIVE, arguments: tuple[str, ...] = ()
) -> str:
    """A fault that holds for the session which a request starts or joins."""
    return mock.fault(name, about, *operations, arguments=arguments, on_success=True)


_refusals(STARTS, "concurrent_session_limit", "quota_exceeded", "workspace_limit_reached")
_refusals(STARTS, "free_minutes_exhausted", "provider_not_entitled", "insufficient_credits")
_refusals(STARTS, "version_mismatch", "model_unavailable", "invalid_tool_config", "instructions_too_long")
_refusals(STARTS, "voice_disabled")
_refusals((DIAL,), "phone_calls_disabled", "minute_limit_exceeded", "session_already_dialed")

SESSION_PLAYS = _in_session("session-plays", "A simulated caller has two turns and hangs up.", _ROOM_START)
SESSION_SILENT = _in_session("session-silent", "The session soon ends, with no turn.", _ROOM_START)
SESSION_FAILS = _in_session("session-fails", "The session soon ends as `error`.", _ROOM_START)
USAGE_LOST = _in_session("usage-lost", "The session's usage and timeline end `unavailable`.", STARTS)
TOKENS_UNREPORTED = _in_session("tokens-unreported", "The provider reports no tokens.", STARTS)

HANDSHAKE_FAILS = _in_session(
    "handshake-fails",
    "A fatal `error` comes in place of `ready`. Its code is `voice_disabled`, or `=CODE`.",
    arguments=ERROR_CODES,
)
FATAL_ERROR = _in_session(
    "fatal-error",
    "The first user turn gets a fatal `error`. Its code is `upstream_disconnect`, or `=CODE`.",
    arguments=ERROR_CODES,
)
TURN_ERROR = _in_session(
    "turn-error",
    "The first user turn gets an `error` and no answer. Its code is `internal_error`, or `=CODE`.",
    arguments=ERROR_CODES,
)
NEVER_READY = _in_session("never-ready", "The client is let in, and `ready` never comes.")
SOCKET_DROPS = _in_session(
    "socket-drops", "At the first user turn the socket closes with 1011, or the room with AGENT_ERROR."
)
RECONNECTING = _in_session("reconnecting", "`reconnecting` comes before the first answer.")
EMPTY_FINAL = _in_session("empty-final", "The first answer's final transcript is empty.")
UNKNOWN_EVENT = _in_session("unknown-event", "A message of a new type precedes the first answer.")
CHUNKED = _in_session("chunked", "Every event after `ready` comes in at least two chunks.")
SERVER_TOOL_FAILS = _in_session("server-tool-fails", "Every `tool-result` has `ok: false`.")
TOOL_CANCELLED = _in_session("tool-cancelled", "The agent gives up on every client tool at once.")

_USUAL_CODES = {
    HANDSHAKE_FAILS: "voice_disabled",
    FATAL_ERROR: "upstream_disconnect",
    TURN_ERROR: "internal_error",
}


def of_session(call: Call) -> dict[str, str]:
    """The call's faults. One that sends an `error` has that error's code as its argument."""
    return {name: argument or _USUAL_CODES.get(name, "") for name, argument in call.faults.items()}
