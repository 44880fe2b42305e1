import pytest

from support.reports import report
from troth._reporting.conclusion import conclude
from troth._reporting.remedies import advice
from troth._reporting.wording import counts, reason
from troth.history._record import SkipReason

LISTED = {"kiln/name-kept": "Ticket 1"}
WITH_BUG = ["name-kept", "miscounted"]


def concluded(**options):
    """As if the promises that were judged were all, and each operation had succeeded."""
    made = report(**options)
    made.runs[0].deselected = 0
    made.runs[0].operations = made.runs[0].reaching("succeeded")
    return conclude(made)


@pytest.mark.parametrize(
    ("options", "status", "sentence"),
    [
        ({}, 0, "Passed, with 1 of 3 promises left unjudged."),
        ({"only": ["name-kept"]}, 0, "Passed, with nothing left unjudged."),
        ({"name": "Cup", "state": "hot"}, 1, "Failed: 2 promises broken."),
        ({"name": "Cup", "interrupted": True}, 1, "Failed: 1 promise broken."),
        ({"name": "Cup", "only": WITH_BUG}, 1, "Failed: 1 promise broken."),
        ({"interrupted": True}, 2, "No result: the run was interrupted."),
        ({"only": WITH_BUG}, 2, "No result: troth could not judge kiln/miscounted."),
        ({"require": ["empty-*"]}, 2, "No result: required, and not exercised: kiln/empty-wallet."),
        ({"require": ["kiln/name-kept"]}, 0, "Passed, with 1 of 3 promises left unjudged."),
        ({"only": ["empty-wallet"]}, 2, "No result: no promise of kiln was exercised."),
        ({"only": ["nothing-at-all"]}, 2, "No result: no promise of kiln was exercised."),
        (
            {"name": "Cup", "known": LISTED},
            0,
            "Passed, with 1 known failure and 1 of 3 promises left unjudged.",
        ),
        (
            {"name": "Cup", "known": LISTED, "only": ["name-kept"]},
            0,
            "Passed, with 1 known failure and nothing left unjudged.",
        ),
        ({"name": "Cup", "state": "hot", "known": LISTED}, 1, "Failed: 1 promise broken."),
        ({"known": LISTED}, 1, "Failed: remove from the known failures what now holds: kiln/name-kept."),
        ({"known": LISTED, "interrupted": True}, 2, "No result: the run was interrupted."),
        ({"known": LISTED, "only": ["starts-loading"]}, 0, "Passed, with nothing left unjudged."),
        ({"known": {"kiln/empty-wallet": "?"}}, 0, "Passed, with 1 of 3 promises left unjudged."),
        (
            {"known": {"kiln/miscounted": "?"}, "only": WITH_BUG},
            2,
            "No result: troth could not judge kiln/miscounted.",
        ),
    ],
)
def test_what_a_report_comes_to(options, status, sentence):
    assert concluded(**options) == (status, sentence)


def test_counts_name_known_failures_and_errors_only_where_there_are_some():
    assert counts(report().promises) == "2 held, 0 broken, 1 not exercised"
    troubled = report(name="Cup", known=LISTED, only=WITH_BUG)
    assert counts(troubled.promises) == "0 held, 1 broken (1 known), 0 not exercised, 1 in error"


SPEND, DIAL = (
    SkipReason("permission to spend", "--allow", "spend"),
    SkipReason("permission to dial", "--allow", "dial"),
)
HOOK, KEY = SkipReason("the clock", "--control", "URL"), SkipReason("a second key", "TROTH_OTHER_KEY")


def lacking(*gaps):
    made = report()
    for promise, own in zip(made.promises, gaps, strict=False):
        promise.verdict, promise.missing = "not_exercised", own
    made.promises = made.promises[: len(gaps)]
    return made


@pytest.mark.parametrize(
    ("gaps", "hint"),
    [
        ([[SPEND]], "--allow write,spend would exercise up to 1 more."),
        ([[SPEND], [DIAL]], "--allow write,spend would exercise up to 1 more."),
        ([[DIAL]], "--allow write,dial would exercise up to 1 more."),
        ([[KEY], [KEY], [SPEND]], "TROTH_OTHER_KEY would exercise up to 2 more."),
        ([[HOOK, KEY], [HOOK, SPEND]], "2 of the rest need --control URL, among other things."),
        ([[SkipReason("it never came about")]], ""),
    ],
)
def test_the_advice_is_the_option_that_helps_most(gaps, hint):
    assert advice(lacking(*gaps)) == hint


def test_the_reason_joins_all_that_is_missing():
    [promise] = lacking([HOOK, SPEND, DIAL, SkipReason("a 429 outlasted the run")]).promises

    assert reason(promise) == (
        "needs permission to spend and dial (--allow spend,dial), "
        "the clock from a control API (--control URL); a 429 outlasted the run"
    )
