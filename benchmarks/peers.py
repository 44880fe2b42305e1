"""The mock beside Prism and Steady."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from copy import deepcopy
from pathlib import Path
from statistics import median

from benchmarks.load import QUESTION, Load, interleaved
from benchmarks.processes import TROTH, Served, serving
from benchmarks.rows import Row
from troth._json import Json, decode, encode
from troth._registry import find_api

PEERS = ("@stoplight/prism-cli@5.14.2", "@stdy/cli@0.22.2")
MOCK = (TROTH, "mock", "mumo", "--quiet", "--pace", "instant")
WARM_UP = 22  # seconds for each endpoint: the peers compile as they run
ROUNDS = 7
CREATE = "/api/deliberation"


def ready_session(mock: Served) -> str:
    mock.ask("PATCH", "/_troth/accounts/test", {"refill_usd": 1e6})
    return "/api/sessions/" + str(mock.ask("POST", CREATE, decode(QUESTION))["session_id"])


def beside_peers(scratch: Path) -> Iterator[Row]:
    subprocess.run(
        ["npm", "install", "--silent", "--ignore-scripts", "--prefix", scratch, *PEERS], check=True
    )
    with serving(MOCK) as mock:
        path = ready_session(mock)
        session = mock.ask("GET", path)
    document = _with_example(scratch, session)
    (scratch / "session.json").write_bytes(encode(session))
    modules = scratch / "node_modules"
    commands: dict[str, list[str | Path]] = {
        "troth": [*MOCK],
        "Prism": [modules / ".bin" / "prism", "mock", document, "--verboseLevel", "silent"],
        # Its native binary, so that it does not pay for npm's launcher.
        "Steady": [next(modules.glob("@stdy/cli-*/bin/steady")), document, "--quiet"],
    }
    yield _start(commands)
    commands["aiohttp"] = [sys.executable, "-m", "benchmarks.floor", scratch / "session.json"]
    with ExitStack() as stack:
        servers = {name: stack.enter_context(serving(command)) for name, command in commands.items()}
        path = ready_session(servers["troth"])
        for peer in ("Prism", "Steady"):
            assert servers[peer].ask("GET", path) == session, f"{peer} sends other JSON"
            servers[peer].ask("POST", CREATE, {"prompt": 1}, refused=True)
        yield _per_request("reading a ready session", {n: Load(s, path) for n, s in servers.items()})
        yield _per_request("creating a session", {n: Load(s, CREATE, QUESTION) for n, s in servers.items()})


def _with_example(scratch: Path, session: Json) -> Path:
    """mumo's document, with our own reply as its example, so that every server sends the same JSON."""
    document = deepcopy(find_api("mumo").spec.document)
    reply = document["paths"]["/api/sessions/{id}"]["get"]["responses"]["200"]
    reply["content"]["application/json"]["example"] = session
    document["servers"] = [{"url": "/"}]
    (scratch / "mumo.json").write_bytes(encode(document))
    return scratch / "mumo.json"


def _start(commands: dict[str, list[str | Path]]) -> Row:
    def once(name: str) -> float:
        with serving(commands[name]) as server:
            return server.cpu

    samples = [{name: once(name) for name in commands} for _ in range(ROUNDS)]
    ours, prism, steady = (median(sample[name] for sample in samples) for name in commands)
    figures = f"{ours:.2f} s: {ours / prism:.2f} of Prism's {prism:.2f} s (Steady: {steady:.2f} s)"
    return Row("CPU from start to first reply", figures, "a quarter of Prism's", ours <= prism / 4)


def _per_request(what: str, loads: dict[str, Load]) -> Row:
    for name, load in loads.items():
        load.run(WARM_UP if name in ("Prism", "Steady") else 2)
    ours, prism, steady, floor = interleaved(loads, ROUNDS).values()
    figures = f"{ours:.0f} µs: {ours / steady:.2f} of Steady's {steady:.0f}, "
    figures += f"{ours / prism:.2f} of Prism's {prism:.0f} (bare aiohttp: {floor:.0f})"
    met = ours <= min(steady, prism / 4)
    return Row(f"CPU per request, {what}", figures, "Steady's, and a quarter of Prism's", met)
