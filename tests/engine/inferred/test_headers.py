"""Declared headers are true of the mock, and a download is a file of its type."""

import gzip
import io
import tarfile
import wave
import zipfile
from xml.etree import ElementTree

import pytest

from support.documents import JOB, NEW_PET, PET, PETS, obj, op, reply
from troth.inferred import InferredMock

SESSION = {"securitySchemes": {"session": {"type": "apiKey", "in": "cookie", "name": "SID"}}}


def with_header(name, status, example=None):
    header = {"schema": {"type": "string"}} | ({"example": example} if example else {})
    return op(status=status, responses={str(status): {"description": "", "headers": {name: header}}})


@pytest.mark.parametrize("example", [None, "SID=abc; Domain=acme.invalid; Secure; Path=/"])
def test_the_cookie_of_a_login_opens_the_routes_behind_it(serve, example):
    operations = {
        "POST /login": with_header("Set-Cookie", 204, example),
        "POST /logout": with_header("Set-Cookie", 204),
        "GET /profile": op(obj(), security=[{"session": []}]),
    }
    client = serve(operations, InferredMock(key="hidden"), components=SESSION)
    assert "hidden" not in client.post("/login").headers["set-cookie"]
    assert client.get("/profile").status_code == 200
    client.post("/logout")
    assert client.get("/profile").status_code == 401


@pytest.mark.parametrize("example", [None, "/pets", "https://api.example.com/pets"])
def test_a_redirect_leads_to_something_on_the_mock(serve, example):
    client = serve(PETS | {"GET /go": with_header("Location", 302, example)})
    target = client.get("/go").next_request.url
    assert str(target).startswith(client.world.url)
    assert client.get(target).status_code == 200


def is_office_file(content):
    archive = zipfile.ZipFile(io.BytesIO(content))
    return all(ElementTree.fromstring(archive.read(name)).tag for name in archive.namelist())


def has_true_offsets(pdf):
    table = int(pdf.split()[-2])
    offsets = [int(line[:10]) for line in pdf[table:].splitlines() if line.endswith(b" n ")]
    return [pdf[offset : offset + 7] for offset in offsets] == [b"1 0 obj", b"2 0 obj", b"3 0 obj"]


READERS = {
    "application/pdf": has_true_offsets,
    "application/zip": lambda content: zipfile.ZipFile(io.BytesIO(content)).read("sample.txt"),
    "application/gzip": gzip.decompress,
    "application/x-tar": lambda content: tarfile.TarFile(fileobj=io.BytesIO(content)).getnames(),
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet": is_office_file,
    "audio/wav": lambda content: wave.Wave_read(io.BytesIO(content)).getnframes(),
    "image/jpeg": lambda content: (content[:2], content[-2:]) == (b"\xff\xd8", b"\xff\xd9"),
    "text/csv": lambda content: content.count(b"\r\n") == content.count(b",") == 2,
}


@pytest.mark.parametrize("media_type", READERS)
def test_a_download_is_a_file_of_its_type(serve, media_type):
    file = reply({"type": "string", "format": "binary"}, media_type, headers=["Content-Disposition"])
    answer = serve({"GET /file": op(responses={"200": file})}).get("/file")
    assert READERS[media_type](answer.content)
    assert answer.headers["content-disposition"].startswith("attachment; filename=")


@pytest.mark.parametrize(("name", "shown", "moves"), [("pets", PET, False), ("jobs", JOB, True)])
def test_an_etag_moves_with_the_clock_only_if_the_resource_does(serve, name, shown, moves):
    read = op(responses={"200": reply(shown, headers=["ETag"])})
    client = serve({f"POST /{name}": op(shown, NEW_PET, 202), f"GET /{name}/{{id}}": read})
    path = f"/{name}/{client.post(f'/{name}', json={'name': 'Rex'}).json()['id']}"
    before = client.get(path).headers["etag"]

    client.world.clock.advance(3600)

    assert (client.get(path).headers["etag"] != before) == moves
