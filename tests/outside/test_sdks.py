"""Vendors' own SDKs against the mock of their document: bare, and then with a little steering.

Each driver runs in a process of its own, which resolves no address but the mock's.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from troth._registry import find_api
from troth.testing import Server

SDKS = Path(__file__).parents[3] / "shared/corpus/sdks"
# The document, the base path, the number of steps, and those that ask for what the document does not say.
DRIVERS = {
    "docker": ("docker.yaml", "/v1.56", 10, {"run_hello_world", "pull_image_with_progress"}),
    "openai": ("openai.yaml", "/v1", 10, {"upload_and_download"}),
    "qdrant": ("qdrant.json", "", 9, {"count_with_filter"}),
    "stripe": ("stripe.yaml", "", 10, set()),
}


def steer_docker(world):
    world.stub("ContainerInspect", merge={"HostConfig": {"LogConfig": {"Type": "json-file"}}})
    world.stub("ImageCreate", json={"status": "Pulling from library/nginx"}, valid=False)


def steer_qdrant(world):
    world.stub("count_points", merge={"result": {"count": 3}}, when={"path.collection_name": "g"})


STUBS = {"docker": steer_docker, "qdrant": steer_qdrant}
DOWNLOAD = "$.paths['/files/{file_id}/content'].get.responses['200'].content"
OVERLAYS = {
    "openai": [
        {"target": f"{DOWNLOAD}['application/json']", "remove": True},
        {"target": DOWNLOAD, "update": {"application/octet-stream": {}}},
    ]
}


def failing_steps(name, tmp_path, steered):
    document, base_path, steps, _ = DRIVERS[name]
    overlays = []
    if steered and name in OVERLAYS:
        overlay = {"overlay": "1.0.0", "info": {"title": name, "version": "1"}, "actions": OVERLAYS[name]}
        overlays.append(tmp_path / "overlay.json")
        overlays[0].write_text(json.dumps(overlay))
    api = find_api(str(SDKS / document), overlays=overlays)
    with Server(api) as server, server.world(pace="quick", frozen=False) as world:
        if steered and name in STUBS:
            STUBS[name](world)
        url = world.url.removesuffix(base_path) + base_path
        # The SDK sees none of the caller's keys, hosts or configuration files.
        env = {"PATH": os.defpath, "HOME": str(tmp_path), "TMPDIR": str(tmp_path)}
        command = [sys.executable, "-B", SDKS / f"drive_{name}.py", url]
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=600)
    lines = done.stdout.splitlines()
    failures = {line.split()[1]: line for line in lines if line.startswith("FAIL ")}
    assert lines[-1:] == [f"{steps - len(failures)}/{steps}"], done.stdout + done.stderr
    return failures


@pytest.mark.parametrize("name", DRIVERS)
def test_the_bare_document_serves_all_that_it_describes(name, tmp_path):
    failures = failing_steps(name, tmp_path, steered=False)
    assert failures.keys() <= DRIVERS[name][3], failures


@pytest.mark.parametrize("name", [*STUBS, *OVERLAYS])
def test_a_few_stubs_or_an_overlay_serve_the_rest(name, tmp_path):
    assert failing_steps(name, tmp_path, steered=True) == {}
