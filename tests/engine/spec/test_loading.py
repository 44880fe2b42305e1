"""Files, YAML, unusable documents and limits."""

import json
import os
import subprocess
import sys

import pytest

from troth.spec import load_document
from troth.spec._loader import limits
from troth.spec._loader.load import read_file

HEAD = "openapi: 3.1.0\n"
CAFE = {"openapi": "3.1.0", "info": {"title": "Café", "version": "1"}, "paths": {}}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("api.json", json.dumps(CAFE, indent="\t", ensure_ascii=False)),
        ("api", json.dumps(CAFE)),
        ("api.yml", "%YAML 1.2\n---\n" + HEAD + "info:\n  title: Café\n  version: 1\n---\n"),
        ("api.yaml", "{openapi: 3.1.0, info: {title: Café, version: '1'}}"),
    ],
    ids=["json", "no suffix", "yaml", "flow"],
)
def test_a_document_reads_the_same_however_it_is_saved(save, name, text, encoding):
    assert load_document(str(save(name, text.replace("\n", "\r\n").encode(encoding)))).document == CAFE


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("[2024-01-01, 12:30, on, no, 1_000, .inf]", ["2024-01-01", "12:30", "on", "no", "1_000", ".inf"]),
        ("[010, 0o10, 0x10, 1e3, ~, True, '1', !!str 2]", [10, 8, 16, 1000.0, None, True, "1", "2"]),
        ("{200: a, true: b, 1.10: c, &k null: d}", {"200": "a", "true": "b", "1.10": "c", "null": "d"}),
        ("[&a {x: 1, y: 1}, {y: 2, <<: *a}]", [{"x": 1, "y": 1}, {"x": 1, "y": 2}]),
        ("{<<: [{x: 1}, {x: 2, y: 2}], '<<': 3}", {"x": 1, "y": 2, "<<": 3}),
    ],
)
def test_yaml_is_read_as_version_1_2(save, text, value):
    assert json.dumps(read_file(save("a.yaml", text)), sort_keys=True) == json.dumps(value, sort_keys=True)


def test_a_title_and_a_version_are_always_text(load):
    assert load(info={"title": None, "version": 0}).document["info"] == {"title": "", "version": "0"}


def test_an_alias_is_a_copy(save):
    first, second = read_file(save("a.yaml", "[&a {x: 1}, *a]"))
    first["x"] = 2
    assert second == {"x": 1}


UNUSABLE = [
    ("a.json", '{\n"openapi": "3.1.0",\n}', "3: JSON is malformed: trailing comma in object"),
    ("a.json", '{\n"openapi": ', "2: Input data was truncated"),
    ("a.json", "", " the file is empty."),
    ("a.yaml", HEAD + "é:\r\n\tb: c", r"3: YAML does not allow '\t' here; indent with spaces"),
    ("a.yaml", HEAD + "a: `b`", "2: YAML does not allow '`' here; put the value in quotes"),
    ("a.yaml", HEAD + "a: b: c", "2: mapping values are not allowed in this context"),
    ("a.yaml", HEAD + "a: \x01", "2: control characters are not allowed"),
    ("a.yaml", HEAD + "a: &a [*a]", "2: the alias *a has no anchor before it, or stands inside it"),
    ("a.yaml", HEAD + "a: {{b}}", "2: a key must be text; quote a value that begins with { or ["),
    ("a.yaml", HEAD + "<<: 1", "2: `<<` can merge only mappings"),
    ("a.yaml", HEAD + "\na: 0x" + "f" * 5000, "3: this is not a valid int"),
    ("a.yaml", HEAD + "a: !!int b", "2: this is not a valid int"),
    ("a.yaml", HEAD + "---\na: 1", "2: a second YAML document begins here, and a file may hold only one"),
    ("a.yaml", HEAD.encode() + b"a: caf\xe9", "2: is not valid UTF-8. Save it as UTF-8."),
    ("a.yaml", "<!DOCTYPE html>", "1: is HTML or XML, where JSON or YAML is expected."),
    ("a.yaml", "", " the file is empty."),
    ("a.yaml", HEAD + "paths: [a]", "2: #/paths: must be an object."),
    (
        "a.yaml",
        "\nopenapi: 4.0.0",
        "2: #/openapi: troth reads Swagger 2.0 and OpenAPI 3.0 to 3.2, not version '4.0.0'.",
    ),
    ("a.json", "[\n" * 129 + "]" * 129, "129: nested more than 128 levels deep"),
    ("a.json", '["[",\n' * 100_000, "129: nested more than 128 levels deep"),
    ("a.yaml", HEAD + "a:\n" + "- " * 100_000, "3: nested more than 128 levels deep"),
    (
        "a.yaml",
        f"a: &a {'[' * 100}{']' * 100}\nb: {'[' * 100}*a{']' * 100}",
        "2: nested more than 128 levels deep",
    ),
]


@pytest.mark.parametrize(("name", "content", "message"), UNUSABLE, ids=[case[2] for case in UNUSABLE])
def test_an_unusable_document_gets_its_file_line_and_cause(save, refusal, name, content, message):
    assert refusal(save(name, content)) == f"{name}:{message}"


def test_what_is_no_document_is_refused(tmp_path, refusal):
    (tmp_path / "empty").mkdir()
    os.mkfifo(tmp_path / "pipe")
    assert refusal(tmp_path / "lost") == "lost: No such file or directory"
    assert refusal(tmp_path / "pipe") == "pipe: is not a regular file"
    assert refusal(tmp_path / "empty").startswith("empty: has no openapi.json")


def test_size_is_limited_over_all_files_together(save, refusal, monkeypatch):
    huge = save("huge.json", "")
    os.truncate(huge, limits.MAX_BYTES + 1)
    assert refusal(huge) == "huge.json: larger than the limit of 64 MiB for a document"
    monkeypatch.setattr(limits, "MAX_BYTES", 100)
    save("b.yaml", "#" * 80)
    assert refusal(save("a.yaml", HEAD + "info: {$ref: b.yaml}")).startswith("b.yaml: larger than the limit")


def test_the_number_of_files_is_limited(save, refusal, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILES", 2)
    document = save("a.yaml", HEAD + "tags: [{$ref: b.yaml}, {$ref: c.yaml}]")
    assert refusal(document) == "a.yaml: refers to more than 2 files"


def test_expansion_is_limited(save, refusal, monkeypatch):
    monkeypatch.setattr(limits, "MAX_REPEATED", 1000)
    laughs = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
    assert refusal(save("a.yaml", laughs)) == "a.yaml:9: aliases expand to more than 1,000 values"
    long = f"a: &a {'x' * 20_000}\nb: [*a, *a]"
    assert refusal(save("a.yaml", long)) == "a.yaml:2: aliases expand to more than 1,000 values"
    items = [{"get": {"callbacks": {"c": {u: {"$ref": f"#/x/{n + 1}"} for u in "ab"}}}} for n in range(20)]
    document = {"openapi": "3.1.0", "paths": {"/": {"$ref": "#/x/0"}}, "x": [*items, {}]}
    assert refusal(save("a.json", document)) == "a.json: references expand to more than 1,000 values"


def test_a_json_document_imports_no_library_that_it_does_not_need(save):
    script = "import sys, troth.spec; troth.spec.load_document(sys.argv[1]); print(*sys.modules)"
    imported = subprocess.check_output(
        [sys.executable, "-c", script, save("a.json", CAFE)], text=True
    ).split()
    assert {"yaml", "jsonpath", "werkzeug", "urllib.request", "jsonschema"} & set(imported) == set()
