from datetime import UTC, datetime

import pytest


class Mumo:
    """A world of the mock, with short ways to call it."""

    prompt = "Should we move billing to Postgres?"
    panel = ("gpt-5.4", "grok-4-20-reasoning", "gemini-3-flash")

    def __init__(self, world, client):
        self.world = world
        self.client = client
        self.advance = world.clock.advance
        self.stage = world.stage

    def send(self, method, path, fault="", key=None, account=None, headers=None, **options):
        headers = {"X-Troth-Fault": fault} | (headers or {})
        headers |= {"Idempotency-Key": key} if key else {}
        headers |= {"Authorization": f"Bearer mmo_live_{account}"} if account else {}
        return self.client.request(method, path, headers=headers, **options)

    def write(self, path, fault="", key=None, account=None, headers=None, wait=False, **fields):
        body, query = {"prompt": self.prompt} | fields, "?wait=true" * wait
        return self.send("POST", path + query, fault, key, account, headers, json=body)

    def create(self, *arguments, **options):
        return self.write("/api/deliberation", *arguments, **options)

    def append(self, session, *arguments, **options):
        return self.write(f"/api/sessions/{session}/rounds", *arguments, **options)

    def start(self, *arguments, **options):
        return self.create(*arguments, **options).raise_for_status().json()["session_id"]

    def ended(self, *arguments, **options):
        session = self.start(*arguments, **options)
        self.advance(25)
        return session

    def get(self, path, **options):
        return self.send("GET", "/api/" + path, **options).raise_for_status().json()

    def session(self, session):
        return self.get(f"sessions/{session}")

    def round(self, session):
        return self.session(session)["rounds"][-1]

    def progress(self, session):
        return self.get(f"sessions/{session}/progress")["rounds"][-1]

    def share(self, session, fault=""):
        return self.send("POST", f"/api/sessions/{session}/share", fault)

    def listed(self, **query):
        page = self.get("sessions", params=query)
        return [item["id"] for item in page["items"]], page["total"]

    def balance(self):
        return self.get("credit")["effective_balance_usd"]

    def seconds_until(self, timestamp):
        """To the hundredth, since a timestamp is cut at the millisecond."""
        return round(datetime.fromisoformat(timestamp).timestamp() - self.world.clock.now(), 2)

    def go_to_next_month(self, day=1, seconds=0):
        today = datetime.fromtimestamp(self.world.clock.now(), UTC)
        then = datetime(today.year + today.month // 12, today.month % 12 + 1, day, tzinfo=UTC)
        self.advance(then.timestamp() + seconds - self.world.clock.now())


@pytest.fixture
def open_mumo(connect):
    def open_world(*variants, **conditions):
        mumo = Mumo(*connect("mumo", variants=variants, **conditions))
        mumo.go_to_next_month(day=10, seconds=0.0005)  # far from a reset, whenever the tests are run
        return mumo

    return open_world


@pytest.fixture
def mumo(open_mumo):
    return open_mumo()
