"""The list of sessions, and shares."""

from .seeds import APPEND, LIST, SESSION, SHARE, account_of, defects, error, session_of


@defects.patch("list-pages", "reads.DEFAULT_PAGE")
def ten_to_a_page(original):
    return 10


@defects.middleware("list-pages")
async def offset_is_rounded_to_a_page(call, proceed):
    if call.operation_id == LIST and not call.inputs.problems and call.query.get("offset") == 1:
        call.query["offset"] = 0
    return await proceed(call)


@defects.rewrite("list-pages", LIST)
def total_is_of_the_page(page, call):
    page["total"] = len(page["items"])


@defects.patch("list-clamps", "reads.LARGEST_PAGE")
def no_upper_bound(original):
    return 10**6


@defects.middleware("list-clamps")
async def zero_limit_is_the_default(call, proceed):
    if call.query.get("limit") == 0:
        del call.query["limit"]
    return await proceed(call)


@defects.middleware("list-clamps")
async def negative_offset_is_refused(call, proceed):
    return error(400, "invalid_params") if call.query.get("offset") == -1 else await proceed(call)


@defects.middleware("list-filters")
async def status_is_ignored(call, proceed):
    call.query.pop("status", None)
    return await proceed(call)


@defects.rewrite("list-filters", LIST)
def total_ignores_the_filter(page, call):
    page["total"] = len(account_of(call).sessions.in_order)


@defects.rewrite("list-filters", LIST)
def remote_matches_nothing(page, call):
    if "mode" in call.query:
        page |= {"items": [], "total": 0}


@defects.middleware("share-is-idempotent")
async def new_slug_each_time(call, proceed):
    if call.operation_id == SHARE and (session := session_of(call)):
        session.share = None
    return await proceed(call)


@defects.middleware("share-is-idempotent")
async def share_demotes(call, proceed):
    if call.operation_id == SHARE and (session := session_of(call)) and session.share:
        session.share.status = "shared"
    return await proceed(call)


@defects.rewrite("share-reads-back", SESSION)
def link_is_not_shown(session, call):
    session["share_url"] = None


@defects.rewrite("share-reads-back", SESSION)
def shared_from_the_start(session, call):
    session["share_status"] = session["share_status"] or "shared"


@defects.middleware("share-is-public")
async def brief_needs_a_key(call, proceed):
    return error(403, "forbidden") if call.request.path.endswith(".brief.md") else await proceed(call)


def _pages(call):
    from troth.mocks.mumo.sharing import Snapshots

    return call.world.shared(Snapshots).pages


@defects.middleware("share-is-a-snapshot")
async def page_is_never_refreshed(call, proceed):
    earlier = dict(_pages(call))
    reply = await proceed(call)
    _pages(call).update(earlier)
    return reply


@defects.middleware("share-is-a-snapshot")
async def page_is_live(call, proceed):
    reply = await proceed(call)
    if (call.operation_id, reply.status) == (APPEND, 202) and (share := session_of(call).share):
        _pages(call)[f"{share.slug}.md"] += call.body["prompt"]
    return reply
