"""Count the collections, in a folder of documents, whose mock gives back what was created.

    python tools/corpus_collections.py FOLDER

A collection is a POST to P, or a PUT to P/{key}, with a GET of P/{key}. They are counted from the paths, so
one that troth fails to infer is a miss, and any more that troth infers are added. The mock starts empty, so
it cannot make an answer up. It must read back every sent field that the read's schema has a like place for.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

import httpx

from troth._inference import Action, Collection, infer_structure
from troth._json import Json, decode_json_or_none
from troth._registry import find_api
from troth._samples import Unsatisfiable, body_type, sample_inputs
from troth.spec import Inputs, Operation, Spec
from troth.spec._places import pluck
from troth.spec._routing import VARIABLE
from troth.spec._wire.serialize import write_request
from troth.testing import Server


class Miss(Exception):
    pass


class Trial:
    def __init__(self, spec: Spec, client: httpx.Client, key: str) -> None:
        self.structure = infer_structure(spec)
        self._client = client
        self._key = key
        self._count = 0

    def round_trip(self, create: Operation) -> int:
        """How many fields came back."""
        collection = self.structure.actions.get(create.id, (None,))[0]
        creates = (
            [each for each in collection.all("create") if each.operation is create] if collection else []
        )
        if not (collection and creates and (read := collection.first("read"))):
            raise Miss("not inferred")
        scope, key, sent = self._create(collection, creates[0])
        inputs = self._inputs(read, collection.path_values(read, scope, key))
        shown = pluck(decode_json_or_none(self._send(read.operation, inputs).content), read.shown)
        if not isinstance(sent, dict) or not isinstance(shown, dict):
            return 0
        fields = {name: each for name, each in collection.resource.properties.items() if not each.write_only}
        # A request and a reply may use one name for two shapes, such as a list of ids and a list of objects.
        alike = [name for name in sent if name in fields and fields[name].accepts(sent[name])]
        if lost := [name for name in alike if not _holds(shown.get(name), sent[name])]:
            raise Miss(f"changed: {', '.join(lost)}")
        return len(alike)

    def _create(self, collection: Collection, create: Action) -> tuple[list[Json], Json, Json]:
        scope: list[Json] = []
        parent = collection.parent
        while parent and not parent.first("create"):
            parent = parent.parent
        if parent and (making := parent.first("create")):
            scope, key, _ = self._create(parent, making)
            scope.append(key)
        inputs = self._inputs(create, dict(zip(create.scope, scope, strict=False)))
        reply = self._send(create.operation, inputs)
        key = (
            pluck(decode_json_or_none(reply.content), create.key_shown)
            or inputs.path.get(create.key_parameter or "")
            or pluck(inputs.body, create.key_sent)
        )
        if (
            not key
            and "location" in reply.headers
            and _declares_location(create.operation, reply.status_code)
        ):
            key = unquote(reply.headers["location"].rpartition("/")[2])
        if not key:
            raise Miss("the key cannot be learnt")
        return [inputs.path[name] for name in create.scope], key, pluck(inputs.body, create.sent)

    def _inputs(self, action: Action, path: dict[str, Json]) -> Inputs:
        self._count += 1
        inputs = sample_inputs(self.structure.outlines, action.operation, str(self._count))
        inputs.path |= path
        return inputs

    def _send(self, operation: Operation, inputs: Inputs) -> httpx.Response:
        request = write_request(
            operation,
            inputs.path,
            inputs.query,
            inputs.header,
            inputs.body,
            body_type(operation),
            inputs.cookie,
        )
        for scheme in next(filter(None, operation.security), ()):
            request = scheme.attach(request, scheme.format_credential(self._key))
        target = f"{request.path}?{request.query}"
        reply = self._client.request(request.method, target, headers=request.headers, content=request.body)
        if not reply.is_success:
            raise Miss(f"{request.method} {operation.path} gave {reply.status_code}: {reply.text[:200]}")
        return reply


def _declares_location(operation: Operation, status: int) -> bool:
    response = operation.response(status)
    return response is not None and "location" in map(str.lower, response.headers)


def _holds(shown: Json, sent: Json) -> bool:
    if isinstance(sent, dict) and isinstance(shown, dict):
        return all(name in shown and _holds(shown[name], value) for name, value in sent.items())
    if isinstance(sent, list) and isinstance(shown, list):
        return len(sent) == len(shown) and all(map(_holds, shown, sent))
    return bool(shown == sent)


def creates_by_path(spec: Spec) -> Iterator[Operation]:
    by_shape = {(o.method, VARIABLE.sub("{}", o.path).rstrip("/")): o for o in spec.operations.values()}
    for method, shape in by_shape:
        if method == "GET" and shape.endswith("/{}"):
            create = by_shape.get(("POST", shape.removesuffix("/{}"))) or by_shape.get(("PUT", shape))
            yield from [create] if create else []


def measure(document: Path) -> Iterator[tuple[Operation, int | Miss]]:
    api = find_api(str(document))
    with (
        Server(api, mock=api.inferred_mock(empty=True)) as server,
        server.world() as world,
        httpx.Client(base_url=world.url, trust_env=False) as client,
    ):
        trial = Trial(api.spec, client, world.key)
        counted = dict.fromkeys(creates_by_path(api.spec))
        for each in trial.structure.collections:
            creates = [action.operation for action in each.all("create")]
            if creates and each.first("read") and not each.single and not counted.keys() & creates:
                counted[creates[0]] = None
        for create in counted:
            try:
                yield create, trial.round_trip(create)
            except (Miss, Unsatisfiable) as miss:
                yield create, Miss(str(miss))


def main(folder: Path) -> int:
    results = []
    for document in sorted(folder.iterdir()):
        for create, result in measure(document) if document.suffix != ".md" else ():
            results.append(result)
            if isinstance(result, Miss):
                print(f"{document.name}: {create.method} {create.path}: {result}")
    good = [result for result in results if isinstance(result, int)]
    print(f"{len(good)}/{len(results)} give back what was created, in {sum(good)} fields.")
    print(
        f"{good.count(0)} of those share no field with their create, and show only that the resource exists."
    )
    return 0 if len(good) >= 0.9 * len(results) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
