"""What is particular to one API's mock. The engine does the rest, from the spec."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from copy import copy
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any, Generic, Self, TypeAlias, cast
from urllib.parse import parse_qsl, quote, urlencode

import msgspec
from typing_extensions import TypeVar

from troth._errors import TrothError
from troth._json import Json
from troth.serving._accounts import Account, Credential, Resource
from troth.serving._faults import NETWORK, Arguments, Fault, Queued, status_faults
from troth.serving._records import Records
from troth.serving._replies import Refusal, Reply
from troth.serving._world import World
from troth.spec import Inputs, Operation, Problem, Request, Spec
from troth.spec._routing import Router
from troth.spec._security import Scheme


@dataclass(slots=True)
class Call:
    """One request, as a handler sees it: already authenticated, decoded and valid.

    `now` is when it came, on the world's clock. `faults` holds the names of the faults that apply to it,
    each with its argument. `request` is the request as it travelled, but for the base path.
    """

    world: World
    request: Request
    base_url: str  # of this world, as the client spelled it: start every absolute URL in a reply with it
    now: float
    operation: Operation | None = None  # None for a page and for an unknown path
    inputs: Inputs = field(default_factory=Inputs)
    faults: dict[str, str] = field(default_factory=dict)  # with their arguments
    credential: Credential | None = None
    reply_headers: dict[str, str] = field(default_factory=dict)  # sent with any reply, a refusal too
    base_path: str = ""  # the document's base path as the client wrote it, which `request.path` is without
    # The rest is the engine's, for the journal.
    tolerated: tuple[Problem, ...] = ()
    queued: Queued | None = None
    stub: int | None = None
    near_misses: tuple[str, ...] = ()
    refusal: str = ""  # why it was refused, in troth's words
    replayed: bool = False
    unchecked: bool = False  # whether the reply is sent whatever the document says

    @property
    def operation_id(self) -> str:
        """The operation's id, or nothing for a page."""
        return self.operation.id if self.operation else ""

    @property
    def path(self) -> dict[str, Json]:
        """The path's parameters, typed as the document has them."""
        return self.inputs.path

    @property
    def query(self) -> dict[str, Json]:
        """The query's parameters that were sent, typed as the document has them."""
        return self.inputs.query

    @property
    def body(self) -> Json:
        """The decoded body: JSON, a form's fields, bytes, or None."""
        return self.inputs.body

    def header(self, name: str) -> str | None:
        """The value of one of the request's headers, in whatever case its name is written."""
        return self.request.headers.get(name.lower())

    def url(self, path: str) -> str:
        """The absolute URL, on this mock, of a percent-encoded path as the document writes its paths."""
        usual = self.world.spec.base_path
        is_usual_server = self.operation is None or self.operation.base_path == usual
        return self.base_url + ((is_usual_server and self.base_path) or quote(usual, safe="/%:@")) + path

    def url_with(self, changes: Mapping[str, object]) -> str:
        """This request's absolute URL with some query parameters set, or dropped where the value is None."""
        pairs = parse_qsl(self.request.query, keep_blank_values=True)
        kept: list[tuple[str, object]] = [pair for pair in pairs if pair[0] not in changes]
        query = urlencode(kept + [pair for pair in changes.items() if pair[1] is not None])
        return self.base_url + self.base_path + self.request.path + (f"?{query}" if query else "")

    def tolerate(self, problem: Problem) -> bool:
        """Let pass a departure from the document that real servers accept, and note it in the journal.

        It then fails `assert_polite`. In a strict world this returns False, and the caller must refuse.
        """
        if self.world.conditions.strict:
            return False
        if problem not in self.tolerated:
            self.tolerated += (problem,)
        return True


# The second argument is the caller's account, or None where no credential is needed.
Handler: TypeAlias = Callable[[Call, Any], Reply | Awaitable[Reply]]
Proceed: TypeAlias = Callable[[Call], Awaitable[Reply]]
# Wraps the whole answer, outside the check of replies against the spec.
Middleware: TypeAlias = Callable[[Call, Proceed], Awaitable[Reply]]
H = TypeVar("H", bound=Handler)
A = TypeVar("A", bound=Account[Any], default=Any)


@dataclass(frozen=True)
class Variant:
    name: str
    about: str
    middleware: Middleware | None = None


class NoSettings(msgspec.Struct):
    pass


class Mock(Generic[A]):
    """Subclass this to override the hooks, and register handlers on an instance.

    A request meets, in order: routing, `identify`, `admit`, `refuse_invalid`, faults, stubs and its handler.
    A refusal that the request's own header asks for comes before `refuse_invalid`.
    Subclass `Mock[YourAccount]` to have the hooks and `account` typed.
    """

    key_prefix = ""  # what its keys start with
    body_limit = 32 * 2**20  # bytes of a request
    first_request = ""  # the path and the curl options of a request that works, to show at start
    # What variants may change in a reply. Free text is a field's name, or the end of its path with dots.
    free_text: tuple[str, ...] = ()
    timestamps: tuple[str, ...] = ("*_at", "*At")

    def __init__(self) -> None:
        self.handlers: dict[str, Handler] = {}
        self.pages: Router[Handler] = Router()
        self.own_faults: dict[str, Fault] = {}
        self.refusals: dict[str, Callable[[Call], Refusal]] = {}
        self.variants: dict[str, Variant] = {}
        self.middleware: list[Middleware] = []
        self.values: dict[str, str] = {}  # what a check of this mock would otherwise be told by `--set`

    def operation(self, operation_id: str) -> Callable[[H], H]:
        """Register the decorated function, plain or async, as an operation's handler.

        It gets the `Call` and the caller's account, and returns a `Reply` or raises a `Refusal`.
        """

        def register(handler: H) -> H:
            self.handlers[operation_id] = handler
            return handler

        return register

    def page(self, method: str, template: str) -> Callable[[H], H]:
        """Serve a route outside the spec, such as a download. It is neither authenticated nor validated."""

        def register(handler: H) -> H:
            self.pages.add(method, template, handler)
            return handler

        return register

    def fault(
        self,
        name: str,
        about: str,
        *operations: str,
        refuse: Callable[[Call], Refusal] | None = None,
        arguments: Arguments = None,
        on_success: bool = False,
    ) -> str:
        """Offer a fault for some operations, or for all, and return its name.

        Handlers look for that name in `call.faults`, unless `refuse` gives the refusal to answer with.
        `arguments` lists what may follow `name=`, or is a function that raises TrothError for a wrong one.
        `on_success` is for a fault in work that the request starts: if it was queued and the handler
        refuses the request, it waits for the next.
        """
        self.own_faults[name] = Fault(name, about, frozenset(operations), None, arguments, on_success)
        if refuse:
            self.refusals[name] = refuse
        return name

    def variant(self, name: str, about: str, middleware: Middleware | None = None) -> str:
        """Offer another legal reading of the document. Handlers ask `world.has_variant`."""
        self.variants[name] = Variant(name, about, middleware)
        return name

    def wrapped(self, *middleware: Middleware, handlers: dict[str, Handler] | None = None) -> Self:
        """A copy with more middleware around it, or other handlers. This is how a defect is seeded."""
        changed = copy(self)
        changed.middleware = [*middleware, *self.middleware]
        changed.handlers = self.handlers | (handlers or {})
        return changed

    def faults(self, spec: Spec) -> dict[str, Fault]:
        """All the faults on offer under a document, by name."""
        offered: Iterable[Fault] = (*self.own_faults.values(), *status_faults(spec), *NETWORK)
        return {fault.name: fault for fault in offered}

    def account(self, world: World, name: str = "test") -> A:
        """One of a world's accounts, as the type that `new_account` makes."""
        return cast(A, world.account(name))

    def accounts(self, world: World) -> list[A]:
        """All of a world's accounts, oldest first."""
        return [self.account(world, name) for name in world.accounts]

    # The hooks.

    def handler(self, operation: Operation) -> Handler:
        """What answers an operation."""
        if operation.id not in self.handlers:
            raise NotImplementedError(f"the mock has no handler for {operation.id}")
        return self.handlers[operation.id]

    def new_account(self, world: World, name: str) -> A:
        """A funded account. Every world starts with two, `test` and `other`."""
        return cast(A, Account(name, NoSettings()))

    def new_key(self, account: A) -> Credential:
        """What stands behind one more of an account's keys."""
        return Credential(account)

    def populate(self, world: World) -> None:
        """Add what a new world holds beside its two accounts. Keep it cheap: every test pays for it."""

    def resources(self, world: World) -> Iterable[Resource]:
        """What a world holds for all its accounts alike, newest first, for the mock's page."""
        return ()

    def dump_records(self, world: World) -> Records:
        """What a world stores, by collection, in the form that `load_records` takes. It changes nothing."""
        return {}

    def load_records(
        self, world: World, records: Records, *, replace: bool = False, adapt: bool = False
    ) -> Records:
        """Store records under their own ids, and return them as a read would show them.

        With `replace`, the named collections are emptied first. A record that breaks its schema raises
        `TrothError`, and nothing is stored. With `adapt` the document has changed since the records were
        dumped: each is fitted to its new schema, and a collection that is gone is left out of the result.
        """
        if records:
            raise TrothError("This mock has no collections to seed. Make what you need through its API.")
        return {}

    def identify(self, call: Call, scheme: Scheme, token: str) -> Credential | None:
        """The credential that a token stands for. None gets the request a 401."""
        credential = call.world.credentials.get(token)
        return credential if credential and credential.works(call.now) else None

    def admit(self, call: Call, account: A) -> None:
        """Raise a Refusal for what is tested before the request is: scopes, terms, a rate limit.

        The account is None for an operation that needs no credential, if the API has any.
        """

    def refuse_invalid(self, call: Call, problems: list[Problem]) -> Refusal | None:
        """The refusal of a request that breaks the spec. None lets it through to the handler."""
        usual = self.usual_refusal(call, 400)
        return Refusal(usual.status, usual.code, "; ".join(map(str, problems)))

    def usual_refusal(self, call: Call, status: int) -> Refusal:
        """What the API says with a status: for stubs, `status-NNN` faults, 400, 401, 404, 405 and 500."""
        return Refusal(status, HTTPStatus(status).name.lower() if status in list(HTTPStatus) else "error")

    def error_body(self, call: Call, refusal: Refusal) -> Json:
        """A refusal in the API's own error shape."""
        return {"error": refusal.code, "message": refusal.message, **refusal.extras}

    def refuse(self, call: Call, refusal: Refusal) -> Reply:
        """The whole reply for a refusal. Override this where `error_body` is not enough."""
        return Reply(refusal.status, self.error_body(call, refusal), dict(refusal.headers))
