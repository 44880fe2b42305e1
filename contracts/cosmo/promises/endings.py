from collections.abc import Iterator

from troth.checking import Exchange, Finding, History, holds, witness
from troth.patterns import Event, schema, setting
from troth.spec import Json

from ..api import PATIENCE, TRANSCRIPT, objects
from ..views.conversations import ANSWERED, CAP, SPEECH, Conversation, squeezed
from ..views.sessions import Session, sessions
from .evidence import live, was_cut
from .opening import is_predictable
from .recordings import may_store

FIRED = "user-speech-timeout"
SPOKE = ("send-text", "user-started-speaking", "USER transcript")
CROSSING = 1  # seconds in which two messages may pass each other on the way


@live("silence-hooks", cites=[schema("SilenceTimeout"), schema("UserSpeechTimeoutEvent")])
def silence_hooks(history: History, talk: Conversation) -> Iterator[Finding]:
    """A hook fires after its silence, as often as its count and reset mode allow, and `end_call` hangs up."""
    hooks = objects(talk.agent("hooks"))
    for event in talk.all(FIRED):
        count, most = event.get("trigger_count"), event.get("max_count")
        yield talk.holds(1 <= count <= most, f"a count from 1 to {most}", count, cause="trigger_count")
        if is_predictable(talk):
            yield talk.holds(any(_is_of(hook, event) for hook in hooks), "a declared hook", event.json)
        if event.get("action.type") == "end_call" and talk.alive_until > event.at + PATIENCE:
            yield talk.holds(False, "the end of the session after end_call", "it went on")
    # An event does not name its hook, so two that look alike cannot be followed.
    looks = [_look(hook) for hook in hooks]
    distinct = [each for each in hooks if looks.count(_look(each)) == 1]
    if not (talk.ready and talk.is_two_sided):
        return
    for hook in distinct:
        yield from _firings(talk, hook)


@live(
    "cap-warns-then-ends",
    cites=[schema("SessionParams", "max_session_seconds"), schema("SessionEndingSoonEvent")],
)
def cap_warns_then_ends(history: History, talk: Conversation) -> Iterator[Finding]:
    """A session is warned as its cap nears, and is cut off at the cap for the same reason."""
    socket, ready, ended = talk.exchange, talk.ready, talk.first("session-ended")
    if not ready or not (cap := ready.get("max_session_seconds")) or talk.first("malformed"):
        return
    warning, began = talk.first("session-ending-soon"), (talk.start or socket).started
    closed_at = socket.ended if socket.closed_by == "server" else 0
    cut_at = ended.at if ended else closed_at
    unforced = not (talk.fatal or talk.first("end", FIRED, "tool-call"))
    for_the_cap = bool(ended and ended.get("reason") == CAP)
    if talk.alive_until > ready.at + cap + PATIENCE:
        running = f"still running at {talk.alive_until - ready.at:.0f} s"
        yield talk.holds(False, f"the end after {cap} s", running, cause="outlived")
    elif for_the_cap and talk.start and cut_at < began + cap - 2:
        yield talk.holds(False, f"the end after {cap} s", f"the end at {cut_at - began:.0f} s", cause="early")
    elif for_the_cap or (unforced and cut_at >= ready.at + cap - CROSSING):
        yield talk.holds(warning, "session-ending-soon before the cut-off", "no warning")
        if warning and ended:
            yield talk.equal("session-ended.reason", ended.get("reason"), warning.get("reason"))


@live("end-completes-session", cites=[schema("ClientEnd"), schema("SessionRecord", "status")])
def end_completes_session(history: History, talk: Conversation) -> Iterator[Finding]:
    """A session that the client ends is closed, recorded as completed, and keeps what was said."""
    socket, end, session = talk.exchange, talk.first("end"), sessions(history)[talk.session_id]
    if not (end and talk.ready and talk.ready.place < end.place) or talk.fatal or socket.close_code == 1011:
        return
    lingered = socket.closed_by == "client" and socket.ended - end.at > PATIENCE
    if socket.closed_by == "server" or lingered:
        yield talk.holds(not lingered, f"the socket closed within {PATIENCE} s of `end`", "it stayed open")
    yield from _recorded_as(session, end, "completed", socket)
    heard_all = socket.closed_by == "server" and not talk.first("malformed")
    if not heard_all:
        return
    for read in session.ok(TRANSCRIPT):
        consent = setting(history, talk.start, "transcript_consent").value
        stored = talk.start and may_store(talk.start, "transcript") and consent
        if session.is_settled(read) and (read.json or stored):
            yield from _kept(talk, read)


@live("fatal-error-ends-session", cites=[schema("ErrorEvent"), schema("ReconnectingEvent")])
def fatal_error_ends_session(history: History, talk: Conversation) -> Iterator[Finding]:
    """A fatal error is the end of a session, which is recorded as failed, while a swap is only announced."""
    socket, session = talk.exchange, sessions(history)[talk.session_id]
    if fatal := talk.fatal:
        asked = talk.first("send-text", after=fatal)
        answer = asked and talk.first(ANSWERED, after=asked)
        if asked or socket.closed_by == "server":
            yield talk.holds(not answer, "no turn after a fatal error", "another turn")
        if not (end := talk.first("end")) or fatal.place < end.place:
            yield from _recorded_as(session, fatal, "error", socket)
    swapped = talk.start and "reconnecting" in talk.start.faults and talk.first("send-text")
    if swapped and talk.first(ANSWERED, after=swapped) and not talk.first("reconnecting", "malformed"):
        yield talk.holds(False, "`reconnecting` for the staged swap", "none")
    for swap in talk.all("reconnecting"):
        if talk.alive_until > swap.at or talk.first(ANSWERED, after=swap):
            yield witness(socket)
        elif not fatal and was_cut(history, talk, swap.at - CROSSING, swap.at):
            yield talk.holds(False, "a session that outlasts `reconnecting`", "the server closed it")


def _recorded_as(session: Session, event: Event, wanted: str, socket: Exchange) -> Iterator[Finding]:
    for read in session.states:
        if read.exchange.started > event.at + (PATIENCE if read["status"] == "active" else 0):
            yield read.equal("status", wanted, socket)


def _kept(talk: Conversation, read: Exchange) -> Iterator[Finding]:
    """Typed text may be stored too, and so may a turn that was cut short."""
    for role in ("assistant", "user"):
        stored = "".join(squeezed(line["text"]) for line in read.json if line["role"] == role)
        events, place = talk.all(f"{role.upper()} transcript"), 0
        finals = [squeezed(each.get("text")) for each in events if each.get("is_final")]
        for final in filter(None, finals):
            place = stored.find(final, place)
            wanted = f"the {role}'s lines, in order"
            yield holds(place >= 0, wanted, f"no {final}", read, talk.exchange, cause=role)
            if place < 0:
                break
            place += len(final)
        if role == "assistant" and talk.is_whole and events and events[-1].get("is_final") and all(finals):
            extra = len(stored) > sum(map(len, finals))
            yield holds(not extra, "only what the assistant said", read.json, read, talk.exchange)


def _look(hook: Json) -> tuple[str, int]:
    return hook["action"]["type"], hook.get("max_count", 3)


def _is_of(hook: Json, event: Event) -> bool:
    return _look(hook) == (event.get("action.type"), event.get("max_count"))


def _firings(talk: Conversation, hook: Json) -> Iterator[Finding]:
    socket, timeout = talk.exchange, hook["timeout_seconds"]
    resets = hook.get("reset_mode") == "on_user_speech"
    count, spoke, quiet_since = 0, list[Event](), (talk.start or socket).started
    for event in talk.all(FIRED, *SPOKE):
        if event.kind != FIRED:
            spoke.append(event)
        elif _is_of(hook, event):
            heard = [each for each in spoke if each.kind != "send-text" or each.at < event.at - CROSSING]
            allowed = {count + 1}
            if resets and spoke:
                allowed = {1} if heard else {1, count + 1}
            count = event.get("trigger_count")
            yield talk.holds(count in allowed, f"count {min(allowed)}", count, cause="trigger_count")
            typed = max((each.at for each in heard if each.kind == "send-text"), default=quiet_since)
            silence = min(event.get("silence_ms") / 1000, event.at - typed)
            wanted = f"{timeout} s of silence first"
            yield talk.holds(silence >= timeout - 0.25, wanted, f"{silence:.2f} s", cause="early")
            spoke = [each for each in spoke if each not in heard and count > 1]
    busy = talk.all(FIRED, *SPOKE, *SPEECH, ANSWERED, "ready", "client audio", "bot-stopped-speaking")[-1]
    left = count < hook.get("max_count", 3) or (resets and any(each.at > _last(talk, hook) for each in spoke))
    if left and talk.alive_until > busy.at + timeout * hook.get("present_multiplier", 10) + PATIENCE:
        yield talk.holds(False, f"a firing after {timeout} s of silence", "none", cause="missing")


def _last(talk: Conversation, hook: Json) -> float:
    return max((each.at for each in talk.all(FIRED) if _is_of(hook, each)), default=0)
