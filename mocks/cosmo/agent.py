"""The agent that a session's config asks for, under the rules that no schema can hold."""

import re
from dataclasses import dataclass

from troth.serving import Call
from troth.spec import Json

from .account import DEFAULT_MODELS, Settings
from .refusals import typed_refusal

VENDOR_SDKS = ("cosmo-ai-sdk", "cosmo-ai", "cosmo-swift-sdk")
ALWAYS_AVAILABLE = ("end_call", "examine_image", "screen_locate")

_DEFAULT_MODEL: dict[str, str] = {provider: model for model, provider in DEFAULT_MODELS.items()}
_RESERVED = re.compile(r"cosmo[._](?!sdk_)")  # the server's own names. `cosmo_sdk_` is for the SDKs' tools


@dataclass(frozen=True, slots=True)
class Agent:
    provider: str
    model: str
    catalog_name: str | None
    instructions: str
    greeting: str
    audible: bool
    tools: dict[str, Json]  # by a client tool's name or a server tool's kind
    rejected_tools: list[str]
    hooks: list[Json]
    delegates_to_client: bool
    idle_seconds: float | None


def resolve(call: Call, settings: Settings) -> Agent:
    check_version(call, settings)
    config = call.body.get("agent", {})
    if "name" in config and config["name"] not in settings.catalog_agents:
        raise typed_refusal(call, "unknown_agent")
    asked = config.get("model")
    provider, model = choose_model(call, settings, asked)
    knobs = asked if isinstance(asked, dict) else {}
    tools = declared_tools(call, config.get("tools") or [])
    rejected = [name for name in tools if name in settings.unavailable_tools and name not in ALWAYS_AVAILABLE]
    resumed = "resume_session_id" in call.body.get("session", {}).get("experimental", {})
    idle = knobs.get("idle_timeout_ms")
    return Agent(
        provider=provider,
        model=model,
        catalog_name=config.get("name"),
        instructions=config.get("instructions") or "",
        greeting="" if resumed else config.get("greeting") or "",
        audible=(config.get("audio") or {}).get("output", True),
        tools={name: tool for name, tool in tools.items() if name not in rejected},
        rejected_tools=rejected,
        hooks=config.get("hooks", []),
        delegates_to_client=knobs.get("delegation") == "client",
        idle_seconds=None if idle is None else max(idle / 1000, 1),
    )


def check_version(call: Call, settings: Settings) -> None:
    sdk = call.body["sdk"]
    version = _release(sdk["version"])
    if sdk["name"] in VENDOR_SDKS and version and version < _release(settings.min_sdk_version):
        raise typed_refusal(
            call, "version_mismatch", f"Upgrade the SDK to {settings.min_sdk_version} or later."
        )


def choose_model(call: Call, settings: Settings, asked: Json) -> tuple[str, str]:
    """The provider and the concrete model, from an alias, a model's id or a provider's block."""
    block = asked if isinstance(asked, dict) else {"model_id": asked}
    name: str = block.get("provider", "gemini")
    if block.get("model_id") is not None:
        name = block["model_id"]
    provider = name if name in _DEFAULT_MODEL else settings.models.get(name)
    if (
        provider is None
        or provider != block.get("provider", provider)
        or (provider.startswith("openai") and not settings.openai_available)
        or block.get("responses_model") not in (None, *settings.responses_models)
    ):
        raise typed_refusal(call, "model_unavailable")
    return provider, _DEFAULT_MODEL.get(name, name)


def declared_tools(call: Call, tools: list[Json]) -> dict[str, Json]:
    named = {tool.get("name", tool["kind"]): tool for tool in tools}
    if len(named) < len(tools):
        raise typed_refusal(call, "invalid_tool_config", "Two tools have the same name.")
    if any(map(_RESERVED.match, named)):
        raise typed_refusal(call, "invalid_tool_config", "Tool names that begin with `cosmo_` are reserved.")
    return named


def _release(version: str) -> tuple[int, ...]:
    """Empty for a version that cannot be read, which is never refused."""
    found = re.match(r"([0-9]+)(?:\.([0-9]+))?(?:\.([0-9]+))?", version)
    return tuple(map(int, found.groups("0"))) if found else ()
