"""The control API, as `control.openapi.yaml` describes it."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from itertools import islice
from pathlib import Path

from troth._errors import TrothError
from troth._json import Json
from troth.serving._clock import iso
from troth.serving._replies import Reply
from troth.serving._world import Conditions, World
from troth.serving._worlds import PREFIX, Worlds
from troth.serving.excerpts import in_brief, in_full
from troth.spec import Inputs, Request, Spec
from troth.spec._loader.load import read_file
from troth.spec._wire import media
from troth.spec._wire.requests import read_request

MOST_RESOURCES_SHOWN = 100
BODY_LIMIT = 2**20


@cache
def control_spec() -> Spec:
    return Spec(read_file(Path(__file__).with_name("control.openapi.yaml")))


def control(worlds: Worlds, world: World, request: Request) -> Reply:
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
        return _OPERATIONS[operation.id](_Control(worlds, world, inputs))
    except TrothError as error:
        return Reply(400, {"error": str(error)})


class _Control:
    def __init__(self, worlds: Worlds, world: World, inputs: Inputs) -> None:
        self.worlds = worlds
        self.world = world
        self.inputs = inputs
        self.body: dict[str, Json] = inputs.body or {}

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
                "variants": sorted(world.variants),
                "base_path": world.base_path,
                "keys": world.keys,
            },
        }
        return Reply(200, description)

    def create_world(self) -> Reply:
        asked = vars(self.world.conditions) | self.body
        conditions = Conditions(
            int(asked["seed"]), asked["pace"], asked["frozen"], frozenset(asked["variants"])
        )
        name = self.worlds.add(conditions)
        made = self.worlds.named[name]
        return Reply(201, {"id": name, "path": PREFIX + name + made.base_path, "keys": made.keys})

    def delete_world(self) -> Reply:
        self.worlds.remove(self.inputs.path["id"])
        return Reply(204)

    def reset(self) -> Reply:
        self.world.reset()
        return Reply(204)

    def clock(self) -> Reply:
        clock = self.world.clock
        clock.advance(self.body.get("seconds", 0))
        return Reply(200, {"now": iso(clock.now()), "frozen": clock.frozen})

    def list_accounts(self) -> Reply:
        now, shown = self.world.clock.now(), []
        for name, account in self.world.accounts.items():
            resources = [
                resource._asdict() for resource in islice(account.resources(now), MOST_RESOURCES_SHOWN)
            ]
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
        queued = [
            {"name": q.fault.name, "argument": q.argument, "operation": q.operation, "times": q.times}
            for q in faults.queued
        ]
        return Reply(200, {"offered": offered, "queued": queued})

    def clear_faults(self) -> Reply:
        self.world.faults.clear()
        return Reply(204)

    def journal(self) -> Reply:
        journal, query = self.world.journal, self.inputs.query
        after = max(query.get("after", 0), journal.total - query.get("last", journal.total))
        show = in_brief if query.get("brief") else partial(in_full, spec=self.world.spec)
        entries = [show(entry) for entry in journal if entry.number > after]
        return Reply(200, {"total": journal.total, "entries": entries})

    def recording(self) -> Reply:
        # Imported here, since few ask for it and every mock would pay for it at start.
        from troth.history._har import write_har
        from troth.serving._recording import record_of

        return Reply(200, write_har([record_of(self.worlds.name, self.world)]), media_type=media.JSON)

    def entry(self) -> Reply:
        if entry := self.world.journal.numbered(self.inputs.path["number"]):
            return Reply(200, in_full(entry, self.world.spec))
        return Reply(404, {"error": "The journal holds no entry of that number."})


_OPERATIONS: dict[str, Callable[[_Control], Reply]] = {
    "describe": _Control.describe,
    "getDocument": lambda _: Reply(200, control_spec().document),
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
    "getJournal": _Control.journal,
    "getRecording": _Control.recording,
    "getEntry": _Control.entry,
}
