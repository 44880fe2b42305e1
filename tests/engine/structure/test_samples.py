import re

import pytest
from jsonschema import Draft202012Validator

from support.documents import array, enum, obj
from troth._samples import Unsatisfiable, sample
from troth._samples.drafts import BLANK, Draft
from troth.spec import Spec
from troth.spec._schema.view import SchemaViews


def outline(schema, **named):
    return SchemaViews(Spec({"root": schema, "$defs": named})).at("#/root")


def text(**keywords):
    return {"type": "string", **keywords}


NODE = obj("name", name="string", children=array({"$ref": "#/$defs/node"}), next={"$ref": "#/$defs/node"})
HARD = [
    text(pattern=r"^[A-Z]{3}-\d{4}$"),
    text(pattern="^[a-f]+$", minLength=40, maxLength=40),
    text(pattern=r"^[1-9][0-9]{0,12}(\.[0-9]{1,8})?$", maxLength=3),
    text(pattern=r"^(?=.*[A-Z])(?=.*\d)(?=.*[!?]).{10,}$"),
    text(pattern=r"^(a|b)-\1[^\w\s]$"),
    text(pattern="^ord_", minLength=20),
    *(text(format=form) for form in ("uuid", "email", "date", "date-time", "ipv4", "ipv6")),
    {"type": "integer", "minimum": 101, "maximum": 108, "multipleOf": 7},
    {"type": "integer", "exclusiveMaximum": -1000},
    {"type": "integer", "minimum": 2**63},
    {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 0.001},
    array({"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1})
    | {"minItems": 3, "uniqueItems": True},
    array(enum("a b c")) | {"minItems": 3, "uniqueItems": True},
    {"type": "array", "prefixItems": [{"const": 1}, text()], "items": False},
    array({"type": "integer"}) | {"contains": {"minimum": 500}, "minContains": 2},
    {"enum": ["a", "b"], "not": {"const": "a"}},
    obj(a="string", b="string") | {"oneOf": [{"required": ["a"]}, {"required": ["b"]}]},
    obj(a="string", b="string") | {"not": {"required": ["a", "b"]}, "minProperties": 1},
    obj("a", a="string", b="string") | {"dependentRequired": {"a": ["b"]}, "maxProperties": 2},
    obj("kind", kind=enum("x y")) | {"if": obj(kind={"const": "x"}), "then": obj("n", n={"const": 4})},
    {"oneOf": [obj(a="string"), obj(b="string")]},
    {"allOf": [obj(a="string") | {"additionalProperties": False}, obj(b="string")]},
    {
        "type": "object",
        "patternProperties": {"^x-": text()},
        "additionalProperties": False,
        "minProperties": 2,
    },
    {"type": "object", "propertyNames": enum("en de"), "additionalProperties": {"type": "integer"}},
    obj(never={"allOf": [{"type": "boolean"}, {"type": "object"}]}),
    {"$ref": "#/$defs/node"},
]


@pytest.mark.parametrize("schema", HARD, ids=lambda schema: str(schema)[:60])
def test_a_sample_satisfies_an_independent_validator(schema):
    checker = Draft202012Validator.FORMAT_CHECKER
    judge = Draft202012Validator(schema | {"$defs": {"node": NODE}}, format_checker=checker)
    for seed in "0123":
        judge.validate(sample(outline(schema, node=NODE), seed))


def test_a_pattern_may_use_what_python_lacks():
    value = sample(outline(text(pattern=r"^(?<head>\p{Lu})[\p{Ll}]{3}$")), "1")
    assert len(value) == 4
    assert value.istitle()


def test_the_seed_decides_the_value():
    person = outline(obj(id="string", name="string", email="string"))
    assert sample(person, "1") == sample(person, "1") != sample(person, "2")


def test_names_make_values_believable():
    value = sample(outline(obj(email="string", avatarUrl="string", created_at="integer", age="integer")), "1")
    assert value["email"].endswith("@example.com")
    assert value["avatarUrl"].startswith("https://")
    assert value["created_at"] > 1.7e9
    assert 18 <= value["age"] <= 80


def test_an_example_is_used_only_if_it_is_valid():
    value = sample(outline(obj(good=text(example="yes"), bad={"type": "integer", "example": "7x"})), "1")
    assert value["good"] == "yes"
    assert isinstance(value["bad"], int)


def test_each_direction_leaves_out_what_is_not_for_it():
    account = outline(obj("id password", id=text(readOnly=True), password=text(writeOnly=True)))
    assert sample(account, "1", {"id": "a", "password": "b"}) == {"id": "a"}
    assert sample(account, "1", role="request").keys() == {"password"}


def test_a_draft_keeps_what_fits_and_is_completed():
    schema = obj("a b", a="string", b=enum("x"), c="integer", d="string", e="string")
    value = sample(outline(schema), "1", Draft(a="kept", b="wrong", d=BLANK, e=[], unknown=1))
    assert value == {"a": "kept", "b": "x", "c": value["c"]}


def test_the_branch_that_keeps_most_is_taken():
    either = {"oneOf": [obj("kind", kind={"const": kind}, size="integer") for kind in "ab"]}
    assert sample(outline(either), "1", Draft(kind="b", size=3)) == {"kind": "b", "size": 3}


def test_a_discriminator_names_the_branch():
    cat, dog = (
        obj("type lives", type="string", lives="integer"),
        obj("type bark", type="string", bark="string"),
    )
    pet = {
        "oneOf": [{"$ref": "#/$defs/Cat"}, {"$ref": "#/$defs/Dog"}],
        "discriminator": {"propertyName": "type", "mapping": {"cat": "#/$defs/Cat"}},
    }
    assert sample(outline(pet, Cat=cat, Dog=dog), "1")["type"] == "cat"
    assert sample(outline(pet, Cat=cat, Dog=dog), "1", Draft(bark="loud"))["type"] == "Dog"


@pytest.mark.parametrize(
    "schema",
    [{"allOf": [text(), {"type": "integer"}]}, obj("me", me={"$ref": "#/root"}), text(minLength=10**9)],
)
def test_an_impossible_schema_is_said_to_be(schema):
    with pytest.raises(Unsatisfiable):
        sample(outline(schema), "1")


@pytest.mark.parametrize(
    ("schema", "fits"),
    [
        (text(pattern="^[a-z]{262144}$"), lambda value: len(value) == 262144 and value.islower()),
        (text(pattern=r"^[\w-.]{1,262144}\u{1F600}$"), lambda value: value.endswith("\U0001f600")),
        ({"type": "integer", "format": "int32", "minimum": 2**31 - 2}, lambda value: value < 2**31),
    ],
)
def test_awkward_bounds_give_valid_samples(schema, fits):
    assert all(fits(sample(outline(schema), seed)) for seed in "012")


@pytest.mark.parametrize(
    ("name", "schema", "form"),
    [
        ("email", text(), r".*@example\.invalid"),
        ("contact", text(format="email", maxLength=20), r".*\.invalid"),
        ("callback", text(format="uri", maxLength=18), r"https://\w+\.invalid"),
        ("hook", text(pattern=r"^https://[a-z]+\.[a-z]+/x$"), r"https://\w+\.invalid/x"),
        ("phone", text(pattern=r"^\d{3}\.\d{3}\.\d{4}$"), r"202\.555\.01\d\d"),
        ("phone", text(pattern=r"^\+\d{13}$"), r"\+9990+"),
        ("owner_id", {"type": "integer", "format": "int32"}, r"\d{10}"),
        ("ownerId", text(format="int64"), r"\d{10}"),
    ],
)
def test_what_a_request_is_given_reaches_nobody(name, schema, form):
    for seed in "012":
        assert re.fullmatch(form, str(sample(outline(schema), seed, role="request", name=name)))
