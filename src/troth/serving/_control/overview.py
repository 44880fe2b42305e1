"""All that the mock's page shows of a world's state beside the journal, with secrets hidden."""

from itertools import islice
from typing import Any

from troth._json import Json, encode_json, shorten
from troth.serving._accounts import Account, Resource
from troth.serving._clock import iso
from troth.serving._control.excerpts import MASK, MAX_BODY_SHOWN
from troth.serving._control.secrets import secrets_of
from troth.serving._mock import Mock
from troth.serving._names import credential_names
from troth.serving._stubs import Stub
from troth.serving._world import World

MAX_LISTED = 100
_NAMING_FIELDS = ("name", "title", "displayname", "label", "subject", "username", "login", "email", "slug")


def overview(mock: Mock, world: World) -> dict[str, Json]:
    now = world.clock.now()
    return {
        "instance": world.instance,
        "clock": {"now": iso(now), "frozen": world.clock.frozen},
        "entries_kept": len(world.journal),
        "queued": world.faults.waiting(),
        "stubs": [_stub(stub, world) for stub in world.stubs],
        "records": [_resource(each, world) for each in islice(mock.resources(world), MAX_LISTED)],
        "accounts": [_account(account, world, now) for account in world.accounts.values()],
    }


def _account(account: Account[Any], world: World, now: float) -> dict[str, Json]:
    return {
        "name": account.name,
        "settings": account.view(now),
        "resources": [_resource(each, world) for each in islice(account.resources(now), MAX_LISTED)],
        "ledger": [
            line._asdict() | {"at": iso(line.at), "pending": line.at > now} for line in account.statement(now)
        ],
    }


def _resource(resource: Resource, world: World) -> dict[str, Json]:
    hide = secrets_of(world).hide_text
    shown = {"kind": resource.kind, "id": hide(resource.id), "state": resource.state}
    if resource.fields is None:
        return shown
    return shown | {"name": shorten(hide(_name_in(resource.fields)))} | _excerpt(resource.fields, world)


def _name_in(fields: Json) -> str:
    """What people would call a resource."""
    if not isinstance(fields, dict):
        return ""
    texts = {name.lower().replace("_", ""): value for name, value in fields.items() if isinstance(value, str)}
    likely = [*_NAMING_FIELDS, *(name for name in texts if name.endswith(("name", "title")))]
    return next((texts[name] for name in likely if texts.get(name)), "")


def _stub(stub: Stub, world: World) -> dict[str, Json]:
    private = credential_names(world.spec)
    when = {
        place: value if private.isdisjoint(place.lower().split(".")) else MASK
        for place, value in stub.when.items()
    }
    blank = vars(Stub(operation=""))
    given = {name: value for name, value in (vars(stub) | {"when": when}).items() if value != blank.get(name)}
    for counted in ("id", "matched", "answered"):
        given.pop(counted, None)
    shown = {"id": stub.id, "operation": stub.operation, "status": stub.status, "times": stub.times}
    return shown | {"answered": stub.answered} | _excerpt(given, world)


def _excerpt(value: Json, world: World) -> dict[str, Json]:
    whole = encode_json(value).decode()
    # Secrets are looked for beyond the cut, so that it leaves no half of one.
    text = secrets_of(world).hide_text(whole[: 2 * MAX_BODY_SHOWN])
    return {"text": text[:MAX_BODY_SHOWN], "shortened": max(len(text), len(whole)) > MAX_BODY_SHOWN}
