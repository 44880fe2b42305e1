import json
import signal
import subprocess

import httpx
import pytest

from support.command import started, url_from
from support.documents import JOBS, NEW_PET, PETS, array, obj, op, write_document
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


def test_records_and_stubs_survive_an_edit_of_the_document(tmp_path):
    file = write_document(tmp_path, PETS | JOBS)
    (tmp_path / "data.yaml").write_text("collections: {/pets: [{id: 70, name: Rex, tag: old}]}")
    aged = obj("id name age", id="integer", name="string", age="integer", tag="integer")
    edited = {
        "GET /pets": op(array(aged)),
        "POST /pets": op(aged, NEW_PET, 201),
        "GET /pets/{petId}": op(aged),
    }

    with started("mock", file, "--port", 0, "--quiet", "--data", "data.yaml", cwd=tmp_path) as process:
        client = httpx.Client(base_url=url_from(process), timeout=60)
        client.post("/pets", json={"name": "Tom"})
        client.post("/jobs", json={})
        client.post("/_troth/stubs", json={"operation": "GET /pets/{petId}", "status": 503})
        own = client.post("/_troth/worlds", json={"port": 0}).json()["url"]
        write_document(tmp_path, edited)
        banner_until(process, "Mocking")

        assert [(pet["name"], type(pet["age"])) for pet in client.get("/pets").json()] == [
            ("Rex", int),
            ("Tom", int),
        ]
        assert [pet["id"] for pet in client.get(f"{own}/pets").json()] == [70]
        assert client.get("/pets/70").status_code == 503
        assert "Dropped the records of /jobs" in process.stderr.readline()


def test_one_process_serves_several_apis(tmp_path):
    with started(
        "mock", "asktone", write_document(tmp_path, PETS), "--port", 0, "--empty", cwd=tmp_path
    ) as process:
        tone, pets = (banner_until(process, "Mocking").split()[-1] for _ in range(2))

        assert httpx.get(f"{tone}/_troth/", timeout=60).json()["api"] == "asktone"
        assert httpx.get(f"{pets}/pets", timeout=60).json() == []
        assert banner_until(process, "GET /pets") == "openapi 200 GET /pets\n"
