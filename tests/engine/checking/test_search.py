"""The state machine finds an order that no scenario has, and cuts it down."""

from itertools import count

import pytest
from aiohttp import web

from troth._gate.settings import Settings
from troth._runner import plan
from troth._runner.shrink import task_behind
from troth.checking import Made, expect
from troth.checking.runner import check

EVERYTHING = {
    "allow": ["write", "spend", "delete"],
    "disposable": True,
    "search": True,
    "only": ["stays-gone"],
}


def orders(haunted):
    """With `haunted`, cancelling an order twice brings it back."""
    numbers, cancelled = count(), set()

    async def answer(request):
        name = request.path.removeprefix("/orders/")
        if request.method == "POST":
            return web.json_response({"id": f"o{next(numbers)}"})
        gone = name in cancelled
        if request.method == "DELETE":
            (cancelled.discard if gone and haunted else cancelled.add)(name)
        return web.json_response({}, status=404 if gone else 200)

    return answer


@pytest.fixture
def walking(shop):
    contract = shop.contract

    @contract.promise("stays-gone", cites="#/paths")
    def stays_gone(history):
        """A cancelled order cannot be read."""
        for read in history.of("read"):
            for cancel in history.ok("cancel"):
                if cancel.path == read.path and cancel.before(read):
                    yield expect(read, 404, because=cancel)

    @contract.move(makes="order", needs="write spend", size=[1, 2, 3])
    def order(run, size):
        name = run.must("order", {"size": size}).json["id"]
        run.made("order", name)
        return name

    @contract.move(needs="delete", name=Made("order"))
    def cancel(run, name):
        run.call("cancel", id=name)

    @contract.move(proves="stays-gone", name=Made("order"))
    def read(run, name):
        run.call("read", id=name)

    return shop


def test_a_failure_is_found_shrunk_and_replayed(walking, monkeypatch):
    walking.contract.walks = 60  # enough for any version of Hypothesis
    monkeypatch.setattr(plan, "SHARED_WALKS", 60)
    verdict = walking.check(walking.serve(orders(haunted=True)), max_time=None, **EVERYTHING)["stays-gone"]

    task = task_behind(walking.checked.record.metadata, verdict)
    assert [(step.move, step.arguments) for step in task.steps] == [
        ("order", {"size": 1}),
        ("cancel", {}),
        ("cancel", {}),
        ("read", {}),
    ]
    for haunted, result in [(True, "broken"), (False, "held")]:
        server = walking.serve(orders(haunted))
        settings = Settings(url=server.url, keys={"key": "another-key"}, **EVERYTHING)
        assert check(walking.api, settings, replay=task).verdicts[0].result == result
        assert server.lines == ["POST /orders", "DELETE /orders/o0", "DELETE /orders/o0", "GET /orders/o0"]


def test_a_seed_repeats_the_walks(walking):
    def walks(seed):
        walking.check(walking.serve(orders(haunted=False)), seed=seed, **EVERYTHING)
        return {each.task.name: each.task.steps for each in walking.checked.record.metadata.outcomes}

    assert walks(1) == walks(1) != walks(2)


def test_moves_with_effects_need_a_throwaway(walking):
    server = walking.serve(orders(haunted=True))

    walking.check(server, **EVERYTHING | {"disposable": False})

    assert server.lines == []
