"""A contract as pytest items: one check, whose verdicts each become a test."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest

from troth._errors import TrothError, printable
from troth._gate.settings import Settings
from troth._registry import Api, find_api
from troth._reporting.compiling import compile_report
from troth._reporting.conclusion import conclude, never_got_in, reason
from troth._reporting.files import write_reports
from troth._reporting.report import Report
from troth._reporting.wording import explain
from troth._selection import check_names, listed_failures, with_chosen_promises
from troth.checking.judging import promises_of
from troth.checking.runner import check
from troth.pytest_plugin import once


def contract_tests(
    api: str | Api,
    *,
    url: str | Callable[[pytest.FixtureRequest], str] | None = None,
    project: Path = Path(),
    known_failures: Path | None = None,
    require: Iterable[str] = (),
    report_dir: Path | None = None,
    **options: Any,
) -> Callable[..., None]:
    """A test for each promise. Give the result a name that pytest collects, such as `test_contract`.

    `url` may be a function of pytest's `request`, to take the URL from a fixture. The other options are
    those of `Settings`.
    """
    found = find_api(api, project) if isinstance(api, str) else api
    settings, require = Settings(url=url if isinstance(url, str) else None, **options), list(require)
    with_chosen_promises([found], list(settings.only), require)
    check_names([found], [found], settings)
    known = listed_failures(known_failures and Path(known_failures), [found], project)
    names = [f"{found.name}/{each.id}" for each in promises_of(found, settings.only)]

    def run(request: pytest.FixtureRequest) -> Report | str:
        items: list[Any] = request.session.items
        chosen = [
            item.callspec.params["promise"] for item in items if getattr(item, "function", None) is test
        ]
        try:
            where = url(request) if callable(url) else url
            checked = check(
                found, replace(settings, url=where, only=chosen if chosen != names else settings.only)
            )
            report = compile_report([checked], require, known)
            if report_dir:
                write_reports(Path(report_dir), report, [checked.record])
        except TrothError as error:
            return str(error)
        if checked.record.circumstances.interrupted:
            raise KeyboardInterrupt
        idle = len(report.having("not_exercised")) == len(names) or never_got_in(report)
        return conclude(report).sentence if idle else report

    @pytest.mark.parametrize("promise", names)
    def test(promise: str, request: pytest.FixtureRequest) -> None:
        report = once(request.config, request.node.nodeid.partition("[")[0], lambda: run(request))
        if isinstance(report, str):
            pytest.fail(printable(report), pytrace=False)
        verdict = next(each for each in report.promises if each.id == promise)
        if verdict.verdict == "not_exercised" and not verdict.required:
            pytest.skip(printable(reason(verdict)))
        if verdict.standing == "known":
            pytest.xfail(printable(verdict.known))
        if verdict.standing == "stale":
            pytest.fail(f"{promise} now holds: remove it from the known failures.", pytrace=False)
        if verdict.verdict != "held":
            lines = [f"{label:>9}  {text}" for label, text in explain(verdict)]
            lines += [*verdict.error.splitlines(), reason(verdict)]
            pytest.fail("\n".join(map(printable, [f"{promise}: {verdict.verdict}", *lines])), pytrace=False)

    return test
