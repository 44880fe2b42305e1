"""What must hold for any bytes. `tools/fuzz.py` feeds these from atheris, and a test from a seed."""

from contextlib import suppress
from copy import deepcopy
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from troth._errors import TrothError
from troth._json import decode_json_or_none, encode_json
from troth.spec import Request, example_flaws, load_document
from troth.spec._loader.load import read_file
from troth.spec._loader.overlay import apply_overlay
from troth.spec._routing import VARIABLE
from troth.spec._wire.replies import reply_problems
from troth.spec._wire.requests import read_request

SAMPLES = Path(__file__).parent / "samples"
DOCUMENTS = [read_file(SAMPLES / name) for name in ("openapi.yaml", "swagger.json")]
ODD = [None, True, -1, 0.5, "", "(", "body", [], [[]], {}, {"$ref": "#"}, {"$ref": "#/paths"}]


def text(data):
    """Any file is refused with a message, or gives a spec that can judge traffic."""
    with TemporaryDirectory() as folder:
        (Path(folder) / "openapi.yaml").write_bytes(data)
        try:
            spec = load_document(folder)
        except TrothError:
            return
    encode_json([spec.digest, *map(str, spec.flaws + example_flaws(spec))])
    for operation in spec.operations.values():
        for part in [*operation.parameters, *operation.body.values()]:
            assert spec.schemas.compile(part.schema, "request"), part.pointer
    for number in range(5):
        _judge(spec, number, b'1\0a[b]=1&b=2&id=3\0a=1\0{"name": 1, "friend": {"id": []}}')


def structure(data):
    """Each four bytes put an odd value, or another part of the document, somewhere in a sample."""
    document = deepcopy(DOCUMENTS[len(data) % 2])
    for start in range(0, min(len(data), 32) - 3, 4):
        slots = _slots(document)
        where, what = int.from_bytes(data[start : start + 2]), int.from_bytes(data[start + 2 : start + 4])
        (owner, key), (other, name) = slots[where % len(slots)], slots[what // 4 % len(slots)]
        if what % 4 == 3 and isinstance(owner, dict):
            key = str(name)
        owner[key] = deepcopy(other[name] if what % 4 > 1 else ODD[what // 4 % len(ODD)])
    text(encode_json(document))


def overlay(data):
    target, _, update = data.decode(errors="replace").partition("\0")
    for action in ({"update": decode_json_or_none(update)}, {"copy": update}, {"remove": True}):
        with suppress(TrothError):
            apply_overlay(
                deepcopy(DOCUMENTS[1]), {"actions": [{"target": f"${target}", **action}]}, "overlay"
            )


def request(data):
    _judge(_sample(), len(data), data)


@cache
def _sample():
    return load_document(str(SAMPLES))


def _judge(spec, number, data):
    *texts, body = (data + b"\0" * (3 - data.count(b"\0"))).split(b"\0", 3)
    variable, query, header = (each.decode(errors="replace") for each in texts)
    for operation in spec.operations.values():
        types = list(operation.body) or [""]
        content_type = types[number % len(types)].replace("*", "plain") + f"; {header}; boundary=b"
        headers = {"x-a": header, "cookie": header, "content-type": content_type}
        variables = dict.fromkeys(VARIABLE.findall(operation.path), variable)
        inputs = read_request(spec, operation, Request("POST", "/", query, headers, body), variables)
        encode_json([inputs, reply_problems(spec, operation, 200, headers, body)])


def _slots(node):
    keys = node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ()
    return [slot for key in keys for slot in [(node, key), *_slots(node[key])]]
