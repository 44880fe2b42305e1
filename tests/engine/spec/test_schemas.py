"""Verdicts on values, and their explanations."""

import pytest


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


@pytest.fixture
def judge(load):
    def judge(value, role=None, version="3.1.0", **schemas):
        spec = load(version=version, components={"schemas": schemas})
        return [(p.kind, *p.field) for p in spec.schemas.problems(ref("A")["$ref"], value, role=role)]

    return judge


@pytest.mark.parametrize("version", ["3.0.3", "3.1.0"])
@pytest.mark.parametrize(
    ("role", "missing"), [("request", ["key"]), ("reply", ["id"]), (None, ["id", "key"])]
)
def test_read_only_and_write_only_are_required_one_way(judge, version, role, missing):
    schemas = {
        "A": {"items": {"allOf": [ref("Fields"), {"required": ["id", "key"]}]}},
        "Fields": {"properties": {"id": ref("Id"), "key": {"writeOnly": True}}},
        "Id": {"type": "integer", "readOnly": True},
    }
    assert judge([{}], role, version, **schemas) == [("required", 0, name) for name in missing]
    assert judge([{"id": "a", "key": None}], role, version, **schemas) == [("type", 0, "id")]


def test_a_problem_names_the_field_at_any_depth(judge):
    inner = {
        "required": ["b"],
        "properties": {"007": {"items": {"minimum": 1}}},
        "additionalProperties": False,
    }
    assert set(judge({"a/b": [{"007": [1, 0], "c": 1}]}, A={"additionalProperties": {"items": inner}})) == {
        ("required", "a/b", 0, "b"),
        ("additionalProperties", "a/b", 0, "c"),
        ("minimum", "a/b", 0, "007", 1),
    }


@pytest.mark.parametrize("name", ["", "7", "+7", "~1", "9" * 30])
def test_a_field_is_named_as_it_was_sent(judge, name):
    lists = {"additionalProperties": {"items": {"type": "string"}}}
    assert judge({"07": ["a"], name: [1]}, A=lists) == [("type", name, 0)]


def test_a_union_is_explained_by_the_alternative_that_was_meant(judge):
    cat = {"properties": {"kind": ref("Cat")}}
    dog = {"properties": {"kind": {"const": "dog"}}, "required": ["a", "b"]}
    schemas = {"A": {"anyOf": [{"type": "null"}, cat, dog]}, "Cat": {"const": "cat"}}
    assert judge({"kind": "dog"}, **schemas) == [("required", "a"), ("required", "b")]


def test_alternatives_may_overlap_only_under_a_discriminator(judge):
    union = {"oneOf": [{"type": "object"}, {"required": ["kind"]}]}
    assert judge({"kind": "a"}, A=union) == [("oneOf",)]
    assert judge({"kind": "a"}, A=union | {"discriminator": {"propertyName": "kind"}}) == []


def test_an_alternative_may_inherit_from_its_union(judge):
    schemas = {"A": {"oneOf": [ref("Cat")]}, "Cat": {"allOf": [ref("A"), {"required": ["lives"]}]}}
    assert (judge({"lives": 9}, **schemas), judge({}, **schemas)) == ([], [("required", "lives")])


def test_a_recursive_union_is_explained_without_trying_every_way_down(judge):
    value = 1
    for _ in range(40):
        value = {"a": value}
    union = {
        "anyOf": [{"type": "object", "properties": {"a": ref("A"), "k": {"const": n}}} for n in range(3)]
    }
    assert judge(value, A=union) == [("type", *"a" * 40)]


def test_problems_are_limited(judge):
    texts = {"items": {"type": "string"}}
    assert judge([1] * 100, A=texts) == [("type", index) for index in range(20)]
    assert judge({"a": [1] * 100_000}, A={"properties": {"a": texts}}) == [("schema", "a")]


def test_alternatives_that_differ_only_in_their_examples_may_overlap(judge):
    def error(**code):
        return {"allOf": [{"properties": {"code": code}}]}

    union = {"oneOf": [ref("B"), ref("C")]}
    assert judge({}, A=union, B=error(type="string", example="b"), C=error(type="string", default="c")) == []
    assert judge({}, A=union, B=error(type="string"), C=error(type="integer")) == [("oneOf",)]


def test_an_empty_enum_refuses_every_value_unless_it_stands_beside_a_type(judge):
    assert (judge("a", A={"enum": []}), judge("a", A={"type": "string", "enum": []})) == ([("enum",)], [])
