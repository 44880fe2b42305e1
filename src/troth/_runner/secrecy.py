"""Judging without aliases: a promise sees the real values, and its findings are hidden afterwards.

So hiding a secret cannot change a verdict, and all that leaves this module is safe to show.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from troth.checking._contract import Promise
from troth.checking._findings import Finding
from troth.history import Exchange, History, Span, derived
from troth.history._redaction import MASK, Redactor, Secret, hide_quotations

_MASK = re.compile(MASK)


def findings_of(promise: Promise, history: History) -> Iterator[Finding]:
    """What a promise finds in a history with aliases, as if it had none."""
    view = _RealValues.of(history)
    try:
        for finding in promise.judge(view.history):
            if finding.held or not _rests_on_a_stand_in(promise, finding):
                yield view.hide_finding(finding) if view.secrets else finding
    except Exception:
        if not _may_have_tripped_on_an_alias(promise, history):
            raise


def hide_secrets(text: str, history: History) -> str:
    """Make safe a text that came of judging a history, such as the traceback of a promise."""
    view = _RealValues.of(history)
    return hide_quotations(view.redactor.hide_text(text), view.secrets, bare=False)


class _RealValues:
    def __init__(self, hidden: History) -> None:
        originals = (each.original for each in hidden if each.original)
        self.secrets = list(dict.fromkeys(secret for each in originals for secret in each.secrets))
        # A caller must equal the field of the reply that issued its credential.
        self._issued = {
            secret.alias.decode(): secret.value.decode(errors="replace")
            for secret in self.secrets
            if not secret.is_key
        }
        self.history = hidden.with_exchanges(map(self._revealed, hidden)) if self.secrets else hidden

    @staticmethod
    @derived
    def of(hidden: History) -> "_RealValues":
        return _RealValues(hidden)

    @cached_property
    def redactor(self) -> Redactor:
        redactor = Redactor()
        for secret in self.secrets:
            redactor.remember(secret)
        return redactor

    def hide_finding(self, finding: Finding) -> Finding:
        evidence = tuple(map(_shown, finding.evidence))
        if finding.held and not finding.doubt:
            return Finding(True, evidence)
        quoted = self._quotable(evidence)

        def hide(text: str) -> str:
            # A cause or a field is made of names, which a short password may happen to equal.
            bare = text in (finding.expected, finding.actual)
            return hide_quotations(self.redactor.hide_text(text), quoted, bare)

        doubt = finding.doubt and finding.doubt._replace(reason=hide(finding.doubt.reason))
        return finding._replace(
            evidence=evidence,
            expected=hide(finding.expected),
            actual=hide(finding.actual),
            field=hide(finding.field),
            cause=hide(finding.cause),
            doubt=doubt,
        )

    def _quotable(self, evidence: tuple[Span, ...]) -> list[Secret]:
        """The secrets of which a finding may hold a part."""
        originals = (each.original for each in evidence if isinstance(each, Exchange) and each.original)
        return list(dict.fromkeys(secret for each in originals for secret in each.secrets))

    def _revealed(self, hidden: Exchange) -> Exchange:
        exchange = hidden.revealed()
        if hidden.caller in self._issued:
            return replace(exchange, caller=self._issued[hidden.caller], shown_as=hidden)
        return exchange


def _shown(entry: Span) -> Span:
    if isinstance(entry, Exchange) and entry.shown_as:
        return entry.shown_as
    return entry


def _rests_on_a_stand_in(promise: Promise, finding: Finding) -> bool:
    """Whether a breach may be due to a recording's mask, or to an alias in a stored history."""
    exchanges = [each for each in finding.evidence if isinstance(each, Exchange)]
    if any(problem.message[:100] in finding.actual for each in exchanges[:1] for problem in each.problems):
        return False  # the recorder has already left out the problems of such values
    if any(promise.id in each.vouched_for for each in exchanges):
        return True
    return any(each.masked for each in exchanges) and bool(_MASK.search(finding.expected + finding.actual))


def _may_have_tripped_on_an_alias(promise: Promise, history: History) -> bool:
    """A stored history has a string where a secret was a number, for one. Malformed replies come first."""
    if any(each.malformed and each.status for each in history):
        return False
    return any(promise.id in each.vouched_for for each in history)
