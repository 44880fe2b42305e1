import json

import pytest


class Caller:
    """One key in a world of the mock, with short ways to use it."""

    question = "Should we move billing to Postgres?"

    def __init__(self, world, client, key):
        self.world = world
        self.client = client
        self.key = key

    def using(self, key):
        return Caller(self.world, self.client, key)

    def send(self, method, path, fault="", headers=None, **options):
        headers = {"Authorization": f"Bearer {self.key}", "X-Troth-Fault": fault} | (headers or {})
        return self.client.request(method, path, headers=headers, **options)

    def read(self, path):
        return self.send("GET", path).raise_for_status().json()

    def plan(self, fault="", **fields):
        return self.send("POST", "/api/v1/auto-config", fault, json={"content": self.question} | fields)

    def debate(self, fault="", files=(), **fields):
        parts = [
            (name, (None, value if isinstance(value, str) else json.dumps(value)))
            for name, value in ({"content": self.question} | fields).items()
            if value is not None
        ]
        return self.send("POST", "/api/v1/debate", fault, files=parts + [("files", file) for file in files])

    def start(self, fault="", **fields):
        return self.debate(fault, **fields).raise_for_status().json()

    def argue(self, max_rounds, fault=""):
        return self.debate(fault, config={"session_type": 2, "adf_settings": {"max_rounds": max_rounds}})

    def job(self, started):
        return self.read(f"/api/v1/jobs/{started['job_id']}")

    def wait(self):
        self.world.clock.advance(600)

    def finish(self, fault="", **fields):
        started = self.start(fault, **fields)
        self.wait()
        return self.job(started)

    def rounds(self):
        return self.read("/api/v1/balance")["questions_remaining"]

    def member_path(self):
        return "/api/v1/members/" + self.read("/api/v1/members")["members"][0]["id"]


@pytest.fixture
def open_council(connect):
    return lambda **conditions: Caller(*connect("mycouncil", **conditions), "mc_test")


@pytest.fixture
def council(open_council):
    return open_council()
