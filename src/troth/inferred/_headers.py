"""The headers that a document declares for a reply, with values that are true of the mock."""

import re
from contextlib import suppress
from urllib.parse import quote

from troth._inference.names import plain, words
from troth._json import Json
from troth._samples import ANY, Unsatisfiable, sample
from troth.inferred._downloads import disposition
from troth.inferred._examples import schema_example, valid_example
from troth.inferred._inventory import Inventory
from troth.serving import Call
from troth.spec._operations import Part, Response

LANDING = "/_mock/landing"  # where a redirect leads if the document does not say

# The server sets these, and a sample would break the connection.
_TRANSPORT = {"contentlength", "contentencoding", "transferencoding", "connection", "keepalive", "trailer"}
# These mean something by being there, so an optional one is sent only when there is something to say.
_TELLING = re.compile(
    "link|location|next|prev|cursor|token|retryafter|range|cookie|deprecat|sunset|warning"
    "|^accesscontrol|^(date|etag|expires|cachecontrol|lastmodified|upgrade)$"
)
# With these, a client would not send the cookie back to the mock.
_OTHER_SITE = re.compile(r";\s*(domain=[^;]*|expires=[^;]*|secure|samesite=none)\s*(?=;|$)", re.IGNORECASE)
_REMOVAL = re.compile(r"^[^=]*=(deleted)?(;|$)|max-age=0|expires=[^;]*1970", re.IGNORECASE)


def reply_headers(
    call: Call, status: int, response: Response | None, media_type: str, seed: str, known: dict[str, Json]
) -> dict[str, str]:
    """The `known` values, as far as the document allows them, and the other headers that it declares."""
    declared = response.headers if response else {}
    own_names = {plain(name) for name in declared}
    by_name = {plain(name): known[name] for name in known}
    headers = {name: str(value) for name, value in known.items() if plain(name) not in own_names}
    for name, part in declared.items():
        wanted = by_name.get(plain(name), ANY)
        if wanted is ANY:
            wanted = _usual_value(call, status, name, part, media_type)
        if plain(name) in _TRANSPORT or (
            wanted is ANY and _TELLING.search(plain(name)) and not part.required
        ):
            continue
        if wanted is ANY and (example := valid_example(part)) is not None:
            wanted = example
        view = part.view if part.view.types else part.view.outlines.text
        if view.types == {"array"} and isinstance(wanted, str):
            wanted = [wanted]
        with suppress(Unsatisfiable):
            # A known value that does not fit still decides its stand-in, so an ETag changes when it should.
            headers[name] = part.style.write_text(sample(view, f"{seed}{name}{wanted}", wanted, name=name))
    return {name: value for name, value in headers.items() if value.isprintable()}


def _usual_value(call: Call, status: int, name: str, part: Part, media_type: str) -> Json:
    if status >= 400 or plain(name) not in ("location", "setcookie", "contentdisposition"):
        return ANY
    example = valid_example(part) or schema_example(part.view) or schema_example(part.view.items)
    text = next(iter(example), None) if isinstance(example, list) else example
    if plain(name) == "contentdisposition":
        return text or disposition(media_type)
    if not isinstance(text, str):
        text = None
    if plain(name) == "location":
        return _location(call, text)
    return _cookie(call, text if text and "=" in text else None)


def _location(call: Call, example: str | None) -> str:
    if example is not None:
        return str(call.world.shared(Inventory).links.localised(example, call.url("")))
    is_readable = call.request.method != "GET" and call.world.spec.router.find("GET", call.request.path)
    if not is_readable:
        return call.base_url + LANDING
    return call.url(call.request.path)


def _cookie(call: Call, example: str | None) -> str:
    """The example, or a cookie of the document's security scheme, with a value that the mock accepts."""
    sessions = [scheme.parameter for scheme in call.world.spec.schemes.values() if scheme.where == "cookie"]
    if example and _REMOVAL.search(example):
        return example
    usual_name = quote(sessions[0], safe="") if sessions else "session"
    if example is None and {"logout", "signout"} & {
        plain(call.request.path.rpartition("/")[2]),
        *words(call.operation_id),
    }:
        return f"{usual_name}=; Path=/; Max-Age=0"
    token = f"{call.world.chance('session').getrandbits(96):024x}"
    pair, separator, attributes = (example or f"{usual_name}={token}; Path=/; HttpOnly").partition(";")
    name, _, value = pair.partition("=")
    if name in sessions and value not in call.world.credentials:
        call.world.add_key("test", value)
    kept = separator + attributes
    return pair + (kept if name.startswith("__") else _OTHER_SITE.sub("", kept))
