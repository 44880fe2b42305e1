from contextlib import ExitStack

import httpx
import pytest

from support.documents import write_document
from troth._registry import find_api
from troth.inferred import InferredMock
from troth.testing import Server


@pytest.fixture
def serve(tmp_path, caplog):
    """Serve some operations, and give a client whose `world` is the mock's."""
    with ExitStack() as stack:

        def start(operations, mock=None, seed=0, empty=False, strict=False, **more):
            api = find_api(write_document(tmp_path, operations, **more))
            server = stack.enter_context(Server(api, mock=mock or InferredMock(empty=empty)))
            world = stack.enter_context(server.world(seed=seed, strict=strict))
            client = stack.enter_context(httpx.Client(base_url=world.url, verify=False, trust_env=False))
            client.world = world
            return client

        yield start
    assert [each.getMessage() for each in caplog.get_records("call") if each.name == "troth.mock"] == []
