"""What is particular to one API's mock. The engine does the rest, from the spec."""

from collections.abc import Awaitable, Callable, Iterable
from copy import copy
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any, Self, TypeAlias, TypeVar

import msgspec

from troth._json import Json
from troth.serving._accounts import Account, Credential
from troth.serving._faults import NETWORK, Fault, status_faults
from troth.serving._replies import Refusal, Reply
from troth.serving._world import World
from troth.spec import Inputs, Operation, Problem, Request, Spec
from troth.spec._security import Scheme
from troth.spec.routing import Router


@dataclass(slots=True)
class Call:
    """One request, as a handler sees it."""

    world: World
    request: Request
    base_url: str  # of this world, as the client spelled it: start every absolute URL in a reply with it
    now: float
    operation: Operation | None = None  # None for a page and for an unknown path
    inputs: Inputs = field(default_factory=Inputs)
    faults: dict[str, str] = field(default_factory=dict)  # with their arguments
    credential: Credential | None = None
    reply_headers: dict[str, str] = field(default_factory=dict)  # sent with any reply, a refusal too

    @property
    def operation_id(self) -> str:
        return self.operation.id if self.operation else ""

    @property
    def path(self) -> dict[str, Json]:
        return self.inputs.path

    @property
    def query(self) -> dict[str, Json]:
        return self.inputs.query

    @property
    def body(self) -> Json:
        return self.inputs.body

    def header(self, name: str) -> str | None:
        return self.request.headers.get(name.lower())


# The second argument is the caller's account, or None where no credential is needed.
Handler: TypeAlias = Callable[[Call, Any], Reply | Awaitable[Reply]]
Proceed: TypeAlias = Callable[[Call], Awaitable[Reply]]
# Wraps the whole answer, outside the check of replies against the spec.
Middleware: TypeAlias = Callable[[Call, Proceed], Awaitable[Reply]]
H = TypeVar("H", bound=Handler)


@dataclass(frozen=True)
class Variant:
    name: str
    about: str
    middleware: Middleware | None = None


class NoSettings(msgspec.Struct):
    pass


class Mock:
    """Subclass this to override the hooks, and register handlers on an instance.

    A request meets, in order: routing, `identify`, `admit`, refusal faults, `refuse_invalid`, its handler.
    """

    key_prefix = ""
    body_limit = 32 * 2**20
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
        self, name: str, about: str, *operations: str, refuse: Callable[[Call], Refusal] | None = None
    ) -> str:
        """Offer a fault. Handlers look for the returned name in `call.faults`, or `refuse` answers."""
        self.own_faults[name] = Fault(name, about, frozenset(operations))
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
        offered: Iterable[Fault] = (*self.own_faults.values(), *status_faults(spec), *NETWORK)
        return {fault.name: fault for fault in offered}

    # The hooks.

    def handler(self, operation: Operation) -> Handler:
        if operation.id not in self.handlers:
            raise NotImplementedError(f"the mock has no handler for {operation.id}")
        return self.handlers[operation.id]

    def new_account(self, world: World, name: str) -> Account[Any]:
        return Account(name, NoSettings())

    def new_key(self, account: Any) -> Credential:
        return Credential(account)

    def populate(self, world: World) -> None:
        """Add what a new world holds beside its two accounts. Keep it cheap: every test pays for it."""

    def identify(self, call: Call, scheme: Scheme, token: str) -> Credential | None:
        credential = call.world.credentials.get(token)
        return credential if credential and credential.works(call.now) else None

    def admit(self, call: Call, account: Any) -> None:
        """Raise a Refusal for what is tested before the request is: scopes, terms, a rate limit."""

    def refuse_invalid(self, call: Call, problems: list[Problem]) -> Refusal | None:
        """The refusal of a request that breaks the spec. None lets it through to the handler."""
        usual = self.usual_refusal(call, 400)
        return Refusal(usual.status, usual.code, "; ".join(map(str, problems)))

    def usual_refusal(self, call: Call, status: int) -> Refusal:
        """What the API says with a status: for `status-NNN` faults, and 400, 401, 404, 405 and 500."""
        return Refusal(status, HTTPStatus(status).name.lower() if status in list(HTTPStatus) else "error")

    def error_body(self, call: Call, refusal: Refusal) -> Json:
        return {"error": refusal.code, "message": refusal.message, **refusal.extras}

    def refuse(self, call: Call, refusal: Refusal) -> Reply:
        return Reply(refusal.status, self.error_body(call, refusal), dict(refusal.headers))
