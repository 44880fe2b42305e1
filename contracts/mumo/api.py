"""The document's operations and passages, and how to read a request or a reply."""

import re
from dataclasses import dataclass

from troth.checking import Exchange
from troth.patterns import Observation, id_text
from troth.spec import Json

CREATE, APPEND, SHARE = "createDeliberation", "appendRound", "shareSession"
LIST, SESSION, ROUNDS, PROGRESS = "listSessions", "getSession", "listRounds", "getRoundProgress"
MODELS, CREDIT, DEFAULTS, HEALTH = "listModels", "getCredit", "getDefaults", "getHealth"
WRITES = (CREATE, APPEND)
VIEWS = (SESSION, ROUNDS, PROGRESS)
UNDER_SESSION = (*VIEWS, APPEND, SHARE)

_ROUTES = {
    CREATE: "deliberation/post",
    APPEND: "sessions~1{id}~1rounds/post",
    SHARE: "sessions~1{id}~1share/post",
    LIST: "sessions/get",
    SESSION: "sessions~1{id}/get",
    ROUNDS: "sessions~1{id}~1rounds/get",
    PROGRESS: "sessions~1{id}~1progress/get",
    MODELS: "models/get",
    CREDIT: "credit/get",
    DEFAULTS: "defaults/get",
    HEALTH: "health/get",
}

KEY, REQUEST_ID = "idempotency-key", "x-client-request-id"
RETIRED = {CREATE: ("moderator_model", "recap_session"), APPEND: ("improvement_consent",)}
IN_FLIGHT = ("streaming", "processing")
TERMS = "terms_acceptance_required"
BALANCE = "effective_balance_usd"
ROUNDING = 2e-4  # dollars
KEY_LIFE = 24 * 3600
LONGEST_WAIT = 180
LARGEST_PAGE = 200

UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.I)
# Languages differ on what white space is. This is all that any of them trims.
_SPACE = "".join(c for c in map(chr, range(0x3001)) if c.isspace()) + "\ufeff"


def route(operation: str, part: str = "description") -> str:
    """A pointer into an operation of the vendor's document."""
    return f"#/paths/~1api~1{_ROUTES[operation]}/{part}"


def code(exchange: Exchange) -> str:
    """The machine code of a refusal, or nothing."""
    found = None if exchange.ok else exchange.get("error")
    return found if isinstance(found, str) else ""


def body_of(exchange: Exchange) -> dict[str, Json]:
    return exchange.sent if isinstance(exchange.sent, dict) else {}


def session_of(exchange: Exchange) -> str:
    """The session that the path names."""
    return id_text(exchange.path.get("id"))


@dataclass(eq=False)
class Shown(Observation):
    """A part of a reply, with the session and the round that it belongs to."""

    session: str = ""
    round: str = ""


def whole(exchange: Exchange) -> Shown:
    return Shown(exchange, exchange.json, key=session_of(exchange), session=session_of(exchange))


def waits(exchange: Exchange) -> bool:
    return exchange.query.get("wait") == "true"


def trimmed(text: Json) -> Json:
    return text.strip(_SPACE) if isinstance(text, str) else text
