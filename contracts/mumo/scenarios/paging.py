"""The list of sessions, with nothing else writing meanwhile."""

from troth.checking import Run, Unmet

from ..api import CREDIT, LARGEST_PAGE, LIST
from ..contract import contract
from ..steps import SPEND, calm_wallet, cheap_models, start, write

TWO_PAGES = 9
BATCH = 24


@contract.scenario(proves="list-*", alone=True)
def page_through(run: Run) -> None:
    total = run.must(LIST).json["total"]
    windows = [(LARGEST_PAGE, 0), (2, 0), (2, 2), (3, 1), (None, 7), (1, max(total - 1, 0)), (5, total)]
    beyond = [(0, None), (-1, None), (LARGEST_PAGE + 1, None), (1000, 1), (None, -1)]
    for limit, offset in (*windows, *beyond):
        run.call(LIST, query={"limit": limit, "offset": offset})
    for name, value in (
        ("mode", "remote"),
        ("mode", "autonomous"),
        ("status", "ready"),
        ("status", "streaming"),
    ):
        for limit in (LARGEST_PAGE, 1):
            run.call(LIST, query={name: value, "limit": limit})
    run.call(LIST, query={"limit": LARGEST_PAGE})


@contract.scenario(needs=SPEND, proves="list-*", alone=True)
def fill_a_second_page(run: Run) -> None:
    if (lacking := TWO_PAGES - run.must(LIST).json["total"]) > 0:
        for _ in range(lacking):
            start(run)
        calm_wallet(run)
        page_through(run)


@contract.scenario(needs=f"{SPEND} disposable", proves="list-clamps", alone=True)
def overfill_the_largest_page(run: Run) -> None:
    # The second account is used if there is one, so that the first's list stays short enough to read whole.
    key = "other" if run.can("key:other") else "key"
    body = {"models": cheap_models(run)[:2], "web_search": False}
    floor = run.must(CREDIT, key=key).json["effective_balance_usd"] / 2
    for lacking in range(LARGEST_PAGE + 1 - run.must(LIST, key=key).json["total"], 0, -BATCH):
        acks = run.together(*(write(run, None, body, key=key) for _ in range(min(lacking, BATCH))))
        if not all(ack.ok for ack in acks) or run.must(CREDIT, key=key).json["effective_balance_usd"] < floor:
            raise Unmet("the account cannot afford more sessions than a page holds")
    run.call(LIST, query={"limit": LARGEST_PAGE + 1}, key=key)
