"""What an operation's headers and media types imply: replays, conditional requests and streams."""

from troth._inference.bodies import success, successes
from troth._inference.model import Conditional, Confidence, Replay, Stream
from troth._inference.names import find, plain
from troth._inference.paging import inputs_of
from troth.spec import Operation
from troth.spec._schema.view import SchemaViews
from troth.spec._wire import media

SAFE = ("GET", "HEAD")


def is_stream(media_type: str) -> bool:
    return media_type == media.EVENT_STREAM or media.is_json_lines(media_type)


def find_replay(operation: Operation) -> Replay | None:
    names = [name for name in _headers(operation) if "idempoten" in plain(name)]
    if operation.method in SAFE or not names:
        return None
    return Replay(Confidence.of(plain(names[0]).endswith("idempotencykey")), names[0])


def find_conditional(operation: Operation) -> Conditional | None:
    responses = filter(None, map(operation.response, successes(operation)))
    gives = any(find(response.headers, "etag") for response in responses)
    if operation.method in SAFE:
        takes = bool(find(_headers(operation), "if-none-match"))
        if not (gives or takes):
            return None
        # An ETag alone may be there only for If-Match.
        firm = gives and "304" in operation.responses
        return Conditional(Confidence.of(firm), not_modified=True, precondition=False)
    takes = bool(find(_headers(operation), "if-match"))
    refuses = "412" in operation.responses
    if not (gives or takes):
        return None
    return Conditional(Confidence.of(takes and refuses), not_modified=False, precondition=takes or refuses)


def find_stream(outlines: SchemaViews, operation: Operation) -> Stream | None:
    response = success(operation)
    for media_type in filter(is_stream, response.content if response else ()):
        flags = [name for name, each in inputs_of(outlines, operation).items() if "boolean" in each.types]
        return Stream(Confidence.STATED, media_type, find(flags, "stream", "streaming", "watch", "follow"))
    return None


def _headers(operation: Operation) -> list[str]:
    return [parameter.name for parameter in operation.parameters if parameter.where == "header"]
