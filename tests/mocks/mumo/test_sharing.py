import re


def test_a_share_is_idempotent_reads_back_and_is_never_lowered(mumo):
    session = mumo.ended()

    def read_back():
        shown = mumo.session(session)
        return shown["share_url"], shown["share_status"]

    assert read_back() == (None, None)
    first = mumo.share(session).json()
    assert re.fullmatch("should-we-move-billing-to-postgres-[0-9a-f]{12}", first["slug"])
    assert read_back() == (f"{mumo.world.url}/p/{first['slug']}", "shared")
    for fault in ("share-published", ""):
        assert mumo.share(session, fault).json() == first | {"status": "published"}
    assert read_back() == (first["share_url"], "published")


def test_the_pages_are_public_snapshots(mumo):
    session = mumo.ended()
    links = mumo.share(session).json()
    mumo.append(session, prompt="And the ledger?").raise_for_status()
    mumo.advance(25)

    def pages():
        urls = (links[f"{kind}_url"] for kind in ("share", "markdown", "brief"))
        return [mumo.send("GET", url, headers={"Authorization": ""}).raise_for_status() for url in urls]

    first = mumo.session(session)["rounds"][0]
    page, markdown, brief = pages()
    assert (page.headers["Content-Type"], markdown.headers["Content-Type"]) == (
        "text/html; charset=utf-8",
        "text/markdown; charset=utf-8",
    )
    assert all(response["text"] in markdown.text for response in first["responses"])
    assert f"gpt-5.4: {first['claim_map']['claims'][0]['quote']}" in markdown.text
    assert first["round_takeaway"]["bottom_line"] in brief.text
    assert ["And the ledger" in page.text for page in pages()] == [False] * 3
    mumo.share(session)
    assert ["And the ledger" in page.text for page in pages()] == [True] * 3
    assert mumo.send("GET", "/p/nothing.md").status_code == 404


def test_what_a_user_wrote_stays_text(mumo):
    prompt = "<b>bold</b>\n```\n# Heading"
    links = mumo.share(mumo.ended(prompt=prompt, moderator_name="<i>")).json()
    page = mumo.send("GET", links["share_url"]).text
    assert "&lt;b&gt;bold" in page and "<b>" not in page and "<i>" not in page
    assert f"\n````text\n{prompt}\n````\n" in mumo.send("GET", links["markdown_url"]).text


def test_a_session_in_flight_can_be_shared_in_any_script(mumo):
    links = mumo.share(mumo.start(prompt="为什么")).json()
    assert links["slug"].startswith("session-")
    assert "为什么" in mumo.send("GET", links["markdown_url"]).text
