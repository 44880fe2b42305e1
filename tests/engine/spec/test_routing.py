"""Paths, base paths and credentials."""

import pytest

from troth.spec import Request
from troth.spec._routing import Router
from troth.spec._wire.serialize import write_request

TEMPLATES = ["/a/{id}", "/a/{id}.{type}", "/a/mine", "/a/{user-id}:stop", "/{any}/b/c", "/é", "/q?x=1", "/"]


@pytest.mark.parametrize(
    ("path", "found"),
    [
        ("/a/mine", ("/a/mine", {})),
        ("/a/x%2Fy", ("/a/{id}", {"id": "x%2Fy"})),
        ("/a/1.json", ("/a/{id}.{type}", {"id": "1", "type": "json"})),
        ("/a/1:stop", ("/a/{user-id}:stop", {"user-id": "1"})),
        ("/a/1%3Astop", ("/a/{user-id}:stop", {"user-id": "1"})),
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
    sent = scheme.attach(bare, scheme.format_credential("a:b"))
    assert (sent.query, sent.headers, scheme.credential(sent)) == (query, headers, "a:b")
    for value in ("Basic !", "Basic YQ==", "Bearer ", "Other a"):
        assert scheme.credential(Request("GET", "/", headers={"authorization": value})) is None


def test_an_operation_inherits_replaces_or_waives_security(load):
    item = {"get": {}, "put": {"security": []}, "post": {"security": [{}, {"s": []}]}}
    components = {"securitySchemes": {"s": {"type": "oauth2"}}}
    spec = load(paths={"/": item}, security=[{"s": []}], components=components)
    assert [operation.secured for operation in spec.operations.values()] == [True, False, False]


def routed(spec, target, method="GET", base=""):
    path, _, query = target.partition("?")
    found = spec.route(method, path, query, base)
    return found and found.operation.id


def test_an_operation_is_under_its_own_servers(load):
    paths = {
        "/old": {"get": {}},
        "/new": {"get": {}, "servers": [{"url": "/v2"}]},
        "/far": {"get": {"servers": [{"url": "https://files.test/v1"}]}},
    }
    spec = load(servers=[{"url": "https://a.test/v1"}], paths=paths)
    old, new, far = spec.operations.values()
    targets = ["/v1/old", "/v2/new", "/new", "/v1/new", "/v2/old"]
    assert [routed(spec, target) for target in targets] == [old.id, new.id, new.id, None, None]
    assert routed(spec, "/x/v2/new", base="/x/v1") == new.id
    assert [spec.base_path_for(each, "/x/v1") for each in (old, new)] == ["/x/v1", "/x/v2"]
    assert (new.other_host, far.other_host, spec.methods_at("/v1/new")) == ("", "files.test", [])


def test_a_server_variable_without_an_enum_takes_any_value(load):
    variables = {"tenant": {"default": "demo"}, "v": {"default": "v1", "enum": ["v1"]}}
    spec = load(servers=[{"url": "/{tenant}/{v}", "variables": variables}], paths={"/a": {"get": {}}})
    assert [routed(spec, each) for each in ("/demo/v1/a", "/b/v1/a", "/b/v2/a")] == ["GET /a", "GET /a", None]
    assert spec.split_base("/x/north/v1") == "/x"


def test_a_fixed_query_tells_operations_apart(load):
    spec = load(paths={key: {"get": {}} for key in ("/b", "/b?acl", "/b?comp=stats", "/c?x=1")})
    targets = ["/b?x=1", "/b?acl=", "/b?x=1&comp=stats", "/c?x=2"]
    assert [routed(spec, each) for each in targets] == ["GET /b", "GET /b?acl", "GET /b?comp=stats", None]
    assert (spec.flaws, write_request(spec.operation("GET /b?acl"), {}, {}, {}, None).query) == ([], "acl")


@pytest.mark.parametrize("in_key", [True, False])
def test_a_resource_name_spans_slashes(load, in_key):
    def item(operation, name, template):
        schema = {"type": "string"} | ({} if in_key else {"pattern": template.replace("*", "[^/]+")})
        parameters = [{"name": name, "in": "path", "required": True, "schema": schema}]
        key = f"/v1/{{{name}={template}}}" if in_key else f"/v1/{{{name}}}"
        return {key: {"get": {"operationId": operation, "parameters": parameters}}}

    spec = load(paths=item("book", "n", "s/*/b/*") | item("shelf", "n" if in_key else "n_1", "s/*"))
    targets = ["/v1/s/1/b/2", "/v1/s/1", "/v1/s%2F1", "/v1/x/1"]
    assert [routed(spec, each) for each in targets] == ["book", "shelf", "shelf", None]
    paths = [write_request(spec.operation("book"), {"n": n}, {}, {}, None).path for n in ("s/1/b/2", "s/1")]
    assert (spec.flaws, paths) == ([], ["/v1/s/1/b/2", "/v1/s%2F1"])


def test_a_greedy_variable_and_an_additional_method_are_routed(load):
    spec = load(version="3.2.0", paths={"/f/{rest+}": {"additionalOperations": {"COPY": {}}}})
    assert spec.route("COPY", "/f/a/b").variables == {"rest": "a/b"}


def test_a_certificate_as_one_alternative_does_not_waive_the_others(load_operation):
    flows = {"password": {"tokenUrl": "/token", "scopes": {"read": ""}}}
    schemes = {"tls": {"type": "mutualTLS"}, "login": {"type": "oauth2", "flows": flows}}
    _, operation = load_operation(
        security=[{"tls": []}, {"login": []}], components={"securitySchemes": schemes}
    )
    (flow,) = operation.security[0][0].flows
    assert operation.secured and operation.takes_certificate
    assert (flow.name, flow.token_url, flow.scopes) == ("password", "/token", ("read",))


def test_links_callbacks_and_webhooks_are_read(load):
    links = {"own": {"operationRef": "#/paths/~1a/get", "parameters": {"id": "$response.body#/id"}}}
    callbacks = {"done": {"{$request.body#/url}": {"post": {}}}}
    paths = {"/a": {"get": {"responses": {"200": {"links": links}}, "callbacks": callbacks}}}
    spec = load(paths=paths, webhooks={"made": {"put": {}}})
    operation = spec.operation("GET /a")
    assert operation.response(200).links["own"].operation_id == "GET /a"
    assert [(each.url, each.operation.method) for each in operation.callbacks] == [
        ("{$request.body#/url}", "POST")
    ]
    assert [each.method for each in spec.webhooks["made"]] == ["PUT"]
