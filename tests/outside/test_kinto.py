"""A real server, checked from the document that it serves."""

import base64
import json
import shutil
import socket
import subprocess
import time
from contextlib import suppress

import httpx
import pytest

from support.command import run_troth

ADMIN = ("admin", "testpass")


@pytest.fixture(scope="module")
def kinto(tmp_path_factory):
    folder, program = tmp_path_factory.mktemp("kinto"), shutil.which("kinto")
    assert program, "This test needs `kinto` on the PATH: it is in the `outside` dependency group."
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url, backends = f"http://127.0.0.1:{port}/v1", ["--backend", "memory", "--cache-backend", "memory"]
    subprocess.run(
        [program, "init", "--ini", "kinto.ini", *backends, "--host", "127.0.0.1"], cwd=folder, check=True
    )
    command = [program, "start", "--ini", "kinto.ini", "--port", str(port)]
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as server,
    ):
        try:
            while server.poll() is None and not _sign_up(url):
                time.sleep(0.2)
            assert server.poll() is None, (folder / "log").read_text()
            yield url
        finally:
            server.kill()


def _sign_up(url):
    with suppress(httpx.ConnectError):
        account = {"data": {"password": ADMIN[1]}}
        return httpx.put(
            f"{url}/accounts/{ADMIN[0]}", json=account, timeout=120, trust_env=False
        ).raise_for_status()
    return None


@pytest.fixture(scope="module")
def promises(kinto, tmp_path_factory):
    folder, key = tmp_path_factory.mktemp("check"), base64.b64encode(":".join(ADMIN).encode()).decode()
    # The document declares no security scheme. The account routes could change the run's own password.
    done = run_troth(
        *("check", f"{kinto}/__api__", "--url", kinto, "-H", f"Authorization: Basic {key}"),
        *("--exclude", "/accounts*", "--exclude", "/__user_data__*"),
        *("--allow", "write,delete", "--disposable", "--timeout", 120),
        cwd=folder,
    )
    assert done.returncode == 1, done.stdout + done.stderr
    report = json.loads((folder / "reports/report.json").read_text())
    return {each["id"].partition("/")[2]: each for each in report["promises"]}


def causes(promise):
    return {each["cause"]: set(each["operations"]) for each in promise["breaches"]}


def test_the_two_known_faults_are_found(promises):
    assert causes(promises["no-server-error"])["status 500 from __version__"] == {"__version__"}
    assert causes(promises["body-matches-schema"])["body data.bucket_id required"] == {"get_permissionss"}


def test_a_crash_on_one_header_is_one_finding(promises):
    assert len(causes(promises["no-server-error"])["status 500 for header If-Match"]) > 5


def test_no_sound_refusal_is_called_wrong(promises):
    """Kinto turns down `If-Match: 0`, as its document says, and an empty PATCH, on which that is silent."""
    assert promises["valid-input-accepted"]["verdict"] == "held"
    assert promises["status-documented"]["verdict"] == "held"


@pytest.mark.parametrize(
    "name", ["created-reads-back", "update-sticks", "deleted-is-gone", "stale-write-refused"]
)
def test_what_kinto_does_right_is_held(promises, name):
    assert promises[name]["verdict"] == "held"


def test_the_run_leaves_no_bucket(kinto, promises):
    assert httpx.get(f"{kinto}/buckets", auth=ADMIN, timeout=120, trust_env=False).json() == {"data": []}
