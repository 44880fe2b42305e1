"""`troth check`: what it does."""

import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from troth._cli.finish import Ending
from troth._cli.process import collect_garbage_seldom, stop_as_on_ctrl_c, uninterrupted
from troth._cli.side_by_side import load_generators, most_at_once, side_by_side
from troth._errors import TrothError
from troth._gate.login import access_for
from troth._gate.settings import KEY_COMMAND_OPTIONS, Settings
from troth._registry import Api, catalogue, find_api, project_apis
from troth._reporting.replays import read_replay, save_replays
from troth._reporting.report import Report
from troth._runner.judging import Checked
from troth._runner.preview import preview
from troth._selection import check_names, with_chosen_promises
from troth.checking.runner import ExecutorFactory, Watcher, check, describe_leftovers
from troth.history._record import Task
from troth.spec._loader.sources import is_url


def run_checks(
    *,
    apis: Sequence[str],
    project: Path,
    overlays: Sequence[Path],
    root: Path | None,
    dry_run: bool,
    replay: Path | None,
    workers: int,
    tx: Sequence[str],
    app_path: str | None,
    resources: ExitStack,
    **options: Any,
) -> int:
    # An app has another port and perhaps other data in each run, so no run clears up after the last.
    leftovers_dir = None if options["app"] else options["report_dir"] / "leftovers"
    ending = Ending.take(options)
    app = _start_app(options, project, resources)
    settings, task = _settings(options), None
    if app_path is not None and not app:
        raise TrothError("--app-path is the base path of an app, so it needs --app.")
    if replay:
        saved = read_replay(replay)
        apis = apis or (() if app else [saved.promise.partition("/")[0]])
        settings, task, ending.require = replace(settings, only=[saved.promise]), saved.task, []
        ending.known_failures = None  # a replay asks whether the promise holds, and nothing else
    names = [] if app and not apis else _names(apis, project, settings)
    found = [
        find_api(name, project, overlays, root=root, access=access_for(settings, name)) for name in names
    ]
    if len({api.name for api in found}) < len(found):
        raise TrothError("Two of these documents have the same file name. Check them one at a time.")
    if app and settings.url:
        from troth._apps import base_url, own_api

        found = found or [own_api(app, settings.url, project, overlays, root, access_for(settings))]
        settings = replace(settings, url=base_url(settings.url, found[0], app_path))
    chosen = with_chosen_promises(found, list(settings.only), ending.require)
    check_names(found, chosen, settings)
    settings = replace(settings, known=ending.read_known(found, project))
    if task and task.kind == "scenario" and task.name not in found[0].contract.scenarios:
        # The scenario has gone since the replay was saved, so those that now prove the promise stand in.
        settings, task = replace(settings, search=False), None
    if dry_run:
        for line in (line for api in chosen for line in preview(api, settings)):
            ending.terminal.say(line)
        return 0
    ending.prepare()
    stop_as_on_ctrl_c()
    results: list[Checked] = []
    try:
        with _workers([*["popen"] * workers, *tx]) as executor_factory:
            for checked in _check_each(chosen, settings, task, ending, leftovers_dir, executor_factory):
                results.append(checked)
    except KeyboardInterrupt:  # between two APIs
        if not results:
            raise
        results[-1].record.metadata.interrupted = True

    def add_replays(report: Report) -> None:
        for checked in results:
            named = names[found.index(checked.api)] if names else ""
            command = _command(named, settings, checked.record.metadata.values, project, overlays, root)
            if app_path is not None:
                command += ["--app-path", app_path]
            save_replays(ending.report_dir, report, checked, command)

    with uninterrupted():  # a second Ctrl-C must not cost the reports
        try:
            return ending.finish(results, add_replays)
        except Exception:
            # Without the reports, this is the only place where the user learns what to remove.
            left = [
                what for each in results for outcome in each.record.metadata.outcomes for what in outcome.left
            ]
            if left:
                ending.terminal.say(describe_leftovers(settings.url or "", left))
            raise


def _settings(options: dict[str, Any]) -> Settings:
    commands = {"key": options.pop("key_command"), "other": options.pop("other_key_command")}
    options["key_commands"] = {role: command for role, command in commands.items() if command}
    options |= {name: dict(options[name]) for name in ("headers", "auth", "values")}
    options |= {name: options[name] and str(options[name]) for name in ("ca", "cert", "cert_key")}
    return Settings(**options)


def _start_app(options: dict[str, Any], project: Path, resources: ExitStack) -> Callable[..., Any] | None:
    """Serve the app that `--app` names until the command ends, and make its origin the `url` option."""
    if options["app"] is None:
        return None
    if options["url"] is not None:
        raise TrothError("Give either --url, for a server that is running, or --app.")
    from troth._apps import import_app, log_each_crash_once, serve

    app = import_app(options["app"], project)
    log_each_crash_once()
    options["url"] = resources.enter_context(serve(app))
    return app


def _names(apis: Sequence[str], project: Path, settings: Settings) -> list[str]:
    """Those given, or else the project's, or else the built-in ones."""
    if settings.url and len(apis or project_apis(project)) != 1:
        raise TrothError("With --url or --app, name the one API that is served: troth check API --url URL.")
    return list(dict.fromkeys(apis or project_apis(project) or catalogue()))


@contextmanager
def _workers(specs: list[str]) -> Iterator[ExecutorFactory | None]:
    if not specs:
        yield None
        return
    from troth._xdist.executor import Workers

    with Workers(specs) as workers:
        yield workers.executor_factory


def _check_each(
    apis: list[Api],
    settings: Settings,
    task: Task | None,
    ending: Ending,
    leftovers_dir: Path | None,
    executor_factory: ExecutorFactory | None,
) -> Iterator[Checked]:
    def check_one(api: Api, watch: Watcher, max_time: float | None) -> Checked:
        return check(
            api,
            replace(settings, max_time=max_time),
            watch=watch,
            replay=task,
            leftovers_dir=leftovers_dir,
            executor_factory=executor_factory,
        )

    deadline = time.monotonic() + (settings.max_time or 0)
    size = 1 if settings.url or executor_factory else most_at_once()
    batches = [apis[start : start + size] for start in range(0, len(apis), size)]
    if len(batches) < len(apis):
        load_generators()  # once, and not in each process
    collect_garbage_seldom()
    free_number = 1
    for index, batch in enumerate(batches):
        share = max(1, (deadline - time.monotonic()) / (len(batches) - index)) if settings.max_time else None
        interrupted = False
        with side_by_side(batch, partial(check_one, max_time=share)) as waiters:
            for wait in waiters:
                with ending.terminal.watching() as watch:
                    checked = wait(watch)
                free_number = checked.record.number(free_number)
                interrupted |= checked.record.metadata.interrupted
                yield checked
                part = ending.show(checked)
                if settings.fail_fast and part.having("broken"):
                    return
        if interrupted:
            return


def _command(
    api: str,
    settings: Settings,
    public: Collection[str],
    project: Path,
    overlays: Sequence[Path],
    root: Path | None,
) -> list[str]:
    """The same check again. What may be secret is left for the user to fill in."""
    if is_url(api) and "?" in api:
        api = api.partition("?")[0] + "?..."
    values = {name: value if name in public else "..." for name, value in settings.values.items()}
    repeated: dict[str, Any] = {
        "--url": [not settings.app and settings.url],
        "--app": [settings.app],
        "--token-url": [settings.token_url],
        "--allow": [",".join(settings.allow)],
        "--budget": [settings.budget != Settings.budget and settings.budget],
        "--control": [settings.control],
        "-H": [f"{name}: ..." for name in settings.headers],
        "--auth": [f"{name}=..." for name in settings.auth],
        "--set": [f"{name}={value}" for name, value in values.items()],
        "--body": [f"{name}=..." for name in settings.bodies],
        "--exclude": settings.exclude,
        "--include": settings.include,
        "--secret": settings.secret_names,
        "--origin": settings.origins,
        "--variant": settings.variants,
        "--timeout": [settings.timeout],
        "--wait": [settings.wait],
        "--ca": [settings.ca],
        "--cert": [settings.cert],
        "--cert-key": [settings.cert_key],
        "--project": [project != Path() and project],
        "--overlay": overlays,
        "--root": [root],
    }
    words = [
        word for flag, given in repeated.items() for value in given if value for word in (flag, str(value))
    ]
    words += [f"{KEY_COMMAND_OPTIONS[role]}=..." for role in settings.key_commands]
    return [
        "troth",
        "check",
        *([api] if api else []),
        *words,
        *(["--disposable"] if settings.disposable else []),
    ]
