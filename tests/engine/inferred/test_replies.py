from http import HTTPStatus
from xml.etree import ElementTree

import pytest

from support.documents import NEW_PET, PET, PETS, array, enum, obj, op, reply
from troth.inferred import InferredMock

SCHEMES = {
    "securitySchemes": {
        "basic": {"type": "http", "scheme": "basic"},
        "key": {"type": "apiKey", "in": "header", "name": "X-Key"},
    }
}
SECURED = {"components": SCHEMES, "security": [{"basic": []}, {"key": []}]}
MESSAGE = "body.name: is required but missing"


@pytest.mark.parametrize(
    ("key", "expected"), [(None, [401, 200, 200, 200, 200]), ("s", [401, 401, 401, 200, 200])]
)
def test_any_credential_will_do_unless_there_is_a_key(serve, key, expected):
    client = serve(PETS, InferredMock(key=key), **SECURED)
    ways = [{}, {"auth": ("u", "test")}, {"headers": {"X-Key": "test"}}, {"auth": ("u", "s")}]
    ways.append({"headers": {"X-Key": "s"}})
    assert [client.get("/pets", **way).status_code for way in ways] == expected


def test_the_fixtures_headers_work_under_basic(serve):
    client = serve(PETS, components=SCHEMES, security=[{"basic": []}])
    assert client.get("/pets").headers["www-authenticate"].startswith("Basic")
    assert client.get("/pets", headers=client.world.headers).status_code == 200


@pytest.mark.parametrize(
    ("schema", "expected"),
    [
        ({"type": "string"}, MESSAGE),
        (obj("complaint", complaint="string"), {"complaint": MESSAGE}),
        (
            obj(error=obj(code="integer", message="string", param="string")),
            {"error": {"code": 422, "message": MESSAGE, "param": "name"}},
        ),
        (
            obj(detail=array(obj(loc=array({"type": "string"}), msg="string"))),
            {"detail": [{"loc": ["body", "name"], "msg": MESSAGE}]},
        ),
        (
            obj(type={"type": "string", "format": "uri"}, title="string", status="integer", detail="string"),
            {"type": "about:blank", "title": HTTPStatus(422).phrase, "status": 422, "detail": MESSAGE},
        ),
        (
            obj(code=enum("no_error not_found validation_error"), message="string"),
            {"code": "validation_error", "message": MESSAGE},
        ),
        (
            obj("errors", errors={"additionalProperties": array({"type": "string"})}),
            {"errors": {"name": [MESSAGE]}},
        ),
    ],
)
def test_a_refusal_names_the_field_in_the_documents_schema(serve, schema, expected):
    refused = serve({"POST /pets": op(PET, NEW_PET, responses={"422": reply(schema)})}).post("/pets", json={})
    assert (refused.status_code, refused.json()) == (422, expected)


def test_a_refusal_that_is_not_listed_has_the_usual_shape(serve):
    client = serve(PETS | {"GET /x": op(responses={"400": reply(obj("why", why="string"))})}, empty=True)
    assert client.get("/pets/9").json() == {"why": "There is no pet '9'."}
    assert client.get("/nowhere").json().keys() == {"why"}


@pytest.fixture
def weather(serve):
    sky, named = (
        obj("sky", sky="string"),
        {"wrong": {"sky": []}, "fair": {"sky": "blue"}, "foul": {"sky": "grey"}},
    )
    responses = {
        "200": reply(sky, examples={name: {"value": value} for name, value in named.items()}),
        "202": reply(),
        "404": reply(obj(why="string"), examples={"lost": {"value": {"why": "No such place."}}}),
        "5XX": reply(obj("code", code="integer")),
    }
    return serve({"GET /weather": op(responses=responses)})


@pytest.mark.parametrize(
    ("headers", "status", "body"),
    [
        ({}, 200, '{"sky":"blue"}'),
        ({"Prefer": "example=foul"}, 200, '{"sky":"grey"}'),
        ({"Prefer": "code=404"}, 404, '{"why":"No such place."}'),
        ({"Prefer": 'code=404, example="lost"'}, 404, '{"why":"No such place."}'),
        ({"Prefer": "respond-async, code=202"}, 202, ""),
        ({"X-Troth-Fault": "status-202"}, 202, ""),
        ({"X-Troth-Fault": "status-503"}, 503, '{"code":503}'),
    ],
)
def test_any_status_or_example_can_be_had(weather, headers, status, body):
    answer = weather.get("/weather", headers=headers)
    assert (answer.status_code, answer.text) == (status, body)


@pytest.mark.parametrize(
    ("prefer", "hint"), [("code=418", "200, 202, 404, 5XX"), ("example=x", "fair, foul, lost")]
)
def test_a_wrong_preference_lists_the_right_ones(weather, prefer, hint):
    answer = weather.get("/weather", headers={"Prefer": prefer})
    assert answer.status_code == 400
    assert hint in answer.text


def test_content_is_negotiated_before_anything_changes(serve):
    xml = {"schema": PET | {"xml": {"name": "pet"}}}
    both = {"200": {"content": {"application/xml": xml, "application/json": {"schema": PET}}}}
    client = serve(PETS | {"GET /pets/{petId}": op(responses=both)}, empty=True, strict=True)
    assert client.post("/pets", json={"name": "x"}, headers={"Accept": "text/csv"}).status_code == 406
    client.post("/pets", json={"name": "<Rex>"})
    root = ElementTree.fromstring(client.get("/pets/1", headers={"Accept": "application/xml"}).content)
    assert (root.tag, root.findtext("name"), client.get("/pets/1").json()["name"]) == (
        "pet",
        "<Rex>",
        "<Rex>",
    )


def test_an_etag_gives_304_and_412_until_the_resource_changes(serve):
    tagged = {"200": reply(PET, headers=["ETag"])}
    update = op(takes=NEW_PET, headers=["If-Match"], responses=tagged)
    client = serve({"GET /pets/{id}": op(responses=tagged), "PATCH /pets/{id}": update})
    tag = client.get("/pets/1").headers["etag"]
    same = client.get("/pets/1", headers={"If-None-Match": f'"other", W/{tag}'})
    assert (same.status_code, same.content, same.headers["etag"]) == (304, b"", tag)
    changed, stale = (
        client.patch("/pets/1", json={"name": name}, headers={"If-Match": tag}) for name in "ab"
    )
    fresh = client.get("/pets/1", headers={"If-None-Match": tag})
    assert (stale.status_code, fresh.json()["name"], fresh.headers["etag"]) == (
        412,
        "a",
        changed.headers["etag"],
    )


def test_a_page_in_a_browser_may_call_and_read_headers(serve):
    client, origin = serve(PETS, **SECURED), {"Origin": "http://localhost:5173"}
    asked = client.options("/pets", headers=origin | {"Access-Control-Request-Method": "POST"})
    made = client.post("/pets", json={"name": "a"}, headers=origin | {"X-Key": "k"})
    assert asked.headers["access-control-allow-origin"] == origin["Origin"]
    assert "Location" in made.headers["access-control-expose-headers"]


def test_an_impossible_reply_is_explained(serve):
    answer = serve({"GET /x": op({"allOf": [{"type": "string"}, {"type": "integer"}]})}).get("/x")
    assert answer.status_code == 501
    assert "#/paths/~1x/get" in answer.text
