import json
import os
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest
from aiohttp import web
from click.testing import CliRunner

from support.archives import archive
from support.documents import write_document
from support.recording import recording
from troth._cli import main


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Runs `troth` in this process, in an empty folder. Gives the exit status and the output."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    for name in [name for name in os.environ if name.startswith("TROTH_")]:
        monkeypatch.delenv(name)

    def run(*arguments):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        return result.exit_code, result.output

    return run


def _result(status, output, **more):
    file = Path("reports/report.json")
    report = json.loads(file.read_text()) if file.exists() else {"runs": [], "promises": []}
    promises = {each["id"].partition("/")[2]: each for each in report["promises"]}
    return SimpleNamespace(
        status=status,
        output=" ".join(output.split()),
        last=output.splitlines()[-1],
        promises=promises,
        verdicts={name: each["verdict"] for name, each in promises.items()},
        operations={each["id"]: each for run in report["runs"] for each in run["operations"]},
        **more,
    )


@pytest.fixture
def check(command, tmp_path):
    """Checks a server. `answer(request)` gives a status, a JSON body and any headers, or None to hang up."""

    def run(operations, answer, *options, base="", **document):
        async def handle(request):
            reply = answer(request)
            if reply is None:
                request.transport.abort()
                return web.Response()
            status, body, headers = (*reply, {})[:3]
            if isinstance(body, str):
                return web.Response(status=status, text=body, headers=headers)
            return web.json_response(body, status=status, headers=headers)

        server = servers.enter_context(recording(handle))
        write_document(tmp_path, operations, **document)
        return _result(*command("check", "openapi.json", "--url", server.url + base, *options), server=server)

    with ExitStack() as servers:
        yield run


@pytest.fixture
def audit(command, tmp_path):
    """Audits HAR entries under https://api.test."""

    def run(operations, entries, *options, **document):
        write_document(tmp_path, operations, **document)
        Path("traffic.har").write_text(archive(*entries))
        return _result(
            *command("audit", "openapi.json", "traffic.har", "--url", "https://api.test", *options)
        )

    return run
