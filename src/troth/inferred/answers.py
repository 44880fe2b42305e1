"""A reply that the document allows: in the media type that the client wants, with its headers."""

import re
from contextlib import suppress

from troth._inference import Outlines, Unsatisfiable, sample
from troth._inference.drafts import ANY, Draft
from troth._inference.names import plain
from troth._inference.protocols import is_stream
from troth._json import Json, encode
from troth.inferred.examples import valid_example
from troth.inferred.spelling import spell
from troth.serving import Call, Reply
from troth.spec._operations import Part, Response
from troth.spec._wire import media
from troth.spec._wire.replies import BODILESS

# The server sets these, and a sample would break the connection.
_TRANSPORT = {"contentlength", "contentencoding", "transferencoding", "connection", "keepalive", "trailer"}
# These mean something by being there, so an optional one is sent only when there is something to say.
_TELLING = re.compile(
    "link|location|next|prev|cursor|token|retryafter|range|cookie|deprecat|sunset|warning|^date$"
)
_TELLING_ALSO = re.compile("^accesscontrol|^etag$|^expires$|^cachecontrol$|^lastmodified$|^upgrade$")


def choose_type(response: Response, accept: str | None) -> Part | None:
    """None if the client accepts nothing that is offered. Of equals, JSON wins and a stream loses."""
    offered = sorted(
        response.content, key=lambda name: (not media.is_json(media.concrete(name)), is_stream(name))
    )
    chosen = media.negotiate(accept, offered)
    return response.content[chosen] if chosen else None


def build_reply(
    outlines: Outlines,
    call: Call,
    status: int,
    response: Response | None,
    part: Part | None,
    wanted: Json = ANY,
    headers: dict[str, Json] | None = None,
) -> Reply:
    """`wanted` and `headers` are kept as far as the document allows, and the rest is invented."""
    seed = f"{call.world.conditions.seed}{call.request.method}{call.request.path}"
    reply = Reply(status, headers=_headers(outlines, response, seed, headers or {}))
    if part is None or status in BODILESS:
        return reply
    reply.media_type = media.concrete(part.media_type)
    outline, is_json = outlines.at(part.schema_pointer), media.is_json(reply.media_type)
    if not isinstance(wanted, bytes):
        example = valid_example(outlines, part)
        if isinstance(wanted, Draft) and wanted.seed is None and example is not None:
            other_branch = outline.choice and isinstance(example, dict) and wanted.keys() - example.keys()
            wanted = wanted if other_branch else _over(example, wanted)
        elif wanted is ANY and example is not None:
            wanted = example
        elif not (is_json or outline.types) and (wanted is ANY or wanted == {}):
            outline, wanted = outlines.text, ANY
        wanted = sample(outline, seed, wanted, name="" if is_json else "text")
    elif is_json and outline.first("format") != "binary":
        wanted = sample(outline, seed)
    if is_json and not isinstance(wanted, bytes):
        reply.body = encode(wanted) if wanted is None else wanted
    else:
        reply.media_type, reply.body = spell(wanted, reply.media_type, outline)
    return reply


def _over(example: Json, wanted: Json) -> Json:
    """What is wanted, with the example's values in its gaps."""
    if not (isinstance(wanted, Draft) and wanted.seed is None and isinstance(example, dict)):
        return example if isinstance(wanted, Draft) and not wanted else wanted
    return example | {name: _over(example.get(name), value) for name, value in wanted.items()}


def _headers(
    outlines: Outlines, response: Response | None, seed: str, known: dict[str, Json]
) -> dict[str, str]:
    by_name = {plain(name): name for name in known}
    headers = {name: str(value) for name, value in known.items()}
    for name, part in response.headers.items() if response else ():
        own = plain(name)
        wanted = known[by_name[own]] if own in by_name else ANY
        headers.pop(by_name.get(own, ""), None)
        telling = _TELLING.search(own) or _TELLING_ALSO.search(own)
        if own in _TRANSPORT or (wanted is ANY and telling and not part.required):
            continue
        if wanted is ANY and (example := valid_example(outlines, part)) is not None:
            wanted = example
        outline = outlines.at(part.schema_pointer)
        with suppress(Unsatisfiable):
            # A known value that does not fit still decides its stand-in, so an ETag changes when it should.
            value = sample(
                outline if outline.types else outlines.text, f"{seed}{name}{wanted}", wanted, name=name
            )
            headers[name] = part.style.write_text(value)
    return {name: value for name, value in headers.items() if value.isprintable()}
