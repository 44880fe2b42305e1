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
