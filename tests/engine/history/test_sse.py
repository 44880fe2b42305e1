import httpx
import pytest
from httpx_sse import EventSource
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from troth.history._sse import parse_events


@pytest.mark.parametrize(
    ("stream", "events"),
    [
        (b"\xef\xbb\xbfdata: a\n\n", [("message", "a")]),
        (b"data:a\rdata:  b\revent:x\r\r", [("x", "a\n b")]),
        (b": comment\r\nevent: x\r\n\r\ndata\r\n\r\n", [("message", "")]),
        ("data: a\u2028b\n\n".encode(), [("message", "a\u2028b")]),
        (b"data: whole\n\ndata: unfinished\n", [("message", "whole")]),
        (b"data: \xff\n\n", [("message", "\ufffd")]),
    ],
)
def test_framing(stream, events):
    assert list(parse_events(stream)) == events


TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\r\n"), max_size=8)
EVENT = st.tuples(
    st.sampled_from(["", "event: a", "event:b", ": hi"]), st.lists(TEXT, min_size=1, max_size=3)
)


@seed(1)
@settings(max_examples=100, deadline=None, database=None)
@given(st.lists(EVENT, max_size=4), st.sampled_from(["\n", "\r\n"]))
def test_httpx_sse_agrees(events, end):
    lines = [
        line for head, data in events for line in [*filter(None, [head]), *(f"data: {d}" for d in data), ""]
    ]
    stream = "".join(line + end for line in lines).encode()
    reply = httpx.Response(200, headers={"content-type": "text/event-stream"}, content=stream)

    assert list(parse_events(stream)) == [(each.event, each.data) for each in EventSource(reply).iter_sse()]
