"""The fields of a debate's form, and the rules on them that no schema holds."""

from troth.serving import Call
from troth.spec import Json, decode_json

from .account import CouncilAccount
from .council import SessionType, resolved
from .refusals import invalid, unprocessable
from .transcript import MAX_EXPERTS
from .variants import BLANK_CONTENT_ACCEPTED

LONGEST_QUESTION = 100_000


def question_of(call: Call) -> str:
    question = _text(call, "content")
    if not question.strip() and not call.world.has_variant(BLANK_CONTENT_ACCEPTED):
        raise invalid("content", "is blank")
    if len(question) > LONGEST_QUESTION:
        raise invalid("content", f"is longer than {LONGEST_QUESTION:,} characters")
    return question


def config_of(call: Call, account: CouncilAccount) -> Json:
    """The config that was sent, resolved."""
    config = embedded(call, "config", "Config")
    if config.get("session_type", SessionType.COUNCIL) not in list(SessionType):
        raise invalid("config", "`session_type` must be 1, 2 or 3")
    if len(config.get("experts", ())) > MAX_EXPERTS:
        raise invalid("config", f"has more than {MAX_EXPERTS} experts")
    if config.get("tier") == "deep" and not account.is_advanced:
        raise invalid("config", "the tier `deep` needs advanced auto-config mode")
    return resolved(config)


def embedded(call: Call, field: str, schema: str) -> Json:
    """The value of a field that holds JSON as text."""
    try:
        value = decode_json(_text(call, field))
    except ValueError as error:
        raise invalid(field, f"is not JSON: {error}") from None
    if problems := call.world.spec.schemas.problems(f"#/components/schemas/{schema}", value, "body", field):
        raise unprocessable(problems)
    return value


def _text(call: Call, field: str) -> str:
    text = call.body[field]
    if not isinstance(text, str):
        raise invalid(field, "must be a plain field, not a file")
    return text
