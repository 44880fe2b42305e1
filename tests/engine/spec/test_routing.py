"""Paths, base paths and credentials."""

import pytest

from troth.spec import Request
from troth.spec.routing import Router

TEMPLATES = ["/a/{id}", "/a/{id}.{type}", "/a/mine", "/a/{user-id}:stop", "/{any}/b/c", "/é", "/q?x=1", "/"]


@pytest.mark.parametrize(
    ("path", "found"),
    [
        ("/a/mine", ("/a/mine", {})),
        ("/a/x%2Fy", ("/a/{id}", {"id": "x%2Fy"})),
        ("/a/1.json", ("/a/{id}.{type}", {"id": "1", "type": "json"})),
        ("/a/1:stop", ("/a/{user-id}:stop", {"user-id": "1"})),
        ("/a/b/c", ("/{any}/b/c", {"any": "a"})),
        ("/%c3%a9", ("/é", {})),
        ("/q", ("/q?x=1", {})),
        ("/", ("/", {})),
        ("/a/", None),
        ("/a/1/2", None),
    ],
)
def test_the_most_literal_template_wins_in_any_order(path, found):
    for templates in (TEMPLATES, TEMPLATES[::-1]):
        router = Router()
        for template in templates:
            router.add("GET", template, template)
        assert router.find("GET", path) == found


def test_a_literal_path_hides_only_its_own_methods(load):
    router = load(paths={"/a/mine": {"get": {}}, "/a/{id}": {"query": {}}}).router
    assert (router.find("QUERY", "/a/mine")[1], router.find("PUT", "/a/mine")) == ({"id": "mine"}, None)
    assert router.methods("/a/mine") == ["GET", "QUERY"]


@pytest.mark.parametrize(
    ("url", "paths"),
    [
        ("https://a.test:8443/api/", ["/api", ""]),
        ("a.test/api", ["/api", ""]),
        ("v1.0/api", ["/v1.0/api", ""]),
        ("{scheme}://a.test/{v}", ["/v2", "/v3", ""]),
        ("https://a.test", [""]),
    ],
)
def test_base_paths(load, url, paths):
    spec = load(servers=[{"url": url, "variables": {"v": {"default": "v2", "enum": ["v3", "v2"]}}}])
    assert (spec.base_path, spec.base_paths) == (paths[0], paths)


@pytest.mark.parametrize(
    ("raw", "query", "headers"),
    [
        ({"type": "http", "scheme": "BASIC"}, "", {"authorization": "Basic YTpi"}),
        ({"type": "http", "scheme": "bearer"}, "", {"authorization": "Bearer a:b"}),
        ({"type": "openIdConnect"}, "", {"authorization": "Bearer a:b"}),
        ({"type": "apiKey", "in": "header", "name": "X-Key"}, "", {"x-key": "a:b"}),
        ({"type": "apiKey", "in": "query", "name": "key"}, "key=a%3Ab", {}),
        ({"type": "apiKey", "in": "cookie", "name": "key"}, "", {"cookie": "key=a:b"}),
    ],
)
def test_a_credential_travels_where_its_scheme_says(load, raw, query, headers):
    scheme, bare = load(components={"securitySchemes": {"s": raw}}).schemes["s"], Request("GET", "/")
    sent = scheme.attach(bare, scheme.spell("a:b"))
    assert (sent.query, sent.headers, scheme.credential(sent)) == (query, headers, "a:b")
    for value in ("Basic !", "Basic YQ==", "Bearer ", "Other a"):
        assert scheme.credential(Request("GET", "/", headers={"authorization": value})) is None


def test_an_operation_inherits_replaces_or_waives_security(load):
    item = {"get": {}, "put": {"security": []}, "post": {"security": [{}, {"s": []}]}}
    components = {"securitySchemes": {"s": {"type": "oauth2"}}}
    spec = load(paths={"/": item}, security=[{"s": []}], components=components)
    assert [operation.secured for operation in spec.operations.values()] == [True, False, False]
