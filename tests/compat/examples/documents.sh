cat > test_page.py <<'END_OF_FILE'
from troth.spec import load_document

DOCUMENT = """\
openapi: 3.1.0
paths:
  /pets:
    get:
      parameters:
        - {name: limit, in: query, schema: {type: int}}
"""


def test_a_flaw_has_its_place(tmp_path):
    (tmp_path / "openapi.yaml").write_text(DOCUMENT)
    spec = load_document(str(tmp_path))
    assert list(spec.operations) == ["GET /pets"]
    assert [(flaw.line, flaw.message) for flaw in spec.flaws] == [
        (6, '"int" is not a JSON type, so it is ignored')
    ]
OVERLAY = """\
overlay: 1.0.0
info: {title: Errata, version: "1"}
actions:
  - description: JSON Schema has no type called int.
    target: $.paths['/pets'].get.parameters[?@.name == 'limit'].schema
    update: {type: integer}
"""


def test_an_overlay_mends_it(tmp_path):
    (tmp_path / "openapi.yaml").write_text(DOCUMENT)
    (tmp_path / "errata.overlay.yaml").write_text(OVERLAY)
    assert load_document(str(tmp_path), [tmp_path / "errata.overlay.yaml"]).flaws == []
END_OF_FILE
pytest -q -p no:schemathesis test_page.py
