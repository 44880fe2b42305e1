import pytest

from support.documents import PET, PETS, obj, op, reply

TAGGED = PETS | {
    "GET /pets/{petId}": op(responses={"200": reply(PET, headers=["ETag"])}, headers=["If-None-Match"]),
    "PUT /pets/{petId}": op(
        takes=obj(name="string"),
        headers=["If-Match"],
        responses={"200": reply(PET, headers=["ETag"]), "412": reply()},
    ),
}
PLAIN = {"Accept-Encoding": "identity"}


def declaring(**headers):
    named = {name.replace("_", "-"): {"required": True, "schema": each} for name, each in headers.items()}
    return op(responses={"200": reply(obj("rows", rows="integer")) | {"headers": named}})


def test_head_is_get_without_the_body(bare):
    pets = bare(TAGGED)
    for path in ("/pets", "/pets/1"):
        got, head = pets.get(path), pets.head(path)
        assert (head.status_code, head.content, head.headers) == (200, b"", got.headers)
    assert [entry.request.method for entry in pets.world.journal.of("GET /pets")] == ["GET", "HEAD"]
    assert pets.delete("/pets").headers["allow"] == "GET, HEAD, POST"


def test_head_of_a_stream_or_a_page_ends_at_once(kiln):
    stream = kiln.client.head(f"/firings/{kiln.fire()['id']}/events")
    assert (stream.status_code, stream.headers["content-type"]) == (200, "text/event-stream")
    assert kiln.client.head("/ticket").headers["content-length"] == str(
        len(kiln.client.get("/ticket").content)
    )


@pytest.mark.parametrize("coding", ["gzip", "deflate", "br"])
def test_declared_framing_headers_are_sent_and_true(bare, coding):
    client = bare(
        {"GET /report": declaring(Content_Encoding={"enum": [coding]}, Content_Length={"type": "integer"})}
    )
    packed, plain = (
        client.get("/report", headers={"Accept-Encoding": "gzip, deflate, br"}),
        client.get("/report", headers=PLAIN),
    )

    assert (packed.headers["content-encoding"], packed.json()) == (coding, plain.json())
    assert int(packed.headers["content-length"]) == packed.num_bytes_downloaded
    assert ("content-encoding" in plain.headers, int(plain.headers["content-length"])) == (
        False,
        len(plain.content),
    )


def test_a_documented_head_states_the_length_of_the_get(bare):
    head = op(responses={"200": reply(headers=["Content-Length"])})
    client = bare({"GET /report": declaring(), "HEAD /report": head})
    assert client.head("/report").headers["content-length"] == str(len(client.get("/report").content))


def test_a_gzipped_body_has_its_own_etag_which_works_in_conditions(bare):
    pets = bare(TAGGED, variants=["gzip"])
    packed, plain = (pets.get("/pets/1", headers=headers).headers["etag"] for headers in ({}, PLAIN))
    assert packed != plain

    again = pets.get("/pets/1", headers={"If-None-Match": packed})
    assert (again.status_code, again.headers["etag"]) == (304, packed)
    assert pets.get("/pets/1", headers={"If-None-Match": packed} | PLAIN).status_code == 200
    writes = [
        pets.put("/pets/1", json={"name": "Rex"}, headers={"If-Match": tag})
        for tag in (f"W/{plain}", packed, packed)
    ]
    assert [each.status_code for each in writes] == [412, 200, 412]


def test_a_method_of_the_documents_own_is_served(bare):
    paths = {"/pet": {"additionalOperations": {"GROOM": op(PET, obj(name="string"))}}}
    groomed = bare({}, {"openapi": "3.2.0", "paths": paths}).request("GROOM", "/pet", json={"name": "Rex"})
    assert groomed.json()["name"] == "Rex"
