"""Scenarios over the socket."""

from troth.checking import Run

from ..api import GET
from ..client import Client, chunked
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
    client = Client(run, config({"max_session_seconds": 600}, greeting=GREETING))
    client.hear_out()
    read_all(run, client.session)
    client.send("send-context", content="The caller is looking at the timetable.")
    client.linger()
    client.say("When does the next ferry leave?")
    for message in BAD_MESSAGES:
        client.socket.send(message)
        client.ping()
    text = chunked(run.uuid(), {"type": "send-text", "content": "And to Åland, with a 🚲?"})
    for pair in zip(text, chunked(run.uuid(), {"type": "ping"}), strict=True):
        for chunk in pair:
            client.socket.send(chunk)
    client.hear_out()
    client.expect("pong")
    for _ in range(2):
        client.speak()
    client.end()
    read_all(run, client.session)
    settle(run, client.session)
    read_all(run, client.session)
    download(run, client.session)


@contract.scenario(
    proves="server-tool-* only-declared-* silent-agent-* storage-flags-* final-* good-message-* socket-*",
    needs=SPEND,
)
def use_tools_in_silence(run: Run) -> None:
    client = Client(run, config({"store_recording": False}, tools=[LOOK_UP, SEARCH], audio={"output": False}))
    client.say("Call look_up_order for the short form of order 41.")
    client.say("Use web_search to find today's tides.")
    client.speak()
    _end_and_read(run, client)


@contract.scenario(proves="greeting-once silent-session-has-no-usage", needs=SPEND)
def keep_quiet_and_resume(run: Run) -> None:
    client = Client(run)
    client.linger()
    _end_and_read(run, client)
    client = Client(run, config({"experimental": {"resume_session_id": client.session}}, greeting=GREETING))
    client.linger()
    client.end()


@contract.scenario(proves="silence-hooks", needs=SPEND)
def leave_silences(run: Run) -> None:
    hooks = [
        hook({"type": "say", "text": "Are you there?"}, max_count=2),
        hook({"type": "say", "text": "Hello?"}, max_count=1, reset_mode="on_user_speech"),
    ]
    client = Client(run, config(hooks=hooks))
    for _ in range(3):
        client.expect("user-speech-timeout")
    client.linger(2.5)
    client.send("send-text", content="Still here.")
    client.ping()
    client.expect("user-speech-timeout")
    client.linger(2.5)
    client.end()


@contract.scenario(proves="silence-hooks", needs=SPEND)
def be_hung_up_on(run: Run) -> None:
    hang_up = hook({"type": "end_call", "farewell": "Goodbye."}, timeout_seconds=2, max_count=1)
    client = Client(run, config(hooks=[hang_up]))
    if client.expect("user-speech-timeout"):
        client.expect()
    client.ping()
    client.end()


@contract.scenario(proves="delegation-round-trip provider-reads-back live-model-*", needs=SPEND)
def take_a_delegation(run: Run) -> None:
    client = Client(run, config(model={"provider": "openai_live", "delegation": "client"}))
    client.send("send-image", **PIXEL)
    client.send("send-text", content="Look up my order and tell me where it is.")
    # The agent may say something while it hands the work over, or nothing.
    awaited = ("delegation-created", "ASSISTANT turn-complete")
    events = [client.expect(*awaited), client.expect(*awaited, wait_long=False)]
    if handed := next((each for each in events if each and "delegation_id" in each), None):
        answering = {"delegation_id": handed["delegation_id"]}
        client.send("delegation-append", channel="thinking", content=THINKING, **answering)
        client.linger()
        client.send("delegation-append", channel="commentary", content="It is out for delivery.", **answering)
        client.hear_out()
    client.end()
    run.call(GET, session_id=client.session)


@contract.scenario(proves="socket-* good-message-* ping-pong delegation-*", needs=f"{SPEND} disposable")
def send_the_rarer_messages(run: Run) -> None:
    client = Client(run)
    client.say("Look up my order and tell me where it is.")
    job = {"job_id": run.uuid(), "tool_name": LOOK_UP["name"]}
    for kind, fields in (
        ("connect-timings", {"request_ms": 40, "ready_ms": 300}),
        ("mute", {"muted": True}),
        ("mute", {"muted": False}),
        ("send-image", PIXEL),
        ("tool_job_result", job | {"status": "completed", "summary": "It has shipped."}),
        ("tool_job_result", job | {"status": "failed", "error": "The depot did not answer."}),
    ):
        client.send(kind, **fields)
        client.ping()
    client.end()


@contract.scenario(proves="socket-* good-message-* ping-pong", needs=f"{SPEND} clock")
def leave_an_envelope_unfinished(run: Run) -> None:
    client = Client(run)
    client.socket.send(chunked(run.uuid(), {"type": "ping"})[0])
    client.ping()
    run.advance(45)
    client.ping()
    client.end()


@contract.scenario(proves="storage-flags-narrow", needs=f"{SPEND} disposable")
def override_the_storage_flag(run: Run) -> None:
    show_settings(run)
    for flags in (
        {"store_recording": False, "store_transcript": True},
        {"store_transcript": False},
        {"store_audio": False},
    ):
        client = Client(run, config(flags))
        client.say("Is this kept?")
        _end_and_read(run, client)


@contract.scenario(
    proves="storage-flags-narrow", needs=f"{SPEND} accounts setting:audio_consent setting:transcript_consent"
)
def ask_for_more_than_the_consent(run: Run) -> None:
    _, key = run.add_account(audio_consent=False, transcript_consent=False)
    client = Client(run, config({"store_audio": True, "store_transcript": True}), key)
    client.say("Is this kept?")
    _end_and_read(run, client, key)


@contract.scenario(
    proves="unavailable-tools-reported cap-only-shortens", needs=f"{SPEND} accounts setting:unavailable_tools"
)
def ask_for_what_is_not_to_be_had(run: Run) -> None:
    account, key = run.add_account(unavailable_tools=[SEARCH["kind"], "examine_image"])
    run.view(account)
    tools = [SEARCH, LOOK_UP, {"kind": "examine_image"}]
    client = Client(run, config({"max_session_seconds": 14_400}, tools=tools), key)
    client.say("Use web_search to find today's tides.")
    client.end()


@contract.scenario(proves="config-then-ready", needs=SPEND)
def launch_a_stored_agent(run: Run) -> None:
    names = [run.values["agent"]] if "agent" in run.values else show_settings(run).get("catalog_agents")
    for name in (names or [])[:1]:
        Client(run, config(type="catalog", name=name)).end()


@contract.scenario(proves="session-state-is-whole", needs=f"{SPEND} accounts setting:script")
def follow_the_state(run: Run) -> None:
    _, key = run.add_account(script=[{"state": {"stage": "booking"}}, {"state": {"guests": 2}}])
    client = Client(run, key=key)
    client.say("A table, please.")
    client.say("For two.")
    client.end()


@contract.scenario(proves="envelopes-reassemble", needs=f"{SPEND} disposable")
def hear_the_longest_greeting(run: Run) -> None:
    """Its transcript is too large for one message, so a server has to chunk it of its own accord."""
    client = Client(run, config(greeting="🚲" * 4000))
    client.hear_out()
    client.end()


@contract.scenario(proves="envelopes-reassemble", needs=f"{SPEND} fault:chunked")
def receive_chunks(run: Run) -> None:
    client = Client(run, config(greeting="Välkommen ⚓ to the harbour."), fault="chunked")
    client.hear_out()
    client.say("Thank you.")
    client.end()


@contract.scenario(
    proves="fatal-error-ends-session silent-session-has-no-usage", needs=f"{SPEND} fault:fatal-error"
)
def meet_a_fatal_error(run: Run) -> None:
    client = Client(run, config(greeting=GREETING), fault="fatal-error")
    client.hear_out()
    for _ in range(2):
        client.say("Hello?")
    client.socket.close()
    settle(run, client.session)
    read_all(run, client.session)


@contract.scenario(proves="fatal-error-ends-session", needs=f"{SPEND} fault:turn-error")
def lose_one_turn(run: Run) -> None:
    client = Client(run, fault="turn-error")
    for _ in range(2):
        client.say("Hello?")
    _end_and_read(run, client)


@contract.scenario(proves="fatal-error-ends-session config-then-ready", needs=f"{SPEND} fault:reconnecting")
def sit_through_a_reconnection(run: Run) -> None:
    client = Client(run, fault="reconnecting")
    client.say("Hello?")
    client.ping()
    client.end()


def _end_and_read(run: Run, client: Client, key: str = "key") -> None:
    client.end()
    settle(run, client.session, key)
    read_all(run, client.session, key)
