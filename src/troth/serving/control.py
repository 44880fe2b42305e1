"""The control API, as `control.openapi.yaml` describes it."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from itertools import islice
from pathlib import Path

from troth.errors import TrothError
from troth.jsontext import Json, shorten
from troth.serving.clock import iso
from troth.serving.journal import Entry
from troth.serving.replies import Reply
from troth.serving.world import World
from troth.serving.worlds import PREFIX, Worlds
from troth.spec import Inputs, Request, Spec, media
from troth.spec.loading import read_file
from troth.spec.requests import read_request

MOST_RESOURCES_SHOWN = 100
MOST_BODY_SHOWN = 20_000


@cache
def control_spec() -> Spec:
    return Spec(read_file(Path(__file__).with_name("control.openapi.yaml")))


def control(worlds: Worlds, world: World, request: Request) -> Reply:
    """Answer a request whose path is relative to `/_troth`."""
    found = control_spec().router.find(request.method, request.path or "/")
    if not found:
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
        description = {
            "api": self.worlds.name,
            "supports": ["worlds", "reset", "clock", "accounts", "keys", "faults", "journal"],
            "faults": list(self.world.faults.known),
            "settings": list(self.world.account().view(self.world.clock.now())),
            "values": self.worlds.mock.values,
        }
        return Reply(200, description)

    def create_world(self) -> Reply:
        variants = frozenset(self.body.get("variants", self.worlds.conditions.variants))
        asked: dict[str, Json] = self.body | {"variants": variants}
        name = self.worlds.add(replace(self.worlds.conditions, **asked))
        return Reply(201, {"id": name, "path": PREFIX + name, "keys": self.worlds.named[name].keys})

    def delete_world(self) -> Reply:
        self.worlds.named.pop(self.inputs.path["id"], None)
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
        queued = [{"name": q.fault.name, "operation": q.operation, "times": q.times} for q in faults.queued]
        return Reply(200, {"offered": offered, "queued": queued})

    def clear_faults(self) -> Reply:
        self.world.faults.clear()
        return Reply(204)

    def journal(self) -> Reply:
        journal, after = self.world.journal, self.inputs.query.get("after", 0)
        entries = [self._show(entry) for entry in journal if entry.number > after]
        return Reply(200, {"total": journal.total, "entries": entries})

    def _show(self, entry: Entry) -> Json:
        # A real key may have been sent here by mistake, so credentials are left out.
        private = {"authorization", "cookie"} | {
            s.parameter.lower() for s in self.world.spec.schemes.values()
        }
        request = entry.request
        pairs = (pair for pair in request.query.split("&") if pair.partition("=")[0].lower() not in private)
        return {
            "number": entry.number,
            "started": iso(entry.started),
            "ended": entry.ended and iso(entry.ended),
            "operation": entry.operation,
            "account": entry.account,
            "faults": entry.faults,
            "method": request.method,
            "path": request.path,
            "query": "&".join(pairs),
            "request_headers": {
                name: value for name, value in request.headers.items() if name not in private
            },
            "request_body": shorten(request.body.decode(errors="replace"), MOST_BODY_SHOWN),
            "status": entry.status,
            "headers": entry.headers,
            "body": shorten(entry.body.decode(errors="replace"), MOST_BODY_SHOWN),
            "messages": [
                {"sender": sender, "text": shorten(text, 2000)} for _, sender, text in entry.messages
            ],
        }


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
}
