"""What CosmoRealtime asks of its clients."""

from collections.abc import Mapping

from troth.conduct import Conduct, Deprecation, Ending, ends_at
from troth.history import Exchange, get_path
from troth.spec import Spec


class Cosmo(Conduct):
    lasting = Conduct.lasting | {402, 403}

    def endings(self, spec: Spec) -> Mapping[str, Ending]:
        return {
            "get_session_usage": ends_at(["usage_status"], "recorded", "unavailable"),
            "get_session_timeline": ends_at(["timeline_status"], "recorded", "unavailable"),
            "get_session": ends_at(["status"], "completed", "error"),
        }

    def deprecations(self, spec: Spec) -> Mapping[str, Deprecation]:
        return {
            "start_realtime_session": _tool_by_name,
            "ws_start": _tool_by_name,
            "mint_project_token": _umbrella,
        }


def _tool_by_name(start: Exchange) -> str | None:
    tools = get_path(start.sent, "agent.tools")
    named = isinstance(tools, list) and any(get_path(tool, "kind") == "server" for tool in tools)
    return "a tool of the kind `server`" if named else None


def _umbrella(mint: Exchange) -> str | None:
    scopes = get_path(mint.sent, "scopes")
    return "the scope realtime:use" if isinstance(scopes, list) and "realtime:use" in scopes else None


conduct = Cosmo()
