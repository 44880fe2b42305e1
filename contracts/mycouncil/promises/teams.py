"""Members, their usage and the pool that they share."""

from collections.abc import Iterator
from itertools import pairwise

from troth._json import Json
from troth.checking import Exchange, Finding, History, dig, equal, expect, holds, moment

from ..api import TEAM
from ..contract import contract
from ..ledger import Movement, costs, movements, statements
from ..order import Spans
from ..views.roster import KEY_CHANGES, issues, key_changes, member_of, members_in

MEMBER_ROUTES = ("listMembers", "getMember", "listMemberKeys", *KEY_CHANGES)
ROUNDS, SESSIONS = "usage.rounds_used", "usage.sessions_count"
COUNTS = [f"{name}_{span}" for name in (ROUNDS, SESSIONS) for span in ("total", "this_month")]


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
    listings = Spans(history.ok("listMembers"))
    for card in history.ok("getMember"):
        both = listings.around(card)
        before, after = (members_in(each).get(member_of(card)) for each in both) if both else (None, None)
        if not (both and before and after and isinstance(card.json, dict)):
            continue
        # A figure that is the same before and after has not moved, unless it can go both ways.
        quiet = history.exclusive and not key_changes(history).touch(*both)
        fixed = ["usage.api_keys_count", *COUNTS[:2]] * quiet + [
            "email",
            "usage.last_active_at",
            *COUNTS[2:],
        ]
        paths = [p for p in fixed if _fact(before, p) == _fact(after, p) and (p != "email" or card.get(p))]
        wrong = [path for path in paths if _fact(card.json, path) != _fact(before, path)]
        for path in wrong or paths[:1]:
            yield holds(not wrong, f"{path} = {dig(before, path)}", card.get(path), card, *both, field=path)


@contract.promise("one-shared-pool", cites=TEAM)
def one_shared_pool(history: History) -> Iterator[Finding]:
    """An owner and a member read one balance, and the member's debates come out of it."""
    for each in statements(history):
        by_member = [request for request in each.requests if request.ok and request.caller in issues(history)]
        if by_member or each.opening.caller != each.closing.caller:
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
    moving = movements(history)
    paid = {tuple(each.movements): each for each in statements(history)}
    still = [each for each in cards if history.exclusive and not moving.touch(each, each)]
    for member, own in history.group(member_of, still).items():
        for first, last in pairwise(own):
            between = moving.begun_between(first, last)
            if not between or not all(_is_debate_of(history, each, member) for each in between):
                continue
            requests = list(dict.fromkeys(each.cause for each in between if each.cause))
            rounds, sessions = (last.get(path) - first.get(path) for path in COUNTS[::2])
            yield equal("the rise in sessions_count_total", sessions, len(requests), last, *requests, first)
            yield costs(between, "rounds_used_total rises by", rounds, last, *requests, first)
            if statement := paid.get(tuple(between)):
                fall = statement.had - statement.left
                yield equal("the rise in rounds_used_total", rounds, fall, last, first, statement.closing)


def _agrees(entry: Json, exchange: Exchange) -> Iterator[Finding]:
    for name in (ROUNDS, SESSIONS):
        month, total = dig(entry, f"{name}_this_month"), dig(entry, f"{name}_total")
        if isinstance(month, int) and isinstance(total, int):
            yield holds(month <= total, f"{name}_this_month of {total} at most", month, exchange, cause=name)
    for path in ("questions_used", "usage.questions_used"):
        if dig(entry, path) is not None:
            yield equal(path, dig(entry, path), dig(entry, f"{SESSIONS}_total"), exchange)


def _is_debate_of(history: History, movement: Movement, member: str) -> bool:
    """A plan that was paid for, or a debate that failed, may or may not count."""
    issue = issues(history).get(movement.cause.caller) if movement.cause else None
    free_plan = movement.kind == "inline plan" and not movement.least
    counted = free_plan or (movement.kind in ("council", "adversarial") and movement.least > 0)
    return issue is not None and issue.member == member and counted


def _fact(entry: Json, path: str) -> Json:
    value = dig(entry, path)
    return int(instant) if path.endswith("_at") and (instant := moment(value)) else value
