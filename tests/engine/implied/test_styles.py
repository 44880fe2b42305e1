"""Servers in other styles than the workshop's: each is judged rightly with and without its bug."""

import asyncio
from dataclasses import replace
from urllib.parse import urlencode

import pytest

from support.documents import array, enum, obj, op, reply
from support.zoo import verdicts, zoo
from troth.serving import Reply

PRICE = {"type": "string", "format": "decimal", "pattern": r"^\d{1,6}\.\d{2}$"}
FIELDS = {"title": "string", "description": "string", "price": PRICE, "cover": enum("bound unbound")}
NEW_BOOK = obj("title price cover", **FIELDS)
PAGE_SIZE = {"type": "integer", "minimum": 1, "maximum": 100}
QUERY = {
    "page": {"type": "integer", "minimum": 1},
    "page_size": PAGE_SIZE,
    "min_price": "number",
    "ordering": enum("price -price"),
}


def document(list_said="", cover_said="", patch_said="", statuses=(201,)):
    book = obj("id title", id="integer", status=enum("listed archived"), review=enum("due done"), **FIELDS)
    page = obj("count results", count="integer", next={"type": ["string", "null"]}, results=array(book))
    made = {str(status): reply(book) for status in statuses}
    query = QUERY | {"cover": FIELDS["cover"] | {"description": cover_said}}
    changes = obj(review=enum("due done"), **FIELDS)
    return {
        "GET /books": op(page, query=query, operationId="list", description=list_said),
        "POST /books": op(book, NEW_BOOK, 201, operationId="create", responses=made),
        "GET /books/{id}": op(book, operationId="read"),
        "PATCH /books/{id}": op(book, changes, operationId="patch", description=patch_said),
        "DELETE /books/{id}": op(status=204, operationId="delete"),
        "POST /books/{id}/archive": op(book, operationId="archive"),
    }


class Shop:
    """A list as Django REST framework gives it, with prices as text. Subclasses have one bug each."""

    def __init__(self):
        self.worlds = {}

    async def serve(self, call, proceed):
        if call.inputs.problems:
            return await proceed(call)
        books = self.worlds.setdefault(call.world, {})
        if call.operation_id == "list":
            return Reply(200, self.page(call, [each for each in books.values() if each]))
        if call.operation_id == "create":
            return self.create(books, self.sent(call))
        book = books.get(call.path["id"])
        if not book:
            return Reply(404)
        if call.operation_id == "delete":
            books[call.path["id"]] = None
            return Reply(204)
        if call.operation_id == "patch":
            self.patch(book, self.sent(call))
        if call.operation_id == "archive":
            book["status"] = "archived"
        return Reply(200, dict(book))

    def sent(self, call):
        return {name: value for name, value in (call.body or {}).items() if name in (*FIELDS, "review")}

    def create(self, books, sent):
        book = {"id": len(books) + 1, "status": "listed", "review": "due"} | sent
        books[str(book["id"])] = book
        return Reply(201, dict(book))

    def patch(self, book, sent):
        book.update(sent)

    def page(self, call, books):
        query = call.query
        books = [each for each in books if self.is_kept(each, query)]
        shown = [each for each in books if each["status"] == "listed"]
        if "ordering" in query:
            shown.sort(key=self.rank, reverse=query["ordering"].startswith("-"))
        number, size = query.get("page", 1), query.get("page_size", 20)
        link = f"/books?{urlencode(self.linked(query) | {'page': number + 1})}"
        return {
            "count": self.count(shown, books),
            "next": link if number * size < len(shown) else None,
            "results": [self.item(each) for each in shown[(number - 1) * size : number * size]],
        }

    def is_kept(self, book, query):
        return book["cover"] == query.get("cover", book["cover"]) and self.costs(book, query.get("min_price"))

    def costs(self, book, least):
        return least is None or float(book["price"]) >= least

    def rank(self, book):
        return float(book["price"])

    def linked(self, query):
        return query

    def count(self, shown, _matching):
        return len(shown)

    def item(self, book):
        return dict(book)


class PricesSortedAsText(Shop):
    def rank(self, book):
        return book["price"]


class PricesComparedAsText(Shop):
    def costs(self, book, least):
        return least is None or book["price"] >= f"{least:.2f}"


class CoversMatchedInPart(Shop):
    def is_kept(self, book, query):
        return query.get("cover", "") in book["cover"] and self.costs(book, query.get("min_price"))


class LinkWithoutFilters(Shop):
    def linked(self, query):
        return {name: value for name, value in query.items() if name == "page_size"}


class ArchivedCounted(Shop):
    def count(self, _shown, matching):
        return len(matching)


class DescriptionsBlank(Shop):
    def item(self, book):
        return book | {"description": ""}


class ReviewedAgain(Shop):
    def patch(self, book, sent):
        book.update(({"review": "due"} if "title" in sent else {}) | sent)


class Merging(Shop):
    def create(self, books, sent):
        made = super().create(books, sent)
        books[str(made.body["id"])]["title"] = "The first title"
        return replace(made, status=200)


def result(folder, shop, promise, **said):
    return verdicts(zoo(folder, document(**said)), shop().serve, only=[promise], search=False)[promise].result


@pytest.mark.parametrize(
    ("shop", "promise"),
    [
        (PricesSortedAsText, "sort-is-in-order"),
        (PricesComparedAsText, "filter-keeps-what-matches"),
        (CoversMatchedInPart, "filter-keeps-what-matches"),
        (LinkWithoutFilters, "filter-keeps-what-matches"),
        (ArchivedCounted, "total-agrees-with-pages"),
        (DescriptionsBlank, "item-matches-its-read"),
    ],
)
def test_a_lists_bug_is_caught(tmp_path, shop, promise):
    assert (result(tmp_path, Shop, promise), result(tmp_path, shop, promise)) == ("held", "broken")


@pytest.mark.parametrize(
    ("said", "wanted"), [("Of submitted books.", "broken"), ("With its subtypes.", "held")]
)
def test_prose_may_widen_a_filter(tmp_path, said, wanted):
    assert result(tmp_path, CoversMatchedInPart, "filter-keeps-what-matches", cover_said=said) == wanted


def test_a_list_may_say_that_it_omits_long_texts(tmp_path):
    said = "Descriptions are omitted."

    assert result(tmp_path, DescriptionsBlank, "item-matches-its-read", list_said=said) == "held"


@pytest.mark.parametrize(("said", "wanted"), [("A new title resets `review`.", "held"), ("", "broken")])
def test_prose_may_tie_one_field_of_a_patch_to_another(tmp_path, said, wanted):
    assert result(tmp_path, ReviewedAgain, "patch-changes-only-what-was-sent", patch_said=said) == wanted


@pytest.mark.parametrize(("statuses", "wanted"), [((200, 201), "held"), ((201,), "broken")])
def test_a_create_that_gives_an_existing_record_may_have_added_to_it(tmp_path, statuses, wanted):
    assert result(tmp_path, Merging, "created-reads-back", statuses=statuses) == wanted


SHOW = obj(
    "slug title", slug="string", title="string", tags=array({"type": "string"}), currency=enum("EUR USD")
)


class Shows:
    """Their key is a slug that the client chooses, and their list may lag."""

    def __init__(self, bug=""):
        self.bug, self.worlds = bug, {}

    @staticmethod
    def document(currency_said=""):
        fields = {"title": "string", "currency": enum("EUR USD")}
        query = {"tag": "string", "currency": enum("EUR USD") | {"description": currency_said}}
        return {
            "GET /shows": op(array(SHOW), query=query, operationId="list"),
            "POST /shows": op(SHOW, SHOW, 201, operationId="create", responses={"409": reply()}),
            "GET /shows/{slug}": op(SHOW, operationId="read"),
            "PATCH /shows/{slug}": op(SHOW, obj(**fields), operationId="patch"),
        }

    async def serve(self, call, proceed):
        shows = self.worlds.setdefault(call.world, {})
        if call.inputs.problems:
            self.refuse(shows, call)
            return await proceed(call)
        if call.operation_id == "list":
            settled = [
                show for show, made in shows.values() if call.now - made > 0.5 or self.bug != "first tag"
            ]
            return Reply(200, [dict(show) for show in settled if self.is_kept(show, call.query)])
        if call.operation_id == "create":
            return await self.create(shows, call)
        show, _ = shows.get(call.path["slug"], (None, 0))
        if show and call.operation_id == "patch":
            show.update(call.body or {})
        return Reply(200, dict(show)) if show else Reply(404)

    async def create(self, shows, call):
        if not call.body or call.body["slug"] in shows:
            return Reply(409)
        if self.bug == "race":
            await asyncio.sleep(0.2)
        shows[call.body["slug"]] = dict(call.body), call.now
        return Reply(201, dict(call.body))

    def refuse(self, shows, call):
        if self.bug == "half a write" and call.path.get("slug") in shows:
            shows[call.path["slug"]][0]["title"] = "Overwritten"

    def is_kept(self, show, query):
        tags = show.get("tags", [])[: 1 if self.bug == "first tag" else None]
        currency = None if self.bug == "any currency" else query.get("currency")
        return ("tag" not in query or query["tag"] in tags) and currency in (None, show.get("currency"))


def verdict_on_shows(folder, bug, promise, **said):
    api = zoo(folder, Shows.document(**said))
    return verdicts(api, Shows(bug).serve, only=[promise], search=False)[promise]


@pytest.mark.parametrize(
    ("bug", "promise"),
    [
        ("first tag", "filter-keeps-what-matches"),
        ("any currency", "filter-keeps-what-matches"),
        ("race", "race-has-one-winner"),
    ],
)
def test_a_bug_in_shows_is_caught(tmp_path, bug, promise):
    assert [verdict_on_shows(tmp_path, each, promise).result for each in ("", bug)] == ["held", "broken"]


def test_a_currency_to_convert_to_is_no_filter(tmp_path):
    said = "Prices are converted to this."

    assert (
        verdict_on_shows(tmp_path, "any currency", "filter-keeps-what-matches", currency_said=said).result
        == "held"
    )


def test_a_value_that_a_refused_write_changed_is_not_blamed_on_the_create(tmp_path):
    api = zoo(tmp_path, Shows.document())

    @api.contract.scenario(proves="created-reads-back", needs="write")
    def look_after_a_refusal(run):
        run.call("create", {"slug": "late", "title": "The late show"})
        run.call("read", slug="late")
        run.call("patch", {"title": 7}, slug="late")
        run.sleep(3)
        run.call("read", slug="late")

    found = verdicts(api, Shows("half a write").serve, only=["created-reads-back"], search=False)

    assert list(found["created-reads-back"].tally.breaches) == [
        "patch is refused, and changes it all the same"
    ]


@pytest.mark.parametrize(("deletes", "wanted"), [(True, "held"), (False, "broken")])
def test_a_record_that_was_deleted_by_name_elsewhere_is_not_missed_from_its_list(tmp_path, deletes, wanted):
    repo, name = obj("id name", id="integer", name="string"), "troth0123456789"
    operations = {
        "GET /user/repos": op(array(repo), operationId="list"),
        "POST /user/repos": op(repo, obj("name", name="string"), 201, operationId="create"),
        "DELETE /owners/{owner}/{project}": op(status=204, operationId="delete"),
    }
    api = zoo(tmp_path, operations)

    async def hide(call, proceed):
        answer = await proceed(call)
        if call.operation_id == "list" and answer.status == 200:
            return Reply(200, [each for each in answer.body if each["name"] != name])
        return answer

    @api.contract.scenario(proves="created-is-listed", needs="write delete")
    def delete_by_name(run):
        run.call("create", {"name": "other"})
        run.call("create", {"name": name})
        if deletes:
            run.call("delete", owner="me", project=name)
        run.sleep(3)
        run.call("list")

    found = verdicts(api, hide, only=["created-is-listed"], search=False)

    assert found["created-is-listed"].result == wanted
