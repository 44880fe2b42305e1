"""What the engine has to know of CosmoRealtime: effects, secrets, leftovers and the rules in prose."""

from collections.abc import Mapping

from troth.checking import Contract, Draft, Effect, Exchange, History, Run, get_path
from troth.history import alias_of
from troth.patterns import Pattern
from troth.spec import Json, Operation, Problem

from . import api
from .api import CONNECT, DELETE, DIAL, IMPORT, LIST, MINT, READS, REVOKE, START, STARTS, VERIFY, WS_START
from .payloads import LOOK_UP, bundle, config
from .views.callers import caller_of
from .views.configs import is_ordinary, is_ordinary_import, is_time, provider_of, rule_behind

_PAST = 1_700_000_000  # imports are dated here, so that they do not crowd the first page
_NOT_ABOUT_THE_REQUEST = ("model_unavailable", "version_mismatch")


class Cosmo(Contract):
    effects = {  # noqa: RUF012
        MINT: "write",
        REVOKE: "delete",
        START: "write spend",
        WS_START: "write spend",
        DIAL: "write spend dial",
        IMPORT: "write",
        DELETE: "delete",
    }
    own_effects = {"dial": Effect(only_to="phone", on_mock="+15555550123")}  # noqa: RUF012
    credentials = {"user_token": "TROTH_USER_TOKEN"}  # noqa: RUF012
    secret_fields = frozenset({"download_url", "room_grant", "ws_subprotocol"})
    key_prefix = "cosmo_"
    walks = 32

    def probe(self, run: Run, key: str) -> list[Exchange]:
        return [run.call(VERIFY, key=key)]

    def wait_after(self, refusal: Exchange) -> float | None:
        # A spent quota or a full workspace stays so, and the server then names no time.
        lasting = refusal.operation in (*STARTS, DIAL) and "retry-after" not in refusal.headers
        return None if lasting else super().wait_after(refusal)

    def fixtures_for(self, run: Run, operation: Operation) -> dict[str, Json]:
        if operation.id == REVOKE:
            return {"token_id": run.must(MINT, {"external_user_id": f"troth-{run.uuid()}"}).json["token_id"]}
        if operation.id in READS and (listed := run.call(LIST, query={"limit": 1}).get("0.id")):
            return {"session_id": listed}
        if operation.id in (*READS, DELETE, DIAL) and run.can("disposable"):
            return {"session_id": run.must(START, config()).json["session_id"]}
        return {}

    def adapt_request(self, run: Run, draft: Draft, stock: Mapping[str, Json]) -> None:
        operation, body = draft.operation.id, draft.body
        super().adapt_request(run, draft, stock)
        if operation == IMPORT and run.can("key:user_token"):
            draft.key = "user_token"
        if not isinstance(body, dict):
            return
        if operation == IMPORT:
            dated = bundle(long_ago(run), audio="audio_wav_base64" in body)
            lines = zip(api.objects(body.get("transcript")), dated.pop("transcript"), strict=False)
            body |= {name: dated[name] for name in body.keys() & dated.keys() - {"title", "provider"}}
            body["transcript"] = [line | {"ts": model["ts"]} for line, model in lines]
        elif operation == MINT and "scopes" in body:
            body["scopes"] = run.random.sample(api.TOKEN_SCOPES, run.random.randint(1, 3))
        elif operation in STARTS and get_path(body, "agent.tools"):
            tools = {tool.get("kind"): tool for tool in api.objects(body["agent"]["tools"])}
            body["agent"]["tools"] = [LOOK_UP if kind == "client" else tool for kind, tool in tools.items()]

    def note_made(self, run: Run, exchange: Exchange) -> None:
        owner = _developer(run, exchange)
        if exchange.operation == MINT and (token := exchange.get("token_id")):
            run.made("token", token, run.prepare(REVOKE, token_id=token, key=owner))
        session = exchange.get("id" if exchange.operation == IMPORT else "session_id")
        if exchange.operation in (*STARTS, IMPORT) and session:
            # The document does not say that a key sees what its end users and its members make.
            own = exchange.account is not None
            run.made("session", session, run.prepare(DELETE, session_id=session, key=owner), visible=own)

    def keeps_rules(self, history: History, exchange: Exchange) -> bool:
        operation, sent = exchange.operation, exchange.sent
        if operation in STARTS:
            return is_ordinary(history, exchange)
        if operation == MINT:
            return set(sent.get("scopes", ())) <= set(api.TOKEN_SCOPES)
        if operation == IMPORT:
            return is_ordinary_import(sent) and "audio_wav_base64" not in sent
        if operation == LIST:
            return is_time(exchange.query.get("before_started_at", 0))
        # A number may be out of reach, a token's id has no stated form, and a socket needs its handshake.
        return operation not in (DIAL, REVOKE, CONNECT)

    def refused_as_invalid(self, exchange: Exchange) -> bool:
        return exchange.status in (400, 422) and api.code(exchange) not in _NOT_ABOUT_THE_REQUEST

    def tolerates(self, exchange: Exchange, problem: Problem) -> bool:
        """A rule that only the errata turn into schema is left to its own promise."""
        return exchange.operation in STARTS and rule_behind(exchange.sent, problem) != "schema"

    def is_transient(self, exchange: Exchange) -> bool:
        return exchange.status == 503 and exchange.operation in STARTS

    def is_injected(self, history: History, exchange: Exchange) -> bool:
        """A voice stack or a provider that is not set up gives 503 for as long as that lasts."""
        if not self.is_transient(exchange):
            return bool(exchange.faults)
        voiceless = caller_of(history, exchange).told("realtime_voice_available") is not True
        return bool(exchange.faults or voiceless or provider_of(exchange.sent))


def long_ago(run: Run) -> float:
    return _PAST + int(run.uuid()[:7], 16) / 64


def _developer(run: Run, exchange: Exchange) -> str:
    """The API key that answers for what a credential made."""
    minted = (each for each in run.exchanges if each.operation == MINT and each.get("jwt") == exchange.caller)
    caller = next(minted, exchange).caller or ""
    if caller in (alias_of("key"), alias_of("user_token"), ""):
        return "key"
    return "other" if caller == alias_of("other") else caller


contract = Cosmo()
for_each = Pattern(contract).for_each
