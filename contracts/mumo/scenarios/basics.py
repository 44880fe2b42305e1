"""The journeys that show the most for the fewest writes. Together they fit the usual budget of 25."""

from troth.checking import Run
from troth.spec import pretty_json

from ..api import HEALTH, LIST, MODELS, PROGRESS, REQUEST_ID, SESSION, SHARE
from ..contract import contract
from ..steps import (
    NO_MODEL,
    SPEND,
    WAIT,
    attempt,
    cheap_models,
    commit,
    count,
    poll_again,
    question,
    read_all,
    ready,
    session_in,
    settle,
    snippets_from,
    start,
    watch,
    write,
)

LIFE = """status-moves-forward estimate-only-in-flight models-partition-panel completion-state-follows-models
views-agree settled-answers-stay model-state-moves-forward progress-* round-end-is-final
rounds-are-consecutive etag-* refund-fits-outcome"""
ARTIFACTS = (
    "quotes-are-verbatim claim-positions takeaway-* confidence-in-range usage-adds-up frozen-fields-null"
)


@contract.scenario(
    needs=SPEND,
    proves=f"""{LIFE} {ARTIFACTS} ack-* request-reads-back unknown-fields-ignored panel-*
    caller-drives-rounds consent-only-narrows api-rounds-are-stamped""",
)
def deliberate_for_two_rounds(run: Run) -> None:
    models = cheap_models(run)
    opening = {
        "prompt": f"  {question(run)} Ünïcode is fine.\n",
        "models": models[:3],
        "rounds": 3,
        "moderator_name": "First moderator",
        "application": "troth",
        "improvement_consent": False,
        "web_search": False,
        "takeaway": True,
        "id": run.uuid(),
        "share_url": "chosen by the caller",
    }
    ack = commit(run, None, opening, headers={REQUEST_ID: run.uuid()})
    session = session_in(ack)
    run.fetch(ack.json["progress_url"], key="key")
    read_all(run, session)
    run.call(LIST)
    first = watch(run, session)
    read_all(run, session)
    steering = {"moderator_name": "Second moderator", "snippets": snippets_from(first), "models": models[-2:]}
    ack = commit(run, session, steering, headers={REQUEST_ID: run.uuid()})
    run.fetch(ack.json["progress_url"], key="key")
    read_all(run, session)
    watch(run, session)
    run.call(LIST)
    run.sleep(1.1)
    read_all(run, session)
    poll_again(run, run.must(PROGRESS, id=session))


@contract.scenario(
    needs=SPEND,
    proves="""replay-returns-cached-ack replay-conflict key-scope one-round-at-a-time curated-panel
    ack-echoes-ids refusal-* error-* retryable-fits-cause takeaway-is-opt-in consent-only-narrows""",
)
def retry_under_one_key(run: Run) -> None:
    key, asked = run.uuid(), {"prompt": question(run), "web_search": False}
    session = start(run, asked, once=key)
    early = attempt(run, session, once=key)
    count(run, session)
    count(run)
    attempt(run, None, pretty_json(dict(reversed(asked.items()))), once=key)
    count(run)
    settle(run, session)
    if not early.ok:
        run.repeat(early)
    run.repeat(early)
    settle(run, session)
    attempt(run, session, once=key)
    count(run, session)


@contract.scenario(
    needs=SPEND,
    proves="""malformed-json blank-prompt-refused retired-fields-refused unknown-models-named error-*
    retryable-fits-cause refusal-changes-nothing issues-name-the-field""",
)
def create_badly(run: Run) -> None:
    known = run.must(MODELS).get("0.id")
    count(run)
    for body in (b'{"prompt": ', {"prompt": 7}, {"prompt": " \t\n"}, {"moderator_model": known}):
        attempt(run, None, body)
    attempt(run, None, {"models": [known, NO_MODEL]})
    count(run)


@contract.scenario(needs=SPEND, proves="wait-returns-session wait-is-marked-deprecated wait-sunset")
def wait_for_rounds(run: Run) -> None:
    session = start(run, **WAIT)
    settle(run, session)
    attempt(run, session, **WAIT)


@contract.scenario(needs=f"{SPEND} publish", proves="share-* takeaway-is-opt-in")
def share_and_go_on(run: Run) -> None:
    session = ready(run, {"moderator_name": "The harbour master"})
    shared = run.must(SHARE, id=session)
    run.call(SESSION, id=session)
    commit(run, session)
    settle(run, session)
    try:
        run.fetch(shared.json["markdown_url"])
    finally:  # the pages may be on an origin that the run may not visit
        run.must(SHARE, id=session)
        run.call(SESSION, id=session)
    for field in ("markdown_url", "share_url", "brief_url"):
        run.fetch(shared.json[field])


@contract.scenario(needs=SPEND, proves="ack-is-prompt")
def time_three_acks(run: Run) -> None:
    for _ in range(3):
        run.together(write(run), run.prepare(HEALTH, key=None))
