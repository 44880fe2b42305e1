from dataclasses import replace
from functools import wraps

from support.seeding import Defects
from troth._json import decode_json_or_none, encode_json
from troth.mocks.cosmo.activity import Activity
from troth.mocks.cosmo.session import Session
from troth.serving import Reply
from troth.spec._wire.requests import read_request

defects = Defects("cosmo")

MINT, REVOKE, VERIFY = "mint_project_token", "revoke_project_token", "verify_realtime_credential"
STARTS = ("start_realtime_session", "ws_start")
DIAL, IMPORT, LIST, GET = "dial_realtime_session", "import_session", "list_sessions", "get_session"
USAGE, TIMELINE, ARTIFACTS = "get_session_usage", "get_session_timeline", "get_session_artifacts"
TRANSCRIPT, DELETE = "get_session_transcript", "delete_session"


def misreading(promise, *operations):
    """`def defect(body)` changes a request's JSON in place before the server sees it."""

    def register(defect):
        @wraps(defect)
        async def misread(call, proceed):
            body = decode_json_or_none(call.request.body)
            if call.operation_id in operations and isinstance(body, dict):
                try:
                    defect(body)
                except (AttributeError, KeyError, TypeError):
                    return await proceed(call)  # the request lacks what the defect is about
                request = replace(call.request, body=encode_json(body))
                call.inputs = read_request(call.world.spec, call.operation, request, call.path)
            return await proceed(call)

        return defects.middleware(promise)(misread)

    return register


def answering(promise, *operations, searched=False):
    """`def defect(reply, call)` returns another reply, or None. It may also tamper with the world."""

    def register(defect):
        @wraps(defect)
        async def answer(call, proceed):
            reply = await proceed(call)
            return (call.operation_id in operations and defect(reply, call)) or reply

        return defects.middleware(promise, searched)(answer)

    return register


def instead(promise, target):
    """`def defect(original, *arguments)` stands in for a function or a method of the mock."""

    def register(defect):
        @wraps(defect)
        def wrap(original):
            return lambda *arguments, **named: defect(original, *arguments, **named)

        return defects.patch(promise, target)(wrap)

    return register


def sending(promise, *kinds):
    """`async def defect(send, kind, fields, channel)` sends what it likes in place of these events."""

    def register(defect):
        @wraps(defect)
        def send(original, channel, kind, **fields):
            if kind not in kinds:
                return original(channel, kind, **fields)
            return defect(lambda kind, **fields: original(channel, kind, **fields), kind, fields, channel)

        return instead(promise, "live.channel.Channel.send")(send)

    return register


def refusal(status, code):
    return Reply(status, {"error": {"type": "api_error", "message": "Refused.", "code": code}})


def code_of(reply):
    return (
        (decode_json_or_none(reply.content()) or {}).get("error", {}).get("code")
        if reply.status >= 400
        else None
    )


def workspaces(call):
    return call.world.accounts.values()


def session_of(call):
    """The session that the path names, whoever owns it."""
    name = str(call.path.get("session_id"))
    return next((each.sessions[name] for each in workspaces(call) if name in each.sessions), None)


def token_of(call):
    name = call.path.get("token_id")
    return next((each.tokens[name] for each in workspaces(call) if name in each.tokens), None)


def leave_a_session(call):
    session = Session(call.world.uuid(), call.now, Activity(call.now, True), ends=call.now, ended_at=call.now)
    call.credential.account.add(session)
