"""What a test can stage in a workspace."""

from typing import Annotated, Literal

import msgspec

from troth._json import Json

REALTIME_SCOPES = ("realtime:start", "realtime:dial", "realtime:read", "realtime:logs", "realtime:delete")

Provider = Literal["gemini", "openai", "openai_mini", "openai_live", "grok"]
# The document names no model, so only the first id, which the vendor's SDK shows, is known to be real.
DEFAULT_MODELS: dict[str, Provider] = {
    "gemini-live": "gemini",
    "gpt-realtime": "openai",
    "gpt-realtime-mini": "openai_mini",
    "gpt-live": "openai_live",
    "grok-voice": "grok",
}

Count = Annotated[int, msgspec.Meta(ge=0)]
Seconds = Annotated[int, msgspec.Meta(ge=1, le=10**9)]


class Step(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    """What the agent does with one user turn."""

    say: str | None = None
    tool: str | None = None
    args: dict[str, Json] | None = None
    hear: str | None = None
    state: dict[str, Json] | None = None


class Settings(msgspec.Struct):
    scopes: tuple[str, ...] = (*REALTIME_SCOPES, "user_tokens:mint")
    can_import: bool = True
    voice_available: bool = True
    openai_available: bool = True
    websocket_available: bool = True
    unavailable_tools: tuple[str, ...] = ()
    catalog_agents: tuple[str, ...] = ()
    models: dict[str, Provider] = msgspec.field(default_factory=DEFAULT_MODELS.copy)
    responses_models: tuple[str, ...] = ("gpt-5-mini", "gpt-5-nano")
    min_sdk_version: Annotated[str, msgspec.Meta(pattern=r"^[0-9]+(\.[0-9]+)*$", max_length=32)] = "0.4.0"
    max_session_seconds: Seconds = 3600
    join_seconds: Seconds = 120
    concurrent_sessions: Count | None = None
    phone_calls_enabled: bool = True
    weekly_phone_minutes: Count = 100_000
    caller_numbers: tuple[str, ...] = ("+14155550100",)
    audio_consent: bool = True
    transcript_consent: bool = True
    artifact_url_seconds: Seconds = 900
    script: tuple[Step, ...] = ()
