"""The families of promises hold on a bare document's mock and on correct servers, and break under defects."""

import asyncio
from collections import defaultdict
from copy import copy
from dataclasses import replace
from random import Random

import aiohttp
import httpx
import pytest

from support import workshop
from support.zoo import deployed, results, verdicts, zoo
from troth._gate.settings import Settings
from troth._json import decode_json_or_none
from troth._runner.judging import promises_of, tally
from troth.checking import Contract
from troth.checking.runner import check
from troth.history import History
from troth.history._record import Task
from troth.patterns import Contents, Duplicates, Listing, Records, Writes
from troth.serving import Event, Reply

DEFECTS = []
# Those of the released promises that this document makes too. test_promises.py has their defects.
OLDER = {"update-sticks", "deleted-is-gone", "stale-write-refused"}


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    return zoo(tmp_path_factory.mktemp("workshop"), workshop.OPERATIONS)


def on(*operations):
    """Make a function into middleware for some operations."""

    def wrap(handle):
        async def middleware(call, proceed):
            return await (handle(call, proceed) if call.operation_id in operations else proceed(call))

        middleware.__name__ = handle.__name__
        return middleware

    return wrap


def defect(promise, *operations, beside=()):
    """`beside` is the correct middleware that the defect is laid over."""

    def register(handle):
        DEFECTS.append(pytest.param(promise, [on(*operations)(handle), *beside], id=handle.__name__))

    return register


class Memory(defaultdict):
    def __init__(self):
        super().__init__(dict)


def memory(call, name):
    return call.world.shared(Memory)[name]


def json_of(reply):
    return decode_json_or_none(reply.content()) if reply.status < 300 else None


def refusal(status):
    return Reply(status, {"message": "no"})


async def changed(call, proceed, change):
    reply = await proceed(call)
    return replace(reply, body=change(json_of(reply))) if json_of(reply) is not None else reply


def as_another(call, operation, body=None, query=None):
    inputs = replace(call.inputs, body=body, query=query or {}, header={}, problems=[])
    request = replace(call.request, headers={"authorization": call.header("authorization")})
    return replace(call, operation=call.world.spec.operation(operation), inputs=inputs, request=request)


async def all_parts(call, proceed):
    return json_of(await proceed(as_another(call, "listParts", query={"per_page": 1000})))["items"]


async def listed(call, proceed, keep):
    """A page of those parts that are to be kept."""
    everything = as_another(call, "listParts", query=call.query | {"page": 1, "per_page": 1000})
    kept = list(filter(keep, json_of(await proceed(everything))["items"]))
    size, page = call.query.get("per_page", 20), call.query.get("page", 1)
    return Reply(200, {"items": kept[(page - 1) * size : page * size], "total": len(kept)})


# Correct servers that differ from the mock.


def unique_names(checked=("addPart", "editPart", "putPart"), pause=0):
    @on(*checked)
    async def unique(call, proceed):
        name = call.body.get("name") if isinstance(call.body, dict) else None
        others = [each for each in await all_parts(call, proceed) if str(each["id"]) != call.path.get("id")]
        is_replay = call.header("idempotency-key") in memory(call, "keys")
        if name in [each["name"] for each in others] and not is_replay:
            return refusal(409)
        if call.header("idempotency-key"):
            memory(call, "keys")[call.header("idempotency-key")] = True
        if pause:
            await asyncio.sleep(pause)
        return await proceed(call)

    return unique


def tenants(unguarded=(), unless=lambda call: False, admin=""):
    """Each account has its own parts and exports, except on the `unguarded` operations."""

    async def guard(call, proceed):
        owners, caller = memory(call, "owners"), call.header("authorization")
        kind = call.request.path.split("/")[1]
        is_open = call.operation_id in unguarded or unless(call) or (admin and admin in (caller or ""))
        if owners.get((kind, str(call.path.get("id"))), caller) != caller and not is_open:
            return refusal(404)
        if call.operation_id == "addOrder" and isinstance(call.body, dict):
            owner = owners.get(("parts", str(call.body.get("part_id"))))
            if owner is None or (owner != caller and not is_open):
                return refusal(404)
        if call.operation_id == "listParts" and not ("listParts" in unguarded or unless(call)):
            return await listed(
                call, proceed, lambda e: owners.get(("parts", str(e["id"])), caller) == caller
            )
        reply = await proceed(call)
        if call.operation_id in ("addPart", "addExport") and reply.status < 300:
            owners.setdefault((kind, str(json_of(reply)["id"])), caller)
        return reply

    return guard


async def lagging(call, proceed):
    """For a second and a half after any write, a read gives what it gave last."""
    reply, now, last = await proceed(call), call.world.clock.now(), memory(call, "reads")
    if call.request.method != "GET":
        last["written"] = now
    elif not reply.events and not call.header("if-none-match"):
        asked = call.request.path, call.request.query
        if now - last.get("written", 0) < 1.5 and asked in last:
            return last[asked]
        last[asked] = reply
    return reply


@on("addPart", "editPart", "putPart")
async def normalising(call, proceed):
    if isinstance(call.body, dict) and isinstance(call.body.get("name"), str):
        call.body["name"] = call.body["name"].upper()[:40]
    return await proceed(call)


@on("getPart")
async def counting_views(call, proceed):
    views = memory(call, "views")
    views[call.request.path] = views.get(call.request.path, 0) + 1
    return await changed(call, proceed, lambda part: part | {"views": views[call.request.path]})


@on("listParts")
async def clamping(call, proceed):
    call.query["per_page"] = min(call.query.get("per_page", 3), 3)
    return await proceed(call)


@on("listParts")
async def hiding_fragile_parts(call, proceed):
    return await (
        proceed(call) if "fragile" in call.query else listed(call, proceed, lambda e: not e.get("fragile"))
    )


@on("deletePart", "getPart", "listParts")
async def deleting_softly(call, proceed):
    if call.operation_id == "listParts":
        return await listed(call, proceed, lambda part: f"/parts/{part['id']}" not in memory(call, "deleted"))
    if call.operation_id == "deletePart":
        memory(call, "deleted")[call.request.path] = True
        return Reply(204)
    mark = {"deleted_at": "2030-01-01T00:00:00Z"} if call.request.path in memory(call, "deleted") else {}
    return await changed(call, proceed, lambda part: part | mark)


# Each with the promises that it could trip, as globs.
CORRECT = {
    "unique names": (unique_names(), "unique-* race-* refused-*"),
    "tenants": (tenants(), "other-* total-*"),
    "an admin's key": (tenants(admin="other"), "other-*"),
    "replicas": (lagging, "created-* item-* patch-* put-* refused-* child-* filter-* total-* job-*"),
    "normalising": (normalising, "patch-* put-* unique-* sort-* update-*"),
    "counting views": (counting_views, "refused-* item-*"),
    "clamping": (clamping, "pages-* total-* filter-* created-is-*"),
    "hiding fragile parts": (hiding_fragile_parts, "created-is-* filter-*"),
    "deleting softly": (deleting_softly, "deleted-* child-* created-is-*"),
}


# Tenancy.

for _operation in (
    "getPart",
    "listParts",
    "editPart",
    "deletePart",
    "listRemarks",
    "addRemark",
    "addOrder",
    "getResult",
):
    DEFECTS.append(
        pytest.param("other-account-kept-out", [tenants([_operation])], id=f"{_operation}_is_unguarded")
    )
DEFECTS += [
    pytest.param(
        "other-account-kept-out", [tenants(unless=lambda call: "grade" in call.query)], id="a_filter_leaks"
    ),
    pytest.param("unique-stays-unique", [unique_names(("addPart", "putPart"))], id="a_patch_duplicates"),
    pytest.param("unique-stays-unique", [unique_names(("addPart", "editPart"))], id="a_put_duplicates"),
    pytest.param("unique-stays-unique", [unique_names(("editPart",))], id="a_create_duplicates"),
    pytest.param("race-has-one-winner", [unique_names(pause=0.2)], id="a_name_is_checked_too_early"),
]


@defect("created-reads-back", "addPart", beside=[tenants()])
async def an_idempotency_key_is_shared_between_accounts(call, proceed):
    replies, key = memory(call, "replies"), call.header("idempotency-key")
    return replies.setdefault(key, await proceed(call)) if key else await proceed(call)


# Lists.


@defect("pages-neither-overlap-nor-skip", "listParts")
async def a_page_has_one_too_many(call, proceed):
    if call.query.get("page", 1) == 1 and "per_page" in call.query:
        call.query["per_page"] += 1
    return await proceed(call)


@defect("filter-keeps-what-matches", "listParts")
async def false_is_taken_for_no_filter(call, proceed):
    if call.query.get("fragile") is False:
        del call.query["fragile"]
    return await proceed(call)


@defect("filter-keeps-what-matches", "listParts")
async def a_minimum_leaves_itself_out(call, proceed):
    if "min_stock" in call.query:
        call.query["min_stock"] += 1
    return await proceed(call)


@defect("sort-is-in-order", "listParts")
async def descending_is_ignored(call, proceed):
    if call.query.get("sort") == "-name":
        call.query["sort"] = "name"
    return await proceed(call)


@defect("sort-is-in-order", "listParts")
async def numbers_are_sorted_as_text(call, proceed):
    def as_text(page):
        return page | {"items": sorted(page["items"], key=lambda part: str(part.get("stock")))}

    return await (changed(call, proceed, as_text) if call.query.get("sort") == "stock" else proceed(call))


@defect("total-agrees-with-pages", "listParts")
async def the_total_ignores_the_filter(call, proceed):
    total = len(await all_parts(call, proceed))
    return await changed(call, proceed, lambda page: page | {"total": total})


@defect("created-is-listed", "listRemarks")
async def a_list_is_cached_for_ever(call, proceed):
    return memory(call, "lists").setdefault(call.request.path, await proceed(call))


@defect("item-matches-its-read", "listParts")
async def a_list_keeps_the_first_name(call, proceed):
    def stale(page):
        names = memory(call, "names")
        return page | {"items": [e | {"name": names.setdefault(e["id"], e["name"])} for e in page["items"]]}

    return await changed(call, proceed, stale)


# Writes.


@defect("patch-changes-only-what-was-sent", "editPart")
async def a_patch_resets_one_field(call, proceed):
    if isinstance(call.body, dict):
        call.body.setdefault("grade", "low")
    return await proceed(call)


@defect("put-twice-is-once", "putPart")
async def a_put_adds_to_a_list(call, proceed):
    part = json_of(await proceed(as_another(call, "getPart")))
    if part and isinstance(call.body, dict) and isinstance(call.body.get("tags"), list):
        call.body["tags"] = (part.get("tags") or []) + call.body["tags"]
    return await proceed(call)


@defect("refused-write-changes-nothing", "editPart", beside=[unique_names()])
async def fields_are_set_before_the_check(call, proceed):
    if isinstance(call.body, dict) and isinstance(call.body.get("note"), str):
        await proceed(as_another(call, "editPart", {"note": call.body["note"]}))
    return await proceed(call)


@defect("refused-write-changes-nothing", "addPart")
async def a_part_is_stored_before_the_check(call, proceed):
    reply = await proceed(call)
    return refusal(409) if reply.status == 201 and call.body.get("stock") == 500 else reply


@defect("read-only-field-ignored", "editPart", "getPart")
async def the_time_of_creation_is_taken(call, proceed):
    times = memory(call, "times").setdefault(call.request.path, {})
    if isinstance(call.body, dict) and "created_at" in call.body:
        times["created_at"] = call.body["created_at"]
    return await changed(call, proceed, lambda part: part | times)


@defect("child-goes-with-parent", "getRemark")
async def a_remark_outlives_its_part(call, proceed):
    reply = await proceed(call)
    return memory(call, "remarks").setdefault(call.request.path, reply)


@defect("child-goes-with-parent", "getOrder")
async def an_order_outlives_the_part_that_it_names(call, proceed):
    return memory(call, "orders").setdefault(call.request.path, await proceed(call))


# Races.


@defect("race-has-one-winner", "putPart")
async def a_tag_is_checked_too_early(call, proceed):
    if tag := call.header("if-match"):
        if tag != (await proceed(as_another(call, "getPart"))).header("etag"):
            return refusal(412)
        await asyncio.sleep(0.2)
    return await proceed(as_another(call, "putPart", call.body))


@defect("replay-makes-nothing-new", "addPart")
async def a_key_is_stored_too_late(call, proceed):
    replies, key = memory(call, "replies"), call.header("idempotency-key")
    if not key or key in replies:
        return replies.get(key) or await proceed(call)
    await asyncio.sleep(0.2)
    replies[key] = await proceed(as_another(call, "addPart", call.body))
    return replies[key]


# Jobs and callbacks.


@defect("job-moves-forward", "getExport")
async def a_running_job_is_queued_again(call, proceed):
    def flap(job):
        seen = memory(call, "running")
        seen[job["id"]] = seen.get(job["id"], 0) + (job["status"] != "queued")
        return job | {"status": "queued"} if seen[job["id"]] == 2 else job

    return await changed(call, proceed, flap)


@defect("job-moves-forward", "getExport", "cancelExport")
async def a_finished_job_can_be_cancelled(call, proceed):
    cancelled = memory(call, "cancelled")
    if call.operation_id == "cancelExport":
        cancelled[call.path["id"]] = {"status": "cancelled"}
    return await changed(call, proceed, lambda job: job | cancelled.get(call.path["id"], {}))


@defect("job-agrees-with-output", "getResult")
async def a_result_lacks_its_last_row(call, proceed):
    return await changed(call, proceed, lambda result: {"rows": result["rows"][:-1]})


@defect("job-agrees-with-output", "getResult")
async def a_result_is_never_ready(call, proceed):
    return refusal(409)


@defect("job-agrees-with-output", "getEvents")
async def a_stream_always_ends_in_failure(call, proceed):
    async def events():
        yield Event(None, {"status": "failed"})

    reply = await proceed(call)
    return replace(reply, events=events()) if reply.status == 200 else reply


@defect("callback-matches-schema", "addExport")
async def a_callback_has_a_status_of_its_own(call, proceed):
    url = call.body.pop("callback_url", "") if isinstance(call.body, dict) else ""
    if str(url).startswith("http://127.0.0.1:"):
        async with aiohttp.ClientSession() as session:
            await session.post(url, json={"id": "1", "status": "done"})
    return await proceed(call)


@pytest.fixture(scope="module")
def clean(api):
    return check(api, Settings(only=list(api.contract.promises), shrink=False))


def test_every_promise_holds_on_the_mock_and_has_a_defect(clean):
    found = {each.promise.id: each.result for each in clean.verdicts}

    assert found == dict.fromkeys({each.values[0] for each in DEFECTS} | OLDER, "held")


@pytest.mark.parametrize(("promise", "middleware"), DEFECTS)
def test_a_defect_breaks_its_promise(api, promise, middleware):
    verdict = verdicts(api, *middleware, only=[promise], search=False)[promise]

    assert verdict.result == "broken", (verdict.gaps, verdict.tally.error)


@pytest.mark.parametrize("server", CORRECT)
def test_a_correct_server_breaks_nothing(api, server):
    middleware, promises = CORRECT[server]

    found = verdicts(api, middleware, only=promises.split(), search=False)

    assert {name: [*found[name].tally.breaches] for name in results(found, "broken")} == {}
    assert results(found, "error") == set()
    assert results(found, "not_exercised") <= (
        {"deleted-is-gone", "child-goes-with-parent"} if server == "deleting softly" else set()
    )


def test_a_recording_with_entries_missing_breaks_nothing(api, clean):
    chance = Random(0)
    for _, whole in clean.record.histories(api.spec):
        part = History(api.spec, [each for each in whole if chance.random() < 0.7])
        tallies = [tally(promise, part) for promise in promises_of(api)]

        assert [(each.breaches, each.error) for each in tallies if each.breaches or each.error] == []


def test_a_record_is_still_removed_after_another_accounts_delete_did_nothing(api):
    @on("deletePart")
    async def pretending(call, proceed):
        is_owner = memory(call, "owners").get(("parts", call.path["id"])) == call.header("authorization")
        return await proceed(call) if is_owner else Reply(204)

    with deployed(api, pretending, tenants()) as world:
        keys = dict(world.keys)
        task = Task("scenario", "intrude_on__parts")
        settings = Settings(url=world.url, keys=keys, allow=["write", "delete"], only=["other-*"])
        checked = check(api, settings, replay=task)
        listed = [
            httpx.get(f"{world.url}/parts", headers={"authorization": f"Bearer {k}"}) for k in keys.values()
        ]

    assert [each.result for each in checked.verdicts] == ["held"]
    assert sum(each.ok for each in checked.record.exchanges if each.operation == "deletePart") == 4
    assert [each.json()["items"] for each in listed] == [[], []]


def test_scenarios_keep_the_names_that_stored_replays_have(api):
    assert {"page through listParts", "replay addPart", "outdate in /parts"} <= api.contract.scenarios.keys()


def test_a_contract_of_your_own_can_use_the_same_patterns(api):
    contract, cites = Contract(), "#/paths"
    listing = Listing(contract, "listParts", items="items", size="per_page", wide=50)
    parts = Records(
        contract,
        "parts",
        create="addPart",
        read="getPart",
        update="editPart",
        delete="deletePart",
        lists=[listing],
    )
    remarks = Records(contract, "remarks", create="addRemark", read="getRemark", parent=parts)
    Writes(parts).patch_is_partial("partial", "editPart", cites=cites)
    Writes(remarks).go_with_parent("cascades", cites=cites)
    Duplicates(parts).stay_unique("unique", cites=cites)
    Contents(parts, listing).shows_new_records("listed", cites=cites)
    own = copy(api)
    vars(own)["contract"] = contract

    found = check(own, Settings(only=list(contract.promises), search=False)).verdicts

    assert {each.promise.id: each.result for each in found} == dict.fromkeys(contract.promises, "held")
