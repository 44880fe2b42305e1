"""What the control API tells the mock's page."""

import pytest

from support.documents import PETS, obj, op

BROWSER = {"Accept": "text/html,application/xhtml+xml,*/*;q=0.8"}
SCHEMES = {
    "bearer": {"type": "http", "scheme": "bearer"},
    "tenant": {"type": "apiKey", "in": "query", "name": "tenant_key"},
}


def entries(client, query=""):
    return client.get(f"/_troth/journal?{query}").json()["entries"]


@pytest.mark.parametrize(
    ("query", "headers", "reason"),
    [
        ("", {}, "No credential was sent."),
        ("", {"Authorization": "sesame-seed"}, "The value of the header Authorization is malformed."),
        (
            "",
            {"Authorization": "Bearer sesame-sead"},
            "The credential in the header Authorization is not one",
        ),
        ("", {"Authorization": "Bearer sesame-seed"}, "Only some of the credentials were sent."),
        ("", {"X-Api-Key": "sesame-sead"}, "A credential was sent in the header x-api-key, where"),
        ("?k=sesame-seed", {}, "A credential was sent in the query parameter k, where"),
        ("?tenant_key=", {"Cookie": "k=sesame-seed"}, "A credential was sent in the cookie k, where"),
    ],
)
def test_a_401_has_a_reason_that_quotes_no_credential(bare, query, headers, reason):
    more = {"components": {"securitySchemes": SCHEMES}, "security": [{"bearer": [], "tenant": []}]}
    client = bare(PETS, more, key="sesame-seed")
    assert client.get(f"/pets{query}", headers=headers).status_code == 401
    (entry,) = entries(client)
    assert entry["refusal"].startswith(reason)
    assert entry["refusal"].endswith("Send `Authorization: Bearer KEY` and `?tenant_key=KEY`.")
    assert "sesame" not in str(entry)


def test_other_refusals_have_reasons_too(kiln):
    revoked = kiln.client.post("/_troth/accounts/test/keys", json={"revoked": True}).json()["key"]
    kiln.client.get("/whoami", headers={"Authorization": f"Bearer {revoked}"})
    kiln.post(name=7)
    kiln.post("no-fuel")
    kiln.client.get("/pots")
    kiln.fire()
    reasons = [
        "has been revoked",
        "breaks the document",
        "The fault no-fuel",
        "No operation has this path",
        "",
    ]
    for entry, reason in zip(kiln.world.journal, reasons, strict=True):
        assert reason in entry.refusal and bool(reason) == bool(entry.refusal)


def test_a_secret_is_neither_in_a_reason_nor_in_a_target_and_cannot_be_searched_for(bare):
    client = bare({"POST /logins": op(takes=obj(password={"type": "string", "maxLength": 3}))})
    client.post("/logins?access_token=opensesame1&page=2", json={"password": "hunter2"})
    (entry,) = entries(client, "brief=true&search=page%3D2+400")
    assert "password" in entry["refusal"]
    assert "hunter2" not in str(entry) and "opensesame1" not in str(entry)
    assert entries(client, "search=opensesame") == entries(client, "search=hunter") == []


def test_only_a_browser_at_an_unused_root_is_sent_to_the_page(bare):
    client = bare(PETS)
    assert client.get("/", headers=BROWSER).headers["Location"] == "/_troth/"
    assert client.get("/").status_code == client.get("/cats", headers=BROWSER).status_code == 404


def test_an_api_keeps_its_own_root(bare):
    assert bare({"GET /": op(obj(name="string"))}).get("/", headers=BROWSER).status_code == 200
