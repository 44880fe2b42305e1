"""Documents of many files, on disk and at a URL."""

import ssl
import threading
from contextlib import suppress
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import trustme

from troth.spec import Access, TrothError, load_document
from troth.spec._loader import limits

PET = "#/components/schemas/Pet"
FILES = {
    "openapi.yaml": "openapi: 3.1.0\npaths: {/pets: {$ref: paths/pets.yaml}}",
    "paths/pets.yaml": "get: {parameters: [$ref: '../all.yaml#/Limit', $ref: '../all.yaml#/Pet']}",
    "all.yaml": "Limit: {name: limit, in: query, schema: {type: int}}\n"
    "Pet: {name: pet, in: query, schema: {$ref: my%20pet.yaml}}",
    "my pet.yaml": "properties: {friend: {$ref: '#'}}",
}


def pet_at(reference):
    return f"openapi: 3.1.0\ncomponents: {{schemas: {{Pet: {{$ref: '{reference}'}}}}}}"


@pytest.fixture
def serve():
    """Serve pages, each of them text or a function that answers. Gives its URL and its log."""
    servers = []

    def serve(pages):
        asked = []

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                asked.append(self.path)
                page = pages.get(self.path.removeprefix("/").partition("?")[0].replace("%20", " "))
                with suppress(ConnectionError):
                    if callable(page):
                        page(self.wfile.write)
                    else:
                        self.wfile.write(f"HTTP/1.0 {200 if page else 404} -\r\n\r\n{page}".encode())

        servers.append(server := ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        return f"http://127.0.0.1:{server.server_port}", asked

    yield serve
    for server in servers:
        server.shutdown()
        server.server_close()


def redirect(location):
    return lambda write: write(f"HTTP/1.0 302 -\r\nLocation: {location}\r\n\r\n".encode())


def test_a_folder_is_bundled_and_a_flaw_keeps_its_own_file(save, tmp_path, flaws):
    paths = [save(name, text) for name, text in FILES.items()]
    spec = load_document(str(tmp_path))
    assert [parameter.name for parameter in spec.operation("GET /pets").parameters] == ["limit", "pet"]
    friend = {"$ref": "#/components/schemas/my_pet"}
    assert spec.document["components"]["schemas"] == {"my_pet": {"properties": {"friend": friend}}}
    assert spec.files == paths
    assert flaws(spec.flaws) == [
        'all.yaml:1: #/Limit/schema/type: "int" is not a JSON type, so it is ignored'
    ]


def test_components_keep_their_names_and_never_share_one(save, load):
    save("a/Tag.yaml", "type: string")
    save("b/Tag.yaml", "type: integer")
    save("pet.yaml", "anyOf: [$ref: a/Tag.yaml, $ref: b/Tag.yaml]")
    assert load(pet_at("pet.yaml")).document["components"]["schemas"] == {
        "Pet": {"anyOf": [{"$ref": "#/components/schemas/Tag"}, {"$ref": "#/components/schemas/Tag2"}]},
        "Tag": {"type": "string"},
        "Tag2": {"type": "integer"},
    }


@pytest.mark.parametrize("reference", ["#name", "urn:name", "#/x-own/a~1b", "#/components/schemas/A/$defs/b"])
def test_a_schema_is_found_by_anchor_id_or_any_pointer(load, reference):
    text = {"type": "string"}
    schemas = {
        "Pet": {"$ref": reference},
        "A": {"$defs": {"b": text | {"$anchor": "name", "$id": "urn:name"}}},
    }
    spec = load(components={"schemas": schemas}, **{"x-own": {"a/b": text}})
    assert (spec.flaws, [problem.kind for problem in spec.schemas.problems(PET, 1)]) == ([], ["type"])


@pytest.mark.parametrize(
    "reference",
    [
        "../secret.yaml",
        "%2E%2E/secret.yaml",
        "..\\secret.yaml",
        "{}/secret.yaml",
        "link.yaml",
        "up/secret.yaml",
    ],
)
def test_a_reference_leaves_the_folder_only_with_a_root(save, tmp_path, refusal, reference):
    secret = save("secret.yaml", "const: hidden")
    entry = save("api/openapi.yaml", pet_at(reference.format(tmp_path)))
    (tmp_path / "api/link.yaml").symlink_to(secret)
    (tmp_path / "api/up").symlink_to(tmp_path)
    assert refusal(entry).startswith("api/openapi.yaml:2: #/components/schemas/Pet/$ref: the reference")
    assert refusal(entry).endswith("with --root.")
    assert load_document(entry, root=tmp_path).files == [entry, secret]


def test_a_reference_reaches_the_repository_and_the_working_folder(save, tmp_path, refusal, monkeypatch):
    save("repo/common/pet.yaml", "type: string")
    save("pet.yaml", "type: string")
    near = save("repo/api/near.yaml", pet_at("../common/pet.yaml"))
    far = save("repo/api/far.yaml", pet_at("../../pet.yaml"))
    assert "--root" in refusal(near)
    save("repo/.git", "gitdir: elsewhere")
    assert load_document(near).schemas.problems(PET, 1)
    assert "--root" in refusal(far)
    monkeypatch.chdir(tmp_path)
    assert load_document(far).schemas.problems(PET, 1)


def test_naming_a_folder_opens_its_whole_tree_and_no_more(save, tmp_path, refusal):
    save("common/pet.yaml", "type: string")
    (tmp_path / "openapi.yaml").symlink_to(save("api/main.yaml", pet_at("../common/pet.yaml")))
    assert load_document(str(tmp_path)).document["components"]["schemas"] == {"Pet": {"type": "string"}}
    (tmp_path / "common/openapi.yaml").symlink_to(tmp_path / "api/main.yaml")
    assert refusal(tmp_path / "common").startswith(
        "common/openapi.yaml: is a link that leads out of the folder."
    )


def test_a_document_on_disk_fetches_nothing(load, save, serve):
    url, asked = serve({"pet": "type: string"})
    for reference in (f"{url}/pet", f"{url[5:]}/pet", save("pet.yaml", "type: string").as_uri()):
        (flaw,) = load(pet_at(reference)).flaws
        assert flaw.message.endswith("troth fetches nothing for a document on disk")
    schemas = {"Pet": {"$schema": f"{url}/pet", "$id": f"{url}/", "$dynamicRef": "pet", "type": "string"}}
    spec = load(components={"schemas": schemas, "examples": {"a": {"externalValue": f"{url}/pet"}}})
    assert len(spec.schemas.problems(PET, 1)) == 1
    assert (asked, spec.document["components"]["examples"]) == ([], {})


def test_references_are_relative_to_where_a_url_led_and_its_query_is_not_shown(serve):
    url, asked = serve(
        {f"v1/{name}": text for name, text in FILES.items()} | {"": redirect("v1/openapi.yaml")}
    )
    spec = load_document(f"{url}/?token=secret")
    assert [parameter.name for parameter in spec.operation("GET /pets").parameters] == ["limit", "pet"]
    assert [(flaw.file, flaw.line) for flaw in spec.flaws] == [(f"{url}/v1/all.yaml", 1)]
    assert (asked[0], len(asked), spec.origins.entry) == ("/?token=secret", 5, f"{url}/")


def test_a_url_reaches_no_other_origin_and_no_file(serve, save, refusal):
    other, asked = serve({"pet": "type: string"})
    pages = {
        "a": pet_at(f"{other}/pet"),
        "b": pet_at(save("pet", "{}").as_uri()),
        "c": redirect(f"{other}/pet"),
    }
    url, _ = serve(pages)
    for page in "ab":
        (flaw,) = load_document(f"{url}/{page}").flaws
        assert flaw.message.endswith("it is on another origin than the document")
    assert refusal(f"{url}/c") == f"{url}/c: redirects to another origin, '{other}/pet'"
    assert asked == []


def test_a_failed_download_is_refused(serve, refusal, monkeypatch):
    def endless(write):
        write(b"HTTP/1.0 200 -\r\n\r\n")
        while True:
            write(b" " * 4096)

    monkeypatch.setattr(limits, "MAX_BYTES", 10_000)
    url, _ = serve(
        {"endless": endless, "cut": lambda write: write(b"HTTP/1.0 200 -\r\nContent-Length: 9\r\n\r\n{}")}
    )
    assert refusal(f"{url}/lost?token=secret") == f"{url}/lost: the server answered 404"
    assert refusal(f"{url}/cut") == f"{url}/cut: the download was cut short"
    assert refusal(f"{url}/endless").startswith(f"{url}/endless: larger than the limit")
    assert refusal(url.replace("//", "//me:secret@")).startswith("The document's URL holds a login.")


def test_headers_that_drip_cannot_outlast_the_deadline(serve, refusal, monkeypatch):
    over = threading.Event()

    def drip(write):
        while not over.wait(0.01):
            write(b"H")

    monkeypatch.setattr(limits, "FETCH_SECONDS", 0.2)
    url, _ = serve({"a": drip})
    try:
        assert refusal(f"{url}/a") == f"{url}/a: the download took more than 0.2 s"
    finally:
        over.set()


@pytest.fixture
def guarded(tmp_path):
    """Serve a document over TLS to callers with the right headers. Gives its URL, its CA and its log."""
    authority, seen = trustme.CA(), []
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            seen.append((self.headers["X-Gate"], self.headers["Authorization"]))
            status = 200 if seen[-1] == ("open", "Bearer key") else 401
            self.wfile.write(f"HTTP/1.0 {status} -\r\nContent-Length: 14\r\n\r\nopenapi: 3.1.0".encode())

    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"https://127.0.0.1:{server.server_port}", tmp_path / "ca.pem", seen
        server.shutdown()


def test_credentials_go_only_to_the_deployments_own_origin(guarded):
    url, ca, seen = guarded
    access = Access(url=f"{url}/v1", headers={"X-Gate": "open"}, key="key", ca=ca)
    with pytest.raises(TrothError, match="CERTIFICATE_VERIFY_FAILED"):
        load_document(f"{url}/doc", access=replace(access, ca=None))
    with pytest.raises(TrothError, match="answered 401"):
        load_document(f"{url}/doc", access=replace(access, url=url.replace("https", "http")))
    assert seen == [(None, None)]
    assert load_document(f"{url}/doc", access=access).flaws == []


def test_a_download_goes_through_the_proxy_that_the_environment_names(serve, monkeypatch):
    proxy, asked = serve({"http://docs.invalid/a": "openapi: 3.1.0"})
    monkeypatch.setenv("http_proxy", proxy)
    monkeypatch.setenv("no_proxy", "")
    load_document("http://docs.invalid/a")
    assert asked == ["http://docs.invalid/a"]
