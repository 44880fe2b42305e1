"""Journeys of an owner and a member. The member acts through a key that the run issues, and revokes."""

from troth.checking import Run, Unmet

from ..contract import contract
from ..promises.member_keys import MOST_KEYS
from ..steps import (
    COUNT,
    KEYS,
    MemberKey,
    Team,
    about,
    adversarial,
    balance,
    council_config,
    debate,
    find_team,
    issue,
    new_key,
    revoke,
    settle,
)
from ..views.roster import entries


def inspect(run: Run, team: Team) -> None:
    """A card between two of each list, so that a change by someone else would show."""
    run.call("listMembers", key=team.owner)
    for route in ("listMemberKeys", "getMember", "listMemberKeys"):
        about(run, route, team)
    run.call("listMembers", key=team.owner)


def overreach(run: Run, issued: MemberKey) -> None:
    member = Team(issued.key, issued.team.member)
    run.call("listMembers", key=issued.key)
    about(run, "getMember", member)
    about(run, "listMemberKeys", member)
    run.send(new_key(run, member))
    revoke(run, issued, issued.key)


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
    run.call("createOwnKey", {"name": f"troth-{run.uuid()[:8]}"}, key=issued.key)
    overreach(run, issued)
    revoke(run, issued)
    run.call("getBalance", key=issued.key)
    inspect(run, team)


@contract.scenario(proves="five-active-keys", needs=KEYS, alone=True)
def issue_keys_up_to_the_cap(run: Run) -> None:
    team, issued = find_team(run), list[MemberKey]()

    def count() -> int:
        return len(entries(about(run, "listMemberKeys", team).json))

    def has_room() -> bool:
        try:
            issued.append(issue(run, team))
        except Unmet:
            return False
        finally:
            count()
        return True

    # One past the sixth, to tell a cap that is off by one from no cap.
    if all(has_room() for _ in range(max(MOST_KEYS + 2 - count(), 1))):
        raise Unmet("a server that caps a member's keys, which the page does not demand")
    if not issued:
        raise Unmet("a member with room for one more key")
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
