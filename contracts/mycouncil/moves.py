"""The state machine. It has few moves with many choices, so that a walk soon returns to the same thing.

A conversation is touched only once it is complete: the page is silent on one that is not.
"""

from typing import NamedTuple

from troth.checking import Made, Run, Skip

from . import steps
from .contract import contract
from .documents import documents
from .steps import ANY_JOB, COUNT, KEYS, MODE, QUESTION, READS, ROUNDS, SHARE, SPEND, MemberKey, Started

PAUSE = 2  # seconds before the first poll, which is enough for a quick job to need no second one


class Link(NamedTuple):
    work: Started
    url: str


def completed(run: Run, work: Started) -> Started:
    if work.status != "complete":
        run.sleep(PAUSE)
    if steps.finish(run, work, every=1).status != "complete":
        raise Skip("the debate failed")
    return work


@contract.move(makes="debate", proves=ANY_JOB, needs=SPEND, kind=["plain", "with files", "doomed"])
def start_a_debate(run: Run, kind: str) -> Started:
    files = list(documents()) if kind == "with files" else None
    return steps.start(run, files=files, fault="job-fails" if kind == "doomed" else None)


@contract.move(
    proves=f"{ANY_JOB} exports-are-real foreign-work-hidden",
    work=Made("debate"),
    route=["getJob", *READS],
    key=["key", "key", "other"],
    pause=[0, 0.3, PAUSE],
)
def read_a_debate(run: Run, work: Started, route: str, key: str, pause: float) -> None:
    run.sleep(pause)
    steps.touch(run, route, work if route == "getJob" else completed(run, work), key)


@contract.move(makes="link", proves="share-toggles", needs=SHARE)
def share_a_new_debate(run: Run) -> Link:
    work = completed(run, steps.start(run))
    link = Link(work, run.must("shareConversation", conversation_id=work.conversation).get("share_url"))
    run.fetch(link.url)
    return link


@contract.move(proves="share-toggles", needs=SHARE, link=Made("link"), on=[False, True])
def toggle_a_link(run: Run, link: Link, on: bool) -> None:
    toggle = steps.touch(run, "shareConversation" if on else "unshareConversation", link.work)
    for url in dict.fromkeys([link.url, toggle.get("share_url") or link.url]):
        run.fetch(url)


@contract.move(proves="share-toggles foreign-work-hidden", needs=f"{SHARE} key:other", link=Made("link"))
def meddle_with_a_link(run: Run, link: Link) -> None:
    steps.touch(run, "unshareConversation", link.work, "other")
    run.fetch(link.url)


@contract.move(proves="foreign-work-hidden", needs="key:other", link=Made("link"), route=READS)
def pry_into_a_shared_debate(run: Run, link: Link, route: str) -> None:
    steps.touch(run, route, link.work, "other")


@contract.move(
    proves="council-* adversarial-* empty-quota-* standard-* advanced-costs-one quoted-* refusals-*",
    needs=COUNT,
    what=["plan", "council", "two councils", "adversarial", "bad config"],
    rounds=[None, 2, 1, 0],
    mode=["standard", "advanced"],
)
def spend_and_count(run: Run, what: str, rounds: int | None, mode: str) -> None:
    config = steps.adversarial(steps.council_config(run), 2) if what == "adversarial" else None
    calls = {
        "plan": [run.prepare("autoConfig", {"content": QUESTION})],
        "two councils": [steps.debate(run)] * 2,
        "bad config": [run.prepare("startDebate", {"content": QUESTION, "config": "{"})],
    }.get(what, [steps.debate(run, config)])
    if staged := rounds is not None and run.can([ROUNDS, MODE]):
        run.stage(questions_remaining=rounds, autoconfig_mode=mode)
    steps.balance(run)
    steps.settle(run, "key", *(each for each in run.together(*calls) if each.operation == "startDebate"))
    if staged:
        run.stage(questions_remaining=100)  # for the moves to come


@contract.move(makes="key", proves="raw-key-* issued-key-*", needs=KEYS)
def issue_a_key(run: Run) -> MemberKey:
    return steps.issue(run, steps.find_team(run))


@contract.move(proves="revoked-key-is-dead", needs=KEYS, issued=Made("key"), twice=[False, True])
def revoke_a_key(run: Run, issued: MemberKey, twice: bool) -> None:
    for _ in range(1 + twice):
        steps.revoke(run, issued)
    run.call("getBalance", key=issued.key)


@contract.move(proves="raw-key-* issued-key-* members-are-owner-only", issued=Made("key"))
def use_a_key(run: Run, issued: MemberKey) -> None:
    run.call("getBalance", key=issued.key)
    steps.about(run, "listMemberKeys", issued.team)
    run.call("listMemberKeys", key=issued.key, member_id=issued.team.member)
