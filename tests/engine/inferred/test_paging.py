import pytest

from support.documents import PET, PETS, array, obj, op

NAMES = list("abcde")


@pytest.fixture
def pets(serve):
    def start(query, **around):
        body = obj(" ".join(around), items=array(PET), **around) if around else array(PET)
        client = serve(PETS | {"GET /pets": op(body, query={"limit": "integer"} | query)})
        for name in NAMES:
            client.post("/pets", json={"name": name, "tag": "odd" if name in "ace" else "even"})
        return client

    return start


def names(items):
    return "".join(item["name"] for item in items)


def test_by_offset(pets):
    client = pets({"offset": "integer"}, total="integer")
    pages = [client.get(f"/pets?limit=2&offset={offset}").json() for offset in (0, 2, 4, 6)]
    assert [(names(page["items"]), page["total"]) for page in pages] == [
        ("ab", 5),
        ("cd", 5),
        ("e", 5),
        ("", 5),
    ]


@pytest.mark.parametrize("first", [0, 1])
def test_by_page(pets, first):
    client = pets(
        {"page": {"type": "integer", "minimum": first}}, meta=obj(total_pages="integer", page="integer")
    )
    page = client.get(f"/pets?limit=2&page={first + 1}").json()
    assert (names(page["items"]), page["meta"]) == ("cd", {"total_pages": 3, "page": first + 1})


@pytest.mark.parametrize(("kind", "end"), [("string", ""), (["string", "null"], None)])
def test_a_cursor_outlives_its_item_and_ends(pets, kind, end):
    client = pets({"page_token": "string"}, next_page_token={"type": kind})
    first = client.get("/pets?limit=3").json()
    client.delete(f"/pets/{first['items'][-1]['id']}")
    last = client.get("/pets", params={"limit": 3, "page_token": first["next_page_token"]}).json()
    assert (names(first["items"]), names(last["items"]), last["next_page_token"]) == ("abc", "de", end)


def test_by_the_last_key(pets):
    order = {"type": "string", "default": "desc"}
    client = pets(
        {"after": "string", "before": "string", "order": order}, has_more="boolean", last_id="string"
    )
    first = client.get("/pets?limit=3").json()
    last = client.get(f"/pets?limit=3&after={first['last_id']}").json()
    assert [(names(page["items"]), page["has_more"]) for page in (first, last)] == [
        ("edc", True),
        ("ba", False),
    ]
    assert names(client.get("/pets?limit=2&before=2").json()["items"]) == "dc"


def test_by_url_and_by_link_header(pets):
    client = pets({"page": "integer"}, next={"type": ["string", "null"], "format": "uri"})
    first = client.get("/pets?limit=3")
    assert first.links["next"]["url"] == first.json()["next"]
    last = client.get(first.json()["next"])
    assert (names(last.json()["items"]), last.json()["next"], last.links) == ("de", None, {})


def test_filtering_and_sorting_by_a_field(pets):
    assert names(pets({"tag": "string", "sort": "string"}).get("/pets?tag=odd&sort=-name").json()) == "eca"


def test_odd_numbers_and_cursors_give_a_page(pets):
    client = pets({"offset": "integer", "cursor": "string"})
    assert names(client.get("/pets?limit=-1&offset=-4&cursor=junk").json()) == "abcde"
    assert client.get(f"/pets?limit={10**30}&offset={10**30}").json() == []


def walk(client, url, following):
    """Every page's names, by following the link in each."""
    pages = []
    while url and len(pages) < 9:
        page = client.get(url).json()
        pages.append(names(page["items"]))
        url = following(page)
    return pages


LINK = {"type": ["string", "null"], "format": "uri"}


@pytest.mark.parametrize(
    "query",
    [{}, {"page": "integer", "page_token": "string"}, {"offset": "integer"}, {"starting_after": "string"}],
    ids=str,
)
def test_links_lead_through_the_list_whatever_its_parameters(pets, query):
    client = pets(query, next_page_uri=LINK, previous_page_uri=LINK)
    assert walk(client, "/pets?limit=2", lambda page: page["next_page_uri"]) == ["ab", "cd", "e"]
    last = client.get("/pets?limit=2").json()["next_page_uri"]
    assert names(client.get(client.get(last).json()["previous_page_uri"]).json()["items"]) == "ab"


def test_a_wrapped_link_goes_as_a_whole_on_the_last_page(pets):
    client = pets({"cursor": "string"}, _links=obj(next=obj("href", href="string")))
    following = lambda page: page["_links"].get("next", {}).get("href")  # noqa: E731
    assert walk(client, "/pets?limit=2", following) == ["ab", "cd", "e"]


def test_a_link_has_the_form_of_its_example(pets):
    relative = {"type": ["string", "null"], "example": "/pets?page=7"}
    client = pets({"page": "integer"}, next=relative, url={"type": "string", "pattern": "^/pets"})
    first = client.get("/pets?limit=2").json()
    assert (first["next"], first["url"].partition("?")[0]) == ("/pets?limit=2&page=2", "/pets")


def test_a_required_link_ends_at_an_empty_page_of_the_mock(pets):
    client = pets({"cursor": "string"}, next={"type": "string", "format": "uri"})
    assert client.get(client.get("/pets").json()["next"]).json()["items"] == []


def test_a_sorted_list_is_paged_by_its_cursor(pets):
    client = pets({"cursor": "string", "sort": "string"}, next=LINK)
    assert walk(client, "/pets?limit=2&sort=-tag", lambda page: page["next"]) == ["ec", "ad", "b"]


def test_a_list_that_nothing_writes_to_is_paged_too(serve):
    page = obj("items", items=array(PET), has_more="boolean", next_cursor={"type": ["string", "null"]})
    client = serve({"GET /breeds": op(page, query={"limit": "integer", "cursor": "string"})})
    first = client.get("/breeds?limit=2").json()
    last = client.get("/breeds", params={"cursor": first["next_cursor"]}).json()
    assert [(len(each["items"]), each["has_more"]) for each in (first, last)] == [(2, True), (1, False)]
    assert last["next_cursor"] is None


@pytest.mark.parametrize(
    ("name", "schema", "query", "expected"),
    [
        ("ids", array({"type": "integer"}), "ids=2&ids=4", "bd"),
        ("name__in", "string", "name__in=a,e", "ae"),
        ("min_id", "integer", "min_id=4", "de"),
        ("id_lt", "integer", "id_lt=3", "ab"),
        ("filter[tag]", "string", "filter[tag]=even", "bd"),
        ("filters", "string", 'filters={"tag":["even"]}', "bd"),
        ("pet_tag_pattern", "string", "pet_tag_pattern=%25ve", "bd"),
        ("created_after", "string", "created_after=2999-01-01", ""),
        ("since", "string", "since=2001-01-01T00:00:00Z", "abcde"),
        ("name", "boolean", "name=true", "abcde"),
        ("search", "string", "search=EVE", "bd"),
        ("q", "string", "q=even+b", "b"),
        ("q", "string", "q=nowhere", ""),
        ("q", "string", "q=is:open", "abcde"),
    ],
)
def test_array_and_range_filters(pets, name, schema, query, expected):
    assert names(pets({name: schema}).get(f"/pets?{query}").json()) == expected


def test_a_search_of_made_up_items_finds_them(serve):
    client = serve({"GET /breeds": op(array(PET), query={"q": "string"})})
    assert client.get("/breeds?q=collie").json() == client.get("/breeds").json() != []
