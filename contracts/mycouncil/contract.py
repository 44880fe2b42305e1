"""What the engine must know about myCouncil."""

from collections.abc import Mapping

from troth.checking import Contract, Draft, Exchange, History, Run
from troth.patterns import Pattern, key_of
from troth.spec import Json, Operation, Problem, encode_json

from . import steps
from .documents import documents
from .views.debates import debates, is_plain
from .views.roster import id_of, members_seen

CLIENT_ONLY_ROUTES = ("listRoles", "listModels")
CLIENT_ONLY_FIELDS = ("private", "retrieval", "file_names")


class MyCouncil(Contract):
    effects: Mapping[str, str] = {
        "autoConfig": "write spend",  # free in standard mode, but only the server knows the mode
        "startDebate": "write spend",
        "shareConversation": "publish",
        "unshareConversation": "delete",
        "createMemberKey": "write",
        "revokeMemberKey": "delete",
        "createOwnKey": "write",
    }
    optional = frozenset(CLIENT_ONLY_ROUTES)
    key_prefix = "mc_"

    def probe(self, run: Run, key: str) -> Exchange:
        return run.call("getBalance", key=key)

    def longest_reply(self, operation: Operation) -> float:
        return 90 if "spend" in self.effects_of(operation) else 30  # a planner is a model

    def fixtures_for(self, run: Run, operation: Operation) -> dict[str, Json]:
        if "{member_id}" in operation.path:
            return _stock_team(run, operation)
        if not run.can("disposable"):
            return {}  # a live id would cost the user a round
        if operation.id == "startDebate":
            return {"config": encode_json(steps.plan(run).get("config")).decode()}
        if operation.parameters:
            debate = steps.finish(run, steps.start(run))
            return {"job_id": debate.job, "conversation_id": debate.conversation}
        return {}

    def adapt_request(self, run: Run, draft: Draft, stock: Mapping[str, Json]) -> None:
        super().adapt_request(run, draft, stock)
        draft.key = stock.get("owner", draft.key)
        if not isinstance(body := draft.body, dict):
            return
        for name in CLIENT_ONLY_FIELDS:
            body.pop(name, None)
        if draft.operation.id == "startDebate":
            if body.pop("config", None) is not None and "config" in stock:
                body["config"] = stock["config"]
            if body.get("files"):
                body["files"] = list(documents()[: len(body["files"])])

    def note_made(self, run: Run, exchange: Exchange) -> None:
        key, path = key_of(exchange), exchange.path
        if exchange.operation == "startDebate":
            run.made("conversation", exchange.get("conversation_id"))
        elif exchange.operation == "shareConversation":
            unshare = run.prepare("unshareConversation", key=key, path=path)
            run.made("public link to conversation", path["conversation_id"], unshare)
        elif exchange.operation == "createMemberKey" and (key_id := id_of(exchange.json, "key")):
            undo = run.prepare("revokeMemberKey", key=key, path=path, key_id=key_id)
            run.made("member's key", key_id, undo)
        elif exchange.operation in ("createMemberKey", "createOwnKey"):
            run.made("key named", steps.name_sent(exchange))

    def keeps_rules(self, history: History, exchange: Exchange) -> bool:
        if exchange.operation in ("autoConfig", "startDebate"):
            return is_plain(history, exchange)
        if exchange.operation in ("getMember", "listMemberKeys"):
            return exchange.path["member_id"] in members_seen(history)
        if debate := debates(history).named_by(exchange):
            return exchange.operation == "getJob" or debate.completed_before(exchange)
        # The page gives no rule for a key's name, no status for one key too many, and no form for an id.
        return exchange.operation in ("getBalance", "listMembers")

    def tolerates(self, exchange: Exchange, problem: Problem) -> bool:
        # All that the page says of `config` is that it is JSON, which has a promise of its own.
        return bool(problem.field) and problem.field[0] in ("config", "files", *CLIENT_ONLY_FIELDS)

    def is_transient(self, exchange: Exchange) -> bool:
        """The page lets a planner's model fail with a 500."""
        plans = exchange.operation in ("autoConfig", "startDebate") and isinstance(exchange.sent, dict)
        return (
            plans and exchange.status == 500 and "content" in exchange.sent and "config" not in exchange.sent
        )


def _stock_team(run: Run, operation: Operation) -> dict[str, Json]:
    if operation.method != "GET":
        run.need(steps.KEYS)  # no key is issued that could not be revoked
    team = steps.find_team(run)
    issued = {"key_id": steps.issue(run, team).id} if operation.id == "revokeMemberKey" else {}
    return {"owner": team.owner, "member_id": team.member, **issued}


contract = MyCouncil()
for_each = Pattern(contract).for_each
