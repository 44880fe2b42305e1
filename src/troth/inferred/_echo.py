"""The parts of a reply that follow from the request itself."""

from troth._inference.names import find, plain
from troth._json import Json
from troth._samples import ANY, Draft
from troth.inferred._fields import has_upload, matching
from troth.spec._schema.view import SchemaView

_INPUTS = "input inputs texts text documents prompt prompts instances requests queries items ids"
_OUTPUTS = {"data", "results", "embeddings", "outputs", "predictions", "translations", "responses", "choices"}
_MAX_OUTPUTS = 2048


def echoed(reply: SchemaView, body: Json, path: dict[str, Json]) -> dict[str, Json]:
    """The fields of a reply that the request has too, such as the model that was asked for."""
    fields = matching(reply, path)
    if not isinstance(body, dict):
        return fields
    for name, value in body.items():
        view = reply.properties.get(name)
        if view is None or view.read_only or has_upload(value):
            continue
        if isinstance(value, dict):
            fields[name] = Draft(value)
        elif isinstance(value, list) or view.accepts(value):
            fields[name] = value
    return fields


def outputs(reply: SchemaView, request: SchemaView, body: Json) -> dict[str, Json]:
    """For each of a reply's lists of results, one result for each of the request's inputs."""
    fields = {}
    for name, view in reply.properties.items():
        is_numbered = "index" in view.items.properties
        if "array" not in view.types or name in request.properties:
            continue
        if not (is_numbered or plain(name) in _OUTPUTS):
            continue
        if (inputs := _inputs(request, body, any_list=is_numbered and plain(name) != "choices")) is not None:
            fields[name] = results_for(inputs, view.items)
    return fields


def results_for(inputs: list[Json], result: SchemaView) -> list[Json]:
    if not result.properties:
        return [ANY] * len(inputs)
    return [
        Draft(echoed(result, each, {}) | matching(result, {"index": index}))
        for index, each in enumerate(inputs)
    ]


def _inputs(request: SchemaView, body: Json, any_list: bool) -> list[Json] | None:
    """What a request asks to have a result for. None if it does not say."""
    if not isinstance(body, dict):
        return body if isinstance(body, list) else None
    lists = [name for name, view in request.properties.items() if "array" in view.types and name in body]
    name = find(lists, *_INPUTS.split())
    if not name and any_list and len(lists) == 1:
        name = lists[0]
    if name is None and "n" not in request.properties:
        return None
    given = body[name] if name else None
    inputs = given if isinstance(given, list) else [given]
    if type(body.get("n")) is int:
        inputs = inputs * min(body["n"], _MAX_OUTPUTS)
    limit = body.get(find(body, "topn", "topk") or "")
    if name and plain(name) == "documents" and type(limit) is int:
        return inputs[: min(limit, _MAX_OUTPUTS)]
    return inputs[:_MAX_OUTPUTS]
