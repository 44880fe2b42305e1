from collections import defaultdict
from collections.abc import Iterator

from troth.checking import Finding, History, derived

from ..api import SHARE, body_of, route, schema, session_of
from ..contract import contract
from ..views.balances import ROUNDING
from ..views.observations import Sight, distinct_sessions, lengths, panels, rounds_of
from ..views.order import breach_if, only_breach, repeats
from ..views.writes import creations, origins


@derived
def shown_rounds(history: History) -> list[tuple[Sight, Sight]]:
    return [(session, each) for session in distinct_sessions(history) for each in rounds_of(session)]


@contract.promise(
    "quotes-are-verbatim", cites=[schema("Claim.quote"), schema("Snippet.quote"), schema("ClaimConfidence")]
)
def quotes_are_verbatim(history: History) -> Iterator[Finding]:
    """Whatever is quoted from a model can be found, letter for letter, in what that model wrote."""
    for session in distinct_sessions(history):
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
                    yield claim.holds(
                        "claim_text", claim["claim_text"] in answer["text"], "part of the answer"
                    )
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
            for position in claim.each("positions") if session.session in panels(history) else ():
                seated = position["model"] in (*session["active_models"], "moderator")
                yield position.holds("model", seated, "a model of the panel, or the moderator")
    for first, later in repeats(claims, lambda claim: (claim.round, claim["id"])):
        yield later.equal("quote", first["quote"], first.exchange)
    for first, later in repeats(unique, lambda claim: (claim.round, claim["quote"], claim["originator"])):
        yield later.equal("id", first["id"], first.exchange)


@contract.promise("takeaway-is-opt-in", cites=[schema("Round.round_takeaway"), route(SHARE)])
def takeaway_is_opt_in(history: History) -> Iterator[Finding]:
    """A round that asked for a takeaway has one when the session is ready; others get one only by a share."""
    shared = {session_of(each): each for each in reversed(history.sent(SHARE))}
    for session, shown in shown_rounds(history):
        write, share = origins(history).get(shown.round), shared.get(session.session)
        if not write or (session["status"] != "ready" and not shown["round_takeaway"]):
            continue
        if not body_of(write.exchange).get("takeaway"):
            if not session["share_url"] and (not share or session.exchange.before(share)):
                # A share that is still at work has made takeaways, and no page yet.
                yield from breach_if(history.complete, shown.equal("round_takeaway", None, write.exchange))
        elif shown["completion_state"] == "complete":
            yield shown.holds("round_takeaway", shown["round_takeaway"], "a takeaway", write.exchange)


@contract.promise("takeaway-cites-claims", cites=schema("TakeawayItem.claim_ids"))
def takeaway_cites_claims(history: History) -> Iterator[Finding]:
    """The claims that a takeaway cites are on the claim map of its own round."""
    for _, shown in shown_rounds(history):
        known = {claim["id"] for claim in shown.each("claim_map.claims")}
        for item in shown.each("round_takeaway.items"):
            if item["claim_ids"]:
                yield item.holds(
                    "claim_ids", known.issuperset(item["claim_ids"]), "ids from this round's map"
                )


@contract.promise(
    "confidence-in-range",
    cites=[schema("ClaimConfidence.confidence_score"), schema("Snippet.comment_confidence")],
)
def confidence_in_range(history: History) -> Iterator[Finding]:
    """No confidence, in a claim or in a comment, is below 0 or above 1."""
    for _, shown in shown_rounds(history):
        for answer in shown.each("responses"):
            for name, field in (("claim_confidence", "confidence_score"), ("snippets", "comment_confidence")):
                for each in answer.each(name):
                    if each[field] is not None:
                        yield each.holds(field, 0 <= each[field] <= 1, "0 to 1")


@contract.promise(
    "usage-adds-up",
    cites=[schema("TokenUsage"), schema("Round.cost_usd"), schema("FailedModel.partial_text_length")],
)
def usage_adds_up(history: History) -> Iterator[Finding]:
    """Parts lie between zero and their totals, in tokens or dollars, and a partial text has its length."""
    for session in distinct_sessions(history):
        rounds = rounds_of(session)
        answers = [answer for shown in rounds for answer in shown.each("responses")]
        for holder, name in ((session, "total_usage"), *((answer, "usage") for answer in answers)):
            if (cached := holder[name].get("tokens_cached")) is not None:
                yield holder.holds(
                    f"{name}.tokens_cached", cached <= holder[name]["tokens_in"], "at most tokens_in"
                )
        for answer in answers:
            for field in ("cost.usd", "usage.tokens_in", "usage.tokens_out"):
                yield from only_breach(answer.holds(field, (answer.get(field) or 0) >= 0, "0 or more"))
        if cost := sum(shown["cost_usd"] for shown in rounds):
            covered = session["total_cost_usd"] >= cost - ROUNDING
            yield session.holds("total_cost_usd", covered, f"at least the rounds' {cost:g}")
        for name in ("tokens_in", "tokens_out") if session["status"] == "ready" else ():
            used = sum(answer["usage"][name] for answer in answers)
            yield session.holds(
                f"total_usage.{name}", session["total_usage"][name] >= used, f"at least {used}"
            )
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
    for session in distinct_sessions(history):
        if made := creations(history).get(session.session):
            yield session.equal("session_synthesis", None, made.exchange)
            yield session.equal("summary", None, made.exchange)
    for _, shown in shown_rounds(history):
        own = shown["claim_map_url"].endswith(f"/{shown.round}")
        yield shown.holds("claim_map_url", own, f"a URL that ends in {shown.round}")
