"""The state machine. Its one kind of thing is a session, with the writes that went to it."""

from dataclasses import dataclass

from troth.checking import Exchange, Made, Run
from troth.spec import Json

from .api import CREDIT, KEY, LIST, PROGRESS, ROUNDS, SESSION, SHARE
from .contract import contract
from .steps import A_ROUND, SPEND, attempt, commit, session_in, write

THREAD = Made("thread")
PAUSES = [A_ROUND, 0, 0.6]  # seconds before a request: the round has ended, is starting or is under way
READS = [None, SESSION, PROGRESS]  # what is read after it
OPTIONS: list[Json] = [{}, {"takeaway": True}]
SPOILERS: list[Json] = [{"prompt": " "}, {"moderator_name": "x" * 101}, {"improvement_consent": False}]
LATER = "replay-* request-reads-back rounds-are-consecutive one-round-at-a-time"


@dataclass
class Thread:
    id: str
    owner: str
    writes: list[Exchange]  # those that were accepted
    etag: str | None = None


@contract.move(
    makes="thread", needs=SPEND, proves="ack-* curated-panel", options=OPTIONS, second=[False, True]
)
def create(run: Run, options: Json, second: bool) -> Thread:
    owner = "other" if second and run.can("key:other") else "key"
    ack = commit(run, None, _named(run, options), once=run.uuid(), key=owner)
    return Thread(session_in(ack), owner, [ack])


@contract.move(needs=SPEND, proves=LATER, thread=THREAD, pause=PAUSES, options=OPTIONS, then=READS)
def append(run: Run, thread: Thread, pause: float, options: Json, then: str | None) -> None:
    _pause(run, pause)
    _append(run, thread, _named(run, options))
    _read(run, thread, then)


@contract.move(needs=SPEND, proves=LATER, thread=THREAD, then=[SESSION, PROGRESS], back=[1, 2])
def append_in_a_hurry(run: Run, thread: Thread, then: str, back: int) -> None:
    """A second append follows the first at once, and then an earlier write comes again."""
    _pause(run, A_ROUND)
    for _ in range(2):
        _append(run, thread, _named(run, {}))
    run.repeat(thread.writes[max(len(thread.writes) - 1 - back, 0)])
    _read(run, thread, then)


@contract.move(
    needs=SPEND, proves="replay-*", thread=THREAD, which=[0, -1, 1], change=[None, "prompt", "takeaway"]
)
def replay(run: Run, thread: Thread, which: int, change: str | None) -> None:
    """With a change, the key is first misused and then used rightly."""
    first = thread.writes[min(which, len(thread.writes) - 1)]
    if change:
        changed = first.sent | {
            change: "Something else?" if change == "prompt" else not first.sent.get(change)
        }
        attempt(run, first.path.get("id"), changed, once=first.request.headers[KEY], key=thread.owner)
    run.repeat(first)


@contract.move(needs=SPEND, proves="refusal-* malformed-json replay-*", thread=THREAD, spoiler=SPOILERS)
def append_wrongly_then_rightly(run: Run, thread: Thread, spoiler: Json) -> None:
    _pause(run, A_ROUND)
    attempt(run, thread.id, spoiler, once=(key := run.uuid()), key=thread.owner)
    _append(run, thread, {}, once=key)


@contract.move(
    needs=SPEND, proves="replay-race-* one-round-at-a-time", thread=THREAD, keys=[1, 2], pause=PAUSES
)
def append_twice_at_once(run: Run, thread: Thread, keys: int, pause: float) -> None:
    _pause(run, pause)
    calls = [write(run, thread.id, once=run.uuid(), key=thread.owner) for _ in range(keys)]
    thread.writes += [each for each in run.together(calls[0], calls[-1]) if each.ok][:keys]


@contract.move(
    needs=f"{SPEND} fault:round-fails fault:model-fails fault:error-after-commit",
    proves="refund-* replay-reshaped-* partial-round-* retry-after-500-*",
    thread=THREAD,
    fault=["round-fails", "model-fails", "error-after-commit"],
    then=READS,
)
def append_unluckily(run: Run, thread: Thread, fault: str, then: str | None) -> None:
    _pause(run, A_ROUND)
    _append(run, thread, {}, fault=fault)
    _pause(run, A_ROUND)
    _read(run, thread, then)


@contract.move(
    proves="views-agree *-forward etag-*", thread=THREAD, pause=PAUSES, view=[SESSION, PROGRESS, ROUNDS]
)
def read(run: Run, thread: Thread, pause: float, view: str) -> None:
    _pause(run, pause)
    _read(run, thread, view)


@contract.move(
    needs="write publish", proves="share-*", thread=THREAD, times=[2, 1], then=[None, SESSION, "page"]
)
def share(run: Run, thread: Thread, times: int, then: str | None) -> None:
    _pause(run, A_ROUND)
    [shared, *_] = run.together(*[run.prepare(SHARE, id=thread.id, key=thread.owner)] * times)
    if then != "page":
        _read(run, thread, then)
    elif shared.ok:
        run.fetch(shared.json["markdown_url"])


@contract.move(
    needs="key:other", proves="foreign-session-hidden", thread=THREAD, view=[SESSION, PROGRESS, ROUNDS]
)
def pry(run: Run, thread: Thread, view: str) -> None:
    if view == PROGRESS and not thread.etag:
        _read(run, thread, view)  # so that the stranger has a true validator to offer
    stranger = "key" if thread.owner == "other" else "other"
    run.call(view, id=thread.id, key=stranger, headers={"If-None-Match": thread.etag})


@contract.move(proves="list-* buckets-sum", query=[{}, {"limit": 1, "offset": 1}, {"status": "ready"}, None])
def survey(run: Run, query: Json) -> None:
    run.call(CREDIT if query is None else LIST, query=query)


@contract.move(needs=f"{SPEND} clock", proves="key-expires", thread=THREAD, hours=[25, 13])
def replay_much_later(run: Run, thread: Thread, hours: int) -> None:
    run.advance(hours * 3600)
    run.repeat(thread.writes[-1])


def _named(run: Run, options: Json) -> Json:
    """Each name is new, so that a session shows which write it last heeded."""
    return options | {"moderator_name": f"Moderator {len(run.exchanges)}"}


def _pause(run: Run, seconds: float) -> None:
    if seconds:
        run.sleep(seconds)


def _append(run: Run, thread: Thread, body: Json, once: str = "", fault: str | None = None) -> None:
    sent = attempt(run, thread.id, body, once=once or run.uuid(), key=thread.owner, fault=fault)
    if not sent.refused:
        thread.writes.append(sent)


def _read(run: Run, thread: Thread, view: str | None) -> None:
    if view:
        conditional = {"If-None-Match": thread.etag} if view == PROGRESS else {}
        reply = run.call(view, id=thread.id, key=thread.owner, headers=conditional)
        thread.etag = reply.headers.get("etag", thread.etag) if view == PROGRESS else thread.etag
