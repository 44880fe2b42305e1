"""The measures that need no peer."""

import time
from collections.abc import Callable, Iterator
from http.client import HTTPConnection
from pathlib import Path
from statistics import median

from benchmarks.load import QUESTION, Load, interleaved
from benchmarks.peers import CREATE, MOCK, ready_session
from benchmarks.processes import KEY, TROTH, Served, cost, serving
from benchmarks.rows import Row
from troth._json import Json, decode
from troth.testing import Server


def memory(_: Path) -> Iterator[Row]:
    with serving(MOCK) as mock:
        reads, sizes = Load(mock, ready_session(mock)), []
        for seconds in (10, 50):
            reads.run(seconds)
            sizes.append(mock.megabytes)
    early, late = sizes
    figures = f"{early:.1f} MB after 10 s, {late:.1f} MB after 60 s"
    yield Row("Memory under sustained reads", figures, "70 MB, and flat", late <= min(70, early * 1.02))


def fixture(_: Path) -> Iterator[Row]:
    with Server("mumo") as server:
        fresh = _milliseconds(lambda: server.world().close(), 500)
        refund = _milliseconds(lambda: _refund_test(server), 50)
    yield Row("A fresh world in the fixture, opened and closed", f"{fresh:.2f} ms", "1 ms", fresh <= 1)
    yield Row(
        "A test of mumo's refund, polled each second of its clock", f"{refund:.0f} ms", "50 ms", refund <= 50
    )


def commands(scratch: Path) -> Iterator[Row]:
    helps = median(cost([TROTH, "--help"]).cpu for _ in range(9))
    yield Row("CPU of `troth --help`", f"{helps:.2f} s", "0.15 s", helps <= 0.15)
    check = median(cost([TROTH, "check", "--report-dir", scratch]).wall for _ in range(3))
    yield Row("`troth check`, all four APIs", f"{check:.1f} s", "30 s", check <= 30)


def audit(_: Path) -> Iterator[Row]:
    from benchmarks.audit import audit_seconds

    small, large = audit_seconds(10_000), audit_seconds(100_000)
    figures = f"{large:.1f} s: {large / small:.1f} times the {small:.1f} s for 10,000"
    yield Row(
        "`troth audit` of 100,000 exchanges", figures, "30 s, and 12 times", large <= min(30, 12 * small)
    )


def full_account(_scratch: Path) -> Iterator[Row]:
    with serving(MOCK) as small, serving(MOCK) as large:
        paths = {"read": ready_session(small), "list": "/api/sessions", "wallet": "/api/credit"}
        assert ready_session(large) == paths["read"]
        for _ in range(99):
            small.ask("POST", CREATE, decode(QUESTION))
        while _sessions(large) < 100_000:
            Load(large, CREATE, QUESTION).run(1)
        ratios = {}
        for name, path in paths.items():
            few, many = interleaved({"few": Load(small, path), "many": Load(large, path)}, 3, 1).values()
            ratios[name] = many / few
        # Creating fills an account. The small one is emptied at 200 sessions, so it holds 100 on average.
        creates = {"few": Load(small, CREATE, QUESTION, 200), "many": Load(large, CREATE, QUESTION)}
        few, many = interleaved(creates, 3, 1).values()
        assert _sessions(small) < 2 * 200
        ratios["create"] = many / few
    figures = ", ".join(f"{name} {ratio:.2f}" for name, ratio in ratios.items())
    yield Row("A request with 100,000 sessions, against 100", figures, "2 times", max(ratios.values()) <= 2)


def _sessions(mock: Served) -> int:
    return int(mock.ask("GET", "/api/sessions")["total"])


def _milliseconds(work: Callable[[], object], times: int) -> float:
    def once() -> float:
        start = time.perf_counter()
        work()
        return (time.perf_counter() - start) * 1000

    return median(once() for _ in range(times))


def _refund_test(server: Server) -> None:
    with server.world() as mumo:
        connection = HTTPConnection(mumo.url.removeprefix("http://"))

        def ask(path: str, body: str | None = None) -> Json:
            headers = {"Authorization": KEY, "Content-Type": "application/json"}
            connection.request("POST" if body else "GET", path, body, headers)
            return decode(connection.getresponse().read())

        before = ask("/api/credit")["effective_balance_usd"]
        mumo.faults.add("round-fails")
        progress = ask(CREATE, QUESTION)["progress_url"]
        mumo.advance_until(lambda: ask(progress)["rounds"][0]["refund_status"] == "credited")
        assert ask("/api/credit")["effective_balance_usd"] == before
        connection.close()
