"""`report.html`: one file that needs no network and no script."""

import base64
import hashlib
import re
from collections import Counter, defaultdict
from datetime import datetime
from functools import cache
from importlib.resources import files

import msgspec
from jinja2 import Environment, StrictUndefined, Template
from markupsafe import Markup

from troth._errors import printable
from troth._json import shorten
from troth._reporting.conclusion import conclude
from troth._reporting.remedies import advice
from troth._reporting.report import OperationReport, PromiseReport, Report, RunReport
from troth._reporting.timeline import duration, timeline
from troth._reporting.wording import (
    REACHES,
    STALE,
    acceptance,
    allowance,
    counts,
    operation_counts,
    plural,
    reason,
    staleness,
    subject,
    traffic,
    unreached,
)
from troth.spec._loader.grammar import METHODS
from troth.spec._schema import pointers

MAX_URGENT = 8  # named beside the result
# In the order of urgency: what each standing is called, and what that means.
STANDINGS = {
    "broken": ("Broken", "At least one exchange contradicts it. The evidence is shown with it."),
    "stale": ("Now holds", STALE),
    "error": ("Not judged", "troth itself failed here. That says nothing about the server."),
    "known": ("Known failure", "Broken, and accepted for now with a reason. It does not fail the run."),
    "not_exercised": ("Not exercised", "The traffic gave no verdict on it. This is not a pass."),
    "held": ("Held", "It was put to the test, and nothing contradicted it. Each such case is a witness."),
}


def write_page(report: Report) -> bytes:
    found = Counter[str](promise.standing for promise in report.promises)
    status, sentence = conclude(report)
    headline, rest = re.split("[:,] ", sentence, maxsplit=1)
    assets = {"style": _asset("page.css"), "script": _asset("page.js")}
    allowed = "; ".join(f"{kind}-src 'sha256-{_digest(text)}'" for kind, text in assets.items())
    return (
        _template()
        .render(
            {kind: Markup(text) for kind, text in assets.items()},
            policy=f"default-src 'none'; base-uri 'none'; form-action 'none'; {allowed}",
            report=report,
            outcome=("passed", "failed", "undecided")[status],
            headline=headline,
            conclusion=rest,
            advice=advice(report),
            tally={standing: found[standing] for standing in STANDINGS if found[standing]},
            standings=STANDINGS,
            urgent=report.having("broken") + report.having("stale", "error"),
            most_urgent=MAX_URGENT,
            kind=" and ".join(dict.fromkeys(map(_kind, report.runs))) or "Contract report",
            reaches=REACHES,
        )
        .encode()
    )


@cache
def _template() -> Template:
    environment = Environment(
        autoescape=True, finalize=_visible, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    of_runs = (allowance, operation_counts, subject, traffic, unreached, _statuses, _unreached_first)
    of_promises = (acceptance, counts, reason, staleness, timeline, _source, _topics)
    of_values = (duration, plural, prose, shorten, _day, _indented)
    for function in (*of_runs, *of_promises, *of_values):
        environment.filters[function.__name__.lstrip("_")] = function
    return environment.from_string(_asset("page.html.jinja"))


def _asset(name: str) -> str:
    return files("troth._reporting").joinpath(name).read_text(encoding="utf-8")


def _digest(text: str) -> str:
    return base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


def _visible(value: object) -> object:
    """Characters that would hide or reorder text are spelled out."""
    if type(value) is not str:
        return value
    return "\n".join(map(printable, re.split("\r?\n", value)))


def prose(sentence: str) -> Markup:
    parts = re.split("`([^`]+)`", printable(sentence))
    code = Markup("<code>{}</code>")
    return Markup().join(code.format(part) if index % 2 else part for index, part in enumerate(parts))


def _source(cite: str) -> str:
    """A citation without the scaffolding of OpenAPI."""
    if cite == "#/paths":
        return "every operation in the document"
    if not cite.startswith("#/"):
        return cite.removeprefix("#")
    keys = pointers.split(cite)
    if keys[0] == "paths" and len(keys) > 2 and keys[2] in METHODS:
        keys = [f"{keys[2].upper()} {keys[1]}", *keys[3:]]
    elif keys[0] == "components" and len(keys) > 2:
        keys = keys[2:]
    return " \N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK} ".join(key for key in keys if key != "properties")


def _kind(run: RunReport) -> str:
    if run.mode == "audit" or run.recordings:
        return "Audit of a recording"
    if run.mode == "proxy":
        return "Traffic seen by a proxy"
    return "Live check" if run.url else "Check of a mock"


def _day(moment: str) -> str:
    when = datetime.fromisoformat(moment)
    return f"{when.day} {when:%B %Y, %H:%M} UTC"


def _indented(body: str) -> str:
    try:
        return shorten(msgspec.json.format(body, indent=2), 2 * len(body) + 200)
    except (ValueError, RecursionError, msgspec.DecodeError):
        return body


def _topics(promises: list[PromiseReport]) -> list[tuple[str, list[PromiseReport]]]:
    """In the contract's order, but for what is broken, which comes first with its topic."""
    topics = defaultdict(list)
    for promise in sorted(promises, key=lambda each: each.standing != "broken"):
        topics[promise.topic].append(promise)
    return list(topics.items())


def _unreached_first(run: RunReport) -> list[OperationReport]:
    return sorted(run.operations, key=lambda operation: operation.reach == "succeeded")


def _statuses(run: RunReport) -> list[str]:
    return sorted({status for each in run.operations for status in (*each.documented, *each.undocumented)})
