"""Journeys of one account that need no staging."""

from troth.checking import Run
from troth.spec import Upload

from ..contract import contract
from ..documents import documents
from ..ledger import SETTLING
from ..steps import (
    CONVERSATION_ROUTES,
    COUNT,
    NOTHING,
    QUESTION,
    SHARE,
    SPEND,
    Started,
    adversarial,
    balance,
    council_config,
    debate,
    finish,
    plan,
    poll,
    settle,
    start,
    started,
    touch,
)

ANY_JOB = "job-* stages-move-forward ocr-only-with-files progress-in-range complete-has-* cost-only-*"
MANY_SIDED = (
    "Weigh the data, security, legal, budget, hiring, marketing, product, design, research "
    "and strategy sides of taking our shop abroad"
)
READS = ("getJob", "exportPdf", "exportTxt")


def send_bad_forms(run: Run) -> None:
    run.call("startDebate", {"config": "{}"})
    run.call("startDebate", {"content": QUESTION, "config": "{not json"})
    run.call("autoConfig", {})


@contract.scenario(proves="missing-work-is-404 error-is-detail")
def read_what_is_not_there(run: Run) -> None:
    for route in READS:
        touch(run, route, Started("key", NOTHING, NOTHING))
    run.call("getBalance", key=None)


@contract.scenario(proves="key-cannot-mint-own-keys error-is-detail", needs="write")
def ask_for_a_key_of_ones_own(run: Run) -> None:
    run.call("createOwnKey", {"name": f"troth-{run.uuid()[:8]}"})
    balance(run)


@contract.scenario(proves=f"{ANY_JOB} auto-config-only-* exports-are-real foreign-work-hidden", needs=SPEND)
def follow_a_debate(run: Run) -> None:
    work = finish(run, start(run))
    for key in ("key", "other") if run.can("key:other") else ("key",):
        for route in READS if work.status == "complete" else READS[:1]:
            touch(run, route, work, key)
    run.sleep(1)
    poll(run, work)
    run.need("key:other")


@contract.scenario(proves=f"{ANY_JOB} config-passes-through standard-is-free auto-config-only-*", needs=SPEND)
def plan_and_debate_with_files(run: Run) -> None:
    config = plan(run).get("config")
    first = run.send(debate(run, config, list(documents())))
    # Was it the files or the config?
    poll(run, finish(run, started(first) if first.ok else start(run, config)))


@contract.scenario(proves="bad-input-is-422 error-is-detail", needs=SPEND)
def leave_out_the_content(run: Run) -> None:
    send_bad_forms(run)


@contract.scenario(proves="error-is-detail", needs=f"{SPEND} disposable")
def send_a_file_of_another_kind(run: Run) -> None:
    """The page does not say that it is refused, so it may cost a round."""
    sent = run.send(debate(run, files=[Upload("glazes.csv", b"name,cone\ntenmoku,10\n", "text/csv")]))
    if sent.ok:
        finish(run, started(sent))


@contract.scenario(proves="standard-is-free", needs=f"{SPEND} disposable")
def plan_for_a_question_with_many_sides(run: Run) -> None:
    run.call("autoConfig", {"content": MANY_SIDED})


@contract.scenario(proves="mode-is-the-accounts standard-is-free", needs=SPEND)
def ask_for_the_other_mode(run: Run) -> None:
    mode = "advanced" if run.must("getBalance").get("autoconfig_mode") == "standard" else "standard"
    if not run.call("autoConfig", {"content": QUESTION, "mode": mode, "autoconfig_mode": mode}).ok:
        plan(run)
    balance(run)


@contract.scenario(proves="share-toggles foreign-work-hidden", needs=SHARE)
def share_and_unshare(run: Run) -> None:
    work = finish(run, start(run))
    strangers = CONVERSATION_ROUTES[2:] if run.can("key:other") else ()
    for route in strangers:
        touch(run, route, work, "other")
    link = run.must("shareConversation", conversation_id=work.conversation).get("share_url")
    try:
        run.fetch(link)
    finally:
        touch(run, "unshareConversation", work)
    run.fetch(link)
    touch(run, "unshareConversation", work)


@contract.scenario(proves="refusals-and-reads-are-free", needs="exclusive")
def read_and_be_refused_for_free(run: Run) -> None:
    balance(run)
    read_what_is_not_there(run)
    run.call("listMembers")
    balance(run)
    if run.can(SPEND):
        send_bad_forms(run)
        balance(run)


@contract.scenario(
    proves="council-costs-one standard-is-free quoted-balance-is-true auto-config-only-* refusals-*",
    needs=COUNT,
)
def count_a_councils_rounds(run: Run) -> None:
    balance(run)
    plan(run)
    balance(run)
    work = start(run)
    balance(run)
    finish(run, work, every=0.5)
    run.sleep(SETTLING + 0.1)
    balance(run)
    for route in READS if work.status == "complete" else READS[:1]:
        touch(run, route, work)
    balance(run)


@contract.scenario(proves="adversarial-settles stages-move-forward job-ends-and-stays", needs=COUNT)
def count_an_adversarial_debates_rounds(run: Run) -> None:
    config = council_config(run)
    balance(run)
    exchange = run.send(debate(run, adversarial(config, 3)))
    finish(run, started(exchange))
    settle(run, "key", exchange)
