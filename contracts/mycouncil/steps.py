"""The requests that scenarios and moves are made of."""

from dataclasses import dataclass
from typing import Any

from troth.checking import Exchange, PlannedCall, Run, Skip, get_path
from troth.patterns import accounts, key_of
from troth.spec import Json, encode_json

from .api import SETTLING
from .views.debates import ADVERSARIAL, COUNCIL, ENDINGS
from .views.roster import id_of, members_in

SPEND = "write spend"
COUNT = f"{SPEND} exclusive"
SHARE = f"{SPEND} publish delete"
KEYS = "write delete"
ROUNDS, MODE = "setting:questions_remaining", "setting:autoconfig_mode"
ANY_JOB = "job-* stages-move-forward progress-in-range complete-has-* cost-only-*"
READS = ("getJob", "exportPdf", "exportTxt")

# A PDF's standard fonts lack the letters of the town's name.
QUESTION = "Should a small pottery in Суздаль replace its gas kiln with an electric one"
LONGEST_JOB = 300  # seconds, unless the user says otherwise


@dataclass
class Started:
    key: str
    job: str
    conversation: str
    status: str = ""


@dataclass
class Team:
    owner: str
    member: str


@dataclass
class MemberKey:
    team: Team
    id: str
    key: str

    @property
    def path(self) -> dict[str, Json]:
        return {"member_id": self.team.member, "key_id": self.id}


def name_sent(exchange: Exchange) -> str:
    return str(get_path(exchange.sent, "name") or "")


def plain_body(run: Run, operation: str) -> Json:
    return {"name": f"troth-{run.uuid()[:8]}"} if operation.endswith("Key") else {"content": QUESTION}


def balance(run: Run, key: str = "key") -> int:
    return int(run.must("getBalance", key=key).get("questions_remaining"))


def plan(run: Run, **options: Any) -> Exchange:
    return run.must("autoConfig", {"content": QUESTION}, **options)


def council_config(run: Run, key: str = "key") -> Json:
    config = plan(run, key=key).get("config")
    return config | {"session_type": COUNCIL} if config.get("session_type", COUNCIL) != COUNCIL else config


def adversarial(config: Json, rounds: int) -> Json:
    """The page shows no whole config, so this is a planner's with the two fields that it does name."""
    settings = (config.get("adf_settings") or {}) | {"max_rounds": rounds}
    return config | {"session_type": ADVERSARIAL, "adf_settings": settings}


def debate(run: Run, config: Json = None, files: Json = None, **options: Any) -> PlannedCall:
    form = {"content": QUESTION, "config": config and encode_json(config).decode(), "files": files}
    return run.prepare("startDebate", {name: value for name, value in form.items() if value}, **options)


def started(exchange: Exchange) -> Started:
    if not (exchange.ok and exchange.get("job_id")):
        raise Skip(f"a debate could not be started: {exchange}")
    return Started(key_of(exchange), str(exchange.get("job_id")), str(exchange.get("conversation_id")))


def start(run: Run, config: Json = None, files: Json = None, **options: Any) -> Started:
    return started(run.send(debate(run, config, files, **options)))


def poll(run: Run, work: Started) -> bool:
    """Whether the job is over."""
    exchange = run.call("getJob", key=work.key, job_id=work.job)
    if exchange.refused:
        raise Skip(f"a job could not be polled: {exchange}")
    work.status = str(exchange.get("status"))
    return work.status in ENDINGS


def finish(run: Run, work: Started, every: float = 0.15) -> Started:
    if work.status not in ENDINGS:
        run.until(lambda: poll(run, work), LONGEST_JOB, every)
    return work


def settle(run: Run, key: str, *starts: Exchange) -> int:
    """See the admitted debates to their end, wait for what may trail it, and read the balance."""
    works = [finish(run, started(each), every=0.5) for each in starts if each.ok]
    trailing = any(each.status == 500 or (each.ok and each.get("session_type") != COUNCIL) for each in starts)
    if trailing or any(work.status == "failed" for work in works):
        run.sleep(SETTLING + 0.1)
    return balance(run, key)


def touch(run: Run, route: str, work: Started, key: str | None = None) -> Exchange:
    """Call a route that names a job or its conversation."""
    path = {"job_id": work.job} if route == "getJob" else {"conversation_id": work.conversation}
    return run.call(route, key=key or work.key, path=path)


def find_team(run: Run) -> Team:
    """An owner among the user's keys, and of their members the one with the most room for keys."""
    for owner in accounts(run):
        listing = run.call("listMembers", key=owner)
        if listing.ok and (members := members_in(listing)):
            least_used = min(members, key=lambda each: get_path(members[each], "usage.api_keys_count") or 0)
            return Team(owner, least_used)
    raise Skip("the key of an owner whose team has an active member")


def about(run: Run, route: str, team: Team) -> Exchange:
    return run.call(route, key=team.owner, member_id=team.member)


def new_key(run: Run, team: Team) -> PlannedCall:
    body = plain_body(run, "createMemberKey")
    return run.prepare("createMemberKey", body, key=team.owner, member_id=team.member)


def issue(run: Run, team: Team, call: PlannedCall | None = None) -> MemberKey:
    exchange = run.send(call or new_key(run, team))
    if not (exchange.ok and (key_id := id_of(exchange.json, "key")) and exchange.get("raw_key")):
        raise Skip(f"a key could not be issued for the member: {exchange}")
    return MemberKey(team, key_id, exchange.get("raw_key"))


def revoke(run: Run, issued: MemberKey) -> Exchange:
    return run.call("revokeMemberKey", key=issued.team.owner, path=issued.path)


def race_plans(run: Run, room: int) -> None:
    run.stage(autoconfig_mode="advanced", questions_remaining=room)
    balance(run)
    run.together(*[run.prepare("autoConfig", {"content": QUESTION})] * (room + 2))


def race_councils(run: Run, room: int) -> None:
    config = council_config(run)
    run.stage(questions_remaining=room)
    balance(run)
    settle(run, "key", *run.together(*[debate(run, config)] * (room + 2)))
