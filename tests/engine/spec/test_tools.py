"""The spec importer, and the fuzzer's targets on seeded input."""

import runpy
from pathlib import Path
from random import Random

import pytest

HERE = Path(__file__).parent
PIECES = [
    *(
        b"openapi: 3.1.0\n",
        b"paths:",
        b"\n  ",
        b"- ",
        b"&a ",
        b"*a",
        b"<<: ",
        b"!!int ",
        b"..",
        b"[?@",
        b"[*]",
    ),
    *(b"a[tags]", b"name=", b";id=", b"%FF", b"--b\r\n", b"1e999", b"\0", b"\0", b"\xff", b"true"),
    *(bytes([byte]) for byte in b"[]{}:,.=&|'\"1a"),
]


@pytest.mark.parametrize("name", ["text", "structure", "overlay", "request"])
def test_no_input_crashes_a_parser(name):
    target, random = runpy.run_path(str(HERE / "targets.py"))[name], Random(1)
    for _ in range(40 if name == "structure" else 200):
        pieces = b"".join(random.choices(PIECES, k=random.randint(1, 12)))
        target(random.randbytes(random.randint(4, 20)) if name == "structure" else pieces)


def test_importing_drops_the_wording_and_keeps_the_facts():
    strip = runpy.run_path(str(HERE.parents[2] / "tools/import_spec.py"))["strip"]

    def document(**words):
        summary = {"type": "object", "default": {"description": "kept"}, **words}
        properties = {"summary": summary, "properties": {**words}, "responses": {**words}}
        responses = {"default": {"description": "", "headers": {"example": {**words}}, **words}}
        return {
            "info": {"title": "A", **words},
            "paths": {"/a": {"get": {"parameters": [{"name": "example", **words}], "responses": responses}}},
            "components": {
                "schemas": {"description": {"properties": properties, **words}},
                "parameters": {"summary": {"name": "summary", **words}, "default": {**words}},
            },
        }

    assert strip(document(description="a", summary="b", example="c", examples=["d"])) == document()
