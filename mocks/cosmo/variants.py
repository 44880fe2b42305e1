"""The other legal readings of the document."""

from collections.abc import Iterator

from troth.serving import World
from troth.spec import Json, Problem

REJECTED_IS_400 = "rejected-is-400"
IMPORT_KEY_IS_403 = "import-key-is-403"
NULLS = "nulls"
OLDEST_FIRST = "oldest-first"
GREETING_BEFORE_READY = "greeting-before-ready"
NO_SESSION_ENDED = "no-session-ended"
BAD_MESSAGES_DROPPED = "bad-messages-dropped"
LATE_LLM_STOPPED = "late-llm-stopped"
SUFFIX_FINALS = "suffix-finals"
SCHEMA_OVER_TEXT = "schema-over-text"
LIVED_IN = "lived-in"

ABOUT = {
    REJECTED_IS_400: "A refusal whose status the document does not give is 400, not 422.",
    IMPORT_KEY_IS_403: "Import refuses an API key with 403, not 401.",
    NULLS: "Where the text says null, the field is null, not absent.",
    OLDEST_FIRST: "Each page of the list holds the same sessions, oldest first.",
    GREETING_BEFORE_READY: "The greeting is spoken before `ready`.",
    NO_SESSION_ENDED: "The socket closes without `session-ended`.",
    BAD_MESSAGES_DROPPED: "An invalid message gets no error.",
    LATE_LLM_STOPPED: "`bot-llm-stopped` follows the final transcript.",
    SUFFIX_FINALS: "On a silent session, the user's final transcript is only the end of the turn.",
    SCHEMA_OVER_TEXT: "A start refuses a null in `agent`, and true or false for `noise_cancellation`.",
    LIVED_IN: "Both workspaces start with more than a page of ended sessions.",
}


def nullable(world: World, **fields: Json) -> dict[str, Json]:
    """Fields that the text calls null when they have no value."""
    if world.has_variant(NULLS):
        return fields
    return {name: value for name, value in fields.items() if value is not None}


def beyond_the_schema(config: Json) -> Iterator[Problem]:
    """What a start holds that the vendor's text allows, and its schema does not."""
    agent = config.get("agent") or {}
    fields: list[tuple[str, ...]] = [(name,) for name, value in agent.items() if value is None]
    if isinstance((agent.get("audio") or {}).get("noise_cancellation"), bool):
        fields.append(("audio", "noise_cancellation"))
    return (Problem("body", "type", ("agent", *field), "") for field in fields)
