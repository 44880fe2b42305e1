"""What a write asks for: its prompt, its panel, its meaning for a replay, and its luck."""

from collections.abc import Sequence

from troth.serving import Call
from troth.spec import Problem

from . import faults, refusals
from .account import MumoAccount
from .catalogue import MODELS, Panel, ids
from .replays import fingerprint
from .script import ERROR_CODES, FAILURE_CODES, Luck
from .sessions import Steer

# What the vendor's JavaScript trims, which is not quite what Python would.
_WHITE_SPACE = "\t\n\v\f\r \xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff" + "".join(
    map(chr, range(0x2000, 0x200B))
)
_NO_FAULTS = Luck()


def trimmed_prompt(call: Call) -> str:
    prompt: str = call.body["prompt"].strip(_WHITE_SPACE)
    if not prompt:
        raise refusals.invalid("invalid_request", [Problem("body", "pattern", ("prompt",), "is blank")])
    return prompt


def steers_of(call: Call) -> tuple[Steer, ...]:
    return tuple(Steer(*map(snippet.get, Steer._fields)) for snippet in call.body.get("snippets", ()))


def meaning_of_create(call: Call) -> bytes:
    """Unknown keys count for nothing, and a default means the same as its absence."""
    body = call.body
    names = "reference", "models", "moderator_name", "application", "improvement_consent", "register"
    switches = body.get("web_search", True), body.get("takeaway", False)
    return fingerprint(trimmed_prompt(call), int(body.get("rounds", 0)), *switches, *map(body.get, names))


def meaning_of_append(call: Call) -> bytes:
    options = call.body.get("moderator_name"), call.body.get("takeaway", False)
    return fingerprint(call.path["id"], trimmed_prompt(call), steers_of(call), *options)


def panel_of(call: Call, account: MumoAccount) -> Panel:
    if (asked := call.body.get("models")) is None:
        panel = account.curated
        if len(panel) < 2:
            raise refusals.insufficient_active_models(len(panel))
    else:
        distinct = dict.fromkeys(asked)
        if strange := [model for model in distinct if model not in MODELS]:
            raise refusals.unknown_models(strange, asked)
        if disabled := [model for model in distinct if model in account.settings.disabled_models]:
            raise refusals.ineligible_models(disabled)
        panel = tuple(MODELS[model] for model in distinct)
    if faults.INELIGIBLE_MODELS in call.faults:
        raise refusals.ineligible_models(ids(panel)[-1:])
    return panel


def luck_of(call: Call) -> Luck:
    asked = call.faults
    if not asked:
        return _NO_FAULTS
    failure_code = _code(call, faults.ROUND_FAILS, FAILURE_CODES)
    return Luck(
        failure_code=failure_code or _code(call, faults.REFUND_SLOW, FAILURE_CODES),
        last_model_error=_code(call, faults.MODEL_FAILS, ERROR_CODES),
        last_model_stalls=faults.MODEL_STALLS in asked,
        slow=faults.ROUND_SLOW in asked,
        slow_refund=faults.REFUND_SLOW in asked,
        first_truncated=faults.ANSWER_TRUNCATED in asked,
        first_retried=faults.MODEL_RETRIED in asked,
    )


def _code(call: Call, fault: str, codes: Sequence[str]) -> str | None:
    """The code that a fault was given, or else the first of those that it can have."""
    if fault not in call.faults:
        return None
    return call.faults[fault] or codes[0]
