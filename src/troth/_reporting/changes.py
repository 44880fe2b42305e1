"""What `troth diff` and `troth drift` print."""

from collections.abc import Iterable
from pathlib import Path

from troth._json import shorten
from troth._reporting.diff import Change, Difference
from troth._reporting.drift import Drift, Passages
from troth._reporting.terminal import Terminal
from troth._reporting.wording import plural, reason


def show_difference(difference: Difference) -> None:
    terminal = Terminal()
    broken, fixed, lost, still = difference
    _section(terminal, "Newly broken", "bold red", [(each.promise.id, _breach(each)) for each in broken])
    _section(terminal, "Fixed", "bold green", [(each.promise.id, _cause(each)) for each in fixed])
    _section(
        terminal, "No longer exercised", "bold yellow", [(each.promise.id, _loss(each)) for each in lost]
    )
    terminal.say(
        f"{len(broken)} newly broken, {len(fixed)} fixed, {len(lost)} no longer exercised, "
        f"{len(still)} still broken."
    )


def show_drift(drift: Drift) -> None:
    terminal = Terminal()
    by_promise = {
        "The cited passage changed": drift.changed,
        "The cited passage vanished": drift.vanished,
        "The cited passage was never recorded": drift.unrecorded,
    }
    for title, cites in by_promise.items():
        _section(terminal, title, "bold red", [(name, ", ".join(own)) for name, own in cites.items()])
    by_operation = {
        "New operations that no promise covers": drift.uncovered,
        "Operations that are gone": drift.removed,
    }
    for title, operations in by_operation.items():
        _section(terminal, title, "bold yellow", [(each, "") for each in operations])
    if any(drift):
        promises = plural(len({name for cites in by_promise.values() for name in cites}), "promise")
        routes = plural(len(drift.uncovered) + len(drift.removed), "operation")
        terminal.say(f"{promises} and {routes} to review. Once the contract fits, run this with --record.")
    else:
        terminal.say("No drift: the cited passages are as recorded, and no operation lacks cover.")


def show_recorded(passages: Passages, file: Path) -> None:
    recorded = (
        f"{plural(len(passages.hashes), 'passage')} and {plural(len(passages.operations), 'operation')}"
    )
    Terminal().say(f"Recorded {recorded} in {file}.")


def _section(terminal: Terminal, title: str, style: str, rows: Iterable[tuple[str, str]]) -> None:
    if rows := list(rows):
        terminal.say((title, style))
        for name, detail in rows:
            terminal.say(f"  {name:<46} " if detail else f"  {name}", (detail, "dim"))
        terminal.say()


def _cause(change: Change) -> str:
    assert change.breach
    operations = shorten(", ".join(change.breach.operations), 120)
    return " on ".join(filter(None, [shorten(change.breach.cause), operations]))


def _breach(change: Change) -> str:
    assert change.breach
    found = shorten(f"expected {change.breach.expected}, found {change.breach.actual}", 200)
    known = change.breach.known or change.promise.known
    return f"{_cause(change)}: {found}" + (f" (known failure: {known})" if known else "")


def _loss(change: Change) -> str:
    if change.breach:
        return _cause(change)
    reasons = {"not_exercised": reason(change.promise), "error": "the check failed, not the server"}
    return reasons.get(change.promise.verdict, "not in the new report")
