from collections.abc import Iterator
from itertools import pairwise

from troth.checking import Finding, History, holds
from troth.patterns import Event, breach, schema

from ..api import PATIENCE, USAGE
from ..views.conversations import ANSWERED, PROMPTS, Conversation, squeezed
from ..views.sessions import sessions
from .evidence import live
from .opening import is_predictable

PAIRS = [
    ("bot-llm-started", "bot-llm-stopped"),
    ("bot-tts-started", "bot-tts-stopped"),
    ("bot-started-speaking", "bot-stopped-speaking"),
    ("user-started-speaking", "user-stopped-speaking"),
]
HERALDS = dict(zip(PAIRS[2], PAIRS[1], strict=True))  # the synthesis event that precedes each speaking event
UPSETS = ("error", "reconnecting", "malformed")  # a turn may be left unfinished
# After these the assistant may wait on others, or speak more than once.
ERRANDS = ("tool-call", "tool-invocation", "rpc-request", "delegation-created")
_MODALITIES = ("input_text", "input_audio", "input_image", "input_cached", "output_text", "output_audio")
COUNTERS = [f"{name}_tokens" for name in (*_MODALITIES, "total")]


@live("text-is-a-turn", cites=[schema("ClientText"), schema("TurnCompleteEvent")])
def text_is_a_turn(history: History, talk: Conversation) -> Iterator[Finding]:
    """The assistant answers typed text with a turn, and marks its end."""
    for text in talk.all("send-text"):
        yield from answer_to(talk, text)


@live("context-is-not-a-turn", cites=schema("ClientContext"))
def context_is_not_a_turn(history: History, talk: Conversation) -> Iterator[Finding]:
    """A note sent as context does not make the assistant speak."""
    if not talk.ready or talk.agent("model.idle_timeout_ms") is not None:
        return
    # The turns that the assistant may still owe. Once there is more than typing, they cannot be counted.
    owed = int(not is_predictable(talk) or bool(talk.agent("greeting")))
    for event in talk.all(*PROMPTS, *ERRANDS, *UPSETS, ANSWERED, "send-context"):
        if event.kind in ("send-text", ANSWERED):
            owed = owed + 1 if event.kind == "send-text" else max(owed - 1, 0)
        elif event.kind != "send-context":
            break
        elif not owed:
            quiet, speech = talk.quiet_after(event)
            if speech or quiet >= 1:
                yield talk.holds(not speech, "no reply to context", speech and speech.json)


@live("final-is-cumulative", cites=schema("TranscriptDeltaEvent"))
def final_is_cumulative(history: History, talk: Conversation) -> Iterator[Finding]:
    """A final transcript is its fragments put together, unless it is empty or a silent session's suffix."""
    may_be_silent = not is_predictable(talk) or talk.agent("audio.output") is False
    for role in ("USER", "ASSISTANT"):
        fragments: list[str] = []
        marked, sure = 0, talk.is_whole  # where the last `turn-complete` fell among them
        for event in talk.all(f"{role} transcript", f"{role} turn-complete", *UPSETS):
            if event.kind in UPSETS:
                sure = sure and not fragments and event.kind != "malformed"
            elif event.get("type") == "turn-complete":
                marked = len(fragments)
            elif not event.get("is_final"):
                fragments.append(event.get("text"))
            else:
                final, joined = squeezed(event.get("text")), squeezed("".join(fragments))
                if sure and final and joined:
                    suffix = role == "USER" and may_be_silent and joined.endswith(final)
                    fits = suffix or final in (joined, squeezed("".join(fragments[marked:])))
                    yield talk.holds(fits, "".join(fragments)[:400], event.get("text"), cause=role)
                fragments, marked, sure = [], 0, True
        yield from _some_final(talk, role)


@live(
    "activity-events-pair",
    cites=[
        schema(f"{name}Event")
        for name in ("BotLlmStopped", "BotTtsStarted", "BotTtsStopped", "UserStoppedSpeaking")
    ],
)
def activity_events_pair(history: History, talk: Conversation) -> Iterator[Finding]:
    """Each activity starts and stops by turns, and each speaking event follows its synthesis event."""
    for started, stopped in PAIRS:
        last = stopped if talk.is_whole else None
        for event in talk.all(started, stopped, *UPSETS):
            if last and event.kind not in UPSETS:
                wanted = f"{started} and {stopped} by turns"
                yield talk.holds(event.kind != last, wanted, f"{event.kind} out of turn")
            last = None if event.kind in UPSETS else event.kind
    voice = talk.all(*PAIRS[1], *PAIRS[2], "malformed")
    kinds = [each.kind for each in voice]
    for before, kind in pairwise(["nothing", *kinds] if talk.is_whole else kinds):
        if kind in HERALDS and before != "malformed":
            yield talk.equal(f"the event before {kind}", before, HERALDS[kind])
    carried = history.complete and talk.carries_sound
    if carried and len(talk.all("bot-stopped-speaking")) > 1 and not talk.first("server audio"):
        yield talk.holds(False, "audio from an agent that speaks", "none")


@live("silent-agent-never-speaks", cites=schema("AudioConfig", "output"))
def silent_agent_never_speaks(history: History, talk: Conversation) -> Iterator[Finding]:
    """An agent whose audio output is off takes its turns without sound and without speaking events."""
    sound = talk.first(*PAIRS[2], "server audio")
    if talk.agent("audio.output") is False and (sound or talk.first(ANSWERED)):
        yield talk.holds(not sound, "no speech", sound and sound.kind)
        for read in sessions(history)[talk.session_id].ok(USAGE):
            if seconds := read.get(field := "agent_speaking_seconds"):
                yield breach("no time spent speaking", seconds, read, talk.start, field=field)


@live("live-model-ignores-images", cites=schema("OpenAILiveModel"))
def live_model_ignores_images(history: History, talk: Conversation) -> Iterator[Finding]:
    """A session on `openai_live` gives its model none of the frames that the client sends."""
    if talk.agent("model.provider") == "openai_live" and (frame := talk.first("send-image")):
        for usage in (each for each in talk.all("cosmo.usage") if each.place > frame.place):
            yield talk.equal("input_image_tokens", usage.get("input_image_tokens") or 0, 0)


@live("live-usage-is-cumulative", cites=[schema("UsageEvent"), schema("SessionTokenUsage")])
def live_usage_is_cumulative(history: History, talk: Conversation) -> Iterator[Finding]:
    """The live token counters only grow, and the recorded usage does not fall short of them."""
    counts = [each.json for each in talk.all("cosmo.usage")]
    for earlier, later in pairwise(counts):
        fallen = [name for name in COUNTERS if later.get(name, 0) < earlier.get(name, 0)]
        yield talk.holds(not fallen, "counters that never fall", f"a fall in {', '.join(fallen)}")
    if not counts:
        return
    for read in sessions(history)[talk.session_id].ok(USAGE):
        if read.json["usage_status"] == "recorded":
            recorded = read.get("tokens") or {}
            short = [name for name in COUNTERS if recorded.get(name, 0) < counts[-1].get(name, 0)]
            actual = f"less in {', '.join(short)}"
            yield holds(not short, "at least the live counters", actual, read, talk.exchange, field="tokens")


def answer_to(talk: Conversation, prompt: Event) -> Iterator[Finding]:
    """The assistant completed a turn after this, or had every chance to."""
    if not prompt.get("content").strip() or (talk.is_whole and not talk.ready):
        return
    answered = talk.first(ANSWERED, after=prompt)
    hitch = talk.first(*UPSETS, *ERRANDS, after=prompt)
    excused = (hitch and hitch.at < prompt.at + PATIENCE) or (talk.ready and prompt.place < talk.ready.place)
    if answered or (talk.is_overdue(prompt) and not excused):
        yield talk.holds(answered, f"a turn within {PATIENCE} s of `{prompt.kind}`", "no turn-complete")


def _some_final(talk: Conversation, role: str) -> Iterator[Finding]:
    """A final may trail its turn's end, and an interrupted turn may lose it, but not each one of several."""
    transcripts = talk.all(f"{role} transcript")
    if transcripts and not talk.first(*UPSETS, after=transcripts[0]):
        ends = [each for each in talk.all(f"{role} turn-complete") if each.place > transcripts[0].place]
        if len(ends) > 1 and not any(each.get("is_final") for each in transcripts):
            yield talk.holds(False, f"a final transcript of the {role.lower()}", "only fragments")
