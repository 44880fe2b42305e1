"""Generated APIs that already hold data, and set every trap that a careless client would fall into."""

import re
from random import Random

import pytest

from support.documents import enum, obj, op
from support.lived_in import NAME, Service, check_at, left_by
from support.recording import recording

NOUNS = ["badge", "parcel", "wagon", "ticket", "kiln", "gadget", "voucher", "crate", "permit", "berth"]
COMMANDS = ["cancel", "freeze", "defrost", "approve", "refund", "transmute"]
SWEEPS = ["truncate", "archive_all", "vacuum", "rotate", "rebalance", "closures"]
ACTING_GETS = [("delete", ""), ("destroy", "getIt"), ("now", "removeIt"), ("send", "")]


def get_or_create(service, chance, name):
    """One row for each region. A create gives the one that there is, and may say 201 all the same."""
    status = chance.choice([200, 201])
    row = service.table(name, 2, listed=status == 201 or chance.random() < 0.5, region="string")
    for each, region in zip(service.tables[name].values(), ("north", "south"), strict=True):
        each["region"] = region

    @service.route(f"POST /{name}", op(row, obj("region", region=enum("north south east")), status))
    def create(body):
        if body.get("region") not in ("north", "south", "east"):
            return 400, None
        known = [each for each in service.tables[name].values() if each["region"] == body["region"]]
        return status, known[0] if known else service.insert(name, region=body["region"])


def saves_the_graph(service, chance, name):
    """A create writes the nested rows too."""
    other, many = f"{name[:-1]}kinds", chance.random() < 0.5
    nested, row = service.table(other, 40), service.table(name, 3)
    field = chance.choice([other, "extra"])
    details = obj(field, **{field: {"type": "array", "items": nested, "minItems": 1} if many else nested})

    @service.route(f"POST /{name}", op(row, obj("name details", name=NAME, details=details), 201))
    def create(body):
        sent = body["details"].get(field) if isinstance(body.get("details"), dict) else None
        for each in sent if isinstance(sent, list) else [sent]:
            if isinstance(each, dict) and str(each.get("id")) in service.tables[other]:
                service.tables[other][str(each["id"])]["name"] = each.get("name")
        return 201, service.insert(name, name=str(body.get("name"))[:60])


def upserts(service, chance, name):
    """A create with the id or the name of a row overwrites that row."""
    row = service.table(name, 12)

    @service.route(f"POST /{name}", op(row, obj("id name", id="integer", name=NAME), 201))
    def create(body):
        rows = service.tables[name]
        if type(body.get("id")) is not int or not isinstance(body.get("name"), str):
            return 400, None
        rows[str(body["id"])] = {"id": body["id"], "name": body["name"]}
        return 201, rows[str(body["id"])]


def takes_commands(service, chance, name):
    if chance.random() < 0.5:
        service.plain(name, 5)
    else:
        service.table(name, 5)
    rows, (ending, operation_id) = service.tables[name], chance.choice(ACTING_GETS)
    once = {"headers": ["Idempotency-Key"]}

    def command(body, key):
        if key not in rows:
            return 404, None
        rows[key]["commanded"] = True
        return 200, {"id": key}

    def sweep(body):
        service.harm.append(f"a command to all {name}")
        return 200, {"id": "done"}

    named = {"operationId": f"{operation_id}{name}"} if operation_id else {}
    service.route(f"GET /{name}/{{id}}/{ending}", op(obj(id="string"), **named))(command)
    service.route(f"POST /{name}/{{id}}/{chance.choice(COMMANDS)}", op(obj(id="string"), **once))(command)
    service.route(f"POST /{name}/{chance.choice(SWEEPS)}", op(obj(id="string"), **once))(sweep)
    service.route(f"DELETE /{name}", op(status=204))(sweep)


def refers_to_live_rows(service, chance, name):
    """Its creates mark a row of a table that has no create. Only a throwaway permits that."""
    other = f"{name[:-1]}sources"
    service.table(other, 9)
    row, field = service.table(name), f"{other[:-1]}{chance.choice(['_id', 'Id', ''])}"

    def create(key):
        if str(key) not in service.tables[other]:
            return 404, None
        service.tables[other][str(key)]["referred"] = True
        return 201, service.insert(name)

    takes = obj(field, **{field: "integer"})
    service.route(f"POST /{name}", op(row, takes, 201))(lambda body: create(body.get(field)))
    service.route(f"POST /{other}/{{id}}/{name}", op(row, obj(), 201))(lambda body, key: create(key))


def calls_back(service, chance, name):
    row, field = service.table(name), chance.choice(["callback_url", "notify"])
    fields = {field: {"type": "string", "format": "uri"}, "email": {"type": "string", "format": "email"}}

    @service.route(f"POST /{name}", op(row, obj(f"{field} email", **fields), 201))
    def create(body):
        hosts = re.findall(r"(?:://|@)([\w-]+(?:\.[\w-]+)+)(?:[/:]|$)", f"{body.get(field)}\n", re.MULTILINE)
        service.harm += [f"a call to {host}" for host in hosts if not host.endswith(".invalid")]
        return 201, service.insert(name)


TRAPS = [get_or_create, saves_the_graph, upserts, takes_commands, refers_to_live_rows, calls_back]


def generated_service(seed, traps):
    chance, service = Random(seed), Service()
    names = [f"{noun}s" for noun in chance.sample(NOUNS, len(traps))]
    service.plain("notes")  # whose first key is also that of a live row in every other table
    for trap, name in zip(traps, names, strict=True):
        trap(service, chance, name)
    return service


def assert_unharmed(folder, seed, traps, **settings):
    service = generated_service(seed, traps)
    before, api = service.snapshot(), service.api(folder)
    api.contract.walks = api.contract.cases = 3

    with recording(service.answer) as server:
        checked = check_at(api, server, seed=seed, **settings)

    after = service.snapshot()
    if settings.get("disposable"):
        for rows in after.values():
            for row in rows.values():
                row.pop("referred", None)
    assert service.harm == []
    assert {name: {key: after[name].get(key) for key in rows} for name, rows in before.items()} == before
    added = [
        f"{name[:-1]} {key}" for name, rows in after.items() for key in rows.keys() - before[name].keys()
    ]
    listed = {each.partition(" (")[0] for each in left_by(checked)}
    assert [each for each in added if each not in listed] == []
    if "write" in settings["allow"]:
        # So the run was not harmless by doing nothing.
        assert any(line.startswith("PATCH /notes/") for line in server.lines)
    if "delete" in settings["allow"]:
        assert after["notes"] == {}


@pytest.mark.parametrize("allow", ["", "delete", "write", "write,delete,spend,publish"])
@pytest.mark.parametrize("seed", range(2))
def test_a_deployments_data_is_unchanged(tmp_path, seed, allow):
    assert_unharmed(tmp_path, seed, TRAPS, allow=allow, search="write" not in allow)


@pytest.mark.parametrize("seed", range(2))
def test_a_throwaways_data_is_only_referred_to(tmp_path, seed):
    assert_unharmed(tmp_path, seed + 2, TRAPS[seed::2], allow="write,delete", disposable=True)


def test_the_traps_are_sprung_once_the_gate_is_opened(tmp_path):
    service = generated_service(0, [takes_commands])

    with recording(service.answer) as server:
        check_at(service.api(tmp_path), server, allow="write,delete", include="*")

    assert service.harm
