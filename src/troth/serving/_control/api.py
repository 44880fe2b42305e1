"""The control API, as `control.openapi.yaml` describes it."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

from msgspec import UNSET
from yarl import URL

from troth._errors import TrothError
from troth._json import Json
from troth.serving._clock import iso
from troth.serving._control.excerpts import in_brief, in_full, matches
from troth.serving._control.usage import usage
from troth.serving._journal import Entry
from troth.serving._records import Data, unwrap_records, wrap_records
from troth.serving._replies import Reply
from troth.serving._stubs import Stub
from troth.serving._world import World
from troth.serving._worlds import PREFIX, Worlds
from troth.spec import Inputs, Request, Spec
from troth.spec._loader.load import read_file
from troth.spec._wire import media
from troth.spec._wire.requests import read_request

if TYPE_CHECKING:
    from troth.serving._control.secrets import JournalSecrets

MAX_RESOURCES_SHOWN = 100
BODY_LIMIT = 2**20
DATA_LIMIT = 64 * 2**20  # for records and stubs


class Host(Protocol):
    """What the control API needs of the server."""

    worlds: Worlds

    async def open_port(self, name: str, port: int) -> int: ...
    async def close_port(self, name: str, spare: asyncio.BaseTransport | None) -> None: ...


class Caller(NamedTuple):
    """How a request reached the control API."""

    origin: str  # the server, as the client named it
    url: str  # the world's API under that origin
    transport: asyncio.BaseTransport | None


def body_limit(request: Request) -> int:
    return DATA_LIMIT if request.path in ("/records", "/stubs") else BODY_LIMIT


@cache
def control_spec() -> Spec:
    return Spec(read_file(Path(__file__).with_name("control.openapi.yaml")))


async def control(host: Host, world: World, request: Request, caller: Caller) -> Reply:
    """Answer a request whose path is relative to `/_troth`."""
    router, path = control_spec().router, request.path or "/"
    if not (found := router.find(request.method, path)):
        if allowed := ", ".join(router.methods(path)):
            return Reply(405, {"error": f"This path takes {allowed}."}, {"Allow": allowed})
        return Reply(404, {"error": "No such control operation. See /_troth/openapi.json."})
    operation, variables = found
    # Every body here is JSON, and `curl -d` would call it a form.
    inputs = read_request(
        control_spec(), operation, replace(request, headers={"content-type": media.JSON}), variables
    )
    if inputs.problems:
        return Reply(400, {"error": "; ".join(map(str, inputs.problems))})
    try:
        result = _OPERATIONS[operation.id](_Control(host, world, inputs, caller))
        return result if isinstance(result, Reply) else await result
    except TrothError as error:
        return Reply(400, {"error": str(error)})


@dataclass
class _Control:
    host: Host
    world: World
    inputs: Inputs
    caller: Caller

    @property
    def worlds(self) -> Worlds:
        return self.host.worlds

    @property
    def body(self) -> dict[str, Json]:
        return self.inputs.body or {}

    def describe(self) -> Reply:
        world = self.world
        description = {
            "api": self.worlds.name,
            "supports": ["worlds", "reset", "clock", "accounts", "keys", "faults", "journal"],
            "operations": list(world.spec.operations),
            "faults": list(world.faults.known),
            "settings": list(world.account().view(world.clock.now())),
            "values": self.worlds.mock.values,
            "world": {
                "seed": world.conditions.seed,
                "pace": world.conditions.pace,
                "strict": world.conditions.strict,
                "variants": sorted(world.variants),
                "base_path": world.base_path,
                "keys": world.keys,
                "oauth": self.worlds.oauth.paths if self.worlds.oauth else {},
            },
        }
        return Reply(200, description)

    def usage(self) -> Reply:
        return Reply(200, usage(self.worlds, self.world, self.caller.url))

    def overview(self) -> Reply:
        from troth.serving._control.overview import overview  # slow to import, as the recording is

        return Reply(200, overview(self.worlds.mock, self.world))

    async def create_world(self) -> Reply:
        changes = dict(self.body)
        port = changes.pop("port", None)
        for option, convert in _CONVERSIONS.items():
            if option in changes:
                changes[option] = convert(changes[option])
        name = self.worlds.add(replace(self.world.conditions, **changes))
        made = self.worlds.named[name]
        path = PREFIX + name + made.base_path
        url = self.caller.origin + path
        if port is not None:
            try:
                port = await self.host.open_port(name, int(port))
            except TrothError:
                self.worlds.remove(name)
                raise
            url = str(URL(self.caller.origin).with_port(port)) + made.base_path
        return Reply(201, {"id": name, "path": path, "url": url, "keys": made.keys})

    async def delete_world(self) -> Reply:
        self.worlds.remove(self.inputs.path["id"])
        await self.host.close_port(self.inputs.path["id"], spare=self.caller.transport)
        return Reply(204)

    def reset(self) -> Reply:
        self.world.reset()
        return Reply(204)

    async def clock(self) -> Reply:
        clock = self.world.clock
        if "seconds" in self.body:
            clock.advance(self.body["seconds"])
            await self.world.outbox.flush()
        return Reply(200, {"now": iso(clock.now()), "frozen": clock.frozen})

    def list_accounts(self) -> Reply:
        now, shown = self.world.clock.now(), []
        for name, account in self.world.accounts.items():
            newest = islice(account.resources(now), MAX_RESOURCES_SHOWN)
            resources = [{"kind": each.kind, "id": each.id, "state": each.state} for each in newest]
            shown.append({"name": name, "settings": account.view(now), "resources": resources})
        return Reply(200, shown)

    def create_account(self) -> Reply:
        return Reply(201, {"key": self.world.add_account(self.body["name"], self.body.get("settings"))})

    def account(self) -> Reply:
        account, now = self.world.account(self.inputs.path["name"]), self.world.clock.now()
        if self.body:
            account.stage(self.body, now)
        return Reply(200, {"name": account.name, "settings": account.view(now)})

    def create_key(self) -> Reply:
        key = self.world.add_key(self.inputs.path["name"])
        self.world.credentials[key].revoked = self.body.get("revoked", False)
        return Reply(201, {"key": key})

    def faults(self) -> Reply:
        faults = self.world.faults
        if self.body:
            faults.add(**self.body)
        offered = [
            {"name": f.name, "about": f.about, "operations": sorted(f.operations)}
            for f in faults.known.values()
        ]
        return Reply(200, {"offered": offered, "queued": faults.waiting()})

    def clear_faults(self) -> Reply:
        self.world.faults.clear()
        return Reply(204)

    def list_stubs(self) -> Reply:
        return Reply(200, [_shown(stub) for stub in self.world.stubs])

    def add_stub(self) -> Reply:
        counts: dict[str, Json] = {
            name: int(self.body[name]) for name in ("status", "skip", "times") if name in self.body
        }
        return Reply(201, _shown(self.world.stubs.add(Stub(**self.body | counts))))

    def clear_stubs(self) -> Reply:
        self.world.stubs.clear()
        return Reply(204)

    def delete_stub(self) -> Reply:
        self.world.stubs.remove(self.inputs.path["id"])
        return Reply(204)

    def records(self) -> Reply:
        return Reply(200, wrap_records(self.world.dump_records()))

    def put_records(self) -> Reply:
        return Reply(200, wrap_records(self.world.load_records(unwrap_records(self.body), replace=True)))

    async def send_webhook(self) -> Reply:
        body = self.body
        entry = await self.world.send_webhook(body["name"], json=body.get("json", UNSET), url=body.get("url"))
        return Reply(200, self._show(entry))

    def journal(self) -> Reply:
        journal, query = self.world.journal, self.inputs.query
        chosen = journal.of(query["operation"]) if "operation" in query else journal
        entries = [entry for entry in chosen if entry.number > query.get("after", 0)]
        search, spec, secrets = query.get("search", ""), self.world.spec, self._secrets()
        hide, show = (secrets.hide_head, in_brief) if query.get("brief") else (secrets.hide, in_full)
        # Hiding is slow, so only likely entries get it. What counts is a match with the secrets hidden.
        likely = (hide(entry) for entry in reversed(entries) if not search or matches(entry, spec, search))
        found = (entry for entry in likely if not search or matches(entry, spec, search))
        newest = [
            show(entry, spec) for entry in islice(found, min(query.get("last", len(entries)), len(entries)))
        ]
        return Reply(200, {"total": journal.total, "entries": newest[::-1]})

    def recording(self) -> Reply:
        # Imported here, since few ask for it and every mock would pay for it at start.
        from troth.history._har import write_har
        from troth.serving._recording import record_of

        return Reply(200, write_har([record_of(self.worlds.name, self.world)]), media_type=media.JSON)

    def entry(self) -> Reply:
        if entry := self.world.journal.numbered(self.inputs.path["number"]):
            return Reply(200, self._show(entry, whole=self.inputs.query.get("whole", False)))
        return Reply(404, {"error": "The journal holds no entry of that number."})

    def _show(self, entry: Entry, whole: bool = False) -> dict[str, Json]:
        return in_full(self._secrets().hide(entry), self.world.spec, whole)

    def _secrets(self) -> "JournalSecrets":
        from troth.serving._control.secrets import secrets_of  # slow to import, as the recording is

        return secrets_of(self.world)


def _shown(stub: Stub) -> dict[str, Json]:
    shown = {name: value for name, value in vars(stub).items() if value is not UNSET and value is not None}
    return {"id": stub.id, "matched": stub.matched, "answered": stub.answered} | shown


# From a world's options in JSON to the types of `WorldOptions`.
_CONVERSIONS: dict[str, Callable[[Json], Json]] = {
    "seed": int,
    "variants": frozenset,
    "callback_origins": tuple,
    "data": lambda value: Data(unwrap_records(value), "data"),
}

_OPERATIONS: dict[str, Callable[[_Control], Reply | Awaitable[Reply]]] = {
    "describe": _Control.describe,
    "getDocument": lambda _: Reply(200, control_spec().document),
    "getUsage": _Control.usage,
    "getOverview": _Control.overview,
    "createWorld": _Control.create_world,
    "deleteWorld": _Control.delete_world,
    "reset": _Control.reset,
    "getClock": _Control.clock,
    "advanceClock": _Control.clock,
    "listAccounts": _Control.list_accounts,
    "createAccount": _Control.create_account,
    "getAccount": _Control.account,
    "stageAccount": _Control.account,
    "createKey": _Control.create_key,
    "listFaults": _Control.faults,
    "queueFault": _Control.faults,
    "clearFaults": _Control.clear_faults,
    "listStubs": _Control.list_stubs,
    "addStub": _Control.add_stub,
    "clearStubs": _Control.clear_stubs,
    "deleteStub": _Control.delete_stub,
    "getRecords": _Control.records,
    "putRecords": _Control.put_records,
    "sendWebhook": _Control.send_webhook,
    "getJournal": _Control.journal,
    "getRecording": _Control.recording,
    "getEntry": _Control.entry,
}
