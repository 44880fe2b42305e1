"""Workers that cannot see the project's folder, each in a network namespace of its own."""

import json
import subprocess
import sys

import pytest

from support.command import run_troth

HOST = """#!/bin/sh
exec unshare --map-root-user --mount --net sh -c \\
  'mount -t tmpfs none "$0" && ip link set lo up && cd / && exec "$@"' {hidden} {python} "$@"
"""
CONTRACT = '''
from troth.checking import Contract, expect

contract = Contract()


@contract.promise("pong", cites="#/paths")
def pong(history):
    """A ping is answered."""
    return (expect(each, 200) for each in history.of("ping"))
'''
PING = {"get": {"operationId": "ping", "responses": {"200": {"description": ""}}}}


def test_they_give_the_same_verdicts(tmp_path):
    if subprocess.run(["unshare", "--map-root-user", "--mount", "--net", "ip", "link"]).returncode:
        pytest.skip("this system does not allow namespaces")
    project, host = tmp_path / "project", tmp_path / "host"
    (project / "specs" / "echo").mkdir(parents=True)
    (project / "specs" / "echo" / "openapi.json").write_text(
        json.dumps({"openapi": "3.1.0", "paths": {"/": PING}})
    )
    (project / "contracts").mkdir()
    (project / "contracts" / "echo.py").write_text(CONTRACT)
    host.write_text(HOST.format(hidden=project, python=sys.executable))
    host.chmod(0o755)

    def verdicts(*options):
        done = run_troth("check", "echo", "mycouncil", *options, cwd=project)
        assert done.returncode == 0, done.stdout + done.stderr
        report = json.loads((project / "reports" / "report.json").read_text())
        return {each["id"]: each["verdict"] for each in report["promises"]}

    spread = verdicts(f"--tx=2*popen//python={host}//chdir={tmp_path / 'elsewhere'}")

    assert spread == verdicts()
    assert spread["echo/pong"] == "held"
