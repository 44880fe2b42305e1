"""The terminal, JUnit, the summary and the files."""

import io
from pathlib import Path
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt
from msgspec.structs import replace

from support.reports import HOSTILE, checked, hostile_report, report
from troth._errors import TrothError, printable
from troth._reporting.files import write_reports
from troth._reporting.junit import write_junit
from troth._reporting.summary import MAX_BYTES, write_summary
from troth._reporting.terminal import Terminal
from troth.history._record import SkipReason

EVERYTHING = ["starts-loading", "name-kept", "empty-wallet", "miscounted"]
BOTH_LISTED = {"kiln/name-kept": "Ticket 1", "kiln/starts-loading": "Ticket 2"}


def shown(made, capsys):
    terminal = Terminal(verbose=True)
    terminal.show_run(made.runs[0], made.promises)
    terminal.show_end(made, "reports")
    return capsys.readouterr().out


def test_the_terminal_gives_each_verdict_then_the_evidence_then_the_result(capsys):
    lines = [" ".join(line.split()) for line in shown(report(name="Cup"), capsys).splitlines()]

    assert lines[0] == "kiln (Kiln), https://kiln.test, allowed to read, write, seed 3"
    assert "held kiln/starts-loading 1 witness" in lines
    assert "not exercised: needs permission to spend (--allow spend)" in lines
    assert lines[lines.index("BROKEN kiln/name-kept") + 1 :][:8] == [
        "promise A firing keeps its name.",
        "source #/paths/~1firings~1{id}/get",
        'expected name = "Bowl"',
        'actual name = "Cup"',
        "cause name (seen once, on look)",
        "#1 POST /firings -> 201",
        "> no body",
        "#3 GET /firings/f1 -> 200",
    ]
    assert lines[-2:] == ["--allow write,spend would exercise up to 1 more.", "Failed: 1 promise broken."]


def test_the_terminal_tells_known_failures_and_our_own_bugs_apart(capsys):
    text = " ".join(shown(report(name="Cup", known=BOTH_LISTED, only=EVERYTHING), capsys).split())

    assert "known kiln/name-kept Ticket 1" in text
    assert "STALE kiln/starts-loading: It is listed as a known failure, and now holds." in text
    assert "ERROR kiln/miscounted: the check failed, not the server" in text
    assert "BROKEN" not in text


def test_hostile_text_stays_text_in_the_terminal(capsys):
    text = shown(hostile_report(), capsys)

    assert printable(HOSTILE) in text
    assert text.replace("\n", "").isprintable()


def test_a_terminal_that_lacks_a_character_gets_it_spelled_out(monkeypatch):
    monkeypatch.setattr("sys.stdout", output := io.TextIOWrapper(io.BytesIO(), "cp1252"))

    Terminal().say("caf\xe9 \N{SNOWMAN}")

    assert output.buffer.getvalue().strip() == b"caf\xe9 \\u2603"


def cases(made):
    root = ElementTree.fromstring(write_junit(made))
    return root, {case.get("name"): next(iter(case), None) for case in root[0].iter("testcase")}


def test_junit_has_a_case_for_each_promise():
    root, found = cases(report(name="Cup", only=EVERYTHING))

    assert [getattr(each, "tag", None) for each in found.values()] == [None, "failure", "skipped", "error"]
    assert [root[0].get(name) for name in ("tests", "failures", "skipped", "errors")] == ["4", "1", "1", "1"]
    assert 'name = "Cup"' in found["kiln/name-kept"].text
    assert "ZeroDivisionError" in found["kiln/miscounted"].text


def test_junit_fails_just_what_fails_the_run():
    _, found = cases(report(name="Cup", known=BOTH_LISTED, require=["empty-wallet"]))

    assert [each.tag for each in found.values()] == ["failure", "skipped", "error"]
    assert found["kiln/name-kept"].get("message") == (
        "Known failure: Ticket 1 (this entry covers 1 cause on 1 operation, and any new one)"
    )


def test_junit_can_be_read_by_operation():
    root = ElementTree.fromstring(write_junit(report(name="Cup")))
    found = {case.get("name"): next(iter(case), None) for case in root[1]}

    assert found["POST /firings (fire)"] is None
    assert found["GET /firings/{id} (look)"].get("message") == "Breaks kiln/name-kept"
    assert {each.tag for name, each in found.items() if "/whoami" in name} == {"skipped"}


def test_junit_uses_only_the_attributes_that_jenkins_accepts():
    counts = {"name", "tests", "failures", "errors"}
    allowed = {"testsuites": counts | {"time"}, "testsuite": counts | {"time", "timestamp", "skipped"}}
    allowed |= {"testcase": {"name", "classname"}, "system-out": set()}

    for element in ElementTree.fromstring(write_junit(report(name="Cup", only=EVERYTHING))).iter():
        assert set(element.attrib) <= allowed.get(element.tag, {"message"})
        assert element.tag != "testsuite" or counts <= set(element.attrib)


def test_junit_is_not_green_when_there_is_no_result():
    root = ElementTree.fromstring(write_junit(report(interrupted=True)))

    assert root.find(".//error").get("message") == "No result: the run was interrupted."


def test_hostile_text_stays_text_in_junit():
    _, found = cases(hostile_report())

    assert found["kiln/name-kept"].get("message") == printable(HOSTILE)


def test_the_summary_has_the_result_and_what_to_do():
    text = write_summary(report(name="Cup", state="hot", known={"kiln/name-kept": "Ticket 1"})).decode()

    assert "**Failed: 1 promise broken.**" in text
    assert "| `kiln 1` | `https://kiln.test, allowed to read, write, seed 3` | 0 | 2 | 1 |" in text
    assert (
        '### Broken\n\n- `kiln/starts-loading`: A new firing is `loading`.\n  - Expected: `state = "load'
        in text
    )
    assert (
        "### Known failures\n\n- `kiln/name-kept`: A firing keeps its name.\n  - Reason: `Ticket 1 (" in text
    )
    assert "- 1 promise: `needs permission to spend (--allow spend)`" in text


def test_hostile_text_stays_text_in_the_summary():
    def parsed(made):
        blocks = (
            MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(write_summary(made).decode())
        )
        return blocks, [token for block in blocks for token in block.children or ()]

    tame = report(name="Cup", state="hot", known={"kiln/starts-loading": "Ticket 1"})
    tame.runs[0].flaws, tame.runs[0].operations[-1].reason = ["a flaw"], "a reason"
    tame.promises[1].breaches[0].curl = "curl"
    for promise in tame.promises:
        promise.unjudged = ["a reply"]
    tame.promises[1].reproduce, tame.promises[2].missing = "troth check", [SkipReason("not seen")]
    blocks, inline = parsed(hostile_report())

    assert [each.type for each in blocks] == [each.type for each in parsed(tame)[0]]
    assert {each.type for each in inline} == {"text", "code_inline", "strong_open", "strong_close"}
    assert printable(HOSTILE) in [each.content for each in inline if each.type == "code_inline"]
    # GitHub would make links and mentions of these.
    assert not set("@#<") & set("".join(each.content for each in inline if each.type == "text"))


def test_the_summary_fits_a_comment_and_keeps_the_result():
    made = report(name="\N{SNOWMAN}" * 1000)
    made.promises = [replace(made.promises[1], id=f"kiln/p{number}") for number in range(500)]

    text = write_summary(made)

    assert MAX_BYTES - 3000 < len(text) <= MAX_BYTES
    assert b"Failed: 500 promises broken." in text
    assert text.decode().endswith("`\n\nThe rest is in `report.html`.\n")


def test_a_full_disk_leaves_the_last_reports_whole(tmp_path, monkeypatch):
    write_reports(tmp_path, report(), [checked().record])
    before = {file.name: file.read_bytes() for file in tmp_path.iterdir()}
    write = Path.write_bytes

    def filling(file, content):
        write(file, content[:10])
        if file.name == "junit.xml":
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", filling)
    with pytest.raises(TrothError, match="No space left"):
        write_reports(tmp_path, report(name="Cup"), [checked(name="Cup").record])

    assert sorted(before) == ["history.har", "junit.xml", "report.html", "report.json", "summary.md"]
    assert {file.name: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_only_troths_own_files_are_written_over(tmp_path):
    own = {"summary.md": "Notes on troth", "summary.kept-1.md": "Older", "junit.xml": "<testsuites/>"}
    for name, text in own.items():
        (tmp_path / name).write_text(text)

    first, second = (write_reports(tmp_path, report(), [checked().record]) for _ in range(2))

    assert {file.name: file.read_text() for file in first} == {
        "summary.kept-2.md": "Notes on troth",
        "junit.kept-1.xml": "<testsuites/>",
    }
    assert (second, (tmp_path / "summary.kept-1.md").read_text()) == ([], "Older")
