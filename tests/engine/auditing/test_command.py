import gzip
import json

import pytest

from support import kiln
from support.archives import FIRING, archive, entry, having, verdicts_in
from support.command import run_troth
from troth._audit import files, read_recordings
from troth._errors import TrothError

GOOD = archive(entry(body=FIRING | {"name": "Ölkrug"}))


def audit(folder, *arguments):
    return run_troth("audit", "kiln", *arguments, "--project", kiln.PROJECT, cwd=folder)


def test_a_clients_breach_fails_only_an_audit_of_the_client(tmp_path):
    refused = entry("https://kiln.test/firings", {"error": "no"}, status=400, sent={"name": 5})
    (tmp_path / "a.har").write_text(archive(refused, entry("https://ads.test/")))

    plain = audit(tmp_path, "a.har")
    assert (plain.returncode, verdicts_in(tmp_path / "reports")["invalid-input-refused"]) == (0, "held")
    assert "conduct" not in plain.stdout
    assert "Left out: 1 entry to other hosts (in the file, number 2)." in plain.stdout

    assert audit(tmp_path, "a.har", "--judge", "both").returncode == 1
    assert having("broken", verdicts_in(tmp_path / "reports")) == {"conduct-valid-requests"}


def test_a_file_in_the_report_folder_is_not_written_over(tmp_path):
    (tmp_path / "history.har").write_text(GOOD)

    assert audit(tmp_path, tmp_path / "history.har", "--report-dir", ".").returncode == 0
    assert (tmp_path / "history.har").read_text() == GOOD
    assert verdicts_in(tmp_path)["body-matches-schema"] == "held"


def test_a_bad_file_gets_one_message_and_leaves_the_reports_alone(tmp_path):
    (tmp_path / "a.har").write_text(GOOD[:-40])

    done = audit(tmp_path, "a.har")

    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr == "Error: a.har: ends in the middle of its JSON. Export or copy it again.\n"
    assert not (tmp_path / "reports").exists()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"\xef\xbb\xbf \r\n", "is empty"),
        (b"\n\n<html>", "a.har:3: is not a HAR file"),
        (b'{"openapi": "3.1.0"}', "is not a HAR file: .* missing required field `log`"),
        (b"[]", "is not a HAR file"),
        (b'{"log": {"x": ' + b"[" * 2_000_000, "nested too deeply"),
        (b'{"log": {"entries": [{"request": {}}]}}', r"missing required field `method`.*entries\[0\]"),
        (b'{"log": "caf\xe9"}', "is not valid UTF-8"),
        (gzip.compress(GOOD.encode()), "is compressed"),
        (archive().encode(), "has no entries"),
        (
            archive(entry("https://ads.test/x")).encode(),
            r"no entry calls an operation of kiln. .* https://ads.test",
        ),
        (archive(entry(startedDateTime="today")).encode(), "entry 1: startedDateTime is not a time"),
        (archive(entry("https://kiln.test:port/")).encode(), "entry 1: its URL cannot be read"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_cause_is_named(tmp_path, content, message):
    (tmp_path / "a.har").write_bytes(content)

    with pytest.raises(TrothError, match=message):
        read_recordings(kiln.api(), [tmp_path / "a.har"])


def test_a_file_that_is_missing_too_large_or_one_too_many_is_refused(tmp_path):
    for name in ("a.har", "b.har"):
        (tmp_path / name).write_text(GOOD)
    with (tmp_path / "large.har").open("wb") as sparse:
        sparse.truncate(files.MAX_BYTES + 1)

    for names, message in {
        "c.har": "No such file",
        "large.har": "limit of 1 GiB",
        "a.har b.har": "second HAR",
    }.items():
        with pytest.raises(TrothError, match=message):
            read_recordings(kiln.api(), [tmp_path / name for name in names.split()])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, encoding):
    text = json.dumps(json.loads(GOOD), ensure_ascii=False, indent="\t").replace("\n", "\r\n")
    (tmp_path / "a.har").write_bytes(text.encode(encoding))

    [exchange] = read_recordings(kiln.api(), [tmp_path / "a.har"]).record.exchanges

    assert exchange.json["name"] == "Ölkrug"
