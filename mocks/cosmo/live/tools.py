"""Calling a session's tools: the server's at once, and the client's over the socket."""

import re

from troth._json import Json, decode_or_none, encode, shorten

from .. import faults
from .channel import Line

PATIENCE = 30  # seconds that a client tool has to reply
MOST_READ = 10_000  # characters of a turn that are searched for a tool's name

_SUMMARIES = {
    "web_search": "Found 3 pages.",
    "examine_image": "Examined the latest frame.",
    "detect_objects": "Found 1 match in the latest frame.",
    "point_at_object": "Marked 1 point in the latest frame.",
    "screen_locate": "No screen is shared.",
    "speaker_log": "One voice, S0, was heard.",
    "end_call": "Ending the call.",
}
_NEED_A_FRAME = ("examine_image", "detect_objects", "point_at_object")


def named_in(text: str, tools: dict[str, Json]) -> str | None:
    """The first declared tool whose name stands in the text as a word."""
    text = text[:MOST_READ]
    present = (name for name in tools if name and name in text)
    return next((name for name in present if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text)), None)


async def run_on_server(line: Line, kind: str) -> tuple[bool, str]:
    """Whether the tool worked, and its summary."""
    call_id, ok = line.new_id("call"), faults.SERVER_TOOL_FAILS not in line.faults
    blind = kind in _NEED_A_FRAME and not line.session.logbook.tokens["input_image_tokens"]
    summary = "The tool failed." if not ok else "No frame has been sent." if blind else _SUMMARIES[kind]
    await line.send("tool-call", tool_call_id=call_id, name=kind)
    await line.send("tool-dispatch-started", tool_call_id=call_id, name=kind)
    await line.send("tool-result", tool_call_id=call_id, ok=ok, summary=summary)
    return ok, summary


async def ask_client(line: Line, name: str, arguments: Json) -> str:
    """Returns the id that the reply will carry."""
    request_id = line.new_id("rpc")
    await line.send(
        "tool-invocation",
        request_id=line.new_id("notice"),
        tool_call_id=line.new_id("call"),
        name=name,
        args=arguments,
        origin="realtime",
        executable=False,
    )
    await line.send("rpc-request", request_id=request_id, method=name, payload=encode(arguments).decode())
    return request_id


def report_of(name: str, response: Json) -> str:
    """What the agent says about a client tool's reply."""
    payload = decode_or_none(response.get("payload") or "")
    outcome = payload if isinstance(payload, dict) else {}
    if outcome.get("ok") is True:
        return f"I ran {name}, and it returned {_quoted(outcome.get('result'))}."
    error = response.get("error") or outcome.get("error") or "its reply could not be read"
    return f"I ran {name}, and it failed: {_quoted(error)}"


def _quoted(value: Json) -> str:
    return shorten(value if isinstance(value, str) else encode(value).decode())
