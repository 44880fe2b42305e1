"""What mumo's defects have in common."""

from dataclasses import replace

from support.seeding import Defects
from troth._json import decode_json_or_none, encode_json
from troth.serving import Reply

defects = Defects("mumo")

CREATE, APPEND, SHARE = "createDeliberation", "appendRound", "shareSession"
LIST, SESSION, ROUNDS, PROGRESS = "listSessions", "getSession", "listRounds", "getRoundProgress"
WRITES = (CREATE, APPEND)
ERRORS = range(400, 600)


def json_of(reply):
    return decode_json_or_none(reply.content())


def code_of(reply):
    return json_of(reply)["error"] if reply.status >= 400 else None


def error(status, code, retryable=False, **extras):
    return Reply(status, {"error": code, "message": "No.", "retryable": retryable, **extras})


def account_of(call):
    """Before the mock has authenticated the call, too."""
    return call.world.accounts.get((call.header("Authorization") or "").rpartition("_")[2])


def session_of(call):
    account = account_of(call)
    return account and account.sessions.by_id.get(call.path.get("id"))


def sent(call):
    """The body of a write, if it is an object."""
    return call.body if call.operation_id in WRITES and isinstance(call.body, dict) else {}


def let_through(call, name):
    """Forget what the schema says against one field of the body."""
    call.inputs.problems = [problem for problem in call.inputs.problems if problem.field[:1] != (name,)]


def without_header(call, name):
    call.request.headers = {each: value for each, value in call.request.headers.items() if each != name}


def with_fields(reply, **fields):
    return replace(reply, body=encode_json(json_of(reply) | fields))


def charge(call, micro=1000):
    account_of(call).wallet.charge(call.now, micro, None)


def each(promise, operation, path, searched=False):
    """`def defect(part, call)` changes every part of a reply at a path such as `rounds.models`."""

    def parts(value, names):
        if isinstance(value, list):
            return [part for item in value for part in parts(item, names)]
        if not isinstance(value, dict):
            return []
        return parts(value.get(names[0]), names[1:]) if names else [value]

    def register(defect):
        def rewrite(body, call):
            for part in parts(body, path.split(".") if path else []):
                defect(part, call)

        rewrite.__name__ = defect.__name__
        return defects.rewrite(promise, operation, searched=searched)(rewrite)

    return register


def unstaged(promise, name, **usual):
    """A defect in which the writes take no notice of some settings of the account."""

    async def defect(call, proceed):
        account = account_of(call)
        if not account or call.operation_id not in WRITES:
            return await proceed(call)
        staged = {setting: getattr(account.settings, setting) for setting in usual}
        for setting, value in usual.items():
            setattr(account.settings, setting, value)
        try:
            return await proceed(call)
        finally:
            for setting, value in staged.items():
                setattr(account.settings, setting, value)

    defect.__name__ = name
    defects.middleware(promise)(defect)
