import pytest

from support.documents import obj, op

FLAGS = obj(all="boolean", deep=obj(on="boolean"), count="integer")
FORM = "application/x-www-form-urlencoded"
SERVERS = {"servers": [{"url": "/api/v1.43"}]}
OPERATIONS = {
    "GET /echo": op(query={"all": "boolean", "count": "integer"}),
    "POST /json": op(FLAGS, FLAGS),
    "POST /form": op(FLAGS, FLAGS, media_type=FORM),
    "GET /slashed/": op(),
    "POST /owned": op(obj(), obj(owner=obj(id="string") | {"readOnly": True})),
}
LOOSE = [
    ("GET", "/echo?all=1", {}, "query.all", 400),
    ("GET", "/echo?all=False", {}, "query.all", 400),
    ("POST", "/form", {"data": {"all": "True"}}, "body.all", 400),
    ("POST", "/json", {"content": b'{"all": true}'}, "Content-Type", 400),
    ("POST", "/form", {"content": b"all=true"}, "Content-Type", 400),
    ("POST", "/owned", {"json": {"owner": "7"}}, "body.owner", 400),
    ("GET", "/echo/", {}, "trailing slash", 404),
    ("GET", "/api/v1.43/slashed", {}, "trailing slash", 404),
    ("GET", "/api/v1.41/echo", {}, "version v1.41", 404),
]


@pytest.mark.parametrize(("method", "path", "more", "noted", "refusal"), LOOSE)
def test_what_real_sdks_send_is_accepted_and_noted_or_else_refused(bare, method, path, more, noted, refusal):
    client = bare(OPERATIONS, SERVERS)
    assert client.request(method, path, **more).status_code == 200
    [[tolerated]] = [entry["tolerated"] for entry in client.get("/_troth/journal").json()["entries"]]
    assert noted in tolerated
    with pytest.raises(AssertionError, match="conduct-valid-requests"):
        client.world.assert_polite()
    client.world.assert_polite(ignore="conduct-valid-requests")

    strict = client.post("/_troth/worlds", json={"strict": True}).json()["path"]
    assert client.request(method, strict + path, **more).status_code in (refusal, 415)


def test_a_boolean_is_read_as_meant_and_a_number_stays_one(bare):
    client = bare(OPERATIONS)
    echoed = client.post("/form", data={"all": "0", "deep[on]": "TRUE", "count": "1"}).json()
    assert (echoed["all"], echoed["deep"], repr(echoed["count"])) == (False, {"on": True}, "1")


@pytest.mark.parametrize(
    ("method", "path", "more", "status"),
    [
        ("GET", "/echo?all=2", {}, 400),
        ("GET", "/echo?all=1&count=x", {}, 400),
        ("POST", "/json", {"json": {"all": 1}}, 400),
        ("POST", "/json", {"content": b'{"all": "x"}'}, 400),
        ("GET", "/api/beta/echo", {}, 404),
        ("GET", "/other/v1.41/echo", {}, 404),
    ],
)
def test_nothing_else_is_let_pass(bare, method, path, more, status):
    assert bare(OPERATIONS, SERVERS).request(method, path, **more).status_code == status


def test_a_right_request_is_polite(bare):
    client = bare(OPERATIONS, SERVERS)
    assert client.get("/api/v1.43/echo?all=true").is_success and client.head("/slashed/").is_success
    client.world.assert_polite()
