"""A reply that the document allows: in the media type that the client wants, with its headers."""

import csv
import io
import pickle
from contextlib import suppress
from functools import lru_cache

from troth._inference.protocols import is_stream
from troth._json import Json, encode_json
from troth._samples import ANY, Draft, sample
from troth.inferred._downloads import sample_file, sample_text
from troth.inferred._examples import valid_example
from troth.inferred._headers import reply_headers
from troth.inferred._inventory import Inventory
from troth.serving import Call, Reply
from troth.spec._operations import Part, Response
from troth.spec._schema.view import SchemaView
from troth.spec._wire import media
from troth.spec._wire.replies import BODILESS
from troth.spec._wire.serialize import write_body
from troth.spec._wire.styles import text_of

_LARGEST_REMEMBERED = 2**16  # bytes of what a reply is to hold


def choose_type(response: Response, accept: str | None) -> Part | None:
    """None if the client accepts nothing that is offered. Of equals, JSON wins and a stream loses."""

    def rank(name: str) -> tuple[bool, bool]:
        essence = media.essence(name)
        return not media.is_json(media.concrete(essence)), is_stream(essence)

    chosen = media.negotiate(accept, sorted(response.offers, key=rank))
    return response.offers[chosen] if chosen else None


def build_reply(
    call: Call,
    status: int,
    response: Response | None,
    part: Part | None,
    wanted: Json = ANY,
    headers: dict[str, Json] | None = None,
) -> Reply:
    """`wanted` and `headers` are kept as far as the document allows, and the rest is invented."""
    media_type = media.concrete(part.media_type) if part else ""
    reply = Reply(
        status, headers=reply_headers(call, status, response, media_type, seed_of(call), headers or {})
    )
    if part is None or status in BODILESS:
        return reply
    reply.media_type, reply.body = _content(call, part, media_type, wanted)
    offered = next((name for name, each in response.offers.items() if each is part), "") if response else ""
    if ";" in offered and media.essence(offered) == reply.media_type and "charset" not in offered.lower():
        reply.media_type = offered
    return reply


def seed_of(call: Call) -> str:
    return f"{call.world.conditions.seed}{call.request.method}{call.request.path}"


def body_for(call: Call, part: Part, wanted: Json) -> Json:
    """A valid value: what is wanted, over the document's example."""
    is_open = wanted is ANY or (isinstance(wanted, Draft) and wanted.seed is None)
    if is_open and (example := valid_example(part)) is not None:
        local = call.world.shared(Inventory).links.localised(example, call.url(""))
        example = local if local == example or part.view.accepts(local, None) else example
        is_other_branch = (
            part.view.choice
            and isinstance(example, dict)
            and wanted is not ANY
            and wanted.keys() - example.keys()
        )
        wanted = wanted if is_other_branch else _over(example, wanted)
    name = "" if media.is_json(media.concrete(part.media_type)) else "text"
    if call.request.method == "GET":
        with suppress(RecursionError):  # too deep to pickle
            if len(pickled := pickle.dumps(wanted)) <= _LARGEST_REMEMBERED:
                return pickle.loads(_remembered_sample(part.view, seed_of(call), pickled, name))
    return sample(part.view, seed_of(call), wanted, name=name)


@lru_cache(maxsize=128)
def _remembered_sample(view: SchemaView, seed: str, wanted: bytes, name: str) -> bytes:
    """Clients poll, and a sample follows from its arguments alone.

    As pickles, values can be keys with their drafts' seeds intact, and each reply gets a copy of its own.
    """
    return pickle.dumps(sample(view, seed, pickle.loads(wanted), name=name))


def _content(call: Call, part: Part, media_type: str, wanted: Json) -> tuple[str, Json]:
    """The content type, which a multipart body adds to, and the body."""
    is_json = media.is_json(media_type)
    if isinstance(wanted, bytes):
        if not is_json or part.view.binary:
            return media_type, wanted
        wanted = ANY
    if is_json:
        body = body_for(call, part, wanted)
        return media_type, encode_json(None) if body is None else body
    if (file := sample_file(media_type)) is not None:
        return media_type, file
    says_nothing = wanted is ANY or (isinstance(wanted, Draft) and not wanted)
    if (
        says_nothing
        and part.view.types <= {"string"}
        and valid_example(part) is None
        and not part.view.examples
    ):
        view = part.view if part.view.types else part.view.outlines.text
        value = sample(view, seed_of(call), sample_text(media_type) or ANY, name="text")
    else:
        value = body_for(call, part, wanted)
    return _written(value, media_type, part)


def _over(example: Json, wanted: Json) -> Json:
    """What is wanted, with the example's values in its gaps."""
    if wanted is ANY or (isinstance(wanted, Draft) and not wanted):
        return wanted if example is None else example
    if isinstance(wanted, list) and isinstance(example, list) and example:
        return [_over(example[index % len(example)], each) for index, each in enumerate(wanted)]
    if isinstance(wanted, Draft) and wanted.seed is None and isinstance(example, dict):
        return example | {name: _over(example.get(name), value) for name, value in wanted.items()}
    return wanted


def _written(value: Json, media_type: str, part: Part) -> tuple[str, bytes]:
    """A value in a media type that is not JSON."""
    if media.is_xml(media_type):
        if isinstance(value, str) and value.startswith("<"):
            return media_type, value.encode()
        from troth.spec._wire.xml import write_xml  # few APIs need it, and every start would pay for it

        return media_type, write_xml(part.view, value)
    if media_type == "text/csv" and isinstance(value, list) and all(isinstance(row, dict) for row in value):
        return media_type, _table(value)
    if media_type.startswith("multipart/"):
        return write_body(media_type, value if isinstance(value, dict) else {"file": text_of(value).encode()})
    if isinstance(value, dict | list) and media_type != media.FORM:
        return media_type, encode_json(value)
    return write_body(media_type, value)


def _table(rows: list[dict[str, Json]]) -> bytes:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(name for row in rows for name in row)))
    writer.writeheader()
    writer.writerows({name: text_of(cell) for name, cell in row.items()} for row in rows)
    return text.getvalue().encode()
