"""`summary.md`: the result in Markdown, for a pull request or a CI job's page."""

import re
from collections import Counter
from collections.abc import Iterator

from troth._errors import printable
from troth._json import shorten
from troth._reporting.conclusion import advice, conclude, plural, reason
from troth._reporting.report import PromiseReport, Report, Standing
from troth._reporting.wording import circumstances

MOST_BYTES = 60_000  # a comment on GitHub holds 65,536 characters
MOST_REASONS = 10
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
        if len(text) + len(more := f"{block}\n".encode()) > MOST_BYTES - len(CUT):
            return text + CUT.encode()
        text += more
    return text


def _blocks(report: Report) -> Iterator[str]:
    """The most urgent first, since the end may be cut."""
    yield f"## troth\n\n**{_prose(conclude(report).sentence)}**\n"
    yield "| API | Checked | Held | Broken | Not exercised |\n|---|---|--:|--:|--:|"
    for run in report.runs:
        found = Counter(promise.verdict for promise in report.promises_of(run))
        cells = [_code(f"{run.api} {run.document_version}"), _code(circumstances(run))]
        cells += [str(found[verdict]) for verdict in ("held", "broken", "not_exercised")]
        yield "| " + " | ".join(cell.replace("|", "\N{BROKEN BAR}") for cell in cells) + " |"
    for standing, title in SECTIONS.items():
        if promises := report.having(standing):
            yield f"\n### {title}\n"
            yield from map(_item, promises)
    if unjudged := report.having("not_exercised"):
        yield "\n### Not exercised\n"
        yield from (f"- {_code(p.id)} is required: {_code(reason(p))}" for p in unjudged if p.required)
        reasons = Counter(reason(promise) for promise in unjudged if not promise.required).most_common()
        yield from (f"- {plural(count, 'promise')}: {_code(why)}" for why, count in reasons[:MOST_REASONS])
        if others := sum(count for _, count in reasons[MOST_REASONS:]):
            yield f"- {others} for other reasons"
        if hint := advice(report):
            yield f"\n{_prose(hint)}"


def _item(promise: PromiseReport) -> str:
    details = {"Reason": promise.known}
    if promise.standing == "broken":
        breach, others = promise.breaches[0], promise.breaches[1:]
        details = {"Expected": breach.expected, "Found": breach.actual}
        details["In"] = breach.evidence[0].summary if breach.evidence else ""
        details["Also"] = "; ".join(each.actual for each in others)
    lines = [f"- {_code(promise.id)}: {_prose(promise.sentence)}"]
    lines += [f"  - {label}: {_code(text)}" for label, text in details.items() if text]
    if promise.reproduce and not promise.known:
        lines.append(f"  - Again: {_code(promise.reproduce, 2000)}")
    return "\n".join(lines)


def _code(text: str, longest: int = 400) -> str:
    """Only in a code span does GitHub leave mentions, issue numbers and URLs alone."""
    text = shorten(printable(text).strip(), longest)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text or not text else f"`{text}`"


def _prose(sentence: str) -> str:
    """A word that could be taken for markup or a link is set as code, as is what the author marked so."""
    words = re.findall(r"(?:`[^`]+`|\S)+", shorten(printable(sentence), 1000))
    plain = r"[(\"']*(?:[^\W_]|[-/']|[.,](?=\d))*[)\"',;:.!?]*"
    quoted = r"\(?`[^`]+`[),;:.]*"
    return " ".join(w if re.fullmatch(f"{plain}|{quoted}", w) else _code(w.replace("`", "")) for w in words)
