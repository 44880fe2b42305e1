import pytest
from httpx_sse import EventSource


class Tone:
    """A world of the mock, with short ways to call it."""

    def __init__(self, world, client):
        self.world = world
        self.client = client
        self.ids = world.values["models"].split(",")

    def ask(self, fault="", key=None, **fields):
        headers = {"X-Troth-Fault": fault} | ({"Authorization": f"Bearer {key}"} if key else {})
        body = {"prompt": "Should we move billing to Postgres?"} | fields
        return self.client.post("/synthesize", json=body, headers=headers)

    def result(self, fault="", **fields):
        return self.ask(fault, **fields).raise_for_status().json()

    def frames(self, fault="", **fields):
        events = list(EventSource(self.ask(fault, stream=True, **fields)).iter_sse())
        assert [event.event for event in events] == [event.json()["type"] for event in events]
        return [event.json() for event in events]

    def credits(self):
        account = self.world.account()
        return tuple(account[f"{bucket}_credits"] for bucket in ("subscription", "topup", "promotional"))


@pytest.fixture
def open_tone(connect):
    return lambda **conditions: Tone(*connect("asktone", **conditions))


@pytest.fixture
def tone(open_tone):
    return open_tone()
