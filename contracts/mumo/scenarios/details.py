"""Journeys over the other routes and fields, and in bursts."""

from troth.checking import Run
from troth.spec import Json

from ..api import MODELS, SESSION, SHARE
from ..contract import contract
from ..steps import (
    NO_MODEL,
    SPEND,
    attempt,
    cheap_models,
    commit,
    count,
    ready,
    session_in,
    settle,
    start,
    write,
)

REFUSALS = (
    "malformed-json blank-prompt-refused retired-fields-refused refusal-changes-nothing issues-* error-*"
)


@contract.scenario(needs=SPEND, proves=REFUSALS)
def append_badly(run: Run) -> None:
    session = ready(run, {"moderator_name": "Moderator"})
    snippet = {"type": "keep", "quote": "a", "quoted_model": "b"}
    bodies: list[Json] = [b"{'prompt': 1}", [], {"prompt": "  "}, {"snippets": [snippet]}]
    for body in (*bodies, {"improvement_consent": True}, {"improvement_consent": False}):
        attempt(run, session, body)
    run.call(SESSION, id=session)


@contract.scenario(needs=SPEND, proves=f"{REFUSALS} unknown-models-named")
def create_badly_in_other_ways(run: Run) -> None:
    known = cheap_models(run)[0]
    count(run)
    for body in (
        {"recap_session": True},
        {"recap_session": False},
        {"models": [NO_MODEL, known, f"{NO_MODEL}-2"]},
    ):
        attempt(run, None, body)
    count(run)


@contract.scenario(needs=f"{SPEND} disposable", proves="curated-panel disabled-models-refused cache-*")
def leave_the_panel_to_the_platform(run: Run) -> None:
    run.call(MODELS)
    created = attempt(run)
    run.call(MODELS)
    if created.ok:
        settle(run, session_in(created))


@contract.scenario(needs=SPEND, proves="replay-conflict refusal-changes-nothing")
def change_each_field_of_a_create(run: Run) -> None:
    models, key = cheap_models(run), run.uuid()
    first = commit(run, None, {"rounds": 1, "register": "agent", "improvement_consent": True}, once=key)
    changes: dict[str, Json] = {
        "prompt": "Another question altogether?",
        "rounds": 2,
        "register": "conversational",
        "improvement_consent": False,
        "models": models[:2],
        "reference": "Some notes.",
        "moderator_name": "Moderator",
        "application": "troth",
        "web_search": False,
        "takeaway": True,
    }
    count(run)
    for name, value in changes.items():
        attempt(run, None, first.sent | {name: value}, once=key)
    count(run)


@contract.scenario(
    needs=SPEND, proves="replay-returns-cached-ack replay-conflict request-reads-back takeaway-*"
)
def reuse_the_keys_that_the_server_made(run: Run) -> None:
    created = commit(run, None, {"moderator_name": "Moderator", "models": cheap_models(run)[:2]})
    settle(run, session := session_in(created))
    attempt(run, None, created.sent, once=created.json["idempotency_key"])
    appended = commit(run, session, {"takeaway": True})
    settle(run, session)
    snippet = {"type": "KEEP", "quote": "a", "quoted_model": created.sent["models"][0]}
    for change in ({}, {"takeaway": False}, {"moderator_name": "Another"}, {"snippets": [snippet]}):
        attempt(run, session, appended.sent | change, once=appended.json["idempotency_key"])
        count(run, session)


@contract.scenario(needs=SPEND, proves="one-round-at-a-time rounds-are-consecutive")
def race_appends(run: Run) -> None:
    session = ready(run)
    run.together(*(write(run, session, once=run.uuid()) for _ in range(3)))
    run.call(SESSION, id=session)
    count(run, session)


@contract.scenario(needs=SPEND, proves="ack-echoes-ids")
def use_one_key_on_two_sessions(run: Run) -> None:
    one, other, key = start(run), ready(run), run.uuid()
    settle(run, one)
    attempt(run, other, commit(run, one, once=key).sent, once=key)


@contract.scenario(needs=f"{SPEND} disposable", proves="quotes-* claim-positions usage-adds-up")
def quote_what_nobody_said(run: Run) -> None:
    session = ready(run)
    for model in (NO_MODEL, run.must(SESSION, id=session).json["active_models"][0]):
        snippet = {"type": "EXPLORE", "quote": "Nobody wrote this sentence.", "quoted_model": model}
        if attempt(run, session, {"snippets": [snippet]}).ok:
            settle(run, session)


@contract.scenario(needs=f"{SPEND} publish", proves="share-is-idempotent")
def race_the_first_share(run: Run) -> None:
    run.together(*[run.prepare(SHARE, id=ready(run))] * 3)
