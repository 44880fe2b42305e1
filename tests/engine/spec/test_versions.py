"""What differs between Swagger 2.0 and OpenAPI 3.0, 3.1 and 3.2."""

from pathlib import Path

import pytest
from openapi_core import OpenAPI

from troth.spec import Request, example_flaws, load_document
from troth.spec._wire.requests import read_request

SAMPLES = Path(__file__).parent / "samples"
TEXT = {"$ref": "#/components/schemas/Text"}


@pytest.mark.parametrize(
    ("version", "schema", "valid", "invalid"),
    [
        ("3.0.3", {"type": "string", "nullable": True}, None, 1),
        ("3.0.3", {"type": "string", "nullable": False}, "a", None),
        ("3.0.3", {"enum": ["a"], "nullable": True}, None, "b"),
        ("3.0.3", {"allOf": [TEXT], "nullable": True}, None, 1),
        ("3.0.3", {**TEXT, "nullable": True}, None, 1),
        ("3.0.3", {**TEXT, "maxLength": 1}, "ab", 1),
        ("3.1.0", {**TEXT, "maxLength": 1}, "a", "ab"),
        ("3.0.3", {"minimum": 1, "exclusiveMinimum": True}, 2, 1),
        ("3.0.3", {"maximum": 1, "exclusiveMaximum": False}, 1, 2),
        ("3.1.0", {"exclusiveMaximum": 1}, 0, 1),
        ("3.1.0", {"type": ["integer", "null"]}, None, 1.5),
        ("3.0.3", {"items": [TEXT], "additionalItems": False}, ["a"], ["a", "b"]),
        ("3.1.0", {"prefixItems": [TEXT]}, ["a", 1], [1]),
        ("3.0.3", {"dependencies": {"a": ["b"], "b": {"required": ["c"]}}}, {"c": 1}, {"a": 1, "b": 1}),
        (
            "3.1.0",
            {"allOf": [{"properties": {"a": True}}], "unevaluatedProperties": False},
            {"a": 1},
            {"b": 1},
        ),
        ("3.1.0", {"properties": {"$ref": TEXT}}, {"$ref": "a"}, {"$ref": 1}),
        ("3.1.0", {"const": {"$ref": "data"}}, {"$ref": "data"}, {}),
        ("3.1.0", {"multipleOf": 0.01}, 19.99, 19.999),
        ("3.1.0", {"pattern": r"^\p{L}$"}, "é", "é\n"),
        ("3.2.0", {"format": "date"}, "2024-02-29", "2023-02-29"),
    ],
)
def test_each_dialect_keeps_its_meaning(load, version, schema, valid, invalid):
    spec = load(version=version, components={"schemas": {"A": schema, "Text": {"type": "string"}}})
    verdicts = [not spec.schemas.problems("#/components/schemas/A", value) for value in (valid, invalid)]
    assert (verdicts, spec.flaws) == ([True, False], [])


def test_swagger_becomes_a_valid_openapi_document():
    spec = load_document(str(SAMPLES / "swagger.json"))
    OpenAPI.from_dict(spec.document)  # raises unless it is valid
    save, upload, pet = spec.operation("save"), spec.operation("upload"), {"$ref": "#/components/schemas/Pet"}
    assert (spec.flaws, spec.document["servers"], spec.base_path) == (
        [],
        [{"url": "http://a.test/v1"}],
        "/v1",
    )
    assert [each.raw for each in save.parameters] == [
        {"name": "id", "in": "path", "required": True, "schema": {"type": "integer"}, "example": 7}
    ]
    assert save.raw["requestBody"] == {"required": True, "content": {"application/json": {"schema": pet}}}
    assert save.raw["responses"]["200"] == {
        "description": "",
        "headers": {"X-Left": {"schema": {"type": "integer"}}},
        "content": {
            "application/json": {"schema": pet, "example": {"name": "Rex"}},
            "application/xml": {"schema": pet},
        },
    }
    form = upload.body["multipart/form-data"]
    assert form.schema["properties"]["photo"] == {"type": "string", "format": "binary"}
    assert (form.schema["required"], form.raw["encoding"]["sizes"]["explode"]) == (["photo"], False)
    assert [schemes[0].prefix for schemes in save.security] == ["Basic", "Bearer"]
    assert spec.document["components"]["schemas"]["Pet"] == {
        "type": "object",
        "discriminator": {"propertyName": "name"},
        "properties": {"name": {"type": ["string", "null"]}},
    }


@pytest.mark.parametrize(
    ("collection", "query"),
    [("csv", "a=1,2"), ("ssv", "a=1%202"), ("tsv", "a=1%092"), ("pipes", "a=1|2"), ("multi", "a=1&a=2")],
)
def test_swagger_collection_formats(load_operation, collection, query):
    array = {"type": "array", "items": {"type": "integer"}, "collectionFormat": collection}
    spec, operation = load_operation(version="2.0", parameters=[{"name": "a", "in": "query", **array}])
    assert read_request(spec, operation, Request("POST", "/a", query), {}).query == {"a": [1, 2]}


def test_what_3_2_adds():
    spec = load_document(str(SAMPLES))
    assert (spec.flaws, example_flaws(spec), spec.document["openapi"]) == ([], [], "3.2.0")
    assert spec.document["components"]["examples"] == {"Rex": {"value": {"name": "Rex"}}}
    inputs = read_request(
        spec, spec.operation("FIND /search"), Request("FIND", "/search", "name=Rex&id=2"), {}
    )
    assert (inputs.query, inputs.problems) == ({"q": {"name": "Rex", "id": 2}}, [])
