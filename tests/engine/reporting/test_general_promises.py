"""What HTTP allows any server is no breach, and a failure that may be one is no pass."""

from itertools import count

import pytest

from support.archives import entry
from support.documents import obj, op, reply

THING = obj("n", n="integer")
READS = {"GET /a": op(THING), "GET /b": op(THING)}
WITH_DEFAULT = {"GET /a": op(THING, responses={"default": reply(obj("code", code="string"))})}
TEXT = {"Content-Type": "text/plain"}
DATE = "Tue, 03 Mar 2026 08:00:00 GMT"


@pytest.mark.parametrize("operations", [READS, WITH_DEFAULT], ids=["unlisted", "default"])
@pytest.mark.parametrize(
    ("status", "asked", "told", "legal"),
    [
        (304, {"If-Modified-Since": DATE}, {}, True),
        (429, {}, {}, True),
        (503, {}, {"Retry-After": "120"}, True),
        (503, {}, {"Retry-After": "Tue, 03 Mar 2026 08:01:00 GMT", "Date": DATE}, True),
        (503, {}, {"Retry-After": "31536000"}, False),
        (500, {}, {"Retry-After": "120"}, False),
        (418, {}, {}, False),
    ],
)
def test_a_reply_that_http_provides_for_needs_no_listing(audit, operations, status, asked, told, legal):
    odd = entry(
        "https://api.test/a", "Later", status=status, asked={"Accept": "*/*"} | asked, told=TEXT | told
    )

    run = audit(operations, [entry("https://api.test/a", {"n": 1}), odd])

    assert list(run.verdicts.values()).count("broken") == (0 if legal else 1)


def test_a_304_that_nobody_asked_for_is_a_breach(audit):
    run = audit(READS, [entry("https://api.test/a", None, status=304)])

    assert run.verdicts["status-documented"] == "broken"


@pytest.mark.parametrize(("wait", "verdict"), [("0", "broken"), ("3000", "not_exercised")])
def test_an_outage_is_a_breach_only_once_its_wait_was_waited_out(check, wait, verdict):
    def answer(request):
        return (503, {}, {"Retry-After": wait}) if request.path == "/b" else (200, {"n": 1})

    assert check(READS, answer).verdicts["no-server-error"] == verdict


@pytest.mark.parametrize(("lost", "verdict"), [(0, "held"), (1, "not_exercised"), (1000, "broken")])
def test_a_write_that_is_never_answered_is_no_pass(check, lost, verdict):
    writes = count()

    def answer(request):
        if request.method == "POST" and next(writes) < lost:
            return None
        return 200, {"n": 1}

    takes = obj("a b", a={"type": "integer", "minimum": 1, "maximum": 9}, b="boolean")
    options = ("--allow", "write", "--disposable", "--include", "/notes", "--only", "no-server-error")
    run = check(READS | {"POST /notes": op(THING, takes)}, answer, *options)

    assert run.verdicts["no-server-error"] == verdict


@pytest.mark.parametrize(("refusal", "verdict"), [(401, "held"), (200, "broken")])
def test_mutual_tls_as_one_alternative_does_not_switch_off_the_test_of_the_other(
    check, monkeypatch, refusal, verdict
):
    monkeypatch.setenv("TROTH_KEY", "a-key-that-is-long")
    schemes = {"cert": {"type": "mutualTLS"}, "key": {"type": "http", "scheme": "bearer"}}

    def answer(request):
        return (200 if "a-key-that" in request.headers.get("authorization", "") else refusal), {"n": 1}

    run = check(READS, answer, security=[{"cert": []}, {"key": []}], components={"securitySchemes": schemes})

    assert run.verdicts["auth-enforced"] == verdict


def test_a_document_makes_only_the_promises_that_a_run_can_witness(check):
    page = {"responses": {"200": reply({"type": "string"}, "text/html")}}

    run = check({"GET /pages/{name}": page}, lambda _: (200, "Hi"), "--only", "*")

    assert not run.verdicts.keys() & {"body-matches-schema", "invalid-input-refused", "auth-enforced"}


@pytest.mark.parametrize(("path", "verdict"), [("/token", "held"), ("/other", "broken")])
def test_a_token_route_may_refuse_as_oauth_demands(audit, path, verdict):
    operations = {"POST /token": op(THING, obj()), "POST /other": op(THING, obj())}
    scheme = {"type": "oauth2", "flows": {"clientCredentials": {"tokenUrl": "/token", "scopes": {}}}}
    asked = {"Content-Type": "application/json"}
    entries = [
        entry(f"https://api.test{path}", {"n": 1}, sent={}, asked=asked, status=each) for each in (200, 400)
    ]

    run = audit(operations, entries, components={"securitySchemes": {"login": scheme}})

    assert run.verdicts["status-documented"] == verdict
