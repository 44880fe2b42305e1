"""What a report comes to: the exit status, and the sentences that every output ends with."""

from collections import Counter, defaultdict
from typing import NamedTuple

from troth._reporting.report import PromiseReport, Report
from troth.history._record import Gap

_TURNED_AWAY = {"401", "403", "404", "405", "4XX"}


class Conclusion(NamedTuple):
    status: int  # 0 nothing broken, 1 a promise broken, 2 could not run
    sentence: str


def conclude(report: Report) -> Conclusion:
    if broken := report.having("broken"):
        return Conclusion(1, f"Failed: {plural(len(broken), 'promise')} broken.")
    if any(run.interrupted for run in report.runs):
        return Conclusion(2, "No result: the run was interrupted.")
    if stale := report.having("stale"):
        return Conclusion(1, f"Failed: remove from the known failures what now holds: {_named(stale)}.")
    if errors := report.having("error"):
        return Conclusion(2, f"No result: troth could not judge {_named(errors)}.")
    unjudged = report.having("not_exercised")
    if required := [promise for promise in unjudged if promise.required]:
        return Conclusion(2, f"No result: required, and not exercised: {_named(required)}.")
    judged = {promise.api for promise in report.having("held", "known")}
    if idle := sorted({run.api for run in report.runs} - judged):
        return Conclusion(2, f"No result: no promise of {', '.join(idle)} was exercised.")
    if never_got_in(report):
        return Conclusion(2, "No result: every request was turned away. Are the URL and TROTH_KEY right?")
    share = f"{len(unjudged)} of {plural(len(report.promises), 'promise')}" if unjudged else "nothing"
    known = f"{plural(len(listed), 'known failure')} and " if (listed := report.having("known")) else ""
    return Conclusion(0, f"Passed, with {known}{share} left unjudged.")


def never_got_in(report: Report) -> bool:
    """Whether a whole check met only such refusals as a server without this API would give."""
    for run in report.runs:
        tallies = (each.documented | each.undocumented for each in run.operations)
        seen = {status for tally in tallies for status, count in tally.items() if count}
        if run.mode == "check" and run.url and not run.only and seen and seen <= _TURNED_AWAY:
            return not report.having("broken")
    return False


def counts(promises: list[PromiseReport]) -> str:
    found = Counter(promise.verdict for promise in promises)
    known = sum(promise.standing == "known" for promise in promises)
    broken = f"{found['broken']} broken" + (f" ({known} known)" if known else "")
    usual = f"{found['held']} held, {broken}, {found['not_exercised']} not exercised"
    return usual + (f", {found['error']} in error" if found["error"] else "")


def reason(promise: PromiseReport) -> str:
    """Why a promise was not exercised."""
    needs = [str(gap) for gap in promise.missing if gap.flag not in ("", "--allow", "--control")]
    if staged := [gap.missing for gap in promise.missing if gap.flag == "--control"]:
        needs.append(f"{' and '.join(staged)} from a staging hook (--control URL)")
    if effects := [gap.argument for gap in promise.missing if gap.flag == "--allow"]:
        needs.insert(0, f"leave to {' and '.join(effects)} (--allow {','.join(effects)})")
    others = [gap.missing for gap in promise.missing if not gap.flag]
    return "; ".join([f"needs {', '.join(needs)}"] * bool(needs) + others)


def advice(report: Report) -> str:
    """The one flag that would exercise most of the rest."""
    alone, among = Counter[str](), Counter[str]()
    unjudged = [promise.missing for promise in report.having("not_exercised")]
    # Dialling is suggested only when no other effect is wanted.
    if any(gap.flag == "--allow" for gaps in unjudged if not _dials(gaps) for gap in gaps):
        unjudged = [gaps for gaps in unjudged if not _dials(gaps)]
    arguments: dict[str, dict[str, None]] = defaultdict(dict)
    for gaps in unjudged:
        flags = {gap.flag for gap in gaps}
        among.update(flags - {""})
        alone.update(flags - {""} if len(flags) == 1 else ())
        for gap in gaps:
            arguments[gap.flag][gap.argument] = None
    if not among:
        return ""
    flag = max(sorted(among), key=lambda each: (alone[each], among[each]))
    values = list(arguments[flag])
    if flag == "--allow":
        allowed = [effect for run in report.runs for effect in run.allow]
        values = [",".join(dict.fromkeys([*allowed, *values]))]
    option = f"{flag} {values[0]}".strip()
    if alone[flag]:
        return f"{option} would exercise up to {alone[flag]} more."
    return f"{among[flag]} of the rest need {option}, among other things."


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 'es' if noun.endswith('s') else 's'}"


def _dials(gaps: list[Gap]) -> bool:
    return any((gap.flag, gap.argument) == ("--allow", "dial") for gap in gaps)


def _named(promises: list[PromiseReport]) -> str:
    return ", ".join(each.id for each in promises[:5]) + (
        f" and {len(promises) - 5} more" if promises[5:] else ""
    )
