"""Conditional requests: an ETag names one version of a resource."""

from collections.abc import Iterator

from troth._inference import Support, pluck
from troth.checking import Exchange, Finding, History, derived, holds
from troth.implied._fields import differences, expected
from troth.implied._identity import Thing, same_caller, structure_of, subject
from troth.implied._resources import compare, reads_after
from troth.implied._writes import writes_of
from troth.spec import Spec


def is_conditional(spec: Spec, operation: str) -> bool:
    found = structure_of(spec).conditionals.get(operation)
    return found is not None and found.support >= Support.FIRM


def etag_gives_not_modified(history: History) -> Iterator[Finding]:
    """A read with If-None-Match gets 304 for the current ETag, and the resource for an outdated one."""
    for read, tag in _asking(history, "if-none-match", reads=True):
        current = _opaque(read.headers.get("etag", ""))
        if proof := _outdated(history, read, tag):
            if read.status in (200, 304):
                what = "200, since it has changed"
                yield holds(read.ok, what, "status 304", read, *proof, cause="304 for an outdated ETag")
        elif read.status == 304 or (read.status == 200 and current == _opaque(tag)):
            what = "304, since the ETag is the same"
            yield holds(not read.ok, what, "status 200", read, cause="200 for the current ETag")


def stale_write_refused(history: History) -> Iterator[Finding]:
    """A write with If-Match gets 412 for an outdated ETag, and not for the current one."""
    for write, tag in _asking(history, "if-match", reads=False):
        if not (write.ok or write.status == 412):
            continue
        if proof := _outdated(history, write, tag):
            actual = f"status {write.status}"
            yield holds(not write.ok, "412", actual, write, *proof, cause="an outdated ETag is accepted")
        elif not write.ok and history.complete and not tag.startswith("W/"):  # a weak one never matches
            reads = _tagged(history).get((_thing(history, write), tag), [])
            before = [read for read in reads if read.before(write) and same_caller(read, write)][-1:]
            after = [read for read in reads if write.before(read) and same_caller(read, write)][:1]
            if before and after and _undisturbed(history, write, *before, *after):
                what, cause = "no 412, since the ETag is current", "the current ETag is refused"
                yield holds(False, what, "status 412", write, *before, *after, cause=cause)


def _asking(history: History, header: str, reads: bool) -> Iterator[tuple[Exchange, str]]:
    other = "if-match" if reads else "if-none-match"
    for each in history.of():
        tag = each.request.headers.get(header, "")
        single = tag.endswith('"') and "," not in tag and other not in each.request.headers
        if single and (each.request.method in ("GET", "HEAD")) == reads and not each.faults:
            yield from [(each, tag)] if is_conditional(history.spec, each.operation) else []


def _opaque(tag: str) -> str:
    return tag.removeprefix("W/")


def _thing(history: History, exchange: Exchange) -> Thing | None:
    found = subject(history.spec, exchange)
    return found[0] if found and found[1].role in ("read", "update", "delete") else None


@derived
def _tagged(history: History) -> dict[tuple[Thing | None, str], list[Exchange]]:
    def version(read: Exchange) -> tuple[Thing | None, str] | None:
        thing = _thing(history, read) if read.request.method == "GET" and "etag" in read.headers else None
        return (thing, read.headers["etag"]) if thing else None

    return history.group(version, history.ok())


def _undisturbed(history: History, write: Exchange, *reads: Exchange) -> bool:
    thing = _thing(history, write)
    last = [writes_of(history).last(thing, read) for read in reads] if thing else [None]
    return last[0] is not None and last[0] == last[-1]


def _outdated(history: History, exchange: Exchange, tag: str) -> tuple[Exchange, ...]:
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
