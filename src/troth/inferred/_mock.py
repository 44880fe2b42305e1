"""The mock of a bare document, and the base for one with behaviour of its own."""

from collections.abc import Awaitable
from functools import partial
from typing import Any
from urllib.parse import quote, unquote

from troth._errors import TrothError, unknown
from troth._inference import Structure, Unsatisfiable, infer_structure
from troth._inference.bodies import main_part
from troth._inference.drafts import ANY
from troth._json import Json
from troth.inferred import _jobs as jobs
from troth.inferred import _preferences as preferences
from troth.inferred import conditions
from troth.inferred._accounts import InferredAccount
from troth.inferred._idempotency import Replays
from troth.inferred._records import Record
from troth.inferred._refusals import Invalid, documented, error_for, phrase, usual_error
from troth.inferred.answers import build_reply, choose_type
from troth.inferred.behaviour import Behaviour, Outcome
from troth.inferred.examples import valid_example
from troth.inferred.resources import Resources
from troth.inferred.store import Store
from troth.serving import Call, Credential, Mock, Refusal, Reply, World
from troth.serving._faults import Fault
from troth.serving._mock import Handler
from troth.spec import Operation, Problem, Spec
from troth.spec._operations import Part
from troth.spec._security import Scheme
from troth.spec.routing import route_of


def infer_mock(spec: Spec, *, key: str | None = None, empty: bool = False) -> "InferredMock":
    """A mock for one document. Raises TrothError if an `x-troth-` extension is wrong."""
    mock = InferredMock(key=key, empty=empty)
    mock.faults(spec)
    return mock


class InferredMock(Mock):
    """Answers every operation as its document implies. `@mock.operation(...)` takes one over.

    `key` is the only credential to accept, `empty` makes nothing up, and `balance` opens each ledger.
    """

    def __init__(self, *, key: str | None = None, empty: bool = False, balance: int = 0) -> None:
        super().__init__()
        self.key = key
        self.empty = empty
        self.balance = balance
        self.middleware.append(conditions.not_modified)
        self._known: dict[Spec, tuple[Structure, Part | None]] = {}

    # For overrides.

    def inferred(self, call: Call, /, **fields: Json) -> Outcome:
        """Do what the mock would have done. A create or an update stores the fields; others show them."""
        operation = _operation_of(call)
        try:
            return Behaviour(self._structure(call), self._resources(call), operation, fields).answer()
        except Unsatisfiable:
            message = f"troth found no value that satisfies the reply's schema, under {operation.pointer}."
            raise Refusal(501, "no_valid_reply", message) from None

    def record(self, call: Call) -> Record:
        """The resource that the request's path names. Refuses with 404 if there is none."""
        resources = self._resources(call)
        collection, action = self._structure(call).actions.get(call.operation_id, (None, None))
        parents = resources.parents(action)
        if collection and action and action.role not in ("create", "list"):
            return resources.named(collection, action)
        if parents and parents[-1]:
            return parents[-1]
        raise Refusal(404, "not_found")

    def records(self, call: Call, collection: str) -> list[Record]:
        """All that a collection such as `/jobs` holds, oldest first."""
        known = {each.name: each for each in self._structure(call).collections}
        if collection not in known:
            raise unknown("collection", collection, known)
        return call.world.shared(Store).everything(known[collection])

    # The hooks.

    def faults(self, spec: Spec) -> dict[str, Fault]:
        """Every server asks for these as it starts, so this is where the mock meets its document."""
        for name in self.handlers:
            spec.operation(name)
        structure = self._meet(spec)[0]
        self.first_request = self.first_request or _first_request(structure)
        failing = [a.operation.id for c in structure.collections if jobs.can_fail(c) for a in c.all("create")]
        own = Fault(
            jobs.FAILS, "The job that the request starts ends in its failure state.", frozenset(failing)
        )
        return ({own.name: own} if failing else {}) | super().faults(spec) | preferences.status_faults(spec)

    def handler(self, operation: Operation) -> Handler:
        return partial(self._answer, operation)

    def new_account(self, world: World, name: str) -> InferredAccount:
        return InferredAccount(world, name, self.balance)

    def populate(self, world: World) -> None:
        # With the world, since the overrides of a copied mock still call the original.
        world.shared(Store).empty = self.empty
        if self.key:
            world.credentials.clear()
            world.keys = {"key": world.add_key("test", self.key)}
        elif any(scheme.prefix == "Basic" for scheme in world.spec.schemes.values()):
            world.keys = {role: world.add_key(name, f"{name}:{name}") for role, name in world.keys.items()}

    def identify(self, call: Call, scheme: Scheme, token: str) -> Credential | None:
        user, _, password = token.partition(":")
        for each in (token, password or user) if scheme.prefix == "Basic" else (token,):
            if each in call.world.credentials:
                return super().identify(call, scheme, each)
        return None if self.key else Credential(call.world.account())

    def refuse_invalid(self, call: Call, problems: list[Problem]) -> Refusal:
        kinds = {problem.kind for problem in problems}
        status = 413 if "too-large" in kinds else 415 if "media-type" in kinds else None
        usual = documented(call.operation, 400, 422)
        if status and (
            status == 413
            or not call.operation
            or call.operation.response(status)
            or not call.operation.response(usual)
        ):
            return Invalid(status, problems)
        return Invalid(usual, problems)

    def usual_refusal(self, call: Call, status: int) -> Refusal:
        asked = f"status-{status}" in call.faults
        return _Usual(documented(call.operation, 401, 403) if status == 401 and not asked else status)

    def refuse(self, call: Call, refusal: Refusal) -> Reply:
        structure, usual = self._meet(call.world.spec)
        outlines, headers = structure.outlines, dict[str, Json](refusal.headers)
        response = call.operation.response(refusal.status) if call.operation else None
        part = response and (choose_type(response, call.header("accept")) or main_part(response.content))
        if refusal.status == 401 and call.operation:
            prefixes = (
                scheme.prefix for schemes in call.operation.security for scheme in schemes if scheme.prefix
            )
            if prefix := next(prefixes, None):
                headers.setdefault("WWW-Authenticate", f'{prefix} realm="mock"')
        if refusal.status in (429, 503):
            headers.setdefault("Retry-After", 1)
        plain = isinstance(refusal, _Usual) and refusal.message == _Usual(refusal.status).message
        if response and not part and (plain or refusal.code == "not_found"):
            return build_reply(outlines, call, refusal.status, response, None, headers=headers)
        part = part or usual or Part("", {}, media_type="application/json")
        shown = plain and response and valid_example(outlines, part) is not None
        wanted = ANY if shown else error_for(outlines.at(part.schema_pointer), refusal)
        try:
            return build_reply(outlines, call, refusal.status, response, part, wanted, headers)
        except Unsatisfiable:
            return super().refuse(call, refusal)

    async def _answer(self, operation: Operation, call: Call, account: Any) -> Reply:
        account, structure = account or call.world.account(), self._structure(call)
        if example := preferences.preferred_example(structure.outlines, call, operation):
            status, part, value = example
            return build_reply(structure.outlines, call, status, operation.response(status), part, value)
        if (status := preferences.preferred_status(call, operation) or 200) >= 300:
            if status >= 400:
                raise _Usual(status)
            response = operation.response(status)
            return build_reply(
                structure.outlines, call, status, response, main_part(response.content if response else {})
            )

        async def first() -> Reply:
            own = self.handlers.get(operation.id)
            reply = own(call, account) if own else self.inferred(call)
            return await reply if isinstance(reply, Awaitable) else reply

        replay = structure.replays.get(operation.id)
        if key := replay and call.header(replay.header):
            return await call.world.shared(Replays).answer(call, account.name, key, first)
        return await first()

    def _meet(self, spec: Spec) -> tuple[Structure, Part | None]:
        if spec not in self._known:
            structure = infer_structure(spec)
            self._known[spec] = structure, usual_error(structure.outlines)
        return self._known[spec]

    def _structure(self, call: Call) -> Structure:
        return self._meet(call.world.spec)[0]

    def _resources(self, call: Call) -> Resources:
        return Resources(self._structure(call), call, _operation_of(call))


class _Usual(Refusal):
    """A refusal with nothing of its own to say, for which the document's example will do."""

    def __init__(self, status: int) -> None:
        super().__init__(status, phrase(status).lower().replace(" ", "_"))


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
