"""The readings of the vendor's page that change only the form of a reply."""

from collections.abc import Callable

from troth.serving import Call, Middleware, Proceed, Reply

_OTHER_STATUSES = {
    "startDebate": 202,
    "shareConversation": 201,
    "createMemberKey": 201,
    "unshareConversation": 204,
    "revokeMemberKey": 204,
}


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
