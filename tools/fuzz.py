"""Fuzz the parsers of `troth.spec` with atheris. The tests give the same targets seeded random bytes.

Usage: python tools/fuzz.py {text,structure,overlay,request} CORPUS_FOLDER -max_total_time=60

The samples in tests/engine/spec/samples are a good start for the corpus of `text`.
"""

import sys
from contextlib import suppress
from copy import deepcopy
from functools import cache
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from troth.errors import TrothError
from troth.jsontext import Json, decode_or_none, encode
from troth.spec import Request, Spec, example_flaws, load_document
from troth.spec.loading import read_file
from troth.spec.overlay import apply_overlay
from troth.spec.replies import reply_problems
from troth.spec.requests import read_request
from troth.spec.routing import VARIABLE

SAMPLES = Path(__file__).parent.parent / "tests/engine/spec/samples"
DOCUMENTS = [read_file(SAMPLES / name) for name in ("openapi.yaml", "swagger.json")]
ODD: list[Json] = [None, True, -1, 0.5, "", "(", "body", [], [[]], {}, {"$ref": "#"}, {"$ref": "#/paths"}]


def text(data: bytes) -> None:
    """Any file is refused with a message, or gives a spec that can judge traffic."""
    with TemporaryDirectory() as folder:
        (Path(folder) / "openapi.yaml").write_bytes(data)
        try:
            spec = load_document(folder)
        except TrothError:
            return
    encode([spec.digest, *map(str, spec.flaws + example_flaws(spec))])
    for operation in spec.operations.values():
        for part in [*operation.parameters, *operation.body.values()]:
            assert spec.schemas.compile(part.schema, "request"), part.pointer
    for number in range(5):
        _judge(spec, number, b'1\0a[b]=1&b=2&id=3\0a=1\0{"name": 1, "friend": {"id": []}}')


def structure(data: bytes) -> None:
    """Each four bytes put an odd value, or another part of the document, somewhere in a sample."""
    document = deepcopy(DOCUMENTS[len(data) % 2])
    for start in range(0, min(len(data), 32) - 3, 4):
        slots = _slots(document)
        where, what = int.from_bytes(data[start : start + 2]), int.from_bytes(data[start + 2 : start + 4])
        (owner, key), (other, name) = slots[where % len(slots)], slots[what // 4 % len(slots)]
        if what % 4 == 3 and isinstance(owner, dict):
            key = str(name)
        owner[key] = deepcopy(other[name] if what % 4 > 1 else ODD[what // 4 % len(ODD)])
    text(encode(document))


def overlay(data: bytes) -> None:
    target, _, update = data.decode(errors="replace").partition("\0")
    for action in ({"update": decode_or_none(update)}, {"copy": update}, {"remove": True}):
        with suppress(TrothError):
            apply_overlay(
                deepcopy(DOCUMENTS[1]), {"actions": [{"target": f"${target}", **action}]}, "overlay"
            )


def request(data: bytes) -> None:
    _judge(_sample(), len(data), data)


@cache
def _sample() -> Spec:
    return load_document(str(SAMPLES))


def _judge(spec: Spec, number: int, data: bytes) -> None:
    *texts, body = (data + b"\0" * (3 - data.count(b"\0"))).split(b"\0", 3)
    variable, query, header = (each.decode(errors="replace") for each in texts)
    for operation in spec.operations.values():
        types = list(operation.body) or [""]
        content_type = types[number % len(types)].replace("*", "plain") + f"; {header}; boundary=b"
        headers = {"x-a": header, "cookie": header, "content-type": content_type}
        variables = dict.fromkeys(VARIABLE.findall(operation.path), variable)
        inputs = read_request(spec, operation, Request("POST", "/", query, headers, body), variables)
        encode([inputs, reply_problems(spec, operation, 200, headers, body)])


def _slots(node: Json) -> list[tuple[Json, Json]]:
    keys = node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ()
    return [slot for key in keys for slot in [(node, key), *_slots(node[key])]]


if __name__ == "__main__":
    targets = {target.__name__: target for target in (text, structure, overlay, request)}
    if len(sys.argv) < 2 or sys.argv[1] not in targets:
        sys.exit(__doc__)
    atheris = import_module("atheris")
    atheris.instrument_all()
    atheris.Setup([sys.argv[0], *sys.argv[2:]], targets[sys.argv[1]])
    atheris.Fuzz()
