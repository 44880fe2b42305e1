"""The mock of a bare document, and the base for one with behaviour of its own."""

from collections.abc import Awaitable, Iterator
from dataclasses import dataclass
from functools import partial
from hashlib import sha256
from typing import Any
from urllib.parse import quote, unquote

from troth._errors import TrothError, unknown_name
from troth._inference import Structure, infer_structure
from troth._inference.bodies import main_part
from troth._json import Json
from troth._samples import ANY, Unsatisfiable
from troth.inferred import _callbacks, _jobs, _preferences, _seeding
from troth.inferred._accounts import InferredAccount
from troth.inferred._answers import build_reply, choose_type
from troth.inferred._behaviour import Behaviour, Outcome
from troth.inferred._examples import valid_example
from troth.inferred._headers import LANDING
from troth.inferred._idempotency import Replays
from troth.inferred._inventory import Inventory
from troth.inferred._links import Links
from troth.inferred._lookup import Lookup
from troth.inferred._records import Record, key_text
from troth.inferred._refusals import Invalid, documented, error_for, phrase, usual_error
from troth.serving import Call, Credential, Mock, Records, Refusal, Reply, Resource, World, etags
from troth.serving._faults import Fault
from troth.serving._mock import Handler
from troth.spec import Operation, Problem, Spec
from troth.spec._operations import Part
from troth.spec._routing import route_of
from troth.spec._security import Scheme


def infer_mock(spec: Spec, *, key: str | None = None, empty: bool = False) -> "InferredMock":
    """A mock for one document, with the options of `InferredMock`.

    Raises `TrothError` at once if an `x-troth-` extension in the document is wrong.
    """
    mock = InferredMock(key=key, empty=empty)
    mock.faults(spec)
    return mock


@dataclass(frozen=True)
class _Inferences:
    """What is worked out once for a document, and shared by all its worlds."""

    structure: Structure
    links: Links
    usual_error: Part


class InferredMock(Mock):
    """Answers every operation as its document implies, and remembers what is written.

    Take an operation over with `@mock.operation("createJob")`. Its handler can call `inferred` for the
    usual behaviour, and `record` or `records` for the stored resources.

    With `key`, a made-up credential is refused. With `empty`, no resource is made up: lists start
    empty, and an id that was never created is 404. `balance` is what each account's ledger starts with.
    """

    def __init__(self, *, key: str | None = None, empty: bool = False, balance: int = 0) -> None:
        super().__init__()
        self.key = key
        self.empty = empty
        self.balance = balance
        self.middleware += [etags.not_modified, partial(_callbacks.announce, _structure_of)]
        self.page("GET", LANDING)(lambda call, account: Reply(200, {"message": "A redirect has led here."}))
        self._inferences: dict[Spec, _Inferences] = {}

    # For overrides.

    def inferred(self, call: Call, /, **fields: Json) -> Outcome:
        """Do what the mock would have done with a request, and return its reply.

        A create or an update stores `fields` in the resource. Any other operation shows them in its reply.
        """
        operation = _operation_of(call)
        try:
            return Behaviour(call, operation, fields).answer()
        except Unsatisfiable:
            message = f"troth found no value that satisfies the reply's schema, under {operation.pointer}."
            raise Refusal(501, "no_valid_reply", message) from None

    def record(self, call: Call) -> Record:
        """The resource that a request names, or else the one that its path goes through.

        Raises a `Refusal` with 404 if there is none.
        """
        lookup = Lookup(call, _operation_of(call))
        collection, action = _structure_of(call).actions.get(call.operation_id, (None, None))
        if collection and action and action.role not in ("create", "list", "count"):
            return lookup.named(collection, action)
        if parent := lookup.parent:
            return parent
        raise Refusal(404, "not_found")

    def records(self, call: Call, collection: str) -> list[Record]:
        """All that has been written to a collection such as `/jobs`, under any parent, oldest first."""
        inventory = call.world.shared(Inventory)
        known = {each.name: each for each in reversed(inventory.collections)}
        if collection not in known:
            raise unknown_name("collection", collection, known)
        return inventory.store.everything(known[collection])

    # The hooks.

    def faults(self, spec: Spec) -> dict[str, Fault]:
        """The usual faults, each documented success status, and `job-fails` if a job can fail.

        Every server asks for these as it starts, so this also checks the names of the overrides.
        """
        for name in self.handlers:
            spec.operation(name)
        structure = self._infer(spec).structure
        self.first_request = self.first_request or _first_request(structure)
        faults = super().faults(spec) | _preferences.success_faults(spec)
        jobs = filter(_jobs.can_fail, structure.collections)
        if starters := frozenset(action.operation.id for each in jobs for action in each.all("create")):
            about = "The job that the request starts ends in its failure state."
            return {_jobs.FAILS: Fault(_jobs.FAILS, about, starters, arguments=(), on_success=True)} | faults
        return faults

    def handler(self, operation: Operation) -> Handler:
        return partial(self._answer, operation)

    def resources(self, world: World) -> Iterator[Resource]:
        for record in reversed(world.shared(Inventory).store.everything()):
            state = record.stage if record.collection.lifecycle else None
            try:
                fields = record.shown()
            except Unsatisfiable:
                fields = None
            yield Resource(record.collection.noun, key_text(record.key), state or "", fields)

    def dump_records(self, world: World) -> Records:
        return _seeding.dump(world.shared(Inventory))

    def load_records(
        self, world: World, records: Records, *, replace: bool = False, adapt: bool = False
    ) -> Records:
        return _seeding.load(world, records, replace=replace, adapt=adapt)

    def new_account(self, world: World, name: str) -> InferredAccount:
        return InferredAccount(name, self.balance)

    def populate(self, world: World) -> None:
        # With the world, since the overrides of a copied mock still call the original.
        inferences = self._infer(world.spec)
        world.shared(Inventory).open(world, inferences.structure, inferences.links, self.empty)
        if self.key:
            world.credentials.clear()
            # Promises about tenancy need a second account. Only whoever has the key can work its key out.
            other = sha256(f"other {self.key}".encode()).hexdigest()[:32]
            if ":" in self.key:  # as Basic needs
                other = f"other:{other}"
            world.keys = {"key": world.add_key("test", self.key), "other": world.add_key("other", other)}
        elif any(scheme.prefix == "Basic" for scheme in world.spec.schemes.values()):
            world.keys = {role: world.add_key(name, f"{name}:{name}") for role, name in world.keys.items()}

    def identify(self, call: Call, scheme: Scheme, token: str) -> Credential | None:
        user, _, password = token.partition(":")
        # The mock's key may have been given with the prefix that the document describes.
        other_form = (password or user) if scheme.prefix == "Basic" else f"{scheme.described_prefix} {token}"
        for each in (token, other_form):
            if each in call.world.credentials:
                return super().identify(call, scheme, each)
        return None if self.key else Credential(call.world.account())

    def refuse_invalid(self, call: Call, problems: list[Problem]) -> Refusal:
        kinds = {problem.kind for problem in problems}
        usual = documented(call.operation, 400, 422)
        if "too-large" in kinds:
            return Invalid(413, problems)
        lists_only_usual = (
            call.operation and call.operation.response(usual) and not call.operation.response(415)
        )
        return Invalid(415 if "media-type" in kinds and not lists_only_usual else usual, problems)

    def usual_refusal(self, call: Call, status: int) -> Refusal:
        asked = f"status-{status}" in call.faults
        return _DefaultRefusal(
            documented(call.operation, 401, 403) if status == 401 and not asked else status
        )

    def refuse(self, call: Call, refusal: Refusal) -> Reply:
        status, headers = refusal.status, _refusal_headers(call, refusal)
        response = call.operation.response(status) if call.operation else None
        part = response and (choose_type(response, call.header("accept")) or main_part(response.content))
        says_nothing = (
            isinstance(refusal, _DefaultRefusal) and refusal.message == _DefaultRefusal(status).message
        )
        if response and not part and (says_nothing or refusal.code == "not_found"):
            return build_reply(call, status, response, None, headers=headers)
        part = part or self._infer(call.world.spec).usual_error
        has_example = says_nothing and response and valid_example(part) is not None
        try:
            wanted = ANY if has_example else error_for(part.view, refusal)
            return build_reply(call, status, response, part, wanted, headers)
        except Unsatisfiable:
            return super().refuse(call, refusal)

    async def _answer(self, operation: Operation, call: Call, account: Any) -> Reply:
        account = account or call.world.account()
        if preferred := _preferred_reply(call, operation):
            return preferred

        async def first() -> Reply:
            own = self.handlers.get(operation.id)
            reply = own(call, account) if own else self.inferred(call)
            return await reply if isinstance(reply, Awaitable) else reply

        if key := _idempotency_key(call, operation):
            return await call.world.shared(Replays).answer(call, account.name, key, first)
        return await first()

    def _infer(self, spec: Spec) -> _Inferences:
        if spec not in self._inferences:
            error = usual_error(spec) or Part("", {}, media_type="application/json", views=spec.views)
            self._inferences[spec] = _Inferences(infer_structure(spec), Links(spec), error)
        return self._inferences[spec]


class _DefaultRefusal(Refusal):
    """A refusal with nothing of its own to say, for which the document's example will do."""

    def __init__(self, status: int) -> None:
        super().__init__(status, phrase(status).lower().replace(" ", "_"))


def _structure_of(call: Call) -> Structure:
    return call.world.shared(Inventory).structure


def _preferred_reply(call: Call, operation: Operation) -> Reply | None:
    """The example or the redirect that the client has asked for. It changes no state."""
    if example := _preferences.preferred_example(call, operation):
        return build_reply(
            call, example.status, operation.response(example.status), example.part, example.value
        )
    status = _preferences.preferred_status(call, operation) or 200
    if status >= 400:
        raise _DefaultRefusal(status)
    response = operation.response(status)
    if status < 300 or response is None:
        return None
    return build_reply(call, status, response, main_part(response.content))


def _idempotency_key(call: Call, operation: Operation) -> str | None:
    if replay := _structure_of(call).replays.get(operation.id):
        return call.header(replay.header)
    # Many APIs honour the standard header on every write, and say so only in their prose.
    return call.header("idempotency-key") if operation.method in ("POST", "PATCH") else None


def _refusal_headers(call: Call, refusal: Refusal) -> dict[str, Json]:
    headers = dict[str, Json](refusal.headers)
    if refusal.status == 401 and call.operation:
        prefixes = (scheme.prefix for schemes in call.operation.security for scheme in schemes)
        if prefix := next(filter(None, prefixes), None):
            headers.setdefault("WWW-Authenticate", f'{prefix} realm="mock"')
    if refusal.status in (429, 503):
        headers.setdefault("Retry-After", 1)
    return headers


def _operation_of(call: Call) -> Operation:
    if call.operation is None:
        raise TrothError("A page outside the document has no inferred behaviour.")
    return call.operation


def _first_request(structure: Structure) -> str:
    """The path of a read that needs nothing but a credential: a list, if there is one."""
    spec = structure.outlines.spec
    easy = [
        operation
        for operation in spec.operations.values()
        if operation.method == "GET"
        and not any(p.required or p.where == "path" for p in operation.parameters)
    ]
    first = list(spec.schemes.values())[:1]  # the one whose credential is shown with it
    easy = [operation for operation in easy if not operation.secured or first in operation.security]
    easy.sort(key=lambda operation: operation.id not in structure.actions)
    return quote(unquote(spec.base_path + route_of(easy[0].path))) if easy else ""
