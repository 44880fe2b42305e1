"""Claim maps, takeaways and usage."""

from .seeds import APPEND, SESSION, defects, each, sent


@each("quotes-are-verbatim", SESSION, "rounds.claim_map.claims")
def claim_is_tidied(claim, call):
    claim["quote"] = claim["quote"].title()


@each("quotes-are-verbatim", SESSION, "rounds.responses")
def snippet_names_the_reactor(answer, call):
    for snippet in answer["snippets"]:
        snippet["quoted_model"] = answer["model"]


@each("claim-positions", SESSION, "rounds.claim_map.claims")
def ids_are_made_on_each_read(claim, call):
    claim["id"] = call.world.uuid()


@each("claim-positions", SESSION, "rounds.claim_map.claims.positions")
def moderator_goes_by_name(position, call):
    position["model"] = position["model"].replace("moderator", "Second moderator")


@defects.middleware("takeaway-is-opt-in")
async def takeaway_by_default(call, proceed):
    if sent(call):
        call.body.setdefault("takeaway", True)
    return await proceed(call)


@defects.middleware("takeaway-is-opt-in")
async def append_cannot_opt_in(call, proceed):
    if call.operation_id == APPEND:
        sent(call).pop("takeaway", None)
    return await proceed(call)


@each("takeaway-cites-claims", SESSION, "rounds.round_takeaway.items")
def claims_are_cited_by_position(item, call):
    item["claim_ids"] = [str(place) for place, _ in enumerate(item["claim_ids"])]


@each("confidence-in-range", SESSION, "rounds.responses.claim_confidence")
def confidence_in_percent(claim, call):
    claim["confidence_score"] *= 100


@each("usage-adds-up", SESSION, "rounds.responses.usage")
def cached_tokens_are_counted_apart(usage, call):
    if usage.get("tokens_cached"):
        usage["tokens_cached"] += usage["tokens_in"]


@each("usage-adds-up", SESSION, "rounds.failed_models")
def partial_text_is_clipped(failed, call):
    if "partial_text" in failed:
        failed["partial_text"] = failed["partial_text"][:10]


@defects.rewrite("frozen-fields-null", SESSION)
def second_round_brings_a_synthesis(session, call):
    session["session_synthesis"] = {"text": "All agree."} if session["rounds"][1:] else None


@each("frozen-fields-null", SESSION, "rounds")
def claim_map_of_the_session(round, call):
    round["claim_map_url"] = f"{call.base_url}/cm/{call.path['id']}"


@defects.patch("share-names-the-moderator", "transcript.full")
def page_leaves_the_moderator_out(full):
    return lambda session: full(session | {"moderator_name": None})


@each("usage-adds-up", SESSION, "rounds.responses.cost")
def cost_has_the_sign_of_a_debit(cost, call):
    cost["usd"] = -cost["usd"]
