"""Each promise of a bare document holds on its mock, and breaks under a defect with one cause."""

from dataclasses import replace
from random import Random

import pytest

from support.zoo import results, verdicts
from troth._gate.settings import Settings
from troth._json import decode_json
from troth._runner.judging import promises_of, tally
from troth.checking.runner import check
from troth.history import History
from troth.serving import Reply

DEFECTS = []
# test_families.py has the defects for these.
FAMILIES = {
    "created-is-listed",
    "item-matches-its-read",
    "patch-changes-only-what-was-sent",
    "refused-write-changes-nothing",
    "read-only-field-ignored",
    "child-goes-with-parent",
    "unique-stays-unique",
    "race-has-one-winner",
    "other-account-kept-out",
}


def defect(promise, operation):
    def register(broken):
        async def middleware(call, proceed):
            return await (broken(call, proceed) if call.operation_id == operation else proceed(call))

        DEFECTS.append(pytest.param(promise, middleware, id=broken.__name__))

    return register


class Memory(dict):
    pass


def ignoring(call, header):
    headers = {name: value for name, value in call.request.headers.items() if name != header}
    call.request = replace(call.request, headers=headers)
    return call


async def rewritten(call, proceed, change):
    reply = await proceed(call)
    return replace(reply, body=change(decode_json(reply.content()))) if reply.status in (200, 201) else reply


@defect("created-reads-back", "getToy")
async def a_new_toy_is_not_found(call, proceed):
    return Reply(404, {"message": ""})


@defect("created-reads-back", "getPet")
async def an_optional_field_is_not_stored(call, proceed):
    return await rewritten(call, proceed, lambda pet: {n: v for n, v in pet.items() if n != "age"})


@defect("update-sticks", "getPet")
async def reads_are_cached_for_ever(call, proceed):
    reply = await proceed(call)
    return call.world.shared(Memory).setdefault(call.request.path, reply) if reply.status == 200 else reply


@defect("update-sticks", "putSettings")
async def an_update_is_only_echoed(call, proceed):
    return Reply(200, call.request.body, media_type="application/json")


@defect("deleted-is-gone", "deletePet")
async def a_delete_does_nothing(call, proceed):
    return Reply(204)


@defect("deleted-is-gone", "getPet")
async def a_cache_outlives_the_delete(call, proceed):
    reply, memory = await proceed(call), call.world.shared(Memory)
    memory |= {call.request.path: reply} if reply.status == 200 else {}
    return memory.get(call.request.path, reply) if reply.status == 404 else reply


@defect("pages-neither-overlap-nor-skip", "listPets")
async def the_offset_is_one_short(call, proceed):
    if call.query.get("offset") == 2:
        call.query["offset"] = 1
    return await proceed(call)


@defect("pages-neither-overlap-nor-skip", "listToys")
async def the_cursor_passes_one_more(call, proceed):
    def skip(page):
        return page | {"next_cursor": page["next_cursor"] and str(int(page["next_cursor"]) + 1)}

    return await rewritten(call, proceed, skip)


@defect("etag-gives-not-modified", "getPet")
async def if_none_match_is_ignored(call, proceed):
    return await proceed(ignoring(call, "if-none-match"))


@defect("etag-gives-not-modified", "getPet")
async def any_etag_is_current(call, proceed):
    return Reply(304) if call.header("if-none-match") else await proceed(call)


@defect("stale-write-refused", "editPet")
async def if_match_is_ignored(call, proceed):
    return await proceed(ignoring(call, "if-match"))


@defect("stale-write-refused", "editPet")
async def no_etag_is_current(call, proceed):
    return Reply(412, {"message": ""}) if call.header("if-match") else await proceed(call)


@defect("replay-makes-nothing-new", "addPet")
async def the_idempotency_key_is_ignored(call, proceed):
    return await proceed(ignoring(call, "idempotency-key"))


@defect("status-documented", "addToy")
async def a_create_answers_200(call, proceed):
    reply = await proceed(call)
    return replace(reply, status=200) if reply.status == 201 else reply


@defect("content-type-documented", "getSettings")
async def json_is_sent_as_text(call, proceed):
    reply = await proceed(call)
    return Reply(reply.status, reply.content(), media_type="text/plain")


@defect("body-matches-schema", "getToy")
async def an_id_is_text(call, proceed):
    return await rewritten(call, proceed, lambda toy: toy | {"id": str(toy["id"])})


@defect("headers-match-schema", "getPet")
async def the_etag_is_not_quoted(call, proceed):
    reply = await proceed(call)
    return replace(reply, headers={"ETag": "unquoted"}) if reply.status == 200 else reply


@defect("no-server-error", "listPets")
async def a_limit_of_nothing_crashes(call, proceed):
    return Reply(500, b"") if call.request.query == "limit=0" else await proceed(call)


@defect("invalid-input-refused", "listToys")
async def the_largest_limit_is_one_too_many(call, proceed):
    return Reply(200, {"items": []}) if call.query.get("limit") == 51 else await proceed(call)


@defect("valid-input-accepted", "listPets")
async def the_largest_limit_is_one_too_few(call, proceed):
    return Reply(400, {"message": ""}) if "limit=50" in call.request.query else await proceed(call)


@defect("auth-enforced", "getSettings")
async def any_key_will_do(call, proceed):
    return Reply(200, {}) if call.header("authorization") else await proceed(call)


@pytest.fixture(scope="module")
def clean(api):
    return check(api, Settings())


def test_every_promise_holds_on_the_mock_and_has_a_defect(clean):
    promises = {each.values[0] for each in DEFECTS} | FAMILIES

    assert {each.promise.id: each.result for each in clean.verdicts} == dict.fromkeys(promises, "held")


@pytest.mark.parametrize(("promise", "middleware"), DEFECTS)
def test_a_defect_breaks_its_promise_for_one_cause(api, promise, middleware):
    scripted = promise in api.contract.promises
    verdict = verdicts(api, middleware, only=[promise], search=not scripted, fail_fast=True)[promise]

    assert verdict.result == "broken", (verdict.gaps, verdict.tally.error)
    assert len(verdict.tally.breaches) == 1


def test_a_recording_with_entries_missing_breaks_nothing(api, clean):
    chance = Random(0)
    for _, whole in clean.record.histories(api.spec):
        for _ in range(3):
            part = History(api.spec, [each for each in whole if chance.random() < 0.7])
            tallies = [tally(promise, part) for promise in promises_of(api)]

            assert [(each.breaches, each.error) for each in tallies if each.breaches or each.error] == []


async def lagging(call, proceed):
    """A replica that is half a second behind."""
    reply, memory = await proceed(call), call.world.shared(Memory)
    if call.request.method != "GET":
        made = decode_json(reply.content())["id"] if reply.status == 201 else None
        memory[call.path.get("id", made)] = call.world.clock.now()
    elif call.operation_id == "getPet" and not call.header("if-none-match"):
        if call.world.clock.now() - memory.get(call.path["id"], 0) < 0.5:
            return memory.get(call.request.path, Reply(404, {"message": ""}))
        memory[call.request.path] = reply
    return reply


async def tidying(call, proceed):
    def tidy(body):
        if isinstance(body, list):
            return [tidy(each) for each in body]
        return body | {"name": body["name"].upper()} if "name" in body else body

    is_read = call.operation_id in ("getPet", "listPets")
    return await (rewritten(call, proceed, tidy) if is_read else proceed(call))


@pytest.mark.parametrize("middleware", [lagging, tidying])
def test_a_legal_difference_breaks_nothing(api, middleware):
    found = verdicts(api, middleware, search=False)

    assert results(found, "broken") == set()
    assert {"created-reads-back", "update-sticks", "deleted-is-gone"} <= results(found, "held")
