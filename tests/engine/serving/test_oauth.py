from base64 import urlsafe_b64encode
from hashlib import sha256
from urllib.parse import parse_qsl, urlsplit

import pytest

from support.documents import enum, obj, op

SCOPES = {"scopes": {"read": "", "write": ""}}
TOKEN, AUTHORIZE = "https://login.example.com/oauth/token", "https://login.example.com/oauth/authorize"
FLOWS = {
    "clientCredentials": {"tokenUrl": TOKEN} | SCOPES,
    "password": {"tokenUrl": TOKEN} | SCOPES,
    "authorizationCode": {"authorizationUrl": AUTHORIZE, "tokenUrl": TOKEN, "refreshUrl": "/renew"} | SCOPES,
    "implicit": {"authorizationUrl": AUTHORIZE} | SCOPES,
}
OPERATIONS = {
    "GET /me": op(security=[{"oauth": ["read"]}]),
    "PUT /me": op(security=[{"oauth": ["read", "write"]}]),
}
BACK = "myapp://callback"


@pytest.fixture
def api(bare):
    def serve(operations=None, flows=FLOWS, **options):
        schemes = {"oauth": {"type": "oauth2", "flows": flows}}
        client = bare(
            OPERATIONS | (operations or {}), {"components": {"securitySchemes": schemes}}, **options
        )
        client.token = lambda grant="client_credentials", auth=None, **fields: client.post(
            client.world.token_url, data={"grant_type": grant} | fields, auth=auth
        )
        client.me = lambda token, method="GET": client.request(
            method, "/me", headers={"Authorization": f"Bearer {token['access_token']}"}
        )
        return client

    return serve


def authorize(client, **query):
    asked = {"client_id": "app", "redirect_uri": BACK, "state": "s 1"} | query
    back = urlsplit(client.get(client.world.authorization_url, params=asked).headers["location"])
    assert back.scheme == "myapp"
    return dict(parse_qsl(back.query or back.fragment))


def test_a_token_is_new_each_time_and_expires_on_the_worlds_clock(api):
    client = api()
    first, second = client.token().json(), client.token().json()
    assert (first["token_type"], first["access_token"] != second["access_token"]) == ("Bearer", True)

    client.world.clock.advance(first["expires_in"] - 1)
    assert client.me(first, "PUT").status_code == 200
    client.world.clock.advance(1)
    assert client.me(first).status_code == 401
    assert client.me({"access_token": "made-up"}, "PUT").status_code == 200


def test_a_token_carries_its_scopes(api):
    client = api()
    token = client.token(scope="read").json()
    refused = client.me(token, "PUT")

    assert (token["scope"], client.me(token).status_code, refused.status_code) == ("read", 200, 403)
    assert refused.headers["www-authenticate"] == 'Bearer error="insufficient_scope", scope="write"'
    assert client.token(scope="admin").json()["error"] == "invalid_scope"


def test_under_a_key_the_secret_must_be_that_key(api):
    client = api(key="s3cret+/")
    right = [
        client.token(auth=("app", "s3cret+/")),
        client.token(auth=("app", "s3cret%2B%2F")),
        client.token(client_id="app", client_secret="s3cret+/"),
        client.token("password", username="ann", password="s3cret+/"),
        client.token("password", username="ann", password="hers", auth=("app", "s3cret+/")),
    ]
    assert [client.me(each.json()).status_code for each in right] == [200] * 5

    wrong = [
        client.token(),
        client.token(auth=("app", "guess")),
        client.token(client_secret=right[0].json()["access_token"]),
        client.token("password", username="ann", password="guess"),
    ]
    assert [each.json()["error"] for each in wrong] == [*["invalid_client"] * 3, "invalid_grant"]
    assert client.me({"access_token": "made-up"}).status_code == 401
    assert "s3cret" not in client.get("/_troth/journal").text


def test_a_code_with_pkce_works_once_and_so_does_each_refresh_token(api):
    client, verifier = api(key="secret"), "v" * 50
    challenge = urlsafe_b64encode(sha256(verifier.encode()).digest()).decode().rstrip("=")
    back = authorize(
        client, response_type="code", scope="read", code_challenge=challenge, code_challenge_method="S256"
    )
    assert back["state"] == "s 1"

    def redeem(verifier):
        fields = {"code": back["code"], "redirect_uri": BACK, "client_id": "app", "code_verifier": verifier}
        return client.token("authorization_code", **fields).json()

    assert redeem("w" * 50)["error"] == "invalid_grant"
    token = redeem(verifier)
    assert redeem(verifier)["error"] == "invalid_grant"

    client.world.clock.advance(7200)
    renewal = {"grant_type": "refresh_token", "refresh_token": token["refresh_token"]}
    fresh = client.post("/renew", data=renewal).json()
    assert [client.me(*each).status_code for each in ([token], [fresh], [fresh, "PUT"])] == [401, 200, 403]
    assert client.post("/renew", data=renewal).json()["error"] == "invalid_grant"


def test_the_implicit_flow_gives_a_token_in_the_fragment(api):
    client = api(key="secret")
    assert client.me(authorize(client, response_type="token")).status_code == 200
    assert client.get(client.world.authorization_url, params={"response_type": "code"}).status_code == 400


def test_only_the_declared_flows_are_served(api):
    client = api(flows={"clientCredentials": FLOWS["clientCredentials"]})
    assert client.token("password", username="a", password="b").json()["error"] == "unsupported_grant_type"
    assert client.post("/oauth/token", content=b"\xff%zz").json()["error"] == "invalid_request"
    assert client.get("/oauth/authorize").status_code == 404


def test_a_token_route_that_is_also_an_operation_keeps_its_shape_and_can_be_steered(api):
    gives = obj(
        "access_token token_type tenant", access_token="string", token_type=enum("bearer"), tenant="string"
    )
    login = op(gives, obj(username="string", password="string"), 201, operationId="login")
    client = api({"POST /oauth/token": login}, key="secret")
    client.world.faults.add("status-503", "login")
    failed, made = (
        client.post("/oauth/token", json={"username": "ann", "password": "secret"}) for _ in range(2)
    )

    assert (failed.status_code, made.status_code, made.json()["token_type"]) == (503, 201, "bearer")
    assert "tenant" in made.json() and client.me(made.json()).status_code == 200
