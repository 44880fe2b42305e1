"""Members, their usage and the pool that they share."""

from collections.abc import Iterator
from itertools import pairwise

from troth.checking import Exchange, Finding, History, equal, expect, get_path, holds, parse_timestamp
from troth.patterns import Movement, Observation, Series, Statement, total
from troth.spec import Json

from ..api import MEMBER_ROUTES, TEAM
from ..contract import contract, for_each
from ..views.ledger import quota
from ..views.roster import issues, key_changes, member_of, members_in

ROUNDS, SESSIONS = "usage.rounds_used", "usage.sessions_count"
COUNTS = [f"{name}_{span}" for name in (ROUNDS, SESSIONS) for span in ("total", "this_month")]
ONE_WAY, TWO_WAY = ["email", "usage.last_active_at", *COUNTS[2:]], ["usage.api_keys_count", *COUNTS[:2]]


@contract.promise("members-are-owner-only", cites=TEAM)
def members_are_owner_only(history: History) -> Iterator[Finding]:
    """Each of the five routes about members answers a member's key with 403."""
    for exchange in history.decided(*MEMBER_ROUTES):
        issue = issues(history).get(exchange.caller)
        if issue and exchange.status != 422 and exchange.path.get("member_id", issue.member) == issue.member:
            yield expect(exchange, 403, because=issue.exchange)._replace(cause=exchange.operation)


@contract.promise("member-card-matches-list", cites=TEAM)
def member_card_matches_list(history: History) -> Iterator[Finding]:
    """A member's card says what the list of members says about them."""
    listings = Series(history.ok("listMembers"))
    for card in history.ok("getMember"):
        both = listings.around(card)
        before, after = (members_in(each).get(member_of(card)) for each in both) if both else (None, None)
        if not (both and before and after and isinstance(card.json, dict)):
            continue
        # A figure that is the same before and after has not moved, unless it can go both ways.
        quiet = history.exclusive and not key_changes(history).touching(*both)
        for path in [*ONE_WAY, *TWO_WAY] if quiet else ONE_WAY:
            if _fact(before, path) == _fact(after, path) and (path != "email" or card.get(path)):
                same = _fact(card.json, path) == _fact(before, path)
                yield Observation.of(card).holds(path, same, str(get_path(before, path)), *both)


@for_each(quota.statements, "one-shared-pool", cites=TEAM)
def one_shared_pool(history: History, each: Statement) -> Iterator[Finding]:
    """An owner and a member read one balance, and the member's debates come out of it."""
    by_member = [request for request in each.requests if request.ok and request.caller in issues(history)]
    if by_member or len(each.readers) > 1:
        yield each.adds_up()


@contract.promise("usage-follows-ledger", cites=TEAM)
def usage_follows_ledger(history: History) -> Iterator[Finding]:
    """A member's usage counts the rounds and sessions that they spent, and its figures agree."""
    cards = [each for each in history.ok("getMember") if isinstance(each.get("usage"), dict)]
    for listing in history.ok("listMembers"):
        for entry in members_in(listing).values():
            yield from _agrees(entry, listing)
    for card in cards:
        yield from _agrees(card.json, card)
    paid = {tuple(each.movements): each for each in quota.statements(history)}
    still = [
        each for each in cards if history.exclusive and not quota.movements(history, each).touching(each)
    ]
    for member, own in history.group(member_of, still).items():
        for first, last in pairwise(own):
            between = quota.movements(history, first).begun_between(first, last)
            if not between or not all(_is_debate_of(history, each, member) for each in between):
                continue
            requests = list(dict.fromkeys(each.cause for each in between))
            rounds, sessions = (last.get(path) - first.get(path) for path in COUNTS[::2])
            yield equal("the rise in sessions_count_total", sessions, len(requests), last, *requests, first)
            least, most = total(between)
            wanted = f"a rise of {least} to {most} in rounds_used_total"
            yield holds(least <= rounds <= most, wanted, rounds, last, *requests, first, cause="rounds")
            if statement := paid.get(tuple(between)):
                yield statement.falls_by(rounds, rounds, last, first)


def _agrees(entry: Json, exchange: Exchange) -> Iterator[Finding]:
    for name in (ROUNDS, SESSIONS):
        month, in_all = get_path(entry, f"{name}_this_month"), get_path(entry, f"{name}_total")
        if isinstance(month, int) and isinstance(in_all, int):
            wanted = f"{name}_this_month of {in_all} at most"
            yield holds(month <= in_all, wanted, month, exchange, cause=name)
    for path in ("questions_used", "usage.questions_used"):
        if get_path(entry, path) is not None:
            yield equal(path, get_path(entry, path), get_path(entry, f"{SESSIONS}_total"), exchange)


def _is_debate_of(history: History, movement: Movement, member: str) -> bool:
    """A plan that was paid for, or a debate that failed, may or may not count."""
    issue = issues(history).get(movement.cause.caller)
    free_plan = movement.kind == "inline plan" and not movement.least
    counted = free_plan or (movement.kind in ("council", "adversarial") and movement.least > 0)
    return issue is not None and issue.member == member and counted


def _fact(entry: Json, path: str) -> Json:
    value = get_path(entry, path)
    return int(instant) if path.endswith("_at") and (instant := parse_timestamp(value)) else value
