import socket
from contextlib import ExitStack
from http.client import HTTPResponse
from urllib.parse import urlsplit

import pytest

from support import kiln as project
from support.documents import write_document
from troth.testing import Server


class Kiln:
    """A world of the Kiln mock, with short ways to call it."""

    def __init__(self, world, client):
        self.world = world
        self.client = client

    def post(self, fault="", **fields):
        return self.client.post("/firings", json={"name": "Jug"} | fields, headers={"X-Troth-Fault": fault})

    def fire(self, **fields):
        return self.post(**fields).raise_for_status().json()

    def state(self, firing):
        return self.client.get(f"/firings/{firing['id']}").json()["state"]

    def watch(self, firing, fault=""):
        return self.client.stream("GET", f"/firings/{firing['id']}/events", headers={"X-Troth-Fault": fault})

    def connect(self):
        return socket.create_connection(("127.0.0.1", urlsplit(self.world.url).port), timeout=60)

    def raw(self, request):
        """Send bytes as they are, and return the reply's status and body."""
        with self.connect() as connection:
            connection.sendall(request)
            with HTTPResponse(connection) as reply:
                reply.begin()
                return reply.status, reply.read()


@pytest.fixture(scope="session")
def kiln_server():
    with Server(project.api()) as server:
        yield server


@pytest.fixture
def open_kiln(kiln_server, caplog):
    """`open_kiln(**conditions)`. Middleware and `handlers` change the mock, as `Mock.wrapped` does."""
    with ExitStack() as stack:

        def open_world(*middleware, handlers=None, **conditions):
            server = kiln_server
            if middleware or handlers:
                mock = project.api().mock.wrapped(*middleware, handlers=handlers)
                server = stack.enter_context(Server(project.api(), mock=mock))
            world = stack.enter_context(server.world(**conditions))
            return Kiln(world, stack.enter_context(project.client_of(world.url)))

        yield open_world
    # A test that expects an error in the log clears it.
    assert not [record for record in caplog.get_records("call") if record.levelname == "ERROR"]


@pytest.fixture
def kiln(open_kiln):
    return open_kiln()


@pytest.fixture
def bare(troth, tmp_path, caplog):
    """`bare(operations, more, **options)` serves a bare document, and gives a client with its `world`."""
    with ExitStack() as stack:

        def serve(operations, more=None, **options):
            world = troth(write_document(tmp_path, operations, **more or {}), **options)
            client = stack.enter_context(project.client_of(world.url, {}))
            client.world = world
            return client

        yield serve
    assert not [record for record in caplog.get_records("call") if record.levelname == "ERROR"]
