"""`troth check`: what it does."""

import signal
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from troth._cli.finish import Ending
from troth._errors import TrothError
from troth._gate.settings import Settings, secrets_among
from troth._registry import Api, catalogue, find_api, project_apis
from troth._reporting.replays import read_replay, save_replays
from troth._reporting.report import Report
from troth._runner.preview import preview
from troth._selection import check_names, with_chosen_promises
from troth.checking.judging import Checked
from troth.checking.runner import Hire, check
from troth.history._record import Task
from troth.spec._loader.sources import is_url


def run_checks(
    *,
    apis: Sequence[str],
    project: Path,
    overlays: Sequence[Path],
    dry_run: bool,
    replay: Path | None,
    workers: int,
    tx: Sequence[str],
    **options: Any,
) -> int:
    ending = Ending.take(options)
    options |= {name: dict(options[name]) for name in ("headers", "auth", "values")}
    options |= {name: options[name] and str(options[name]) for name in ("ca", "cert", "cert_key")}
    settings, task = Settings(**options), None
    if replay:
        saved = read_replay(replay)
        apis = apis or [saved.promise.partition("/")[0]]
        settings, task, ending.require = replace(settings, only=[saved.promise]), saved.task, []
        ending.known_failures = None  # a replay asks whether the promise holds, and nothing else
    if settings.url and len(apis or project_apis(project)) != 1:
        raise TrothError("With --url, name the one API that is served there: troth check API --url URL.")
    names = list(dict.fromkeys(apis or project_apis(project) or catalogue()))
    found = [find_api(name, project, overlays) for name in names]
    if len({api.name for api in found}) < len(found):
        raise TrothError("Two of these documents have the same file name. Check them one at a time.")
    chosen = with_chosen_promises(found, list(settings.only), ending.require)
    check_names(found, chosen, settings)
    settings = replace(settings, known=ending.read_known(found, project))
    if dry_run:
        for line in (line for api in chosen for line in preview(api, settings)):
            ending.terminal.say(line)
        return 0
    ending.prepare()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # a cancelled CI job cleans up too
    results: list[Checked] = []
    try:
        with _hiring([*["popen"] * workers, *tx]) as hire:
            for checked in _check_each(chosen, settings, task, ending, hire):
                results.append(checked)
    except KeyboardInterrupt:  # between two APIs
        if not results:
            raise
        results[-1].record.circumstances.interrupted = True

    def add_replays(report: Report) -> None:
        for checked in results:
            named = names[found.index(checked.api)]
            save_replays(ending.report_dir, report, checked, _command(named, settings, project, overlays))

    with _uninterrupted():  # a second Ctrl-C must not cost the reports
        return ending.finish(results, add_replays)


@contextmanager
def _uninterrupted() -> Iterator[None]:
    usual = {number: signal.signal(number, signal.SIG_IGN) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)


@contextmanager
def _hiring(specs: list[str]) -> Iterator[Hire | None]:
    if not specs:
        yield None
        return
    from troth._xdist.executor import Workers

    with Workers(specs) as workers:
        yield workers.hire


def _check_each(
    apis: list[Api], settings: Settings, task: Task | None, ending: Ending, hire: Hire | None
) -> Iterator[Checked]:
    deadline = time.monotonic() + (settings.max_time or 0)
    for index, api in enumerate(apis):
        share = max(1, (deadline - time.monotonic()) / (len(apis) - index)) if settings.max_time else None
        with ending.terminal.watching() as watch:
            checked = check(api, replace(settings, max_time=share), watch=watch, replay=task, hire=hire)
        yield checked
        part = ending.show(checked)
        if checked.record.circumstances.interrupted or (settings.fail_fast and part.having("broken")):
            return


def _command(api: str, settings: Settings, project: Path, overlays: Sequence[Path]) -> list[str]:
    """The same check again. What may be secret is left for the user to fill in."""
    if is_url(api) and "?" in api:
        api = api.partition("?")[0] + "?..."
    values = {**settings.values, **dict.fromkeys(secrets_among(settings.values), "...")}
    repeated: dict[str, Any] = {
        "--url": [settings.url],
        "--allow": [",".join(settings.allow)],
        "--budget": [settings.budget != Settings.budget and settings.budget],
        "--control": [settings.control],
        "-H": [f"{name}: ..." for name in settings.headers],
        "--auth": [f"{name}=..." for name in settings.auth],
        "--set": [f"{name}={value}" for name, value in values.items()],
        "--exclude": settings.exclude,
        "--origin": settings.origins,
        "--variant": settings.variants,
        "--timeout": [settings.timeout],
        "--wait": [settings.wait],
        "--ca": [settings.ca],
        "--cert": [settings.cert],
        "--cert-key": [settings.cert_key],
        "--project": [project != Path() and project],
        "--overlay": overlays,
    }
    words = [
        word for flag, given in repeated.items() for value in given if value for word in (flag, str(value))
    ]
    return ["troth", "check", api, *words, *["--disposable"] * settings.disposable]
