"""References by `$id`, `$self`, `$dynamicRef` and URI, and what loading could not read."""

import pytest

from troth._registry import find_api
from troth.spec import TrothError, load_document
from troth.spec._loader.sources import read_toml
from troth.spec._wire.replies import unread_reasons

SITE = "https://api.example.invalid"
A = "#/components/schemas/A"
TEXT = {"type": "string"}


def kinds(spec, value):
    assert spec.flaws == []
    return [problem.kind for problem in spec.schemas.problems(A, value)]


@pytest.mark.parametrize(
    "schema",
    [
        {"$id": f"{SITE}/s/a", "$ref": "b"},
        {"$ref": f"{SITE}/docs/api#/components/schemas/B"},
        {"$ref": "../s/b"},
        {"$ref": f"{SITE}/docs/common/text.json"},
        {"$ref": "urn:later"},
    ],
)
def test_a_uri_is_resolved_against_self_and_id_with_nothing_fetched(load, save, schema):
    save("common/text.json", TEXT)
    save("later.json", TEXT | {"$id": "urn:later"})
    schemas = {"A": schema, "B": TEXT | {"$id": f"{SITE}/s/b"}, "C": {"$ref": "later.json"}}
    spec = load(version="3.2.0", components={"schemas": schemas}, **{"$self": f"{SITE}/docs/api"})
    assert kinds(spec, 1) == ["type"]


@pytest.mark.parametrize("with_ids", [True, False])
def test_a_generic_schema_is_filled_in_by_each_user(load, with_ids):
    def schema(name, item, **keywords):
        own = {"$id": f"{SITE}/{name}"} if with_ids else {}
        return own | {"$defs": {"item": {"$dynamicAnchor": "item", **item}}, **keywords}

    page = {"$ref": "page" if with_ids else "#/components/schemas/Page"}
    schemas = {
        "Page": schema("page", {}, items={"$dynamicRef": "#item"}),
        "A": {"prefixItems": [schema("a", TEXT, **page), schema("b", {"minimum": 1}, **page)]},
    }
    spec = load(components={"schemas": schemas})
    assert (kinds(spec, [["a"], [1]]), kinds(spec, [[0], [0]])) == ([], ["type", "minimum"])


def test_a_recursive_reference_leads_to_its_anchor(load):
    schema = {"$recursiveAnchor": True, "type": "array", "items": {"$recursiveRef": "#"}}
    assert kinds(load(components={"schemas": {"A": schema}}), [[[], 1]]) == ["type"]


@pytest.mark.parametrize("uri", ["#/components/securitySchemes/key", "auth.json#/key"])
def test_a_security_scheme_may_be_named_by_uri(load_operation, save, uri):
    schemes = {"key": {"type": "apiKey", "in": "header", "name": "X-Key"}}
    save("auth.json", schemes)
    spec, operation = load_operation(security=[{uri: ["read"]}], components={"securitySchemes": schemes})
    ((scheme,),) = operation.security
    assert (spec.flaws, scheme.parameter, operation.scopes) == ([], "X-Key", [{scheme.name: ["read"]}])


def test_an_example_is_read_from_its_file_unless_that_is_hidden(load_operation, save):
    files = {"e/a.json": '{"a": 1}', "e/b.yaml": "b: 2", "e/c.xml": "<c/>", ".env": "KEY=1"}
    for name, text in files.items():
        save(name, text)
    examples = {name: {"externalValue": name} for name in [*files, "../far.json"]}
    spec, operation = load_operation(requestBody={"content": {"*/*": {"examples": examples}}})
    assert list(operation.body["*/*"].examples.values()) == [{"a": 1}, {"b": 2}, "<c/>"]
    hidden, far = (flaw.message for flaw in spec.flaws)
    assert "hidden" in hidden and "--root" in far


def test_a_document_may_be_a_path_or_a_dict(save):
    document = {"openapi": "3.0.3", "paths": {"/a": {"get": {"responses": {200: {"description": ""}}}}}}
    for given in (document, save("shop.json", document)):
        assert list(load_document(given).operation("GET /a").responses) == ["200"]
        assert list(find_api(given).spec.operations) == ["GET /a"]
    assert (document["openapi"], find_api(document, name="till").name) == ("3.0.3", "till")


def test_a_body_is_unread_only_where_it_meets_what_was_dropped(load_operation):
    schema = {"properties": {"a": TEXT, "b": {"items": {"$ref": "lost.json"}}}}
    content = {name: {"schema": schema} for name in ("application/json", "application/cbor")}
    spec, operation = load_operation(responses={"200": {"content": content}})

    def reasons(body, media_type="application/json"):
        return unread_reasons(spec, operation, 200, media_type, body)

    assert reasons(b'{"a": "", "b": []}') == []
    assert reasons(b'{"b": [1]}') == reasons(None) == [str(spec.flaws[0])]
    assert reasons(b"", "application/cbor") == ["troth cannot read application/cbor by a schema"]


@pytest.mark.parametrize(
    ("name", "text", "line"),
    [
        ("a.yaml", "openapi: 3.1.0\ninfo:\n\xa0\xa0title: a", 3),
        ("a.yaml", "openapi: 3.1.0\ninfo:\n  title:\xa0a", 3),
        ("a.yaml", "openapi: 3.1.0\ninfo:\n  title:\xa0a\n  version: b", 3),
        ("a.yaml", "openapi:\xa03.1.0\ninfo: {}", 1),
        ("a.yaml", "openapi: 3.1.0\ntags:\n  -\xa0name: a", 3),
        ("a.json", '{\n\xa0"openapi": "3.1.0"}', 2),
    ],
)
def test_a_no_break_space_is_named_as_the_cause(save, refusal, name, text, line):
    assert refusal(save(name, text)).startswith(f"{name}:{line}: has a no-break space (U+00A0)")


def test_a_no_break_space_in_toml_is_named_and_one_in_prose_is_kept(save, load):
    with pytest.raises(TrothError, match=r"troth\.toml:2: has a no-break space"):
        read_toml(save("troth.toml", "a = '\xa0'\nb\xa0= 1"))
    assert load("openapi: 3.1.0\ninfo:\n  title: Note\xa0:\xa0un\n    deux\xa0!").title.count("\xa0") == 3
