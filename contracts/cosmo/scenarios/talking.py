"""Scenarios over the socket."""

from troth.checking import Run

from ..api import GET
from ..client import Line, chunked
from ..contract import contract
from ..payloads import LOOK_UP, PIXEL, SEARCH, config, hook
from ..steps import download, read_all, settle, show_settings

SPEND = "write spend"
GREETING = "Good day, this is the harbour office."
BAD_MESSAGES = [
    "{not json",
    {"type": "no-such-message"},
    {"type": "send-text"},
    {"type": "mute", "muted": True, "x": 1},
]
THINKING = "The customer's file is flagged for a quiet review."


@contract.scenario(
    proves="""start-reads-back status-is-final usage-* tokens-add-up timeline-* turn-fields-* artifact*
    config-* cap-only-* greeting-once ping-pong text-is-a-turn context-* final-* activity-* envelopes-*
    bad-message-* good-message-* socket-* live-usage-* end-completes-*""",
    needs=SPEND,
)
def hold_a_conversation(run: Run) -> None:
    show_settings(run)
    line = Line(run, config({"max_session_seconds": 600}, greeting=GREETING))
    line.hear_out()
    read_all(run, line.session)
    line.send("send-context", content="The caller is looking at the timetable.")
    line.linger()
    line.say("When does the next ferry leave?")
    for message in BAD_MESSAGES:
        line.socket.send(message)
        line.ping()
    text = chunked(run.uuid(), {"type": "send-text", "content": "And to Åland, with a 🚲?"})
    for pair in zip(text, chunked(run.uuid(), {"type": "ping"}), strict=True):
        for chunk in pair:
            line.socket.send(chunk)
    line.hear_out()
    line.expect("pong")
    for _ in range(2):
        line.speak()
    line.end()
    read_all(run, line.session)
    settle(run, line.session)
    read_all(run, line.session)
    download(run, line.session)


@contract.scenario(
    proves="server-tool-* only-declared-* silent-agent-* storage-flags-* final-* good-message-* socket-*",
    needs=SPEND,
)
def use_tools_in_silence(run: Run) -> None:
    line = Line(run, config({"store_recording": False}, tools=[LOOK_UP, SEARCH], audio={"output": False}))
    line.say("Call look_up_order for the short form of order 41.")
    line.say("Use web_search to find today's tides.")
    line.speak()
    _end_and_read(run, line)


@contract.scenario(proves="greeting-once silent-session-has-no-usage", needs=SPEND)
def keep_quiet_and_resume(run: Run) -> None:
    line = Line(run)
    line.linger()
    _end_and_read(run, line)
    line = Line(run, config({"experimental": {"resume_session_id": line.session}}, greeting=GREETING))
    line.linger()
    line.end()


@contract.scenario(proves="silence-hooks", needs=SPEND)
def leave_silences(run: Run) -> None:
    hooks = [
        hook({"type": "say", "text": "Are you there?"}, max_count=2),
        hook({"type": "say", "text": "Hello?"}, max_count=1, reset_mode="on_user_speech"),
    ]
    line = Line(run, config(hooks=hooks))
    for _ in range(3):
        line.expect("user-speech-timeout")
    line.linger(2.5)
    line.send("send-text", content="Still here.")
    line.ping()
    line.expect("user-speech-timeout")
    line.linger(2.5)
    line.end()


@contract.scenario(proves="silence-hooks", needs=SPEND)
def be_hung_up_on(run: Run) -> None:
    line = Line(
        run,
        config(hooks=[hook({"type": "end_call", "farewell": "Goodbye."}, timeout_seconds=2, max_count=1)]),
    )
    if line.expect("user-speech-timeout"):
        line.expect()
    line.ping()
    line.end()


@contract.scenario(proves="delegation-round-trip provider-reads-back live-model-*", needs=SPEND)
def take_a_delegation(run: Run) -> None:
    line = Line(run, config(model={"provider": "openai_live", "delegation": "client"}))
    line.send("send-image", **PIXEL)
    line.send("send-text", content="Look up my order and tell me where it is.")
    # The agent may say something while it hands the work over, or nothing.
    awaited = ("delegation-created", "ASSISTANT turn-complete")
    events = [line.expect(*awaited), line.expect(*awaited, patient=False)]
    if handed := next((each for each in events if each and "delegation_id" in each), None):
        answering = {"delegation_id": handed["delegation_id"]}
        line.send("delegation-append", channel="thinking", content=THINKING, **answering)
        line.linger()
        line.send("delegation-append", channel="commentary", content="It is out for delivery.", **answering)
        line.hear_out()
    line.end()
    run.call(GET, session_id=line.session)


@contract.scenario(proves="socket-* good-message-* ping-pong delegation-*", needs=f"{SPEND} disposable")
def send_the_rarer_messages(run: Run) -> None:
    line = Line(run)
    line.say("Look up my order and tell me where it is.")
    job = {"job_id": run.uuid(), "tool_name": LOOK_UP["name"]}
    for kind, fields in (
        ("connect-timings", {"request_ms": 40, "ready_ms": 300}),
        ("mute", {"muted": True}),
        ("mute", {"muted": False}),
        ("send-image", PIXEL),
        ("tool_job_result", job | {"status": "completed", "summary": "It has shipped."}),
        ("tool_job_result", job | {"status": "failed", "error": "The depot did not answer."}),
    ):
        line.send(kind, **fields)
        line.ping()
    line.end()


@contract.scenario(proves="socket-* good-message-* ping-pong", needs=f"{SPEND} clock")
def leave_an_envelope_unfinished(run: Run) -> None:
    line = Line(run)
    line.socket.send(chunked(run.uuid(), {"type": "ping"})[0])
    line.ping()
    run.advance(45)
    line.ping()
    line.end()


@contract.scenario(proves="storage-flags-narrow", needs=f"{SPEND} disposable")
def override_the_storage_flag(run: Run) -> None:
    show_settings(run)
    for flags in (
        {"store_recording": False, "store_transcript": True},
        {"store_transcript": False},
        {"store_audio": False},
    ):
        line = Line(run, config(flags))
        line.say("Is this kept?")
        _end_and_read(run, line)


@contract.scenario(
    proves="storage-flags-narrow", needs=f"{SPEND} accounts setting:audio_consent setting:transcript_consent"
)
def ask_for_more_than_the_consent(run: Run) -> None:
    _, key = run.add_account(audio_consent=False, transcript_consent=False)
    line = Line(run, config({"store_audio": True, "store_transcript": True}), key)
    line.say("Is this kept?")
    _end_and_read(run, line, key)


@contract.scenario(
    proves="unavailable-tools-reported cap-only-shortens", needs=f"{SPEND} accounts setting:unavailable_tools"
)
def ask_for_what_is_not_to_be_had(run: Run) -> None:
    account, key = run.add_account(unavailable_tools=[SEARCH["kind"], "examine_image"])
    run.view(account)
    line = Line(
        run, config({"max_session_seconds": 14_400}, tools=[SEARCH, LOOK_UP, {"kind": "examine_image"}]), key
    )
    line.say("Use web_search to find today's tides.")
    line.end()


@contract.scenario(proves="config-then-ready", needs=SPEND)
def launch_a_stored_agent(run: Run) -> None:
    names = [run.values["agent"]] if "agent" in run.values else show_settings(run).get("catalog_agents")
    for name in (names or [])[:1]:
        Line(run, config(type="catalog", name=name)).end()


@contract.scenario(proves="session-state-is-whole", needs=f"{SPEND} accounts setting:script")
def follow_the_state(run: Run) -> None:
    _, key = run.add_account(script=[{"state": {"stage": "booking"}}, {"state": {"guests": 2}}])
    line = Line(run, key=key)
    line.say("A table, please.")
    line.say("For two.")
    line.end()


@contract.scenario(proves="envelopes-reassemble", needs=f"{SPEND} disposable")
def hear_the_longest_greeting(run: Run) -> None:
    """Its transcript is too large for one message, so a server has to chunk it of its own accord."""
    line = Line(run, config(greeting="🚲" * 4000))
    line.hear_out()
    line.end()


@contract.scenario(proves="envelopes-reassemble", needs=f"{SPEND} fault:chunked")
def receive_chunks(run: Run) -> None:
    line = Line(run, config(greeting="Välkommen ⚓ to the harbour."), fault="chunked")
    line.hear_out()
    line.say("Thank you.")
    line.end()


@contract.scenario(
    proves="fatal-error-ends-session silent-session-has-no-usage", needs=f"{SPEND} fault:fatal-error"
)
def meet_a_fatal_error(run: Run) -> None:
    line = Line(run, config(greeting=GREETING), fault="fatal-error")
    line.hear_out()
    for _ in range(2):
        line.say("Hello?")
    line.socket.close()
    settle(run, line.session)
    read_all(run, line.session)


@contract.scenario(proves="fatal-error-ends-session", needs=f"{SPEND} fault:turn-error")
def lose_one_turn(run: Run) -> None:
    line = Line(run, fault="turn-error")
    for _ in range(2):
        line.say("Hello?")
    _end_and_read(run, line)


@contract.scenario(proves="fatal-error-ends-session config-then-ready", needs=f"{SPEND} fault:reconnecting")
def sit_through_a_reconnection(run: Run) -> None:
    line = Line(run, fault="reconnecting")
    line.say("Hello?")
    line.ping()
    line.end()


def _end_and_read(run: Run, line: Line, key: str = "key") -> None:
    line.end()
    settle(run, line.session, key)
    read_all(run, line.session, key)
