"""The names that the vendor's document gives to things, and pointers into it."""

from troth.checking import Exchange
from troth.spec import Json

MINT, REVOKE, VERIFY = "mint_project_token", "revoke_project_token", "verify_realtime_credential"
START, DIAL, CAPABILITIES = "start_realtime_session", "dial_realtime_session", "get_realtime_capabilities"
LIST, IMPORT, DELETE = "list_sessions", "import_session", "delete_session"
GET, TRANSCRIPT, USAGE = "get_session", "get_session_transcript", "get_session_usage"
TIMELINE, ARTIFACTS = "get_session_timeline", "get_session_artifacts"
WS_START, CONNECT = "ws_start", "connect_session"  # known only from the vendor's client

STARTS = (START, WS_START)
READS = (GET, TRANSCRIPT, USAGE, TIMELINE, ARTIFACTS)
NO_ROUTE = (404, 405, 501)

MAY_START, MAY_READ, MAY_DELETE = "realtime:start", "realtime:read", "realtime:delete"
UMBRELLA = "realtime:use"
TOKEN_SCOPES = (MAY_START, MAY_READ, MAY_DELETE)
BARRED_SCOPES = ("realtime:dial", "realtime:logs", UMBRELLA, "user_tokens:mint")

OPENAI = ("openai", "openai_mini", "openai_live")
VENDOR_SDKS = ("cosmo-ai-sdk", "cosmo-ai", "cosmo-swift-sdk")
LONGEST_INSTRUCTIONS = 131_072
DAY = 86_400
PAGE, CURSOR = 20, "before_started_at"

# The document gives neither a figure. The vendor's client waits this long for `ready`.
PATIENCE = 40
LONG_AFTER = 900  # no reading of "a short window" reaches this far


def route(method: str, path: str) -> str:
    return "#/paths/" + f"/api/v1/external{path}".replace("/", "~1") + f"/{method}"


def code(exchange: Exchange) -> Json:
    return exchange.get("error.code")


def objects(value: Json) -> list[dict[str, Json]]:
    """The objects in a list. Anything else that was sent in its place holds none."""
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []
