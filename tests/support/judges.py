"""Second opinions on a mock's replies, from libraries that share no code with troth's own validation."""

import codecs
import json
from functools import cache
from urllib.parse import quote

import httpx
from httpx_sse import EventSource
from jsonschema import Draft202012Validator
from openapi_core import Config, OpenAPI
from openapi_core.testing import MockRequest, MockResponse
from referencing import Registry
from referencing.jsonschema import DRAFT202012

from troth.spec._schema import pointers


@cache
def _openapi_core(spec):
    document = spec.document | {"servers": [{"url": "/"}]}
    return OpenAPI.from_dict(document, config=Config(spec_validator_cls=None))


@cache
def _validator(spec, pointer):
    registry = Registry().with_resource("urn:spec", DRAFT202012.create_resource(spec.document))
    reference = {"$ref": "urn:spec" + quote(pointer, safe="#/%")}
    return Draft202012Validator(
        reference, registry=registry, format_checker=Draft202012Validator.FORMAT_CHECKER
    )


def judge(spec, entry):
    """Raise unless jsonschema and openapi-core both accept the reply in a journal entry."""
    if entry.operation is None or entry.status is None or entry.ended is None or "stream-cut" in entry.faults:
        return
    operation = spec.operations[entry.operation]
    for _, sender, text in entry.messages:
        if sender == "server":
            schema = pointers.join(operation.pointer, "x-troth-messages", sender)
            _validator(spec, schema).validate(json.loads(text))
    if entry.status == 101:
        return
    reply = httpx.Response(
        entry.status, headers=entry.headers, content=entry.body.removeprefix(codecs.BOM_UTF8)
    )
    content_type = reply.headers.get("content-type", "")
    # openapi-core reads a path's variables from the decoded path, so it is given the template filled plainly.
    path = operation.path.replace("{", "").replace("}", "")
    _openapi_core(spec).validate_response(
        MockRequest("http://mock", operation.method.lower(), path),
        MockResponse(entry.body, entry.status, dict(reply.headers), content_type),
    )
    described = operation.response(entry.status).content.get(content_type.partition(";")[0])
    if content_type.startswith("text/event-stream"):
        # httpx-sse also gives a frame for a comment that follows an `id`.
        for frame in (each for each in EventSource(reply).iter_sse() if each.data):
            _validator(spec, pointers.join(described.pointer, "x-troth-frames", frame.event)).validate(
                frame.json()
            )
    elif content_type.startswith("application/json") and described and described.schema_pointer:
        _validator(spec, described.schema_pointer).validate(reply.json())
