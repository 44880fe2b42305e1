"""A contract as pytest items: one check, whose verdicts each become a test."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, NoReturn, TypedDict, Unpack

import pytest

from troth import _apps
from troth._errors import TrothError, printable, unknown_name
from troth._gate.known import KnownFailure
from troth._gate.login import access_for
from troth._gate.settings import Settings
from troth._json import Json
from troth._registry import Api, find_api
from troth._reporting.build import compile_report
from troth._reporting.conclusion import coverage_shortfall
from troth._reporting.files import withdraw_reports, write_reports
from troth._reporting.report import PromiseReport, Report
from troth._reporting.wording import acceptance, as_text, explain, reason, staleness
from troth._runner.judging import promises_of
from troth._selection import check_names, listed_failures, with_chosen_promises
from troth.checking.runner import check
from troth.pytest_plugin import once

__all__ = ["CheckOptions", "contract_tests"]

_URL_TO_COME = "http://troth.invalid"
_COVERAGE = "min-coverage"  # the name of the test that `min_coverage` adds


class CheckOptions(TypedDict, total=False):
    """The options of `troth check`, as keywords. Where the command repeats an option, give a list."""

    allow: Iterable[str]
    budget: int
    disposable: bool
    control: str | None
    control_token: str | None
    keys: Mapping[str, str]  # by role, such as "key" and "other", in place of TROTH_KEY and TROTH_OTHER_KEY
    logins: Mapping[str, str]  # by role, in place of TROTH_LOGIN and TROTH_OTHER_LOGIN
    token_url: str | None
    key_commands: Mapping[str, str]  # by role
    auth: Mapping[str, str]
    headers: Mapping[str, str]
    values: Mapping[str, str]  # --set
    bodies: Mapping[str, Json]  # --body, by operation
    only: Iterable[str]
    exclude: Iterable[str]
    include: Iterable[str]
    min_coverage: float | None
    secret_names: Iterable[str]  # --secret
    origins: Iterable[str]
    variants: Iterable[str]
    seed: int
    max_time: float | None
    timeout: float | None
    wait: float | None
    search: bool  # whether generated requests follow the scenarios
    shrink: bool
    fail_fast: bool
    ca: str | None
    cert: str | None
    cert_key: str | None


def contract_tests(
    api: str | Path | Mapping[str, Json] | Api | None = None,
    *,
    app: Callable[..., Any] | str | None = None,
    app_path: str | None = None,
    url: str | Callable[[pytest.FixtureRequest], str] | None = None,
    project: str | Path = ".",
    overlays: Iterable[str | Path] = (),
    root: str | Path | None = None,
    known_failures: str | Path | None = None,
    require: Iterable[str] = (),
    report_dir: str | Path | None = None,
    **options: Unpack[CheckOptions],
) -> Callable[..., None]:
    """A test for each promise. Give the result a name that pytest collects, such as `test_contract`.

    `api` is the name of an API, the path or URL of an OpenAPI document, or the document itself as a dict.
    `url` is the deployment's base URL, or a function of pytest's `request` that takes it from a fixture.
    `app` is an ASGI or WSGI app, or its `MODULE:NAME`, which troth serves while the check runs. Without
    `api`, the app's own document is used. With neither `url` nor `app`, troth checks its own mock.
    Reports are written only if `report_dir` is given.

    The check runs once for all the tests. A promise that was not exercised is a skip, unless a glob in
    `require` names it, and one that the file `known_failures` accepts is a strict expected failure.
    If the run has no result, as with a key that expired, every test fails with the reason.
    """
    for name in options.keys() - Settings.__dataclass_fields__.keys():
        raise unknown_name("option", name, CheckOptions.__annotations__)
    project = Path(project)
    if app is not None and url is not None:
        raise TrothError("Give either url, for a server that is running, or app.")
    served = _ServedApp.of(app, app_path, project) if app is not None else None
    # Where the URL is not known yet, a stand-in lets the options be checked as those of a deployment.
    known_url = _URL_TO_COME if served or callable(url) else url
    settings, require = Settings(url=known_url, app=served.name if served else None, **options), list(require)
    found = _find(api, served, project, list(map(Path, overlays)), Path(root) if root else None, settings)
    with_chosen_promises([found], list(settings.only), require)
    check_names([found], [found], settings)
    known = listed_failures(Path(known_failures) if known_failures else None, [found], project)
    settings = replace(settings, known=known)
    run = _Check(found, settings, served or url, require, known, Path(report_dir) if report_dir else None)
    names = [f"{found.name}/{each.id}" for each in promises_of(found, settings.only)]
    if settings.min_coverage is not None:
        names.append(_COVERAGE)

    def selected(request: pytest.FixtureRequest) -> Iterable[str]:
        """With `-k`, only the chosen promises get traffic. Coverage needs all of it."""
        items: list[Any] = request.session.items
        chosen = [
            item.callspec.params["promise"] for item in items if getattr(item, "function", None) is test
        ]
        return settings.only if set(chosen) == set(names) or _COVERAGE in chosen else chosen

    @pytest.mark.parametrize("promise", names)
    def test(promise: str, request: pytest.FixtureRequest) -> None:
        key = request.node.nodeid.partition("[")[0]
        outcome = once(request.config, key, lambda: run.outcome(request, selected(request)))
        if isinstance(outcome, str):
            _fail(outcome)
        report = outcome.report
        if promise.endswith("/no-server-error"):
            request.node.add_report_section("call", "errors of the app", outcome.crashes)
        if promise != _COVERAGE:
            _assert_kept(next(each for each in report.promises if each.id == promise))
        elif shortfall := coverage_shortfall(report.runs[0]):
            _fail(shortfall)

    return test


@dataclass
class _ServedApp:
    app: Callable[..., Any]
    name: str
    path: str | None

    @classmethod
    def of(cls, app: Callable[..., Any] | str, path: str | None, project: Path) -> "_ServedApp":
        if isinstance(app, str):
            return cls(_apps.import_app(app, project), app, path)
        return cls(app, type(app).__name__, path)


def _find(
    api: str | Path | Mapping[str, Json] | Api | None,
    served: _ServedApp | None,
    project: Path,
    overlays: list[Path],
    root: Path | None,
    settings: Settings,
) -> Api:
    if isinstance(api, Api):
        return api
    if api is not None:
        access = access_for(settings, api if isinstance(api, str) else "")
        return find_api(api, project, overlays, root=root, access=access)
    if served is None:
        raise TrothError("Name an API or a document, or give an app that serves its own.")
    return _apps.own_api(served.app, None, project, overlays, root, access_for(settings))


class _Outcome(NamedTuple):
    report: Report
    crashes: str  # what a served app logged as errors


@dataclass
class _Check:
    api: Api
    settings: Settings
    target: _ServedApp | str | Callable[[pytest.FixtureRequest], str] | None
    require: list[str]
    known: list[KnownFailure]
    report_dir: Path | None

    def outcome(self, request: pytest.FixtureRequest, only: Iterable[str]) -> _Outcome | str:
        """Text says why there is no result."""
        try:
            with _apps.capture_crashes() as crashes:
                report = self._check(request, only)
        except TrothError as error:
            if self.report_dir:
                withdraw_reports(self.report_dir, str(error))
            return str(error)
        [run] = report.runs
        if run.interrupted:
            raise KeyboardInterrupt
        if run.wrong_url or (run.obstacle and not report.having("broken")):
            return f"No result: {run.obstacle}"
        # Promises that were picked with `-k` may all be skips, but a whole contract may not.
        if only == self.settings.only and len(report.having("not_exercised")) == len(report.promises):
            return f"No result: no promise of {run.api} was exercised."
        return _Outcome(report, "\n".join(map(printable, crashes.getvalue().splitlines())))

    def _check(self, request: pytest.FixtureRequest, only: Iterable[str]) -> Report:
        with self._url(request) as url:
            settings = replace(self.settings, url=url, only=only)
            checked = check(self.api, settings, leftovers_dir=self._leftovers_dir(request.config))
        report = compile_report([checked], self.require, self.known, self.settings.min_coverage)
        if self.report_dir:
            write_reports(self.report_dir, report, [checked.record])
        return report

    @contextmanager
    def _url(self, request: pytest.FixtureRequest) -> Iterator[str | None]:
        if isinstance(self.target, _ServedApp):
            with _apps.serve(self.target.app) as origin:
                yield _apps.base_url(origin, self.api, self.target.path)
        else:
            yield self.target(request) if callable(self.target) else self.target

    def _leftovers_dir(self, config: pytest.Config) -> Path | None:
        """Where a run notes what it creates, so that the next can remove what a killed one left."""
        if self.settings.app:
            return None  # the next run's app has another port, and perhaps other data
        if self.report_dir:
            return self.report_dir / "leftovers"
        cache: pytest.Cache | None = getattr(config, "cache", None)  # the plug-in may be switched off
        return cache.mkdir("troth-leftovers") if cache else None


def _assert_kept(promise: PromiseReport) -> None:
    match promise.standing:
        case "not_exercised" if promise.required:
            _fail(f"{promise.id}: required, and not exercised", reason(promise), promise.remedy)
        case "not_exercised":
            pytest.skip(printable(reason(promise)))
        case "known":
            pytest.xfail(printable(acceptance(promise)))
        case "stale":
            _fail(f"{promise.id}: {staleness(promise)}")
        case "error":
            _fail(f"{promise.id}: the check failed, not the server", *promise.error.splitlines())
        case "broken":
            _fail(f"{promise.id}: broken", *as_text(explain(promise)))


def _fail(*lines: str) -> NoReturn:
    pytest.fail("\n".join(map(printable, lines)), pytrace=False)
