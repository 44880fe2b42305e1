"""Which operations are conditional, and when an ETag is surely out of date."""

from troth._gate.identifiers import structure_of
from troth._inference import Confidence
from troth.checking import Exchange, History, derived
from troth.implied._fields import differences, expected
from troth.implied._identity import Thing, subject
from troth.implied._resources import compare, reads_after
from troth.implied._writes import writes_of
from troth.spec import Spec
from troth.spec._places import pluck


def is_conditional(spec: Spec, operation: str) -> bool:
    """Whether a read is said to answer 304, or a write to heed If-Match."""
    found = structure_of(spec).conditionals.get(operation)
    takes_tag = any(each.key == ("header", "if-match") for each in spec.operation(operation).parameters)
    return found is not None and (found.support >= Confidence.FIRM or (found.precondition and takes_tag))


def _thing(history: History, exchange: Exchange) -> Thing | None:
    found = subject(history.spec, exchange)
    return found[0] if found and found[1].role in ("read", "update", "delete") else None


@derived
def _tagged(history: History) -> dict[tuple[Thing | None, str], list[Exchange]]:
    def version(read: Exchange) -> tuple[Thing | None, str] | None:
        thing = _thing(history, read) if read.request.method == "GET" and "etag" in read.headers else None
        return (thing, read.headers["etag"]) if thing else None

    return history.group(version, history.ok())


def outdated(history: History, exchange: Exchange, tag: str) -> tuple[Exchange, ...]:
    """The read that gave the tag, the update since, and a read that shows what the update changed."""
    thing = _thing(history, exchange)
    write = writes_of(history).last(thing, exchange) if thing and history.complete else None
    if not write or write.action.role != "update":
        return ()
    wanted = expected(write.thing.collection, write.action, write.exchange)
    for _, after, reading in reads_after(history).get(write.exchange, ()):
        if after.before(exchange) and (shown := compare(write, after, reading)) and shown.held:
            for source in _tagged(history).get((thing, tag), [])[:1]:
                if source.before(write.exchange) and differences(wanted, pluck(source.json, reading.shown)):
                    return source, write.exchange, after
    return ()
