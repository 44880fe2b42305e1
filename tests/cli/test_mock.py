import json
import signal
import subprocess

import httpx
import pytest

from support.command import started, url_from
from support.till import DOCUMENT
from troth._registry import catalogue


def banner_until(process, word):
    return next(line for line in process.stdout if word in line)


@pytest.mark.parametrize("api", catalogue())
def test_the_curl_line_works_and_sigterm_ends_the_mock(api, tmp_path):
    with started("mock", api, "--port", 0, cwd=tmp_path) as process:
        curl = banner_until(process, "curl ").partition("curl ")[2].strip()
        subprocess.run(f"curl --silent --fail {curl}", shell=True, check=True, capture_output=True)
        assert process.stdout.readline().startswith("20")
        process.send_signal(signal.SIGTERM)

        assert (process.wait(60), process.stderr.read()) == (0, "")


def test_the_mock_follows_its_document_and_outlives_a_broken_save(tmp_path):
    file = tmp_path / "till.json"
    file.write_text(json.dumps(DOCUMENT))
    changed = DOCUMENT | {"paths": {"/sum": DOCUMENT["paths"]["/total"]}}

    with started("mock", file, "--port", 0, "--quiet", cwd=tmp_path) as process:
        client = httpx.Client(base_url=url_from(process), headers={"Authorization": "Bearer any"}, timeout=60)
        assert client.get("/sum").status_code == 404
        file.write_text("{")
        assert "Still serving" in process.stderr.readline()
        assert client.get("/total").status_code == 200
        file.write_text(json.dumps(changed))
        banner_until(process, "Mocking")

        assert httpx.get(client.base_url.join("/sum"), headers=client.headers, timeout=60).status_code == 200
