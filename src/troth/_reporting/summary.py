"""`summary.md`: the result in Markdown, for a pull request or a CI job's page."""

import re
from collections import Counter
from collections.abc import Iterator

from troth._errors import printable
from troth._json import shorten
from troth._reporting.conclusion import conclude
from troth._reporting.remedies import advice
from troth._reporting.report import PromiseReport, Report, Standing
from troth._reporting.wording import (
    acceptance,
    circumstances,
    operation_counts,
    plural,
    reason,
    route,
    staleness,
    unreached,
)

MAX_BYTES = 60_000  # a comment on GitHub holds 65,536 characters
MAX_REASONS = 10
LONGEST_COMMAND = 2000
SECTIONS: dict[Standing, str] = {
    "broken": "Broken",
    "stale": "Fixed: remove these from the known failures",
    "error": "Not judged: the check failed, not the server",
    "known": "Known failures",
}
CUT = "\nThe rest is in `report.html`.\n"


def write_summary(report: Report) -> bytes:
    text = b""
    for block in _blocks(report):
        if len(text) + len(more := f"{block}\n".encode()) > MAX_BYTES - len(CUT):
            return text + CUT.encode()
        text += more
    return text


def _blocks(report: Report) -> Iterator[str]:
    """The most urgent first, since the end may be cut."""
    yield f"## troth\n\n**{prose(conclude(report).sentence)}**\n"
    if not report.runs:
        return
    yield "| API | Checked | Held | Broken | Not exercised |\n|---|---|--:|--:|--:|"
    for run in report.runs:
        found = Counter(promise.verdict for promise in report.promises_of(run))
        cells = [_code(f"{run.api} {run.document_version}"), _code(circumstances(run))]
        cells += [str(found[verdict]) for verdict in ("held", "broken", "not_exercised")]
        yield "| " + " | ".join(cell.replace("|", "\N{BROKEN BAR}") for cell in cells) + " |"
    yield f"\n{operation_counts(report.runs)}."
    for standing, title in SECTIONS.items():
        if promises := report.having(standing):
            yield f"\n### {title}\n"
            yield from map(_item, promises)
    yield from _not_exercised(report)
    yield from _never_succeeded(report)
    notes = [f"- {_code(each.id)}: {_code(note)}" for each in report.promises for note in each.unjudged]
    notes += [f"- {prose(note)}" for run in report.runs for note in run.notes]
    yield from _section("Replies that were not judged", notes)
    flaws = [f"- {_code(flaw)}" for run in report.runs for flaw in run.flaws]
    yield from _section("Flaws in the document", flaws)


def _section(title: str, items: list[str]) -> Iterator[str]:
    if items:
        yield f"\n### {title}\n"
        yield from items[:MAX_REASONS]
    if items[MAX_REASONS:]:
        yield f"- and {len(items) - MAX_REASONS:,} more, in `report.html`"


def _not_exercised(report: Report) -> Iterator[str]:
    unjudged = report.having("not_exercised")
    items = [f"- {_code(each.id)} is required: {_code(reason(each))}" for each in unjudged if each.required]
    reasons = Counter(reason(promise) for promise in unjudged if not promise.required)
    items += [f"- {plural(count, 'promise')}: {_code(why)}" for why, count in reasons.most_common()]
    yield from _section("Not exercised", items)
    if hint := advice(report):
        yield f"\n{prose(hint)}"


def _never_succeeded(report: Report) -> Iterator[str]:
    items = []
    for why, operations in unreached(report.runs):
        example = " -> ".join(filter(None, [route(operations[0]), operations[0].refusal]))
        items.append(f"- {plural(len(operations), 'operation')}: {_code(why)}, such as {_code(example)}")
    yield from _section("Operations that never succeeded", items)


def _item(promise: PromiseReport) -> str:
    details = {"Reason": acceptance(promise)}
    if promise.standing == "stale" and promise.stale:
        details = {"Fixed": staleness(promise)}
    if promise.standing == "broken":
        breach, *others = promise.new_breaches
        details = {"Expected": breach.expected, "Found": breach.actual}
        details["In"] = breach.evidence[0].summary if breach.evidence else ""
        details["Also"] = "; ".join(each.cause for each in others)
    lines = [f"- {_code(promise.id)}: {prose(promise.sentence)}"]
    lines += [f"  - {label}: {_code(text)}" for label, text in details.items() if text]
    if promise.standing == "broken":
        commands = {"Send it": promise.new_breaches[0].curl, "Again": promise.reproduce}
        lines += [
            f"  - {label}: {_code(command, LONGEST_COMMAND)}"
            for label, command in commands.items()
            if 0 < len(command) <= LONGEST_COMMAND
        ]
    return "\n".join(lines)


def _code(text: str, longest: int = 400) -> str:
    """Only in a code span does GitHub leave mentions, issue numbers and URLs alone."""
    text = shorten(printable(text).strip(), longest)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    if "`" in text or not text:
        return f"{fence} {text} {fence}"
    return f"`{text}`"


def prose(sentence: str) -> str:
    """A word that could be taken for markup or a link is set as code, as is what the author marked so."""
    words = re.findall(r"(?:`[^`]+`|\S)+", shorten(printable(sentence), 1000))
    plain = r"[(\"']*(?:[^\W_]|[-/']|[.,](?=\d))*[)\"',;:.!?]*"
    quoted = r"\(?`[^`]+`[),;:.]*"
    return " ".join(w if re.fullmatch(f"{plain}|{quoted}", w) else _code(w.replace("`", "")) for w in words)
