"""Each pattern holds on a sound server, with its own traffic, and breaks under each bug of its kind."""

from dataclasses import replace
from random import Random

import pytest

from troth._runner.judging import tally
from troth.history import History
from troth.patterns import (
    Balance,
    Census,
    Count,
    Errors,
    ETags,
    Idempotency,
    Keys,
    Listing,
    RateLimit,
    Resource,
    Stream,
    Tenancy,
    between,
)
from troth.spec import TrothError

PROSE = "#/info"
ENDED = {"status": {"done", "failed"}}


def lifecycle(contract):
    jobs = Resource(contract, create="createJob", read="getJob", faults=["jams"])
    jobs.moves_forward("forward", "status", ["queued", "running", {"done", "failed"}], cites=PROSE)
    jobs.stays("stays", ["status", "progress"], when=ENDED, cites=PROSE)
    jobs.never_falls("progress-rises", "progress", cites=PROSE)
    jobs.has("progress-in-range", {"progress": between(0, 100)}, cites=PROSE)
    jobs.only_when("pages", "pages", {"status": "done"}, cites=PROSE)
    jobs.eventually("ends", ENDED, within=3600, cites=PROSE)
    jobs.eventually("refund", {"refunded": True}, within=60, when={"status": "failed"}, cites=PROSE)
    jobs.readable("readable", cites=PROSE)


def tenancy(contract):
    jobs = Resource(contract, create="createJob", read="getJob", ends=ENDED)
    owners = Tenancy(
        contract,
        "job",
        create="createJob",
        read="getJob",
        lists={"listJobs": "items"},
        make=jobs.make,
        finish=jobs.finish,
    )
    owners.hidden_from_others("hidden", cites=PROSE)
    owners.missing_not_found("missing", cites=PROSE)
    keys = Keys(contract)
    keys.revoked_refused("revoked", cites=PROSE)
    keys.look_alike("alike", fields=["error"], cites=PROSE)
    Errors(contract, code="error").codes_fit("codes", {404: ["not_found"]}, cites=PROSE)


def balance(contract):
    jobs = Resource(contract, create="createJob", read="getJob", ends=ENDED)
    credits = Balance(contract, read="getBalance", field="credits")

    def spend(run, room):
        run.stage(credits=10 * room)
        credits.look(run)
        run.together(*(jobs.create_call(run) for _ in range(room + 2)))

    credits.costs("price", "createJob", 10, cites=PROSE)
    credits.refusals_are_free("free", cites=PROSE)
    credits.never_overdrawn("covered", "createJob", spend=spend, needs="setting:credits", cites=PROSE)


def refundable(contract):
    jobs = Resource(contract, create="createJob", read="getJob", ends=ENDED)
    credits = Balance(contract, field="credits")
    credits.costs("price", jobs, 10, refunded_when={"status": "failed"}, cites=PROSE)


def idempotency(contract):
    def counts(history):
        return [Count(page, page.caller, page.get("total")) for page in history.ok("listJobs")]

    keys = Idempotency(
        contract,
        "createJob",
        lasts=86_400,
        census=Census(lambda write: write.caller, counts),
        look=lambda run, path: run.call("listJobs"),
    )
    keys.replays("replays", cites=PROSE)
    keys.conflicts("conflicts", status=409, cites=PROSE)
    keys.races("races", cites=PROSE)
    keys.scoped("scoped", cites=PROSE)
    keys.expires("expires", cites=PROSE)
    keys.retry_is_safe("retry", faults=["late-error"], cites=PROSE)


def paging(contract):
    shared = {"items": "items", "default_size": 4, "create": "createJob", "finish": lambda run: run.sleep(2)}
    jobs = Listing(contract, "listJobs", total="total", largest=10, offset="offset", **shared)
    jobs.pages_add_up("offsets", cites=PROSE)
    jobs.clamps("clamps", cites=PROSE)
    jobs.filters("filters", {"status": {"queued": "queued", "done": "done"}}, cites=PROSE)
    Listing(contract, "readFeed", cursor="after", following="next", **shared).pages_add_up(
        "cursors", cites=PROSE
    )


def etags(contract):
    jobs = Resource(contract, create="createJob", read="getJob", ends=ENDED)
    tags = ETags(contract, "getJob", path=lambda run: jobs.finish(run, jobs.make(run)).path)
    tags.not_modified("304", cites=PROSE)
    tags.guards_writes("412", "renameJob", cites=PROSE)
    tags.guards_writes("tracks", "renameJob", cites=PROSE)
    tags.tracks_change("tracks")


def rates(contract):
    limit = RateLimit(contract, "ping", calls=5, per=60)
    limit.exact("exact", cites=PROSE)
    limit.wait_is_enough("wait", cites=PROSE)


def streams(contract):
    proofs = Stream(contract, "proofread", switch="stream", faults=["smudges"])
    proofs.only_when_asked("asked", cites=PROSE)
    proofs.has_events("events", ["line", "error", "done"], named_in="type", cites=PROSE)
    proofs.ends_with("ends", "done", cites=PROSE)
    proofs.survives("survives", "error", "done", cites=PROSE)


BUGS = {
    lifecycle: [
        ("goes-back", "forward"),
        ("goes-back", "stays"),
        ("progress-resets", "progress-rises"),
        ("pages-early", "pages"),
        ("progress-overshoots", "progress-in-range"),
        ("jam-never-ends", "ends"),
        ("late-refund", "refund"),
        ("unreadable-at-first", "readable"),
    ],
    tenancy: [
        ("anyone-renames", "hidden"),
        ("verbose-log-leaks", "hidden"),
        ("tag-before-owner", "hidden"),
        ("later-page-leaks", "hidden"),
        ("log-of-nothing", "missing"),
        ("revoked-key-pages-on", "revoked"),
        ("odd-code", "codes"),
        ("no-key-is-told", "alike"),
    ],
    balance: [
        ("dear", "price"),
        ("free", "price"),
        ("lost-debit", "price"),
        ("overdraft", "covered"),
        ("refusal-costs", "free"),
    ],
    refundable: [("dear", "price"), ("free", "price")],
    idempotency: [
        ("key-ignored", "replays"),
        ("conflict-ignored", "conflicts"),
        ("key-race", "races"),
        ("keys-are-global", "scoped"),
        ("key-dies-early", "expires"),
        ("key-never-dies", "expires"),
        ("key-lost-in-error", "retry"),
    ],
    paging: [
        ("total-of-page", "offsets"),
        ("ties-flip", "offsets"),
        ("zero-refused", "clamps"),
        ("filter-ignored", "filters"),
        ("filter-drops", "filters"),
        ("overlaps", "cursors"),
        ("skips", "cursors"),
        ("size-ignored", "cursors"),
    ],
    etags: [
        ("never-304", "304"),
        ("always-304", "304"),
        ("if-match-ignored", "412"),
        ("tag-ignores-title", "tracks"),
    ],
    rates: [
        ("one-too-many", "exact"),
        ("one-too-few", "exact"),
        ("counted-late", "exact"),
        ("wait-absurd", "wait"),
        ("wait-short", "wait"),
    ],
    streams: [
        ("never-streams", "asked"),
        ("stray-event", "events"),
        ("line-after-done", "ends"),
        ("error-ends-it", "survives"),
    ],
}


@pytest.mark.parametrize("state", BUGS, ids=lambda state: state.__name__)
def test_a_sound_server_keeps_every_promise_and_so_does_any_part_of_its_traffic(state, contract, verdicts):
    state(contract)

    assert verdicts() == dict.fromkeys(contract.promises, "held")

    checked, chance = verdicts.checked, Random(0).random
    for _, whole in checked.record.histories(checked.api.spec):
        for share in (0.8, 0.5):
            kept = [replace(each, account=None) for each in whole if chance() < share]
            tallies = {
                name: tally(each, History(whole.spec, kept)) for name, each in contract.promises.items()
            }
            assert {name for name, found in tallies.items() if found.breaches or found.error} == set()


@pytest.mark.parametrize(
    ("state", "bug", "promise"),
    [pytest.param(state, *case, id="-".join(case)) for state, cases in BUGS.items() for case in cases],
)
def test_a_bug_breaks_its_promise(state, bug, promise, contract, verdicts):
    state(contract)

    assert verdicts(bug, only=[promise]) == {promise: "broken"}


def test_a_balance_is_not_judged_where_others_may_spend(contract, verdicts):
    Balance(contract, read="getBalance", field="credits").costs("price", "createJob", 10, cites=PROSE)
    verdicts("dear")
    record, spec = verdicts.checked.record, verdicts.checked.api.spec

    found = tally(contract.promises["price"], History(spec, record.exchanges, complete=True))

    assert (found.witnesses, found.breaches) == (0, {})


def test_a_pattern_words_its_promise_and_adds_to_one_with_the_same_id(contract):
    jobs = Resource(contract, create="createJob", read="getJob")
    jobs.stays("settled", "status", when=ENDED, cites="#/a")
    jobs.never_falls("settled", "progress", cites="#/b")

    promise = contract.promises["settled"]

    assert (
        promise.sentence
        == "A job keeps its `status` once `status` is done or failed. A job's `progress` never falls."
    )
    assert (promise.cites, promise.topic) == (("#/a", "#/b"), "Test patterns")


def test_a_new_promise_must_cite_the_document(contract):
    with pytest.raises(TrothError, match="'rises' needs cites="):
        Resource(contract, create="createJob", read="getJob").never_falls("rises", "progress")
