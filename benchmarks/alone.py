"""The measures that need no peer."""

import sys
import time
from collections.abc import Callable, Iterator
from http.client import HTTPConnection
from pathlib import Path
from statistics import median

from benchmarks.audit import write_recording
from benchmarks.load import QUESTION, Load, interleaved
from benchmarks.peers import CREATE, MOCK, ready_session
from benchmarks.processes import KEY, TROTH, Served, cost, median_cost, serving
from benchmarks.rows import Row
from troth._json import Json, decode_json
from troth.testing import Server


def memory(_: Path) -> Iterator[Row]:
    with serving(MOCK) as mock:
        reads, sizes = Load(mock, ready_session(mock)), []
        for seconds in (10, 50):
            reads.run(seconds)
            sizes.append(mock.megabytes)
    early, late = sizes
    figures = f"{early:.1f} MB after 10 s, {late:.1f} MB after 60 s"
    yield Row("Memory under sustained reads", figures)


def fixture(_: Path) -> Iterator[Row]:
    with Server("mumo") as server:
        fresh = _milliseconds(lambda: server.world().close(), 500)
        refund = _milliseconds(lambda: _refund_test(server), 50)
    yield Row("A fresh world in the fixture, opened and closed", f"{fresh:.2f} ms")
    yield Row("A test of mumo's refund, polled each second of its clock", f"{refund:.0f} ms")


def commands(scratch: Path) -> Iterator[Row]:
    yield Row("CPU of `troth --help`", f"{median_cost([TROTH, '--help'], 9).cpu:.2f} s")
    check = [TROTH, "check", "--report-dir", str(scratch)]
    whole = median_cost(check, 3)
    yield Row("`troth check`, all four APIs", f"{whole.wall:.1f} s ({whole.cpu:.1f} s of CPU)")
    one = median_cost([*check, "mumo", "--only", "refund-moves-forward"], 3)
    yield Row("`troth check mumo --only` one promise", f"{one.wall:.1f} s")


def plug_ins(scratch: Path) -> Iterator[Row]:
    (scratch / "test_unrelated.py").write_text("def test_nothing(): pass")
    pytest = [sys.executable, "-m", "pytest", str(scratch)]
    both, ours, neither = (
        median_cost([*pytest, *blocked], 7).cpu
        for blocked in ([], ["-pno:schemathesis"], ["-pno:schemathesis", "-pno:troth"])
    )
    figures = f"{both:.2f} s; {ours:.2f} s with `-p no:schemathesis`; {neither:.2f} s without troth's too"
    yield Row("CPU of a pytest run that does not use troth", figures)


def audit(scratch: Path) -> Iterator[Row]:
    for exchanges in (10_000, 100_000):
        write_recording(scratch / "long.har", exchanges)
        spent = cost([TROTH, "audit", "mumo", scratch / "long.har", "--report-dir", scratch])
        yield Row(
            f"`troth audit` of {exchanges:,} exchanges", f"{spent.wall:.1f} s and {spent.megabytes:.0f} MB"
        )


def full_account(_scratch: Path) -> Iterator[Row]:
    with serving(MOCK) as small, serving(MOCK) as large:
        paths = {"read": ready_session(small), "list": "/api/sessions", "wallet": "/api/credit"}
        assert ready_session(large) == paths["read"]
        for _ in range(99):
            small.ask("POST", CREATE, decode_json(QUESTION))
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
    yield Row("A request with 100,000 sessions, against 100", figures)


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
            return decode_json(connection.getresponse().read())

        before = ask("/api/credit")["effective_balance_usd"]
        mumo.faults.add("round-fails")
        progress = ask(CREATE, QUESTION)["progress_url"]
        mumo.advance_until(lambda: ask(progress)["rounds"][0]["refund_status"] == "credited")
        assert ask("/api/credit")["effective_balance_usd"] == before
        connection.close()
