"""Which rule a session's config breaks, and whether a server has any honest reason to refuse it."""

import re
from collections.abc import Iterator

from troth.checking import Exchange, History, derived, get_path
from troth.patterns import setting
from troth.spec import Json, Problem

from ..api import STARTS, VENDOR_SDKS, objects

MALFORMED_TOOL = "malformed-tools-refused"
RESERVED_TOOL = "reserved_tool"  # the document lists no reserved names, so the user has to give one
SERVER_TOOLS = ("web_search", "examine_image", "detect_objects", "point_at_object", "end_call")
_WINDOW_KNOBS = ("silence_duration_ms", "prefix_padding_ms")
_KNOBS = {
    "gemini": {"server_vad": ("cosmo_vad",), "cosmo_vad": (*_WINDOW_KNOBS, "end_of_speech_sensitivity")},
    "openai": {"semantic_vad": _WINDOW_KNOBS, "server_vad": ("eagerness",), None: ("eagerness",)},
}
_FAMILIES = {"gemini": "gemini", "gpt": "openai", "grok": "grok"}
# What these may be depends on the workspace or on the model.
_DEPENDENT = (
    "model_id",
    "responses_model",
    "thinking_level",
    "tool_response_overrides",
    "tool_response_policy",
)
_DIALECT = {"type", "properties", "required", "items", "enum", "description"}
_MADE_UP = re.compile(r"no-such-[a-z]+-[0-9a-f]{8}")


def provider_of(config: Json) -> str:
    """The provider that a config asks for, by its block or by its alias."""
    model = get_path(config, "agent.model")
    return str((model if isinstance(model, str) else get_path(model, "provider")) or "")


def tools_of(config: Json) -> list[dict[str, Json]]:
    return objects(get_path(config, "agent.tools"))


def tool_names(config: Json) -> list[str]:
    return [str(tool.get("name", tool.get("kind"))) for tool in tools_of(config)]


@derived
def broken_rules(history: History) -> dict[Exchange, set[str]]:
    """For each start that was decided, the promises whose rule it breaks. `schema` stands for the rest."""
    return {
        start: {
            *(rule_behind(start.sent, each) for each in start.inputs.problems),
            *_unwritten(history, start),
        }
        for start in history.decided(*STARTS)
        if start.request_seen
    }


def is_ordinary(history: History, start: Exchange, but_for: str = "") -> bool:
    """Whether it asks for nothing that may be missing from a deployment, and breaks no rule but this."""
    sent = start.sent
    if start not in broken_rules(history) or broken_rules(history)[start] - {but_for}:
        return False
    model = get_path(sent, "agent.model")
    offered = (start.caller, provider_of(sent)) in _providers_in_use(history)
    return (
        sent["sdk"]["name"] not in VENDOR_SDKS
        and get_path(sent, "agent.type") != "catalog"
        # The text allows these two, and the vendor's schema does not.
        and not _holds_null(sent)
        and not isinstance(get_path(sent, "agent.audio.noise_cancellation"), bool)
        and get_path(sent, "agent.audio.output") is not False
        and get_path(sent, "agent.voice.name") is None
        and not get_path(sent, "session.experimental")
        and (model is None or (offered and all(get_path(model, name) is None for name in _DEPENDENT)))
        and (but_for.endswith("tools-refused") or _has_ordinary_tools(sent))
    )


def is_time(value: Json) -> bool:
    return isinstance(value, int | float) and 0 <= value < 4e9


def is_ordinary_import(sent: Json) -> bool:
    """The document sets no rules for an import, so only a call that could have happened is judged."""
    lines = sent.get("transcript", [])
    times = [
        sent["started_at"],
        *(line["ts"] for line in lines),
        *([sent["ended_at"]] if "ended_at" in sent else []),
    ]
    return all(map(is_time, times)) and times == sorted(times) and all(line["text"].strip() for line in lines)


def rule_behind(sent: Json, problem: Problem) -> str:
    """The errata turn most of the rules into schema, so a problem's place tells which one it is."""
    match problem.kind, problem.field:
        case "not", ("agent", "tools", int()):
            return "reserved-tools-refused"
        case _, ("agent", "tools", int(), "parameters", _, *_):
            return MALFORMED_TOOL
        case "not", ("agent", "model", "turn_detection"):
            return "detector-fits-provider"
        case "type", ("agent", "model", knob) if knob in _foreign_knobs(sent["agent"]["model"]):
            return "knobs-fit-detector"
        case "maxItems", ("agent", "tools") if get_path(sent, "agent.model.delegation") in (
            "client",
            "cosmo",
        ):
            return "delegation-excludes-tools"
        case "maxLength", ("agent", "instructions"):
            return "instructions-cap"
        case "not", ("agent", "hooks", int(), "action"):
            return "say-text-or-prompt"
    return "schema"


def _foreign_knobs(model: Json) -> tuple[str, ...]:
    by_detector: Json = _KNOBS.get(str(model.get("provider")), {})
    detector = model.get("turn_detection")
    return tuple(by_detector.get(detector and str(detector), ()) if detector in (None, str(detector)) else ())


def _unwritten(history: History, start: Exchange) -> Iterator[str]:
    """The rules that no schema can state."""
    sent = start.sent
    names = [str(tool.get("name")) for tool in tools_of(sent) if tool.get("kind") == "client"]
    if history.values.get(RESERVED_TOOL) in names or len(set(names)) < len(names):
        yield MALFORMED_TOOL
    model = get_path(sent, "agent.model")
    family = _FAMILIES.get(str(get_path(model, "model_id")).partition("-")[0], "")
    named = (model, get_path(model, "model_id"), get_path(model, "responses_model"))
    used = named[:2] if get_path(model, "delegation") in ("client", "cosmo") else named
    if not provider_of(sent).startswith(family) or any(map(_is_made_up, used)):
        yield "model-fits-provider"
    if get_path(sent, "agent.type") == "catalog":
        name, known = get_path(sent, "agent.name"), setting(history, start, "catalog_agents").value
        if _is_made_up(name) if known is None else name not in known:
            yield "unknown-agent-refused"


def _holds_null(value: Json) -> bool:
    if isinstance(value, dict):
        return any(map(_holds_null, value.values()))
    if isinstance(value, list):
        return any(map(_holds_null, value))
    return value is None


def _is_made_up(name: Json) -> bool:
    """No route lists models or agents, so a name is known to be unknown only if it says so itself."""
    return isinstance(name, str) and bool(_MADE_UP.fullmatch(name))


def _has_ordinary_tools(config: Json) -> bool:
    names = tool_names(config)
    return len(set(names)) == len(names) <= 64 and all(
        re.fullmatch(r"(?!cosmo)[a-z][a-z0-9_]{2,63}", tool["name"])
        and tool["name"] not in SERVER_TOOLS
        and tool["description"].strip()
        and _in_dialect(tool["parameters"])
        for tool in tools_of(config)
        if tool["kind"] == "client"
    )


def _in_dialect(schema: Json) -> bool:
    properties = schema.get("properties", {})
    inner = [*properties.values(), *([schema["items"]] if "items" in schema else [])]
    whole = isinstance(schema.get("type"), str) and set(schema.get("required", ())) <= properties.keys()
    return whole and schema.keys() <= _DIALECT and all(map(_in_dialect, inner))


@derived
def _providers_in_use(history: History) -> set[tuple[str | None, str]]:
    changed = {each.account for each in history.stagings if each.action == "stage"}
    starts = (each for each in history.ok(*STARTS) if each.caller and each.account not in changed)
    return {(each.caller, provider_of(each.sent)) for each in starts}
