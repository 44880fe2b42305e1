"""Calling a session's tools: the server's at once, and the client's by RPC."""

import re

from troth.serving import RpcResponse
from troth.spec import Json, decode_json_or_none, encode_json, shorten

from .. import faults
from .channel import Channel

TIMEOUT_SECONDS = 30  # seconds that a client tool has to reply
SCREEN_CAPTURE = "screen_capture"  # the client's method that takes one, and the topic of its stream
MAX_READ = 10_000  # characters of a turn that are searched for a tool's name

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
    text = text[:MAX_READ]
    present = (name for name in tools if name and name in text)
    return next((name for name in present if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text)), None)


async def run_on_server(channel: Channel, kind: str) -> tuple[bool, str]:
    """Whether the tool worked, and its summary."""
    call_id = await dispatch(channel, kind)
    blind = kind in _NEED_A_FRAME and not channel.session.activity.tokens["input_image_tokens"]
    return await report_result(channel, call_id, "No frame has been sent." if blind else _SUMMARIES[kind])


async def dispatch(channel: Channel, kind: str) -> str:
    """Tell the client that a server tool has begun, and return the id of that call."""
    call_id = channel.new_id("call")
    await channel.send("tool-call", tool_call_id=call_id, name=kind)
    await channel.send("tool-dispatch-started", tool_call_id=call_id, name=kind)
    return call_id


async def report_result(channel: Channel, call_id: str, summary: str) -> tuple[bool, str]:
    """Tell the client how a server tool ended, and return whether it worked and its summary."""
    ok = faults.SERVER_TOOL_FAILS not in channel.faults
    summary = summary if ok else "The tool failed."
    await channel.send("tool-result", tool_call_id=call_id, ok=ok, summary=summary)
    return ok, summary


def describe_capture(capture: Json) -> str:
    """What the screen locator finds, which is always the first element."""
    elements = capture.get("elements")
    if not isinstance(elements, list) or not elements:
        return "Found no element on the screen."
    return f"Found {capture['capture_id']}#0, the first of {len(elements)} on the screen."


def has_captured(response: RpcResponse) -> bool:
    result = _outcome(response).get("result")
    return isinstance(result, dict) and result.get("captured") is True


async def ask_client(channel: Channel, name: str, arguments: Json) -> str:
    """Returns the id that the reply will carry."""
    await channel.send(
        "tool-invocation",
        request_id=channel.new_id("notice"),
        tool_call_id=channel.new_id("call"),
        name=name,
        args=arguments,
        origin="realtime",
        executable=False,
    )
    return await channel.call(name, arguments, TIMEOUT_SECONDS)


def report_of(name: str, response: RpcResponse) -> str:
    """What the agent says about a client tool's reply."""
    outcome = _outcome(response)
    if outcome.get("ok") is not True:
        error = response.error or outcome.get("error") or "its reply could not be read"
        return f"I ran {name}, and it failed: {quoted(error)}"
    if outcome.get("deferred") is True:
        return f"I started {name}, and it said {quoted(outcome.get('result'))}."
    return f"I ran {name}, and it returned {quoted(outcome.get('result'))}."


def _outcome(response: RpcResponse) -> dict[str, Json]:
    payload = decode_json_or_none(response.payload or "")
    return payload if isinstance(payload, dict) else {}


def quoted(value: Json) -> str:
    return shorten(value if isinstance(value, str) else encode_json(value).decode())
