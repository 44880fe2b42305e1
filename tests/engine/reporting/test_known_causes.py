"""Known failures and `troth diff`, by operation and cause."""

import shutil
from pathlib import Path

import pytest

from support.archives import entry
from support.documents import obj, op

OPERATIONS = {f"GET /{name}": op(obj(x="string", y="string"), operationId=name) for name in "ab"}
X_OF_A = """
[[failure]]
promise = "openapi/body-matches-schema"
operation = "GET /a"
cause = "body x null"
reason = "Ticket 7"
"""


@pytest.fixture
def judged(audit):
    """Each keyword is an operation that was called, with the fields that were null in its reply."""

    def run(*options, listed=None, **nulls):
        if listed is not None:
            Path("known.toml").write_text(listed)
            options += ("--known-failures", "known.toml")
        entries = [entry(f"https://api.test/{name}", dict.fromkeys(own)) for name, own in nulls.items()]
        return audit(OPERATIONS, entries, *options)

    return run


@pytest.mark.parametrize(
    ("nulls", "status", "new"),
    [
        ({"a": "x", "b": ""}, 0, []),
        ({"a": "x", "b": "x"}, 1, [("body x null", "GET /b -> 200")]),
        ({"a": "xy"}, 1, [("body y null", "GET /a -> 200")]),
        ({"b": ""}, 0, []),
    ],
)
def test_an_entry_accepts_one_cause_on_one_operation(judged, nulls, status, new):
    run = judged(listed=X_OF_A, **nulls)

    breaches = run.promises["body-matches-schema"]["breaches"]
    assert run.status == status
    assert [(each["cause"], each["evidence"][0]["summary"]) for each in breaches if not each["known"]] == new


def test_an_entry_is_stale_once_its_operation_keeps_the_promise(judged):
    run = judged(listed=X_OF_A + X_OF_A.replace("GET /a", "b"), a="", b="x")

    assert (run.status, "Remove them from the list: body x null on a." in run.output) == (1, True)


def test_an_entry_for_a_whole_promise_says_how_much_it_covers(judged):
    run = judged(listed=X_OF_A + '"openapi/body-matches-schema" = "All of it"', a="xy", b="x")

    assert (run.status, "All of it (this entry covers 2 causes on 2 operations" in run.output) == (0, True)


def test_a_run_writes_the_list_and_keeps_what_the_file_held(judged):
    file = Path("known.toml")
    file.write_text(earlier := "# Ask Ann before you add to this.\n" + X_OF_A, encoding="utf-16")

    assert "Added 2 known failures" in judged("--write-known-failures", file, a="xy", b="x").output
    assert "Added 0 known failures" in judged("--write-known-failures", file, a="xy", b="x").output
    assert file.read_text().startswith(earlier)
    assert judged("--known-failures", file, a="xy", b="x").status == 0
    assert judged("--known-failures", file, a="xy", b="xy").status == 1


def test_a_file_that_is_no_list_is_not_written_over(judged):
    Path("notes.toml").write_text(text := '[project]\nname = "mine"\n')

    assert judged("--write-known-failures", "notes.toml", a="x").status == 2
    assert Path("notes.toml").read_text() == text


def test_accepted_causes_do_not_crowd_out_a_new_one(audit):
    names = [f"f{number}" for number in range(61)]
    operations = {"GET /a": op(obj(**dict.fromkeys(names, "string")))}
    entries = [entry("https://api.test/a", {name: None}) for name in names]

    audit(operations, entries[:-1], "--write-known-failures", "known.toml")
    run = audit(operations, entries, "--known-failures", "known.toml")

    assert (run.status, "body f60 null" in run.output) == (1, True)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("GET /a", "GET /c", "Unknown operation 'GET /c'"),
        ("cause =", "cuase =", "Did you mean 'cause'?"),
        ('"body x null"', '""', "must be one text"),
        ("promise =", "# promise =", "needs a promise"),
        ("[[failure]]", "[failure]", "two pairs of brackets"),
        ('"Ticket 7"', '"Ticket 7"' + X_OF_A, "is listed twice"),
    ],
)
def test_a_mistake_in_an_entry_is_an_error(judged, old, new, cause):
    run = judged(listed=X_OF_A.replace(old, new), a="x")

    assert (run.status, cause in run.last) == (2, True)


@pytest.mark.parametrize(
    ("nulls", "status", "counts"),
    [
        ({"a": "x", "b": ""}, 0, "0 newly broken, 0 fixed, 0 no longer exercised, 1 still broken."),
        ({"a": "x", "b": "x"}, 1, "1 newly broken, 0 fixed, 0 no longer exercised, 1 still broken."),
        ({"a": "y"}, 1, "1 newly broken, 1 fixed, 0 no longer exercised, 0 still broken."),
        ({"b": ""}, 0, "0 newly broken, 0 fixed, 1 no longer exercised, 0 still broken."),
    ],
)
def test_diff_compares_each_cause_on_each_operation(judged, command, nulls, status, counts):
    judged(a="x", b="")
    shutil.copytree("reports", "before")
    judged(**nulls)

    found, output = command("diff", "before", "reports")

    assert (found, output.splitlines()[-1]) == (status, counts)
