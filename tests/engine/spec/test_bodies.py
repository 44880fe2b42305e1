"""Request bodies, replies and streams."""

import httpx
import pytest

from troth.spec import Request, Upload
from troth.spec._wire import media
from troth.spec._wire.replies import frame_problems, message_problems, reply_problems, stream_problems
from troth.spec._wire.requests import read_request
from troth.spec._wire.serialize import write_request

NUMBERED = {"type": "object", "required": ["n"], "properties": {"n": {"type": "integer"}}}
FILE = {"type": "string", "format": "binary"}
FIELDS = {
    "n": {"type": "integer"},
    "text": {"type": "string"},
    "flags": {"type": "array", "items": {"type": "boolean"}},
    "inner": NUMBERED,
    "files": {"type": "array", "items": FILE},
}
FORM = {"schema": {"type": "object", "properties": FIELDS}}
CONTENT = {
    "application/*+json": {"schema": NUMBERED},
    "application/x-ndjson": {"schema": NUMBERED},
    "text/plain": {"schema": {"type": "string", "maxLength": 1}},
    "image/*": {"schema": FILE},
    media.FORM: FORM,
    media.MULTIPART: FORM,
}


def brief(problems):
    return [(problem.kind, *problem.field) for problem in problems]


@pytest.fixture
def post(load_operation):
    spec, operation = load_operation(requestBody={"required": True, "content": CONTENT})

    def post(content_type, body):
        inputs = read_request(
            spec, operation, Request("POST", "/a", "", {"content-type": content_type}, body), {}
        )
        return brief(inputs.problems) or inputs.body

    return post


@pytest.mark.parametrize(
    ("content_type", "body", "outcome"),
    [
        ("Application/JSON; charset=utf-8", b'{"n": 18446744073709551617}', {"n": 2**64 + 1}),
        ("application/merge-patch+json", b'{"n": "1"}', [("type", "n")]),
        (media.JSON, b"", [("required",)]),
        (media.JSON, b'{"n": NaN}', [("syntax",)]),
        (media.JSON, rb'"\ud800"', [("syntax",)]),
        (media.JSON, b'"\xff"', [("syntax",)]),
        pytest.param(media.JSON, b"[" * 100_000, [("syntax",)], id="deep"),
        ("application/xml", b"<a/>", [("media-type",)]),
        ("application/x-ndjson", b'{"n": 1}\r\n\n{"n": 2}', [{"n": 1}, {"n": 2}]),
        ("application/x-ndjson", b'{"n": 1}\n{}', [("required", 1, "n")]),
        ("text/plain; charset=latin-1", b"\xe9", "é"),
        ("text/plain; charset=unicode_escape", rb"\ud800", [("syntax",)]),
        ("text/plain", b"ab", [("maxLength",)]),
        ("image/png", b"\xff", b"\xff"),
        (media.FORM, b"", {}),
        (media.FORM, b"n=1&text=1+2&flags=true", {"n": 1, "text": "1 2", "flags": [True]}),
        (media.FORM, b"inner[n]=1&flags[]=false", {"inner": {"n": 1}, "flags": [False]}),
        (media.FORM, b"n=a", [("type", "n")]),
        (media.MULTIPART, b"--b--", [("syntax",)]),
        (
            f"{media.MULTIPART}; boundary=b",
            b"--b\r\nContent-Disposition: form-data; name=n\r\n\r\n1",
            [("syntax",)],
        ),
    ],
)
def test_a_body_is_read_by_its_type(post, content_type, body, outcome):
    assert post(content_type, body) == outcome


def test_multipart_as_a_client_library_sends_it(post):
    files = [("files", ("é.png", b"\xff\r\n", "image/png")), ("inner", (None, b'{"n": 2}', media.JSON))]
    sent = httpx.Request(
        "POST", "/", data={"n": "1", "text": "1,+%", "flags": ["true", "false"]}, files=files
    )
    assert post(sent.headers["content-type"], sent.read()) == {
        "n": 1,
        "text": "1,+%",
        "flags": [True, False],
        "files": [Upload("é.png", b"\xff\r\n", "image/png")],
        "inner": {"n": 2},
    }


@pytest.mark.parametrize("part_type", [media.JSON, None])
@pytest.mark.parametrize(
    "stated",
    [{}, {"contentMediaType": media.JSON}, {"contentMediaType": media.JSON, "contentSchema": NUMBERED}],
)
def test_a_string_that_holds_json_stays_a_string(load_operation, part_type, stated):
    schema = {"properties": {"a": {"type": "string", **stated}}}
    spec, operation = load_operation(requestBody={"content": {media.MULTIPART: {"schema": schema}}})
    sent = httpx.Request("POST", "/", files={"a": (None, b'{"n": 1}', part_type)})
    inputs = read_request(spec, operation, Request("POST", "/a", "", sent.headers, sent.read()), {})
    assert (inputs.body, inputs.problems) == ({"a": '{"n": 1}'}, [])


@pytest.mark.parametrize("media_type", [media.FORM, media.MULTIPART])
@pytest.mark.parametrize(
    "encoding",
    [
        {},
        {"flags": {"explode": False}, "inner": {"style": "deepObject", "explode": True}},
        {"flags": {"contentType": media.JSON}, "inner": {"contentType": media.JSON}},
        {"flags": {"style": "pipeDelimited"}, "inner": {"style": "form", "explode": False}},
    ],
)
def test_a_written_form_reads_back(load_operation, media_type, encoding):
    spec, operation = load_operation(requestBody={"content": {media_type: FORM | {"encoding": encoding}}})
    body = {"n": 1, "text": "é&=\r\n--troth-7c1f0b9e4d2a", "flags": [True, False], "inner": {"n": 2}}
    if media_type == media.MULTIPART:
        body["files"] = [Upload("a.png", b"\xff", "image/png"), Upload("b", b"")]
    inputs = read_request(spec, operation, write_request(operation, {}, {}, {}, body), {})
    assert (inputs.body, inputs.problems) == (body, [])


@pytest.mark.parametrize(
    ("accept", "chosen"),
    [
        (None, media.JSON),
        ("*/*", media.JSON),
        ("TEXT/*", "text/csv"),
        ("text/csv, */*", "text/csv"),
        ("application/json;q=0.5, text/csv;q=0.6", "text/csv"),
        ("application/json;q=0, */*;q=0.1", "text/csv"),
        ("image/png", "image/*"),
        ("application/xml", None),
    ],
)
def test_negotiation(accept, chosen):
    assert media.negotiate(accept, [media.JSON, "text/csv", "image/*"]) == chosen


JSON = {"content-type": media.JSON, "x-left": "1"}


@pytest.mark.parametrize(
    ("status", "headers", "body", "problems"),
    [
        (200, JSON, b'{"n": 1, "new": 2}', []),
        (200, JSON, None, []),
        (200, JSON, b"{}", [("required", "n")]),
        (200, JSON, b"", [("syntax",)]),
        (200, JSON | {"x-left": "a"}, None, [("type", "X-Left")]),
        (200, {"content-type": "text/html"}, b"", [("required", "X-Left"), ("undocumented",)]),
        (204, {}, b"", []),
        (404, {}, b"anything", []),
        (409, JSON, b"{}", [("required", "n")]),
        (500, JSON, b"{}", [("undocumented",)]),
    ],
)
def test_replies(load_operation, status, headers, body, problems):
    numbered = {"content": {media.JSON: {"schema": NUMBERED}}}
    left = {"headers": {"X-Left": {"required": True, "schema": {"type": "integer"}}}}
    spec, operation = load_operation(
        responses={"200": numbered | left, "204": numbered, "404": {}, "4xx": numbered}
    )
    assert brief(reply_problems(spec, operation, status, headers, body)) == problems


def event_with(data):
    return {"itemSchema": {"required": ["id"], "properties": {"event": {"const": "tick"}, "data": data}}}


@pytest.mark.parametrize(
    ("media_type", "described", "problems"),
    [
        (media.EVENT_STREAM, {"x-troth-frames": {"tick": NUMBERED}}, [("required", "n")]),
        (media.EVENT_STREAM, {"itemSchema": NUMBERED}, [("required", "n")]),
        (media.EVENT_STREAM, event_with(NUMBERED), [("required", "data", "n")]),
        (
            media.EVENT_STREAM,
            event_with({"type": "string", "contentSchema": NUMBERED}),
            [("required", "data", "n")],
        ),
        (media.EVENT_STREAM, event_with({"type": "string"}), []),
        (media.EVENT_STREAM, {"schema": {"type": "string"}}, []),
        ("application/jsonl", {"itemSchema": NUMBERED}, [("required", "n")]),
        ("application/x-ndjson", {"schema": NUMBERED}, [("required", "n")]),
    ],
)
def test_each_frame_of_a_stream_is_judged(load_operation, media_type, described, problems):
    spec, operation = load_operation(responses={"200": {"content": {media_type: described}}})
    stream = operation.response(200).content[media_type]
    assert frame_problems(spec, stream, "tick", '{"n": 1}') == []
    assert brief(frame_problems(spec, stream, "tick", "{}")) == problems


def test_socket_messages_are_judged_by_sender(load_operation):
    spec, operation = load_operation(**{"x-troth-messages": {"server": NUMBERED}})
    assert brief(message_problems(spec, operation, "server", "{}")) == [("required", "n")]
    assert brief(message_problems(spec, operation, "server", "{")) == [("syntax",)]
    assert message_problems(spec, operation, "client", "{") == []


@pytest.mark.parametrize(
    ("listed", "status", "fine"), [("405", 200, True), ("405", 404, False), ("201", 200, False)]
)
def test_a_success_is_allowed_where_only_refusals_are_listed(load_operation, listed, status, fine):
    spec, operation = load_operation(responses={listed: {"description": ""}})
    assert (reply_problems(spec, operation, status, {}, b"") == []) is fine


def test_media_type_parameters_choose_the_offer_and_the_schema(load_operation):
    one, two = "application/json; v=1", 'application/json;V="2"'
    content = {one: {"schema": {"type": "string"}}, two: {"schema": {"type": "integer"}}}
    spec, operation = load_operation(responses={"200": {"content": content}})
    wishes = ["application/json;v=2", "application/json;v=1;q=0, */*", "application/json;a=b", "*/*;v=3"]
    assert [media.negotiate(each, operation.response(200).offers) for each in wishes] == [two, two, one, None]
    replies = (
        reply_problems(spec, operation, 200, {"content-type": each}, b"1") for each in (one, two, media.JSON)
    )
    assert list(map(len, replies)) == [1, 0, 0]


def test_a_byte_order_mark_in_a_reply_is_named(load_operation):
    spec, operation = load_operation(responses={"200": {"content": {media.JSON: {"schema": {}}}}})
    (problem,) = reply_problems(spec, operation, 200, {"content-type": media.JSON}, "{}".encode("utf-8-sig"))
    assert "byte order mark" in problem.message


def test_a_schema_may_describe_the_list_of_a_streams_events(load_operation):
    event = {"properties": {"event": {"const": "tick"}, "retry": {"maximum": 10}}, "required": ["id"]}
    schema = {"type": "array", "items": event, "maxItems": 1}
    spec, operation = load_operation(responses={"200": {"content": {media.EVENT_STREAM: {"schema": schema}}}})
    stream = operation.response(200).content[media.EVENT_STREAM]
    good = ("tick", "x", {"id": "1", "retry": 5})
    assert frame_problems(spec, stream, *good) == stream_problems(spec, stream, [good]) == []
    wrong = frame_problems(spec, stream, "tock", "x", {"retry": 11})
    assert {problem.field for problem in wrong} == {("event",), ("id",), ("retry",)}
    assert [problem.kind for problem in stream_problems(spec, stream, [good, good])] == ["maxItems"]


def test_a_parts_content_type_is_sent_and_checked(load_operation):
    schema = {"properties": {"photo": {"type": "string", "format": "binary"}, "rows": {"type": "string"}}}
    encoding = {"photo": {"contentType": "image/png, image/gif"}, "rows": {"contentType": "text/csv"}}
    spec, operation = load_operation(
        requestBody={"content": {media.MULTIPART: {"schema": schema, "encoding": encoding}}}
    )
    good = write_request(operation, {}, {}, {}, {"photo": Upload("a", b"1"), "rows": "a,b"})
    bad = write_request(operation, {}, {}, {}, {"photo": Upload("a", b"1", "text/html")})
    assert b"Content-Type: image/png" in good.body and b"Content-Type: text/csv" in good.body
    assert [len(read_request(spec, operation, each, {}).problems) for each in (good, bad)] == [0, 1]


def test_allow_reserved_leaves_reserved_characters_as_they_are(load_operation):
    spec, operation = load_operation(
        parameters=[{"name": "q", "in": "query", "allowReserved": True, "schema": {"type": "string"}}],
        requestBody={"content": {media.FORM: {"encoding": {"to": {"allowReserved": True}}}}},
    )
    request = write_request(operation, {}, {"q": "a/b&c"}, {}, {"to": "x:/y+z"})
    inputs = read_request(spec, operation, request, {})
    assert (request.query, request.body) == ("q=a/b%26c", b"to=x:/y%2Bz")
    assert (inputs.query, inputs.body) == ({"q": "a/b&c"}, {"to": "x:/y+z"})
