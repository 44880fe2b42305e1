"""A client's breaches of conduct, as the message of a failed assertion."""

from collections.abc import Iterable

from troth._errors import printable, unknown_name
from troth._registry import Api
from troth._reporting.build import compile_report
from troth._reporting.wording import as_text, explain
from troth._runner.judging import judge
from troth._runner.sides import conduct_promises, promises_for
from troth.history._record import Record


def describe_misconduct(api: Api, record: Record, ignore: Iterable[str]) -> str:
    """Empty if the client kept every rule, apart from those that a glob in `ignore` names."""
    rules, ignored = conduct_promises(api), set()
    for pattern in ignore:
        if not (named := promises_for(api, [pattern], "client")):
            raise unknown_name("rule", pattern, [each.id for each in rules])
        ignored |= {each.id for each in named}
    if not any(each.operation for each in record.exchanges):
        return f"No request called an operation of {api.name}, so there is no conduct to judge."
    checked = judge(api, record, rules)
    checked.verdicts = [each for each in checked.verdicts if each.promise.id not in ignored]
    lines = []
    for promise in compile_report([checked]).promises:
        if promise.verdict == "broken":
            lines += [
                f"The client broke {promise.id}:",
                *(f"  {line}" for line in as_text(explain(promise))),
            ]
        elif promise.verdict == "error":
            lines += [f"troth could not judge {promise.id}:", *promise.error.splitlines()]
    return "\n".join(map(printable, lines))
