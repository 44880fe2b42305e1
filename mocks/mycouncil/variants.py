"""The other legal readings of the vendor's page."""

from collections.abc import Callable

from troth.serving import Call, Middleware, Mock, Proceed, Reply

RESERVE_UPFRONT = "reserve-upfront"
FAILED_JOB_REFUNDED = "failed-job-refunded"
DETAIL_LIST = "detail-list"
KEY_CAP_409 = "key-cap-409"
MEMBER_KEYS_UNCAPPED = "member-keys-uncapped"
BLANK_CONTENT_ACCEPTED = "blank-content-accepted"
KEY_NAME_REQUIRED = "key-name-required"
PAGE_ONLY = "page-only"
LIVED_IN = "lived-in"

_OTHER_STATUSES = {
    "startDebate": 202,
    "shareConversation": 201,
    "createMemberKey": 201,
    "unshareConversation": 204,
    "revokeMemberKey": 204,
}


def offer(mock: Mock) -> None:
    mock.variant(RESERVE_UPFRONT, "An adversarial debate takes `max_rounds` at its start.")
    mock.variant(FAILED_JOB_REFUNDED, "A failed job costs nothing.")
    mock.variant(DETAIL_LIST, "In a 422, `detail` is a list of objects.")
    mock.variant(KEY_CAP_409, "A sixth active key gets 409.")
    mock.variant(MEMBER_KEYS_UNCAPPED, "A member may have any number of keys.")
    mock.variant("other-success-statuses", "Successes are also 201, 202 and 204.", on_success(other_status))
    mock.variant("bare-lists", "Members and keys come as bare arrays.", on_success(bare_list))
    mock.variant(
        "nulls-omitted", "A job's fields are absent until they have a value.", on_success(without_nulls)
    )
    mock.variant(BLANK_CONTENT_ACCEPTED, "A blank `content` is a question too.")
    mock.variant(KEY_NAME_REQUIRED, "A key with no name, or a blank one, gets 422.")
    mock.variant(PAGE_ONLY, "What only the vendor's client knows of is not served.")
    mock.variant(LIVED_IN, "Every account has already held, and paid for, three debates.")


def on_success(rewrite: Callable[[str, Reply], None]) -> Middleware:
    async def middleware(call: Call, proceed: Proceed) -> Reply:
        reply = await proceed(call)
        if reply.status < 300:
            rewrite(call.operation_id, reply)
        return reply

    return middleware


def other_status(operation: str, reply: Reply) -> None:
    reply.status = _OTHER_STATUSES.get(operation, reply.status)


def bare_list(operation: str, reply: Reply) -> None:
    if operation in ("listMembers", "listMemberKeys"):
        reply.body = [entry for entries in reply.body.values() for entry in entries]


def without_nulls(operation: str, reply: Reply) -> None:
    if operation == "getJob":
        reply.body = {name: value for name, value in reply.body.items() if value is not None}
