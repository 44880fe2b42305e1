from collections import defaultdict
from collections.abc import Iterator

from troth.checking import Finding, History, derived
from troth.patterns import Lifecycle, at_least, between, breach_if, firsts, repeats, schema

from ..api import ROUNDING, SHARE, Shown, route, session_of
from ..contract import contract, for_each
from ..views.observations import answers, distinct_sessions, lengths, own_sessions, panels, rounds_of
from ..views.writes import origins


@derived
def shown_rounds(history: History) -> list[tuple[Shown, Shown]]:
    return [(session, each) for session in distinct_sessions(history) for each in rounds_of(session)]


@for_each(
    distinct_sessions,
    "quotes-are-verbatim",
    cites=[schema("Claim.quote"), schema("Snippet.quote"), schema("ClaimConfidence")],
)
def quotes_are_verbatim(history: History, session: Shown) -> Iterator[Finding]:
    """Whatever is quoted from a model can be found, letter for letter, in what that model wrote."""
    written, rounds = defaultdict(list), rounds_of(session)
    for shown in rounds:
        for each in (*shown["responses"], *shown["failed_models"]):
            written[each["model"]].append(each.get("text") or each.get("partial_text") or "")
    for shown in rounds:
        # A moderator's quote is whatever the caller sent.
        quotes = [
            (claim, claim["originator"])
            for claim in shown.each("claim_map.claims")
            if all(position["model"] != "moderator" for position in claim["positions"])
        ]
        for answer in shown.each("responses"):
            quotes += [(snippet, snippet["quoted_model"]) for snippet in answer.each("snippets")]
            for claim in answer.each("claim_confidence"):
                yield claim.holds("claim_text", claim["claim_text"] in answer["text"], "in the answer")
        for quote, model in quotes:
            if model and model != "moderator":
                found = any(quote["quote"] in text for text in written[model])
                yield quote.holds("quote", found, f"words that {model} wrote")


@contract.promise("claim-positions", cites=[schema("Claim.id"), schema("ClaimPosition.model")])
def claim_positions(history: History) -> Iterator[Finding]:
    """A claim keeps an id of its own, and only the panel and the moderator take positions on it."""
    claims, unique = [], []
    for session, shown in shown_rounds(history):
        own = list(shown.each("claim_map.claims"))
        ids, quotes = ([claim[name] for claim in own] for name in ("id", "quote"))
        claims += own
        unique += [claim for claim in own if quotes.count(claim["quote"]) == 1]
        for claim in own:
            yield claim.holds("id", ids.count(claim["id"]) == 1, "an id that no other claim has")
            if session.session not in panels(history):
                continue
            for position in claim.each("positions"):
                seated = position["model"] in (*session["active_models"], "moderator")
                yield position.holds("model", seated, "a model of the panel, or the moderator")
    for first, later in repeats(claims, lambda claim: (claim.round, claim["id"])):
        yield from later.keeps(first, "quote")
    for first, later in repeats(unique, lambda claim: (claim.round, claim["quote"], claim["originator"])):
        yield from later.keeps(first, "id")


@contract.promise("takeaway-is-opt-in", cites=[schema("Round.round_takeaway"), route(SHARE)])
def takeaway_is_opt_in(history: History) -> Iterator[Finding]:
    """A round that asked for a takeaway has one when the session is ready; others get one only by a share."""
    shared = firsts(history.sent(SHARE), session_of)
    for session, shown in shown_rounds(history):
        write, share = origins(history).get(shown.round), shared.get(session.session)
        if not write or (session["status"] != "ready" and not shown["round_takeaway"]):
            continue
        if not write.sent.get("takeaway"):
            if not session["share_url"] and (not share or session.exchange.before(share)):
                # A share that is still at work has made takeaways, and no page yet.
                yield from breach_if(history.complete, shown.equal("round_takeaway", None, write.exchange))
        elif shown["completion_state"] == "complete":
            yield shown.holds("round_takeaway", shown["round_takeaway"], "a takeaway", write.exchange)


@for_each(shown_rounds, "takeaway-cites-claims", cites=schema("TakeawayItem.claim_ids"))
def takeaway_cites_claims(history: History, _: Shown, shown: Shown) -> Iterator[Finding]:
    """The claims that a takeaway cites are on the claim map of its own round."""
    known = {claim["id"] for claim in shown.each("claim_map.claims")}
    for item in shown.each("round_takeaway.items"):
        if item["claim_ids"]:
            yield item.holds("claim_ids", known.issuperset(item["claim_ids"]), "ids from its own map")


def _opinions(history: History) -> Iterator[Shown]:
    for answer in answers(history):
        yield from (*answer.each("claim_confidence"), *answer.each("snippets"))


Lifecycle(contract, "claim or comment", _opinions).has(
    "confidence-in-range",
    {"confidence_score": between(0, 1), "comment_confidence": between(0, 1)},
    cites=[schema("ClaimConfidence.confidence_score"), schema("Snippet.comment_confidence")],
)


@for_each(
    distinct_sessions,
    "usage-adds-up",
    cites=[schema("TokenUsage"), schema("Round.cost_usd"), schema("FailedModel.partial_text_length")],
)
def usage_adds_up(history: History, session: Shown) -> Iterator[Finding]:
    """Parts lie between zero and their totals, in tokens or dollars, and a partial text has its length."""
    rounds = rounds_of(session)
    given = [answer for shown in rounds for answer in shown.each("responses")]
    for holder, name in ((session, "total_usage"), *((answer, "usage") for answer in given)):
        yield from holder.check({f"{name}.tokens_cached": between(0, holder[name]["tokens_in"])})
    for answer in given:
        amounts = ("cost.usd", "usage.tokens_in", "usage.tokens_out")
        yield from answer.check(dict.fromkeys(amounts, at_least(0)))
    if cost := sum(shown["cost_usd"] for shown in rounds):
        yield from session.check({"total_cost_usd": at_least(cost - ROUNDING)})
    if session["status"] == "ready":
        for name in ("tokens_in", "tokens_out"):
            used = sum(answer["usage"][name] for answer in given)
            yield from session.check({f"total_usage.{name}": at_least(used)})
    for failed in (each for shown in rounds for each in shown.each("failed_models")):
        if (text := failed.get("partial_text")) is not None:
            fits = failed.get("partial_text_length") in lengths(text)
            yield failed.holds("partial_text_length", fits, str(len(text)))


@contract.promise(
    "frozen-fields-null",
    cites=[schema("Session.session_synthesis"), schema("Session.summary"), schema("Round.claim_map_url")],
)
def frozen_fields_null(history: History) -> Iterator[Finding]:
    """A new session gets no synthesis and no summary, and each round links to its own claim map."""
    for session, made in own_sessions(history):
        yield from session.check({"session_synthesis": None, "summary": None}, made)
    for _, shown in shown_rounds(history):
        own = shown["claim_map_url"].endswith(f"/{shown.round}")
        yield shown.holds("claim_map_url", own, f"a URL that ends in {shown.round}")
