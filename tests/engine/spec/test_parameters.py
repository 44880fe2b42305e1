"""Every style, read and written."""

from urllib.parse import parse_qsl

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openapi_core import Config, OpenAPI
from openapi_core.testing import MockRequest
from werkzeug.datastructures import MultiDict

from troth.spec import Request
from troth.spec._wire.requests import read_request
from troth.spec._wire.serialize import write_request

INTEGER = {"type": "integer"}
LIST = {"type": "array", "items": INTEGER}
OBJECT = {"type": "object", "properties": {"x": INTEGER, "y": INTEGER}}
VALUES = [(INTEGER, 5), (LIST, [1, 2]), (OBJECT, {"x": 1, "y": 2})]
# How each of those values travels, where the standard defines it.
STYLES = [
    ("path", "simple", False, "5", "1,2", "x,1,y,2"),
    ("path", "simple", True, "5", "1,2", "x=1,y=2"),
    ("path", "label", False, ".5", ".1,2", ".x,1,y,2"),
    ("path", "label", True, ".5", ".1.2", ".x=1.y=2"),
    ("path", "matrix", False, ";a=5", ";a=1,2", ";a=x,1,y,2"),
    ("path", "matrix", True, ";a=5", ";a=1;a=2", ";x=1;y=2"),
    ("query", "form", False, "a=5", "a=1,2", "a=x,1,y,2"),
    ("query", "form", True, "a=5", "a=1&a=2", "x=1&y=2"),
    ("query", "spaceDelimited", False, None, "a=1%202", "a=x%201%20y%202"),
    ("query", "pipeDelimited", False, None, "a=1%7C2", "a=x%7C1%7Cy%7C2"),
    ("query", "deepObject", True, None, None, "a%5Bx%5D=1&a%5By%5D=2"),
    ("header", "simple", False, "5", "1,2", "x,1,y,2"),
    ("header", "simple", True, "5", "1,2", "x=1,y=2"),
    ("cookie", "form", False, "a=5", "a=1,2", "a=x,1,y,2"),
    ("cookie", "cookie", True, "a=5", "a=1; a=2", "x=1; y=2"),
]
CASES = [
    pytest.param(where, style, explode, schema, value, text, id=f"{where} {style} {explode} {text}")
    for where, style, explode, *texts in STYLES
    for (schema, value), text in zip(VALUES, texts, strict=True)
    if text
]


@pytest.fixture
def parameter(load_operation):
    def parameter(where, **fields):
        listed = [{"name": "a", "in": where, **fields}]
        return load_operation("/{a}" if where == "path" else "/", "3.1.0", parameters=listed)

    return parameter


def carrying(where, text):
    headers = {"header": {"a": text}, "cookie": {"cookie": text}}.get(where, {})
    return Request("POST", f"/{text}" if where == "path" else "/", text if where == "query" else "", headers)


def write(operation, where, value):
    path, query, header, cookie = (
        {"a": value} if where == w else {} for w in ("path", "query", "header", "cookie")
    )
    return write_request(operation, path, query, header, None, cookies=cookie)


def read(spec, where, request):
    operation, variables = spec.router.find("POST", request.path)
    inputs = read_request(spec, operation, request, variables)
    return [(p.kind, p.where, *p.field) for p in inputs.problems] or getattr(inputs, where)


@pytest.mark.parametrize(("where", "style", "explode", "schema", "value", "text"), CASES)
def test_each_style_both_ways(parameter, where, style, explode, schema, value, text):
    spec, operation = parameter(where, style=style, explode=explode, schema=schema)
    assert write(operation, where, value) == carrying(where, text)
    assert read(spec, where, carrying(where, text)) == {"a": value}
    # openapi-core misreads label, matrix and spaces, and misses an object whose properties stand alone.
    if style not in ("label", "matrix", "spaceDelimited", "cookie") and text != "x=1&y=2":
        other = OpenAPI.from_dict(spec.document, config=Config(spec_validator_cls=None))
        sent = carrying(where, text)
        cookies = dict(parse_qsl(text)) if where == "cookie" else {}
        arguments = MultiDict(parse_qsl(sent.query))
        request = MockRequest(
            "http://mock", "post", sent.path, args=arguments, headers=sent.headers, cookies=cookies
        )
        assert getattr(other.unmarshal_request(request).parameters, where) == {"a": value}


@pytest.mark.parametrize(
    ("where", "style", "explode"), [row[:3] for row in STYLES if row[0] in ("path", "query")]
)
def test_any_text_survives_the_journey(parameter, where, style, explode):
    # These delimiters travel escaped, so no value can hold them.
    barred = {"spaceDelimited": " ", "pipeDelimited": "|"}.get(style, "")
    texts = st.text([c for c in "a1.,;=&+%/?#[]| é\N{DOG}" if c not in barred], min_size=1, max_size=4)
    schema = {"type": "object", "properties": {"x": {"type": "string"}, "y": {"type": "string"}}}
    kinds = [(schema, st.fixed_dictionaries({"x": texts, "y": texts}))]
    if style != "deepObject":
        kinds += [({"type": "string"}, texts), ({"items": {"type": "string"}}, st.lists(texts, min_size=1))]
    loaded = [(parameter(where, style=style, explode=explode, schema=own), values) for own, values in kinds]

    @settings(derandomize=True, database=None, deadline=None, max_examples=20)
    @given(st.data())
    def journey(data):
        for (spec, operation), values in loaded:
            value = data.draw(values)
            assert read(spec, where, write(operation, where, value)) == {"a": value}

    journey()


NESTED = {"style": "deepObject", "schema": {"properties": {"b": OBJECT, "c": LIST}}}


@pytest.mark.parametrize(
    ("fields", "query", "outcome"),
    [
        ({"schema": INTEGER}, "", {}),
        ({"schema": INTEGER, "required": True}, "b=1", [("required", "query", "a")]),
        ({"schema": INTEGER}, "a=-007", {"a": -7}),
        ({"schema": INTEGER}, "a=1_0", [("type", "query", "a")]),
        ({"schema": INTEGER}, "a=", [("type", "query", "a")]),
        ({"schema": INTEGER, "allowEmptyValue": True}, "a=", {}),
        ({"schema": {"type": "number"}}, "a=NaN", [("type", "query", "a")]),
        ({"schema": {"type": "boolean"}}, "a=yes", [("type", "query", "a")]),
        ({"schema": {"type": ["boolean", "null"]}}, "a=false", {"a": False}),
        ({"schema": {"type": "string"}}, "a=1+%2B", {"a": "1 +"}),
        ({"schema": {"type": "string"}}, "a=%FF", [("syntax", "query", "a")]),
        ({"schema": {"anyOf": [{"const": "all"}, INTEGER]}}, "a=3", {"a": 3}),
        ({"schema": LIST}, "a=1&a=b", [("type", "query", "a", 1)]),
        ({"schema": LIST}, "a=1,2", [("type", "query", "a", 0)]),
        ({"schema": LIST, "explode": False}, "a=1%2C2", {"a": [1, 2]}),
        ({"schema": LIST, "explode": False}, "a=", {"a": []}),
        (NESTED, "a[b][x]=1&a[c][]=2&a[c][]=3", {"a": {"b": {"x": 1}, "c": [2, 3]}}),
        (NESTED, "a[c][10]=3&a[c][9]=2", {"a": {"c": [2, 3]}}),
        (NESTED, "a[b]=1&a[b][x]=1", [("syntax", "query", "a")]),
        ({"content": {"application/json": {"schema": LIST}}}, "a=%5B1%5D", {"a": [1]}),
        ({"content": {"application/json": {"schema": LIST}}}, "a=[", [("syntax", "query", "a")]),
    ],
)
def test_query_values(parameter, fields, query, outcome):
    assert read(parameter("query", **fields)[0], "query", carrying("query", query)) == outcome


def test_an_operation_overrides_its_path_and_reserved_headers_are_no_parameters(load):
    shared = [{"name": name, "in": "header", "required": True} for name in ("X-A", "Accept")]
    spec = load(
        paths={"/": {"parameters": shared, "post": {"parameters": [{"name": "x-a", "in": "header"}]}}}
    )
    assert read(spec, "header", Request("POST", "/")) == {}


def test_a_written_path_is_escaped_and_stays_on_its_operation(load_operation):
    _, operation = load_operation("/café/{a}/{b}")
    assert write_request(operation, {"a": "..", "b": "x/y"}, {}, {}, None).path == "/caf%C3%A9/%2E%2E/x%2Fy"
