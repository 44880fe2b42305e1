"""A pass says what it rests on, and a run that tested next to nothing has no result."""

import json
import shlex
from itertools import count
from pathlib import Path

import pytest

from support.archives import entry
from support.documents import PET, PETS, array, obj, op
from support.lived_in import operation_of
from troth._reporting.coverage import is_success
from troth.history import Exchange
from troth.spec import Request

BEARER = {
    "security": [{"key": []}],
    "components": {"securitySchemes": {"key": {"type": "http", "scheme": "bearer"}}},
}
KEY = "a-key-that-is-long"
THING = obj("n", n="integer")
HEALTH = {"GET /health": op(THING, security=[])}
SECURED = HEALTH | {f"GET /{name}": op(THING, responses={"401": {}, "403": {}}) for name in "abcde"}
OPEN = {f"GET /{name}": op(THING, responses={"409": {}}) for name in "abcd"}
VERDICT_FILES = ("report.json", "report.html", "summary.md", "junit.xml")


@pytest.fixture
def keyed(command, monkeypatch):
    monkeypatch.setenv("TROTH_KEY", KEY)


def guarded(status_for):
    """`status_for(request)` decides on a request that has the key."""

    def answer(request):
        if request.path == "/health":
            return 200, {"n": 1}
        has_key = request.headers.get("authorization") == f"Bearer {KEY}"
        return (status_for(request) if has_key else 401), {"n": 1}

    return answer


def fine(request):
    return 200, {"n": 1}


def test_only_a_whole_run_leaves_nothing_unjudged(check, keyed):
    whole = check(SECURED, guarded(lambda _: 200), "--require", "*", **BEARER)
    part = check(SECURED, guarded(lambda _: 200), "--only", "status-documented", **BEARER)

    assert (whole.status, whole.last) == (0, "Passed, with nothing left unjudged.")
    assert (part.status, part.last) == (0, "Passed in part: 1 of 6 promises selected.")


def test_a_run_without_a_key_has_no_result_unless_it_asks_only_about_refusals(check):
    run = check(SECURED, guarded(lambda _: 200), **BEARER)

    assert (run.status, "no key was given" in run.last) == (2, True)
    assert check(SECURED, guarded(lambda _: 200), "--only", "auth-enforced", **BEARER).status == 0


@pytest.mark.parametrize(("allowed", "status"), [("/a /b", 2), ("/a /b /c", 0)])
def test_a_key_that_most_operations_refuse_gives_no_result(check, keyed, allowed, status):
    run = check(SECURED, guarded(lambda request: 200 if request.path in allowed else 403), **BEARER)

    assert run.status == status
    assert ("3 of the 5 secured operations" in run.last) == bool(status)


@pytest.mark.parametrize(("uses", "refusal"), [(1, 401), (6, 401), (6, 403)])
def test_a_key_that_expires_gives_no_result_and_no_breach(check, keyed, uses, refusal):
    unlisted = HEALTH | {name: op(THING) for name in SECURED if name not in HEALTH}
    used = count()

    run = check(unlisted, guarded(lambda _: 200 if next(used) < uses else refusal), **BEARER)

    assert (run.status, "TROTH_KEY stopped working" in run.last) == (2, True)
    assert "broken" not in run.verdicts.values()


def test_a_login_that_the_document_leaves_out_gives_no_result(check):
    run = check(SECURED, guarded(lambda _: 200))

    assert (run.status, "5 of the 6 operations" in run.last) == (2, True)


def test_a_recording_of_refusals_has_no_result(audit):
    refused = [entry(f"https://api.test/{name}", None, status=401) for name in "abc"]

    run = audit(SECURED, [entry("https://api.test/health", {"n": 1}), *refused], **BEARER)

    assert (run.status, "3 of the 3 secured operations" in run.last) == (2, True)


@pytest.mark.parametrize(
    ("base", "elsewhere"), [("", (404, "Not found")), ("/shop", (302, "", {"Location": "/login"}))]
)
def test_a_url_that_lacks_the_base_path_is_named(check, base, elsewhere):
    run = check(OPEN, lambda _: elsewhere, base=base, servers=[{"url": "/shop/v2"}])

    assert (run.status, run.last.endswith(f"Try --url {run.server.url}/shop/v2.")) == (2, True)


def test_a_rate_limit_that_outlasts_the_run_gives_no_result(check):
    run = check(OPEN, lambda _: (429, {}, {"Retry-After": "86400"}))

    assert (run.status, "wait 86,400 s" in run.last) == (2, True)


MIXED = OPEN | {"POST /e": op(THING, THING)}


def busy(request):
    return (409, {"error": {"message": "Set up billing first"}}) if request.path == "/b" else fine(request)


def test_every_output_counts_the_operations_and_says_why_some_never_succeeded(check):
    run = check(MIXED, busy, "--exclude", "/c")

    counted = "5 operations: 2 succeeded, 1 only refused, 1 withheld, 1 excluded"
    assert run.status == 0
    assert "3 of 5 operations left unjudged" in run.last
    for text in (run.output, *(Path("reports", name).read_text() for name in ("summary.md", "report.html"))):
        assert counted in text
    for text in (run.output, *(Path("reports", name).read_text() for name in VERDICT_FILES)):
        assert "409 Set up billing first" in text
        assert "--allow write" in text


@pytest.mark.parametrize(("share", "status"), [("50", 0), ("51", 2)])
def test_coverage_is_of_the_operations_that_are_not_excluded(check, command, share, status):
    run = check(MIXED, busy, "--exclude", "/c", "--min-coverage", share)
    audited = command("audit", "openapi.json", "reports/history.har", "--min-coverage", share)

    assert (run.status, audited[0]) == (status, status)
    assert ("50% of the selected operations" in run.last) == bool(status)


def test_a_body_whose_schema_was_dropped_is_no_witness_and_the_flaw_is_shown(check, audit):
    operations = {"GET /a": op({"$ref": "#/components/schemas/Missing"})}

    for run in (check(operations, fine), audit(operations, [entry("https://api.test/a", {"n": 1})])):
        assert run.verdicts["body-matches-schema"] == "not_exercised"
        assert "1 flaw in the document" in run.last
        assert "Missing" in run.output
        assert "--overlay" in run.promises["body-matches-schema"]["remedy"]


def test_a_body_that_a_recording_leaves_out_is_no_witness(audit):
    run = audit(OPEN, [entry("https://api.test/a", {"n": 1}), entry("https://api.test/b", None)])

    assert run.promises["body-matches-schema"]["witnesses"] == 1
    assert "a body of GET /b was not judged: the recording leaves it out" in run.output


def test_a_promise_that_a_breach_kept_from_being_judged_names_it(check):
    promise = check(OPEN, lambda _: (200, "Hello")).promises["body-matches-schema"]

    assert (promise["verdict"], promise["blocked_by"]) == (
        "not_exercised",
        ["openapi/content-type-documented"],
    )
    assert promise["remedy"].startswith("Fix openapi/content-type-documented first")


def test_a_general_promise_asks_only_for_what_its_own_operations_lack(check):
    headed = op(THING, responses={"200": {"headers": {"X-Left": {"schema": {"type": "integer"}}}}})

    promises = check({"GET /a": headed, "POST /e": op(THING, THING)}, fine).promises

    assert promises["headers-match-schema"]["missing"] == [
        {"missing": "no reply had a header that the document declares"}
    ]
    assert "--allow write" in promises["invalid-input-refused"]["remedy"]


@pytest.mark.parametrize(("options", "why"), [((), "The server refused"), (("--only", "nope"), "nope")])
def test_a_run_that_is_refused_leaves_no_earlier_pass(check, command, keyed, options, why):
    check(SECURED, guarded(lambda _: 200), **BEARER)
    earlier = {name: Path("reports", name).read_bytes() for name in ("report.json", "history.har")}

    assert check(SECURED, guarded(lambda _: 401), *options, **BEARER).status == 2

    for name in VERDICT_FILES:
        text = Path("reports", name).read_text()
        assert (why in text, "Passed" in text) == (True, False)
    assert Path("reports/report.previous.json").read_bytes() == earlier["report.json"]
    assert Path("reports/history.har").read_bytes() == earlier["history.har"]
    assert command("diff", "reports/report.previous.json", "reports")[0] == 2


@pytest.mark.parametrize(
    ("words", "config"),
    [
        ("check openapi.json --report-dir out --seed many", ""),
        ("check openapi.json --no-such-option --report-dir=out", ""),
        ("audit openapi.json traffic.har --judge nobody", 'report-dir = "out"'),
        ("check openapi.json", 'sed = 1\n[check]\nreport_dir = "out"'),
        ("check openapi.json --report-dir out", "seed = "),
        ("--config missing.toml check openapi.json --report-dir out", ""),
        ("check openapi.json --report-dir out -H Authorization: Bearer a-key-that-is-long --seed", ""),
    ],
)
def test_a_wrong_option_or_config_leaves_no_earlier_pass(check, command, words, config):
    check(OPEN, fine, "--report-dir", "out", "--only", "status-documented")
    Path("troth.toml").write_text(config)

    assert command(*words.split())[0] == 2

    for name in VERDICT_FILES:
        text = Path("out", name).read_text()
        assert ("is wrong" in text, "Passed" in text, KEY in text) == (True, False, False)


@pytest.mark.parametrize(("length", "witnesses"), [(10_000, 1), (10_001, 0)])
def test_text_that_is_too_long_for_its_pattern_is_no_witness(audit, length, witnesses):
    note = obj(text={"type": "string", "pattern": "^(?!.*<script)"}, more="string")
    body = {"text": "a" * length, "more": "b" * 20_000}

    run = audit({"GET /a": op(note)}, [entry("https://api.test/a", body)])

    assert run.promises["body-matches-schema"]["witnesses"] == witnesses
    assert ("is not held to ^(?!.*<script)" in run.output) == (not witnesses)


@pytest.mark.parametrize(("wait", "verdict"), [(30 * 86400, "held"), (1_800_000_000, "broken")])
def test_a_rate_limit_with_no_end_is_a_breach(check, wait, verdict):
    run = check(OPEN, lambda _: (429, {}, {"Retry-After": str(wait)}))

    assert run.verdicts["no-server-error"] == verdict


def test_a_dry_run_or_another_command_touches_no_report(check, command):
    check(OPEN, fine)

    check(OPEN, fine, "--dry-run", "--only", "nope")
    check(OPEN, fine, "--dry-run", "--seed", "many")
    command("mock", "--port", "many")

    assert "Passed" in Path("reports/summary.md").read_text()


def test_the_printed_replay_keeps_the_reports_that_it_came_from(check, command):
    run = check(OPEN, lambda request: (200, {"n": "one" if request.path == "/b" else 1}))
    before = {file: file.read_bytes() for file in Path("reports").glob("*.*")}

    status, _ = command(*shlex.split(run.promises["body-matches-schema"]["reproduce"])[1:])

    assert status == 1
    assert {file: file.read_bytes() for file in before} == before
    assert len(json.loads(Path("reports/replayed/report.json").read_text())["promises"]) == 1


def test_a_scenario_that_a_breach_stopped_names_the_broken_promise(check):
    pets = {name: PETS[name] for name in ("POST /pets", "GET /pets/{petId}")}

    def answer(request):
        return (500, {}) if request.method == "POST" else (404, {})

    promise = check(pets, answer, "--allow", "write").promises["created-reads-back"]

    assert (promise["verdict"], promise["blocked_by"]) == ("not_exercised", ["openapi/no-server-error"])


def test_a_server_that_ignores_the_page_size_breaks_a_promise(check):
    sizes = {"limit": {"type": "integer", "minimum": 1}, "offset": {"type": "integer", "minimum": 0}}
    pets = {"GET /pets": op(array(PET), query=sizes), "GET /pets/{petId}": op(PET)}
    stored = [{"id": number, "name": "Rex"} for number in range(1, 8)]

    run = check(
        pets, lambda request: (200, stored if request.path == "/pets" else stored[0]), "--only", "page*"
    )

    assert (run.status, "exceeds the page size" in run.output) == (1, True)


@pytest.mark.parametrize(("location", "succeeded"), [("/login?next=/a", False), ("/files/7", True)])
def test_a_redirect_to_a_login_page_is_no_success(tmp_path, location, succeeded):
    _, operation = operation_of(tmp_path, "GET /a", responses={"302": {"description": ""}})
    reply = Exchange(
        url="", request=Request("GET", "/a"), status=302, headers={"location": location}, started=0, ended=1
    )

    assert is_success(operation, reply) == succeeded


@pytest.mark.parametrize(
    "reply",
    [
        (404, {"error": "bad token"}),
        (200, {"ok": False, "error": "invalid_auth"}),
        (200, {"success": False, "errors": [{"message": "No such key"}]}),
        (200, {"status": "error", "message": "Log in"}),
    ],
)
def test_a_health_check_alone_earns_no_pass(check, reply):
    paths = {f"GET /{name}": op(obj(), responses={"404": {}}) for name in ("a", "b", "healthz")}

    run = check(paths, lambda request: fine(request) if request.path == "/healthz" else reply)

    assert (run.status, "every request but a health check was turned away" in run.last) == (2, True)


@pytest.mark.parametrize("body", [{"ok": False}, {"id": 7, "status": "error", "message": "Disk full"}])
def test_a_failure_that_is_the_answer_is_a_success(check, body):
    assert check({"GET /a": op(obj())}, lambda _: (200, body)).last == "Passed, with nothing left unjudged."


def test_a_key_that_never_got_in_earns_no_pass_whatever_the_status(check, keyed):
    paths = {"GET /news": op(THING, security=[]), "GET /mine": op(THING, responses={"401": {}, "404": {}})}
    hidden = guarded(lambda _: 404)

    run = check(
        paths, lambda request: fine(request) if request.path == "/news" else hidden(request), **BEARER
    )

    assert (run.status, "every request that needs a key was turned away" in run.last) == (2, True)


ANYHOW = {f"GET /{name}": op(obj(), responses={"default": {}}) for name in "abcde"}


@pytest.mark.parametrize(
    "reply",
    [
        (402, {}),
        (404, {}),
        (302, "", {"Location": "/login"}),
        (200, {"code": 401, "msg": "Token expired"}),
        (200, {"error_message": "The API key is invalid.", "data": []}),
    ],
)
def test_a_key_may_stop_working_without_a_401(check, keyed, reply):
    used = count()

    def answer(request):
        if request.headers.get("authorization") != f"Bearer {KEY}":
            return 401, {}
        return fine(request) if next(used) < 4 else reply

    run = check(ANYHOW, answer, **BEARER)

    assert (run.status, "TROTH_KEY stopped working" in run.last) == (2, True)


def test_an_empty_list_is_a_success_whatever_its_envelope_says(check):
    body = {"success": False, "message": "Nothing was found", "data": []}

    assert check({"GET /a": op(obj())}, lambda _: (200, body)).status == 0


@pytest.mark.parametrize(("listed", "status"), [([], 0), ([{"id": "1"}], 2)])
def test_a_403_for_unknown_ids_in_an_empty_account_is_no_refusal_of_the_key(check, keyed, listed, status):
    paths = {f"GET /pets/{{id}}/{name}": op(THING, responses={"401": {}, "403": {}}) for name in "ab"}
    paths["GET /pets"] = op(array(obj(id="string")), responses={"401": {}})
    refuse = guarded(lambda request: 200 if request.path == "/pets" else 403)

    def answer(request):
        return (200, listed) if refuse(request)[0] == 200 else refuse(request)

    assert check(paths, answer, **BEARER).status == status
