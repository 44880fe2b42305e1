"""ETags."""

from troth.serving import Reply

from .seeds import PROGRESS, defects, without_header


@defects.patch("etag-is-weak-no-store", "reads.etag")
def strong_etag(original):
    return lambda session, now: original(session, now).removeprefix("W/")


@defects.middleware("etag-is-weak-no-store")
async def unchanged_poll_may_be_cached(call, proceed):
    reply = await proceed(call)
    if reply.status == 304:
        del reply.headers["Cache-Control"]
    return reply


@defects.middleware("etag-match-is-304")
async def condition_is_ignored(call, proceed):
    without_header(call, "if-none-match")
    return await proceed(call)


@defects.middleware("etag-match-is-304")
async def any_tag_matches(call, proceed):
    reply = await proceed(call)
    conditional = (call.operation_id, reply.status) == (PROGRESS, 200) and call.header("If-None-Match")
    return Reply(304, headers=reply.headers) if conditional else reply


@defects.patch("etag-match-is-304", "reads.etag")
def bucket_outlasts_the_round(original):
    return lambda session, now: f'{original(session, now)[:-1]}-{now // 5}"'


@defects.patch("etag-tracks-change", "reads.etag")
def refund_is_not_covered(original):
    return lambda session, now: original(session, min(now, session.rounds[-1].ends))


@defects.patch("etag-tracks-change", "progress.ETAG_BUCKET")
def no_bucket(original):
    return 10**12
