"""The mocks beside Prism and Steady: mumo's own, and the one that is inferred from its document."""

import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from copy import deepcopy
from pathlib import Path
from statistics import median

from benchmarks.load import QUESTION, Load, interleaved
from benchmarks.processes import TROTH, Served, serving
from benchmarks.rows import Row
from troth._json import Json, decode_json, encode_json
from troth._registry import find_api

PEERS = ("@stoplight/prism-cli@5.14.2", "@stdy/cli@0.22.2")
MOCK = (TROTH, "mock", "mumo", "--quiet", "--pace", "instant")
WARM_UP = 22  # seconds for each endpoint: the peers compile as they run
ROUNDS = 5
STARTS = 3
CREATE = "/api/deliberation"
WRITTEN, INFERRED = "mumo's mock", "the inferred mock"


def ready_session(mock: Served) -> str:
    mock.ask("PATCH", "/_troth/accounts/test", {"refill_usd": 1e6})
    return "/api/sessions/" + str(mock.ask("POST", CREATE, decode_json(QUESTION))["session_id"])


def beside_peers(scratch: Path) -> Iterator[Row]:
    subprocess.run(
        ["npm", "install", "--silent", "--ignore-scripts", "--prefix", scratch, *PEERS], check=True
    )
    with serving(MOCK) as mock:
        session = mock.ask("GET", ready_session(mock))
    document = _with_example(scratch, session)
    (scratch / "session.json").write_bytes(encode_json(session))
    modules = scratch / "node_modules"
    commands: dict[str, list[str | Path]] = {
        WRITTEN: [*MOCK],
        INFERRED: [TROTH, "mock", document, "--quiet", "--pace", "instant"],
        "Prism": [modules / ".bin" / "prism", "mock", document, "--verboseLevel", "silent"],
        # Its native binary, so that it does not pay for npm's launcher.
        "Steady": [next(modules.glob("@stdy/cli-*/bin/steady")), document, "--quiet"],
    }
    yield from _starts(commands)
    commands["aiohttp"] = [sys.executable, "-m", "benchmarks.floor", scratch / "session.json"]
    with ExitStack() as stack:
        servers = {name: stack.enter_context(serving(command)) for name, command in commands.items()}
        path = ready_session(servers[WRITTEN])
        for name in (INFERRED, "Prism", "Steady"):
            assert servers[name].ask("GET", path) == session, f"{name} sends other JSON"
            servers[name].ask("POST", CREATE, {"prompt": 1}, refused=True)
        reads = {name: Load(server, path) for name, server in servers.items()}
        yield from _per_request("reading a ready session", reads)
        creates = {name: Load(server, CREATE, QUESTION) for name, server in servers.items()}
        yield from _per_request("creating a session", creates)


def _with_example(scratch: Path, session: Json) -> Path:
    """mumo's document, with our own reply as its example, so that every server sends the same JSON."""
    document = deepcopy(find_api("mumo").spec.document)
    reply = document["paths"]["/api/sessions/{id}"]["get"]["responses"]["200"]
    reply["content"]["application/json"]["example"] = session
    document["servers"] = [{"url": "/"}]
    (scratch / "mumo.json").write_bytes(encode_json(document))
    return scratch / "mumo.json"


def _starts(commands: dict[str, list[str | Path]]) -> Iterator[Row]:
    def once(name: str) -> float:
        with serving(commands[name]) as server:
            return server.cpu

    samples = [{name: once(name) for name in commands} for _ in range(STARTS)]
    cost = {name: median(sample[name] for sample in samples) for name in commands}
    prism, steady = cost["Prism"], cost["Steady"]
    for name in (WRITTEN, INFERRED):
        ours = cost[name]
        figures = f"{ours:.2f} s: {ours / prism:.2f} of Prism's {prism:.2f} s (Steady: {steady:.2f} s)"
        yield Row(f"CPU from start to first reply, {name}", figures)


def _per_request(what: str, loads: dict[str, Load]) -> Iterator[Row]:
    with ThreadPoolExecutor() as pool:  # nothing is measured yet, so the peers can share the time
        list(pool.map(lambda peer: loads[peer].run(WARM_UP), ["Prism", "Steady"]))
    cost = interleaved(loads, ROUNDS, seconds=1)
    prism, steady = cost["Prism"], cost["Steady"]
    for name in (WRITTEN, INFERRED):
        ours = cost[name]
        figures = f"{ours:.0f} µs: {ours / steady:.2f} of Steady's {steady:.0f}, "
        figures += f"{ours / prism:.2f} of Prism's {prism:.0f} (bare aiohttp: {cost['aiohttp']:.0f})"
        yield Row(f"CPU per request, {what}, {name}", figures)
