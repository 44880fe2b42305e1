"""Journeys of an owner and a member. The member acts through a key that the run issues, and revokes."""

from troth.checking import Run, Skip
from troth.patterns import try_every_way

from ..api import MEMBER_ROUTES
from ..contract import contract
from ..promises.access import owners
from ..promises.member_keys import MAX_KEYS, keys
from ..steps import (
    COUNT,
    KEYS,
    SPEND,
    MemberKey,
    Team,
    about,
    adversarial,
    balance,
    council_config,
    debate,
    find_team,
    finish,
    issue,
    new_key,
    plain_body,
    revoke,
    settle,
    started,
)
from ..views.roster import entries


def inspect(run: Run, team: Team) -> None:
    """A card between two of each list, so that a change by someone else would show."""
    run.call("listMembers", key=team.owner)
    for route in ("listMemberKeys", "getMember", "listMemberKeys"):
        about(run, route, team)
    run.call("listMembers", key=team.owner)


@contract.scenario(
    proves="member-card-* usage-follows-ledger issued-key-is-listed raw-key-shown-once", alone=True
)
def read_the_team(run: Run) -> None:
    inspect(run, find_team(run))


@contract.scenario(
    proves="raw-key-* issued-key-* revoked-key-* members-are-owner-only member-card-* key-cannot-*",
    needs=KEYS,
    alone=True,
)
def issue_and_revoke_a_key(run: Run) -> None:
    issued = issue(run, team := find_team(run))
    inspect(run, team)
    run.call("getBalance", key=issued.key)
    run.call("createOwnKey", plain_body(run, "createOwnKey"), key=issued.key)
    try_every_way(run, MEMBER_ROUTES, issued.key, path=issued.path, body=plain_body)
    revoke(run, issued)
    keys.try_everything(run, issued.key, issued.path)
    inspect(run, team)


@contract.scenario(proves="five-active-keys", needs=KEYS, alone=True)
def issue_keys_up_to_the_cap(run: Run) -> None:
    team, issued = find_team(run), list[MemberKey]()

    def count() -> int:
        return len(entries(about(run, "listMemberKeys", team).json))

    def has_room() -> bool:
        try:
            issued.append(issue(run, team))
        except Skip:
            return False
        finally:
            count()
        return True

    # One past the sixth, to tell a cap that is off by one from no cap.
    if all(has_room() for _ in range(max(MAX_KEYS + 2 - count(), 1))):
        raise Skip("a server that caps a member's keys, which the page does not demand")
    if not issued:
        raise Skip("a member with room for one more key")
    revoke(run, issued.pop())
    count()
    if has_room():
        revoke(run, issued.pop())
        run.together(*(new_key(run, team) for _ in range(3)))
        count()


@contract.scenario(proves="one-shared-pool usage-follows-ledger", needs=f"{COUNT} {KEYS}")
def debate_as_a_member(run: Run) -> None:
    member = issue(run, team := find_team(run)).key
    config = council_config(run, team.owner)
    about(run, "getMember", team)
    balance(run, member)
    # A free account has ten rounds for the whole run.
    plenty = balance(run, team.owner) >= 4
    for each in [config, *[adversarial(config, 3)] * plenty]:
        settle(run, team.owner, run.send(debate(run, each, key=member)))
        about(run, "getMember", team)
    balance(run, member)
    inspect(run, team)


@contract.scenario(proves="raw-key-* issued-key-*", needs=KEYS, alone=True)
def issue_two_keys_of_one_name(run: Run) -> None:
    call = new_key(run, team := find_team(run))
    for issued in [issue(run, team, call), issue(run, team, call)]:
        run.call("getBalance", key=issued.key)
    inspect(run, team)


@contract.scenario(proves="foreign-work-hidden", needs=f"{SPEND} {KEYS} accounts keys")
def pry_with_a_members_key(run: Run) -> None:
    sent = run.send(debate(run, key=run.add_account()[1]))
    finish(run, started(sent))
    owners.intrude(run, sent, issue(run, find_team(run)).key)
