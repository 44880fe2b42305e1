import asyncio
from datetime import datetime
from email.utils import parsedate_to_datetime
from random import Random

import pytest

from troth._errors import TrothError
from troth.serving import Clock, Ledger, RateWindow, Timeline, iso


@pytest.mark.parametrize(("pace", "seconds"), [("instant", 0), ("quick", 0.3), ("real", 1800)])
def test_work_takes_as_long_as_the_pace_says(open_kiln, pace, seconds):
    kiln = open_kiln(pace=pace)
    firing = kiln.fire()
    if seconds:
        kiln.world.clock.advance(seconds - 0.01)
        assert kiln.state(firing) == "cooling"
        kiln.world.clock.advance(0.02)
    assert kiln.state(firing) == "cold"


def test_a_frozen_clock_stands_still_and_a_running_one_does_not():
    frozen, running = Clock(frozen=True), Clock()
    before = frozen.now(), running.now()
    asyncio.run(running.sleep_until(before[1] + 0.01))
    assert frozen.now() == before[0]
    assert running.now() >= before[1] + 0.01


@pytest.mark.parametrize("frozen", [True, False])
def test_moving_the_clock_wakes_a_stream(open_kiln, frozen):
    kiln = open_kiln(frozen=frozen)
    with kiln.watch(kiln.fire()) as stream:
        data = (line for line in stream.iter_lines() if line.startswith("data"))
        assert '"loading"' in next(data)
        kiln.world.clock.advance(600)
        assert '"hot"' in next(data)
        assert kiln.world.journal[-1].ended is None
        kiln.client.post("/_troth/clock", json={"seconds": 1200})
        assert len(list(data)) == 2


def test_a_frozen_clock_jumps_to_the_end_of_work_that_a_client_waits_for():
    clock = Clock(frozen=True)
    end = clock.now() + 90.1
    asyncio.run(clock.work_until(end))
    assert end <= clock.now() < end + 0.001


@pytest.mark.parametrize("seconds", [-1, float("nan"), float("inf"), 10**400])
def test_the_clock_goes_only_forward_and_not_too_far(seconds):
    clock = Clock(frozen=True)
    before = clock.now()
    with pytest.raises(TrothError, match="forward only"):
        clock.advance(seconds)
    assert clock.now() == before


def test_the_date_header_follows_the_worlds_clock(kiln):
    kiln.world.clock.advance(86400)
    reply = kiln.post()
    created = datetime.fromisoformat(reply.json()["created_at"])
    assert parsedate_to_datetime(reply.headers["Date"]) == created.replace(microsecond=0)


def test_advancing_until_a_condition_holds(kiln):
    firing, start = kiln.fire(), kiln.world.clock.now()
    assert kiln.world.advance_until(lambda: kiln.state(firing) == "hot", step=250, within=1000)
    assert kiln.world.clock.now() - start == pytest.approx(750)
    with pytest.raises(TrothError, match="within 10 s"):
        kiln.world.advance_until(lambda: kiln.state(firing) == "cold", step=5, within=10)


def test_iso():
    assert iso(86400.25) == "1970-01-02T00:00:00.250Z"


def test_a_state_begins_at_its_moment():
    life = Timeline(10, "a").then(5, "b").then(0, "c").then(1, "d")
    assert [life.at(now) for now in (0, 10, 14.9, 15, 16, 99)] == ["a", "a", "a", "c", "d", "d"]
    assert (life.start, life.start_of("b"), life.end) == (10, 15, 16)


def test_a_ledger_drains_buckets_in_order_and_refunds_in_reverse():
    ledger = Ledger(first=3, second=10)
    charge = ledger.charge(1, 5)
    ledger.refund(3, charge, 3)
    ledger.credit(2, "second", 100)
    balances = [(ledger.balance(now, "first"), ledger.balance(now, "second")) for now in range(4)]
    assert balances == [(3, 10), (0, 8), (0, 108), (1, 110)]


def test_reading_a_ledger_at_any_moment_changes_nothing():
    def filled(peek):
        ledger, chance, charges = Ledger(first=20, second=50), Random(1), []
        for _ in range(60):
            at, amount, bucket = (
                chance.randrange(30),
                chance.randrange(15),
                chance.choice(["first", "second"]),
            )
            match chance.randrange(4):
                case 0:
                    ledger.credit(at, bucket, amount)
                case 1:
                    ledger.set(at, bucket, amount)
                case 2 if charges:
                    ledger.refund(at, chance.choice(charges), amount)
                case _:
                    charges.append(ledger.charge(at, amount))
            peek(ledger)
        return [(ledger.balance(now, "first"), ledger.balance(now, "second")) for now in range(30)]

    moments = Random(2)
    assert filled(lambda ledger: ledger.balance(moments.randrange(40))) == filled(lambda ledger: None)

    ledger = Ledger(credits=100)
    ledger.charge(60, 10)
    assert [ledger.balance(now) for now in (0, 60, 0)] == [100, 90, 100]


def test_a_ledger_lists_what_has_changed_a_balance_and_what_is_to_come():
    ledger = Ledger(first=3, second=10)
    ledger.set(0, "first", 3)
    ledger.refund(9, ledger.charge(1, 5), 1)
    assert ledger.statement(2) == [
        (9, "refund", 1, 9, ("second",)),
        (1, "charge", -5, 8, ("first", "second")),
    ]
    assert ledger.balance(2) == 8


def test_a_ledger_folds_its_distant_past_and_keeps_its_balance():
    ledger = Ledger(credits=10_000)
    for now in range(5000):
        ledger.charge(now, 1)
        assert ledger.balance(now) == 9999 - now
    assert (ledger.balance(4000), len(ledger._entries) <= 2001) == (5999, True)


def test_a_rate_window_slides():
    window = RateWindow(60)
    for now in (0, 20):
        window.count(now)
    assert [window.wait(30, limit) for limit in (3, 2, 1, 0)] == [0, 30, 50, 60]
    assert (window.used(59), window.used(60)) == (2, 1)
