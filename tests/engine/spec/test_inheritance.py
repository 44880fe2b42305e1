"""Discriminators, closed parents and writeOnly, as generators of documents write them."""

import pytest

CLOSED = {"additionalProperties": False}


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def having(*names, **typed):
    properties = {name: {"type": "string"} for name in names} | typed
    return {"type": "object", "required": list(properties), "properties": properties}


def family(discriminator, **more):
    return {
        "Pet": having("kind") | {"discriminator": {"propertyName": "kind", **discriminator}} | more,
        "Cat": {"allOf": [ref("Pet"), having("lives") | more]},
        "Dog": {"allOf": [ref("Pet"), having("breed") | more]},
    }


@pytest.fixture
def judge(load):
    def judge(schemas, *values, role="request"):
        spec = load(version="3.0.3", components={"schemas": schemas})
        found = (spec.schemas.problems(ref("A")["$ref"], value, role=role) for value in values)
        return [[(problem.kind, *problem.field) for problem in each] for each in found]

    return judge


@pytest.mark.parametrize("more", [{}, CLOSED], ids=["open", "closed"])
@pytest.mark.parametrize(
    ("mapping", "cat", "dog"),
    [({}, "Cat", "Dog"), ({"c": "Cat", "d": ref("Dog")["$ref"]}, "c", "d"), ({"d": "Dog"}, "Cat", "d")],
)
@pytest.mark.parametrize("use", ["parent", "union", "own union", "parent lists children"])
def test_the_tag_chooses_the_schema(judge, use, mapping, cat, dog, more):
    schemas, union = family({"mapping": mapping}, **more), {"oneOf": [ref("Cat"), ref("Dog")]}
    schemas["A"] = union if "union" in use else ref("Pet")
    if use == "own union":
        union["discriminator"] = schemas["Pet"].pop("discriminator")
    elif use == "parent lists children":
        schemas["Pet"] |= union
    good = judge(schemas, {"kind": cat, "lives": "9"}, {"kind": dog, "breed": "pug"})
    mixed, unknown = judge(schemas, {"kind": dog, "lives": "9"}, {"kind": "fish", "lives": "9"})
    assert good == [[], []]
    assert mixed and unknown
    assert more or mixed == [("required", "breed")]


def test_an_unknown_tag_is_named_as_the_cause(load):
    spec = load(components={"schemas": family({}) | {"A": ref("Pet")}})
    (problem,) = spec.schemas.problems(ref("A")["$ref"], {"kind": "fish"})
    assert str(problem) == 'body.kind: "fish" chooses none of the 3 alternatives'


def test_swagger_names_only_the_property(load):
    definitions = {
        "Pet": having("kind") | {"discriminator": "kind"},
        "Cat": {"allOf": [{"$ref": "#/definitions/Pet"}, having("lives")], "x-discriminator-value": "cat"},
        "A": {"items": {"$ref": "#/definitions/Pet"}},
    }
    spec = load(version="2.0", definitions=definitions)
    pets = [{"kind": "cat", "lives": "9"}, {"kind": "Pet"}, {"kind": "cat"}]
    assert [problem.field for problem in spec.schemas.problems(ref("A")["$ref"], pets)] == [(2, "lives")]
    assert spec.views.at(ref("Cat")["$ref"]).field("kind").examples == ["cat"]


def test_an_alternative_that_lists_its_own_tags_needs_no_mapping(judge):
    schemas = {
        "A": {"oneOf": [ref("Text"), ref("Picture")], "discriminator": {"propertyName": "type"}},
        "Text": having(type={"enum": ["input_text"]}),
        "Picture": {"properties": {"type": {"const": "image"}}, "required": ["url"]},
    }
    assert judge(schemas, {"type": "input_text"}, {"url": "a"}) == [[], []]


def test_an_unknown_tag_goes_to_the_default_mapping(judge):
    discriminator = {"propertyName": "kind", "mapping": {"1": "Cat"}, "defaultMapping": "Other"}
    schemas = {
        "A": {"oneOf": [ref("Cat"), ref("Other")], "discriminator": discriminator},
        "Cat": having("lives", kind={"type": "integer"}),
        "Other": {"properties": {"kind": {"type": "integer"}}},
    }
    found = judge(schemas, {"kind": 1, "lives": "9"}, {"kind": 2}, {}, {"kind": 1})
    assert list(map(bool, found)) == [False, False, False, True]


def test_a_closed_child_has_the_fields_of_its_closed_parent_and_no_more(judge, load):
    schemas = {"Base": having("a") | CLOSED, "A": {"allOf": [ref("Base")], **having("b"), **CLOSED}}
    both = {"a": "", "b": ""}
    assert judge(schemas, both, both | {"c": ""}) == [[], [("additionalProperties", "c")]]
    spec = load(components={"schemas": schemas})
    assert [flaw.pointer for flaw in spec.flaws] == ["#/components/schemas/A/allOf"]
    assert spec.views.at(ref("A")["$ref"]).field("b").accepts("")
    assert [problem.field for problem in spec.schemas.problems(ref("Base")["$ref"], both)] == [("b",)]


def test_a_closed_child_may_still_pick_from_an_open_parent(judge):
    base = {"properties": {"a": {}, "b": {}}}
    schemas = {"Base": base, "A": {"allOf": [ref("Base"), {"properties": {"a": {}}, **CLOSED}]}}
    assert judge(schemas, {"a": 1, "b": 1}) == [[("additionalProperties", "b")]]


@pytest.mark.parametrize("secret", [{"writeOnly": True}, ref("S"), {"anyOf": [ref("S"), {"type": "null"}]}])
def test_a_reply_must_not_show_a_write_only_value(judge, secret):
    schemas = {"A": {"items": {"properties": {"pin": secret}}}, "S": {"writeOnly": True}}
    assert judge(schemas, [{"pin": "1"}], [{"pin": None}, {}], role="reply") == [
        [("writeOnly", 0, "pin")],
        [],
    ]
    assert judge(schemas, [{"pin": "1"}]) == [[]]
