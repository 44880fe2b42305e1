"""CPU per request, under wrk."""

import re
import subprocess
from pathlib import Path
from statistics import median
from tempfile import NamedTemporaryFile
from typing import NamedTuple

from benchmarks.processes import KEY, Served

QUESTION = '{"prompt": "Should we move our billing service from SQLite to Postgres?"}'

_RESETTING = """
local sent = 0
request = function()
  sent = sent + 1
  if sent %% %d == 0 then return wrk.format("POST", "/_troth/reset", nil, "{}") end
  return wrk.format()
end
"""


class Load(NamedTuple):
    server: Served
    path: str
    body: str = ""  # makes it a POST
    reset_every: int = 0  # so many requests, to keep a mock's account small

    def run(self, seconds: int) -> float:
        """The server's microseconds of CPU for each request."""
        with NamedTemporaryFile("w", suffix=".lua") as script:
            post = f'wrk.method = "POST"\nwrk.body = [[{self.body}]]\n'
            resets = _RESETTING % self.reset_every if self.reset_every else ""
            Path(script.name).write_text(post + resets if self.body else "")
            command = ["wrk", "-t1", "-c8", f"-d{seconds}s", "--timeout", "30s", "-s", script.name]
            command += ["-H", f"Authorization: {KEY}", "-H", "Content-Type: application/json"]
            before = self.server.cpu
            output = subprocess.check_output(
                [*command, f"http://127.0.0.1:{self.server.port}{self.path}"], text=True
            )
        counted = re.search(r"(\d+) requests in", output)
        assert counted and "Non-2xx" not in output and "Socket errors" not in output, output
        return (self.server.cpu - before) / int(counted[1]) * 1e6


def interleaved(loads: dict[str, Load], rounds: int, seconds: int = 2) -> dict[str, float]:
    """The median of each. Taking turns spreads the machine's noise evenly."""
    samples = [{name: load.run(seconds) for name, load in loads.items()} for _ in range(rounds)]
    return {name: median(sample[name] for sample in samples) for name in loads}
