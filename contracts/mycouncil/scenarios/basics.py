"""Journeys of one account that need no staging."""

from troth.checking import Run
from troth.spec import Upload

from ..api import SETTLING
from ..contract import contract
from ..documents import documents
from ..promises.access import owners
from ..steps import (
    ANY_JOB,
    COUNT,
    QUESTION,
    READS,
    SHARE,
    SPEND,
    Started,
    adversarial,
    balance,
    council_config,
    debate,
    finish,
    plain_body,
    plan,
    settle,
    start,
    started,
    touch,
)

MANY_SIDED = (
    "Weigh the data, security, legal, budget, hiring, marketing, product, design, research "
    "and strategy sides of taking our shop abroad"
)


def read_work(run: Run, work: Started) -> None:
    for route in READS if work.status == "complete" else READS[:1]:
        touch(run, route, work)


def send_bad_forms(run: Run) -> None:
    run.call("startDebate", {"config": "{}"})
    run.call("startDebate", {"content": QUESTION, "config": "{not json"})
    run.call("autoConfig", {})


@contract.scenario(proves="key-cannot-mint-own-keys error-is-detail", needs="write")
def ask_for_a_key_of_ones_own(run: Run) -> None:
    run.call("createOwnKey", plain_body(run, "createOwnKey"))
    balance(run)


@contract.scenario(
    proves=f"{ANY_JOB} ocr-* config-passes-* standard-* auto-config-* exports-* foreign-*", needs=SPEND
)
def plan_and_debate_with_files(run: Run) -> None:
    config = plan(run).get("config")
    sent = run.send(debate(run, config, list(documents())))
    if not sent.ok:
        sent = run.send(debate(run, config))  # to show whether it was the files or the config
    read_work(run, finish(run, started(sent)))
    owners.intrude(run, sent)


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


@contract.scenario(proves="share-toggles", needs=SHARE)
def share_and_unshare(run: Run) -> None:
    work = finish(run, start(run))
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
    read_work(run, Started("key", run.uuid(), run.uuid(), "complete"))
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
    read_work(run, work)
    balance(run)


@contract.scenario(proves="adversarial-settles stages-move-forward job-ends-and-stays", needs=COUNT)
def count_an_adversarial_debates_rounds(run: Run) -> None:
    config = council_config(run)
    balance(run)
    exchange = run.send(debate(run, adversarial(config, 3)))
    finish(run, started(exchange))
    settle(run, "key", exchange)
