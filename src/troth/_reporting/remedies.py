"""What to do about a promise that was not exercised, in words for someone who did not run the check."""

from collections import Counter
from collections.abc import Sequence

from troth._gate.settings import EFFECTS
from troth._reporting.report import PromiseReport, Report
from troth.history._record import SkipReason

_EXPLANATIONS = {
    "--allow": "troth only reads from a deployment, unless it is allowed to do more.",
    "--control": (
        "A control API is a few test-only routes that the deployment adds, with which troth can set up "
        "a state that no client can, such as an empty balance or a later date."
    ),
    "--disposable": "--disposable says that nobody else uses the deployment, and that its data may change.",
}


def remedy_for(promise: PromiseReport, allowed: Sequence[str], otherwise: str) -> str:
    """`allowed` are the run's effects. `otherwise` serves where no option would help."""
    if promise.blocked_by:
        return f"Fix {' and '.join(promise.blocked_by)} first, then check again."
    flags = dict.fromkeys(gap.flag for gap in promise.missing if gap.flag)
    if not flags:
        return otherwise
    options = [option for flag in flags for option in _options(flag, promise.missing, allowed)]
    notes = [_EXPLANATIONS[flag] for flag in flags if flag in _EXPLANATIONS]
    return " ".join([f"Check again with {' and '.join(options)}.", *notes])


def advice(report: Report) -> str:
    """The one option that would exercise most of the rest."""
    unjudged = [promise.missing for promise in report.having("not_exercised")]
    # An API's own effect, such as ringing a telephone, is suggested only when no other is wanted.
    ordinary = [gaps for gaps in unjudged if not any(map(_is_special_effect, gaps))]
    if any(gap.flag == "--allow" for gaps in ordinary for gap in gaps):
        unjudged = ordinary
    needs = [{gap.flag for gap in gaps} for gaps in unjudged]
    among = Counter(flag for flags in needs for flag in flags if flag)
    alone = Counter(flag for flags in needs for flag in flags if len(flags) == 1)
    if not among:
        return ""
    flag = max(sorted(among), key=lambda each: (alone[each], among[each]))
    allowed = [effect for run in report.runs for effect in run.allow]
    option = _options(flag, [gap for gaps in unjudged for gap in gaps], allowed)[0]
    if alone[flag]:
        return f"{option} would exercise up to {alone[flag]} more."
    return f"{among[flag]} of the rest need {option}, among other things."


def _options(flag: str, gaps: Sequence[SkipReason], allowed: Sequence[str]) -> list[str]:
    arguments = dict.fromkeys(gap.argument for gap in gaps if gap.flag == flag)
    if flag == "--allow":
        return [f"--allow {','.join(dict.fromkeys([*allowed, *arguments]))}"]
    return [f"{flag} {argument}".strip() for argument in arguments]


def _is_special_effect(gap: SkipReason) -> bool:
    return gap.flag == "--allow" and gap.argument not in EFFECTS
