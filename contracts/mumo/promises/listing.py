from collections.abc import Iterator

from troth.checking import Finding, History, PlannedCall, Run, Skip
from troth.patterns import Listing, accounts, by_caller, schema
from troth.spec import Json

from ..api import BALANCE, CREATE, CREDIT, IN_FLIGHT, LARGEST_PAGE, LIST, route
from ..contract import contract
from ..steps import calm_wallet, cheap_models, write
from ..views.writes import creations

USUAL_PAGE = 7
FILTERS: dict[str, dict[str, Json]] = {
    "mode": {"remote": "remote", "autonomous": "autonomous"},
    "status": {"ready": "ready", "streaming": set(IN_FLIGHT)},
}


def _twins(run: Run) -> list[PlannedCall]:
    """Two cheap sessions with one prompt, unless they would leave an account too little for the rest."""
    if any(run.must(CREDIT, key=key).get(BALANCE) < 1 for key in accounts(run)):
        raise Skip("the account cannot afford more sessions than a page holds")
    return [write(run, None, {"models": cheap_models(run)[:2], "web_search": False})] * 2


@contract.promise("list-pages", cites=[route(LIST, "parameters"), schema("SessionListResponse.total")])
def new_session_is_listed(history: History) -> Iterator[Finding]:
    """Pages hold seven sessions unless told otherwise, and together show each of the total once."""
    made = by_caller(write for write in creations(history).values() if write.fresh and history.exclusive)
    for page in listing.pages(history):
        if listing.is_whole(page) and not page.asked.keys() & FILTERS.keys():
            for new in (each for each in made[page.exchange.caller] if each.before(page)):
                yield page.holds("total", new.session in page.ids, "a list with each new session", new)


listing = Listing(
    contract,
    LIST,
    items="items",
    total="total",
    default_size=USUAL_PAGE,
    largest=LARGEST_PAGE,
    offset="offset",
    create=CREATE,
    twins=_twins,
    finish=calm_wallet,
)
listing.pages_add_up("list-pages")
listing.clamps("list-clamps", cites=[route(LIST, "parameters/0"), route(LIST, "parameters/1")])
listing.filters("list-filters", FILTERS, cites=[route(LIST, "parameters/2"), route(LIST, "parameters/3")])
