"""The requests that scenarios and moves are made of."""

from dataclasses import dataclass
from typing import Any

from troth._gate.destinations import ACCOUNTS
from troth._json import Json, encode
from troth.checking import Call, Exchange, Run, Unmet, dig

from .ledger import SETTLING
from .views.debates import ADVERSARIAL, COUNCIL, ENDINGS
from .views.roster import id_of, members_in

SPEND = "write spend"
COUNT = f"{SPEND} exclusive"
SHARE = f"{SPEND} publish delete"
KEYS = "write delete"

# A PDF's standard fonts lack the letters of the town's name.
QUESTION = "Should a small pottery in Суздаль replace its gas kiln with an electric one"
NOTHING = "7c2e4b91-d05a-4f68-a3b7-18e9c6f40d52"  # drawn at random for this file, so that it names nothing
CONVERSATION_ROUTES = ("exportPdf", "exportTxt", "shareConversation", "unshareConversation")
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


def key_of(exchange: Exchange) -> str:
    roles = {account: role for role, account in ACCOUNTS.items()}
    return roles.get(exchange.account or "") or exchange.caller or "key"


def name_sent(exchange: Exchange) -> str:
    return str(dig(exchange.sent, "name") or "")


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


def debate(run: Run, config: Json = None, files: Json = None, **options: Any) -> Call:
    form = {"content": QUESTION, "config": config and encode(config).decode(), "files": files}
    return run.prepare("startDebate", {name: value for name, value in form.items() if value}, **options)


def started(exchange: Exchange) -> Started:
    if not (exchange.ok and exchange.get("job_id")):
        raise Unmet(f"a debate could not be started: {exchange}")
    return Started(key_of(exchange), str(exchange.get("job_id")), str(exchange.get("conversation_id")))


def start(run: Run, config: Json = None, files: Json = None, **options: Any) -> Started:
    return started(run.send(debate(run, config, files, **options)))


def poll(run: Run, work: Started) -> bool:
    """Whether the job is over."""
    exchange = run.call("getJob", key=work.key, job_id=work.job)
    if exchange.refused:
        raise Unmet(f"a job could not be polled: {exchange}")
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
    for owner in ("key", "other") if run.can("key:other") else ("key",):
        listing = run.call("listMembers", key=owner)
        if listing.ok and (members := members_in(listing)):
            return Team(owner, min(members, key=lambda each: dig(members[each], "usage.api_keys_count") or 0))
    raise Unmet("the key of an owner whose team has an active member")


def about(run: Run, route: str, team: Team) -> Exchange:
    return run.call(route, key=team.owner, member_id=team.member)


def new_key(run: Run, team: Team, key: str | None = None) -> Call:
    name = {"name": f"troth-{run.uuid()[:8]}"}
    return run.prepare("createMemberKey", name, key=key or team.owner, member_id=team.member)


def issue(run: Run, team: Team) -> MemberKey:
    exchange = run.send(new_key(run, team))
    if not (exchange.ok and (key_id := id_of(exchange.json, "key")) and exchange.get("raw_key")):
        raise Unmet(f"a key could not be issued for the member: {exchange}")
    return MemberKey(team, key_id, exchange.get("raw_key"))


def revoke(run: Run, issued: MemberKey, key: str | None = None) -> Exchange:
    team = issued.team
    return run.call("revokeMemberKey", key=key or team.owner, member_id=team.member, key_id=issued.id)
