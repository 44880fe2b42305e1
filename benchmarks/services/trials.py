"""One check of one service, as `troth check --app ... --allow write,delete --disposable` makes it."""

import time
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.services import depot, tracker
from troth._apps import base_url, serve
from troth._registry import find_api
from troth._runner.judging import Checked
from troth.checking.runner import Settings, check


@dataclass(frozen=True)
class Service:
    create_app: Callable[[str | None], Any]
    bugs: Collection[str]
    keys: tuple[str, str]
    document: Path | None = None  # or else the app generates it


SERVICES = {
    "tracker": Service(tracker.create_app, tracker.BUGS, ("alice-key", "bob-key")),
    "depot": Service(
        depot.create_app, depot.BUGS, ("north-key", "south-key"), Path(__file__).with_name("depot.yaml")
    ),
}


@dataclass(frozen=True)
class Trial:
    service: str
    bug: str | None
    seed: int
    seconds: float
    requests: int
    broken: dict[str, list[str]]  # the causes, by promise
    unjudged: list[str]


def check_service(name: str, bug: str | None, seed: int = 0, only: str = "") -> Checked:
    """With `only`, just the scenarios of that promise are played."""
    service = SERVICES[name]
    app = service.create_app(bug)
    api = find_api(service.document or app.openapi())
    with serve(app) as origin:
        settings = Settings(
            url=base_url(origin, api, None),
            keys=dict(zip(("key", "other"), service.keys, strict=True)),
            allow=["write", "delete"],
            disposable=True,
            seed=seed,
            only=[only] if only else [],
            search=not only,
        )
        return check(api, settings)


def try_once(name: str, bug: str | None, seed: int) -> Trial:
    started = time.monotonic()
    checked = check_service(name, bug, seed)
    return Trial(
        name,
        bug,
        seed,
        time.monotonic() - started,
        len(checked.record.exchanges),
        {each.promise.id: list(each.tally.breaches) for each in checked.verdicts if each.result == "broken"},
        [each.promise.id for each in checked.verdicts if each.result in ("not_exercised", "error")],
    )
