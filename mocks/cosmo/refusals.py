"""The API's typed refusals, and how a request that breaks the spec is told so."""

from troth.serving import Call, Refusal
from troth.spec import Json, Problem

from .variants import REJECTED_IS_400

STARTS = ("start_realtime_session", "ws_start")
MAX_TOOLS = 10_000

# By code: the status, or None where the document gives none, and the message.
_TYPED: dict[str, tuple[int | None, str]] = {
    "version_mismatch": (400, "This version of the SDK is no longer supported."),
    "invalid_scope": (400, "An end-user token cannot hold one of these scopes."),
    "caller_number_not_available": (400, "That caller number is not in the workspace's pool."),
    "free_minutes_exhausted": (402, "The free minutes are used up."),
    "provider_not_entitled": (402, "The workspace's plan does not include this provider."),
    "insufficient_credits": (402, "The workspace has too few credits."),
    "insufficient_scope": (403, "The credential lacks a scope that this operation needs."),
    "dial_requires_api_key": (403, "An end-user token cannot place calls."),
    "invalid_room_grant": (403, "The grant is not this caller's for this prepared room."),
    "phone_calls_disabled": (403, "Phone calls are off in this workspace."),
    "minute_limit_exceeded": (403, "This week's phone minutes are used up."),
    "session_not_live": (409, "The session has ended."),
    "session_already_dialed": (409, "The session already has a call."),
    "session_already_joined": (409, "The session's credential has been used."),
    "invalid_tool_config": (422, "A tool is malformed, or of a kind that cannot be run."),
    "concurrent_session_limit": (429, "The workspace has as many active sessions as it may."),
    "quota_exceeded": (429, "The workspace's quota is used up."),
    "workspace_limit_reached": (429, "The workspace has reached its limit."),
    "voice_disabled": (503, "Realtime voice is not set up on this deployment."),
    "model_unavailable": (None, "That model is unknown, unavailable or another provider's."),
    "unknown_agent": (None, "The workspace's catalog has no agent of that name."),
    "instructions_too_long": (None, "Instructions may have at most 131072 characters."),
    "invalid_turn_detection": (None, "The detector does not fit the provider, or a knob the detector."),
    "invalid_hook": (None, "A `say` action takes `text` or `prompt`, not both."),
    "invalid_delegation": (None, "An agent that delegates to the client or to Cosmo can declare no tools."),
    "invalid_import": (None, "The recording cannot be imported."),
}
_EXTRAS: dict[str, dict[str, Json]] = {
    "free_minutes_exhausted": {"granted_minutes": 60, "used_minutes": 60},
    "provider_not_entitled": {
        "provider": "openai",
        "allowed_providers": ["gemini"],
        "plan": "free",
        "upgrade_path": "/settings/billing",
    },
    "insufficient_credits": {"balance_cents": 0, "top_up_path": "/settings/billing"},
    "concurrent_session_limit": {"limit": 1, "active": 1},
}
# By the keyword that failed. The engine's own messages may quote the value, which this API never does.
_VIOLATIONS = {
    "required": ("missing", "This is required."),
    "additionalProperties": ("extra_forbidden", "This field is not known."),
    "type": ("type_error", "This has the wrong type."),
    "const": ("literal_error", "This is not the one allowed value."),
    "enum": ("enum", "This is not one of the allowed values."),
    "minimum": ("greater_than_equal", "This is too small."),
    "maximum": ("less_than_equal", "This is too large."),
    "minLength": ("string_too_short", "This is too short."),
    "maxLength": ("string_too_long", "This is too long."),
    "minItems": ("too_short", "This has too few items."),
    "maxItems": ("too_long", "This has too many items."),
    "pattern": ("string_pattern_mismatch", "This does not have the required form."),
    "format": ("value_error", "This does not have the required format."),
    "syntax": ("parsing", "This cannot be parsed."),
    "media-type": ("parsing", "The content type must be application/json."),
    "too-large": ("too_long", "The body is too large."),
}


def describe(code: str) -> str:
    """A typed refusal in a line: its usual status, and what it has beside its code."""
    extras = ", ".join(f"`{name}`" for name in _EXTRAS.get(code, ()))
    return f"{_TYPED[code][0] or 422} `{code}`" + (f", with {extras}." if extras else ".")


def typed_refusal(call: Call, code: str, message: str = "", **extras: Json) -> Refusal:
    status, usual = _TYPED[code]
    status = status or (400 if call.world.has_variant(REJECTED_IS_400) else 422)
    headers = {"Retry-After": "5"} if code == "concurrent_session_limit" else None
    return Refusal(status, code, message or usual, headers, **(_EXTRAS.get(code, {}) | extras))


def invalid(call: Call, problems: list[Problem]) -> Refusal:
    """The errata put the rules of the text into the schemas, but breaking one of those is a typed refusal."""
    if call.operation_id not in STARTS:
        return validation_error(problems)
    codes = [_rule_broken(call, problem) for problem in problems]
    if plain := [problem for problem, code in zip(problems, codes, strict=True) if not code]:
        return validation_error(plain)
    return typed_refusal(call, codes[0])


def validation_error(problems: list[Problem]) -> Refusal:
    errors = []
    for problem in problems:
        kind, message = _VIOLATIONS.get(problem.kind, ("value_error", "This is not valid."))
        errors.append({"loc": [problem.where, *problem.field], "type": kind, "msg": message})
    return Refusal(422, "", "The request is not valid.", errors=errors)


def _rule_broken(call: Call, problem: Problem) -> str:
    match problem.kind, problem.field:
        case ("not", ("agent", "tools", _)) | (_, ("agent", "tools", _, "parameters", _, *_)):
            return "invalid_tool_config"
        case "maxItems", ("agent", "tools") if len(call.body["agent"]["tools"]) <= MAX_TOOLS:
            return "invalid_delegation"
        case "maxLength", ("agent", "instructions"):
            return "instructions_too_long"
        case "not", ("agent", "hooks", _, "action"):
            return "invalid_hook"
        case "not", ("agent", "model", "turn_detection"):
            return "invalid_turn_detection"
        case "type", ("agent", "model", _) if problem.message.endswith('of type "null"'):  # must be unset
            return "invalid_turn_detection"
    return ""
