"""The state machine. A conversation is touched only once it is complete: the page is silent on the rest."""

from troth.checking import Made, Run, Unmet

from . import steps
from .documents import documents
from .hooks import contract
from .steps import COUNT, KEYS, QUESTION, SHARE, SPEND, MemberKey, Started

EITHER = [False, True]
READS = ["getJob", "exportPdf", "exportTxt"]
PAUSE = 2  # seconds before the first poll, which is enough for a quick job to need no second one


def completed(run: Run, work: Started) -> Started:
    if work.status != "complete":
        run.sleep(PAUSE)
    if steps.finish(run, work, every=1).status != "complete":
        raise Unmet("the debate failed")
    return work


@contract.move(makes="debate", proves="job-* ocr-* auto-config-only-*", needs=SPEND, files=EITHER)
def start_a_debate(run: Run, files: bool) -> Started:
    return steps.start(run, files=list(documents()) if files else None)


@contract.move(makes="debate", proves="error-only-*", needs=f"{SPEND} fault:job-fails")
def start_a_doomed_debate(run: Run) -> Started:
    return steps.start(run, fault="job-fails")


@contract.move(proves="job-* stages-* cost-only-*", work=Made("debate"), pause=[0, 0.3, PAUSE])
def poll(run: Run, work: Started, pause: float) -> None:
    run.sleep(pause)
    steps.poll(run, work)


@contract.move(proves="exports-are-real job-ends-and-stays", work=Made("debate"), route=READS[1:])
def export(run: Run, work: Started, route: str) -> None:
    steps.touch(run, route, completed(run, work))
    steps.poll(run, work)


@contract.move(makes="shared", proves="share-toggles", needs=SHARE, work=Made("debate"))
def share(run: Run, work: Started) -> tuple[Started, str]:
    link = run.must("shareConversation", conversation_id=completed(run, work).conversation).get("share_url")
    run.fetch(link)
    return work, link


@contract.move(proves="share-toggles", needs=SHARE, shared=Made("shared"))
def unshare(run: Run, shared: tuple[Started, str]) -> None:
    steps.touch(run, "unshareConversation", shared[0])
    run.fetch(shared[1])


@contract.move(proves="foreign-work-hidden", needs="key:other", work=Made("debate"), route=READS)
def pry(run: Run, work: Started, route: str) -> None:
    steps.touch(run, route, work if route == "getJob" else completed(run, work), "other")


@contract.move(proves="foreign-work-hidden share-toggles", needs=f"{SHARE} key:other", shared=Made("shared"))
def meddle_with_a_link(run: Run, shared: tuple[Started, str]) -> None:
    steps.touch(run, "unshareConversation", shared[0], "other")
    run.fetch(shared[1])


@contract.move(
    proves="council-* adversarial-* empty-quota-* standard-* advanced-costs-one quoted-* refusals-*",
    needs=COUNT,
    what=["plan", "council", "two councils", "adversarial", "bad config"],
)
def spend_and_count(run: Run, what: str) -> None:
    config = steps.adversarial(steps.council_config(run), 2) if what == "adversarial" else None
    calls = {
        "plan": [run.prepare("autoConfig", {"content": QUESTION})],
        "two councils": [steps.debate(run)] * 2,
        "bad config": [run.prepare("startDebate", {"content": QUESTION, "config": "{"})],
    }.get(what, [steps.debate(run, config)])
    steps.balance(run)
    steps.settle(run, "key", *(each for each in run.together(*calls) if each.operation == "startDebate"))


@contract.move(
    needs="setting:questions_remaining setting:autoconfig_mode",
    rounds=[2, 1, 20],
    mode=["standard", "advanced"],
)
def change_the_plan(run: Run, rounds: int, mode: str) -> None:
    run.stage(questions_remaining=rounds, autoconfig_mode=mode)


@contract.move(makes="key", proves="raw-key-* issued-key-*", needs=KEYS)
def issue_a_key(run: Run) -> MemberKey:
    return steps.issue(run, steps.find_team(run))


@contract.move(proves="revoked-key-is-dead", needs=KEYS, issued=Made("key"), twice=EITHER)
def revoke_a_key(run: Run, issued: MemberKey, twice: bool) -> None:
    for _ in range(1 + twice):
        steps.revoke(run, issued)
    run.call("getBalance", key=issued.key)


@contract.move(proves="raw-key-* issued-key-* members-are-owner-only", issued=Made("key"))
def use_a_key(run: Run, issued: MemberKey) -> None:
    run.call("getBalance", key=issued.key)
    steps.about(run, "listMemberKeys", issued.team)
    run.call("listMemberKeys", key=issued.key, member_id=issued.team.member)
