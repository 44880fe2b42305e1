import re
import subprocess
import threading
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from support.documents import PET, PETS, obj, op, write_document
from support.kiln import api, client_of, serve
from troth.testing import Server

HOSTILE = "</pre><img src=x onerror=window.owned=1><script>window.owned=1</script>\"'&amp;"


@pytest.fixture(scope="module")
def server():
    with Server(api()) as server:
        yield server


@pytest.fixture
def world(server):
    with server.world(seed=7, variants=["upper-shelf"]) as world:
        yield world


@pytest.fixture
def client(world):
    with client_of(world.url) as client:
        yield client


@pytest.fixture(scope="module")
def pets_server(tmp_path_factory):
    """A bare document with a base path, a key in a header and a webhook."""
    session = obj("id token", id="integer", token="string")
    login = {"POST /sessions": op(session, obj(name="string"), 201), "GET /sessions/{id}": op(session)}
    document = write_document(
        tmp_path_factory.mktemp("pets"),
        PETS | login,
        servers=[{"url": "https://pets.invalid/v1"}],
        security=[{"key": []}],
        components={"securitySchemes": {"key": {"type": "apiKey", "in": "header", "name": "X-Pet-Key"}}},
        webhooks={"adopted": {"post": op(takes=PET)}},
    )
    with Server(document) as server:
        yield server


@contextmanager
def pets_of(server, **options):
    with server.world(**options) as world, client_of(world.url, world.headers) as client:
        yield world, client


def open_newest(page):
    page.locator(".entry summary").first.click()
    return page.locator(".entry[open]")


def fire(client, name="Jug"):
    return client.post("/firings", json={"name": name})


def test_the_page_follows_the_journal_and_asks_nothing_of_other_places(page, world, client):
    asked, logged = [], []
    page.on("request", lambda request: asked.append(request.url))
    page.on("console", lambda message: logged.append(message.text))
    page.goto(f"{world.url}/_troth/")
    expect(page).to_have_title("kiln · troth mock")
    expect(page.locator("#conditions .chip")).to_have_text(["seed 7", "real pace", "upper-shelf"])
    expect(page.locator("#how dd").first).to_have_text(f"{world.url}/v1")

    fire(client)
    client.get("/pots")
    expect(page.locator(".entry .status")).to_have_text(["404", "201"])
    page.locator("#entries").get_by_text("POST /firings").click()
    expect(page.locator(".entry[open] pre").nth(1)).to_have_js_property(
        "textContent", '{\n  "name": "Jug"\n}'
    )
    assert "kiln_test" not in page.locator("#journal").inner_text()

    page.get_by_label("Filter the journal").fill("404 pots")
    expect(page.locator(".entry:visible .route")).to_have_text(["GET /pots"])
    assert all(url.startswith(f"{world.url}/_troth/") for url in asked)
    assert logged == []


def test_the_clock_buttons_move_resources_and_streams_along(page, world, client):
    firing, start = fire(client).json(), world.clock.now()
    page.goto(f"{world.url}/_troth")
    state, status = page.locator(".resources .chip"), page.locator(".entry .status").first
    with client.stream("GET", f"/firings/{firing['id']}/events"):
        expect(state).to_have_text("loading")
        expect(status).to_have_text("200 open")
        page.get_by_role("button", name="+1 h").click()
        expect(state).to_have_text("cold")
        expect(status).to_have_text("200")
    assert world.clock.now() - start == pytest.approx(3600)


def test_a_button_queues_a_fault(page, world, client):
    page.goto(f"{world.url}/_troth/")
    page.get_by_label("Operation").select_option("fire")
    expect(page.get_by_role("button", name="status-429")).to_have_count(0)
    page.get_by_label("Argument").fill("wide")
    page.get_by_label("Times").fill("3")
    page.get_by_role("button", name="cracks").click()
    expect(page.locator("#queued")).to_have_text("cracks=wide on fire \N{MULTIPLICATION SIGN} 3")
    assert fire(client).json()["name"] == "crack wide"

    page.get_by_label("Argument").fill("wide")
    page.get_by_role("button", name="delay").click()
    expect(page.locator("#complaint")).to_have_text("A delay is from 0 to 3600 seconds, not 'wide'.")
    page.get_by_role("button", name="Clear the queue").click()
    expect(page.locator("#queued")).to_be_empty()
    expect(page.get_by_role("alert")).to_be_hidden()
    assert fire(client).json()["name"] == "Jug"


def test_a_reset_asks_first(page, world, client):
    fire(client)
    page.goto(f"{world.url}/_troth/")
    page.once("dialog", lambda dialog: dialog.dismiss())
    page.get_by_role("button", name="Reset the world").click()
    assert len(world.journal) == 1
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Reset the world").click()
    expect(page.get_by_text("No requests yet")).to_be_visible()
    expect(page.locator(".entry")).to_have_count(0)


@pytest.mark.parametrize("width", [1280, 360])
def test_hostile_text_stays_text_and_inside_the_window(page, world, client, width):
    text = HOSTILE + "w" * 500
    world.stub("fire", status=402, when={"body.name": "Cup"}, headers={"X-Note": text})
    world.stub("fire", status=402, when={"header.x-note": HOSTILE})
    fire(client, text)
    client.post("/firings", json={"name": HOSTILE})
    client.post(f"/{'w' * 500}", content=text, headers={"X-Note": text})
    world.stage(motto=text)
    world.faults.add(f"cracks={text}")
    page.set_viewport_size({"width": width, "height": 800})
    page.goto(f"{world.url}/_troth/")
    expect(page.locator(".entry")).to_have_count(3)
    for summary in page.locator("summary:visible").all():
        summary.click()
    for place in (".resources code", "#queued", ".entry pre"):
        expect(page.locator(place).filter(has_text=text).first).to_be_visible()
    expect(page.locator(".notes").first).to_contain_text("<img src=x")
    expect(page.locator("#stubs pre").first).to_contain_text("<img src=x")
    expect(page.get_by_label("motto").first).to_have_value(text)
    assert page.locator("main img, main script").count() == 0
    assert page.evaluate("[window.owned, document.documentElement.scrollWidth]") == [None, width]


def test_a_named_world_has_its_own_page(page, world, client):
    url = world.url + client.post("/_troth/worlds", json={"variants": ["base-path"]}).json()["path"]
    page.goto(f"{url}/_troth/")
    expect(page.locator("#how dd").first).to_have_text(f"{url}/v1")
    fire(client)
    client.get(f"{url}/whoami")
    expect(page.locator(".entry .route")).to_have_text([f"GET {urlsplit(url).path}/whoami"])


def test_the_token_comes_from_a_form_or_from_the_address(page):
    with serve(token="sesame") as url:
        page.goto(f"{url}/_troth/")
        expect(page.locator("#complaint")).to_have_text("This mock needs its control token.")
        expect(page.locator("main")).to_be_hidden()
        page.get_by_label("Control token").fill("sesame")
        page.get_by_role("button", name="Open").click()
        expect(page.locator("main")).to_be_visible()

        tab = page.context.new_page()
        tab.goto(f"{url}/_troth/#token=sesame")
        expect(tab.locator("main")).to_be_visible()
        assert tab.url == f"{url}/_troth/"
    expect(tab.get_by_role("alert")).to_have_text(re.compile("does not answer"))


@pytest.mark.parametrize(
    "wrong", ["sesam", "\N{LEFT DOUBLE QUOTATION MARK}sesame\N{RIGHT DOUBLE QUOTATION MARK}"]
)
def test_a_wrong_token_is_refused_and_the_form_comes_again(page, wrong):
    with serve(token="sesame") as url:
        page.goto(f"{url}/_troth/")
        expect(page.locator("#complaint")).to_contain_text("needs its control token")
        page.get_by_label("Control token").fill(wrong)
        page.keyboard.press("Enter")
        expect(page.locator("#complaint")).to_have_text("That is not this mock's control token.")
        page.goto(f"{url}/_troth#token=100%")
        expect(page.locator("#complaint")).to_have_text("That is not this mock's control token.")
        page.get_by_label("Control token").fill("sesame")
        page.keyboard.press("Enter")
        expect(page.locator("main")).to_be_visible()
        expect(page.get_by_role("alert")).to_be_hidden()


@pytest.mark.parametrize(("variants", "path"), [((), "/"), ((), "/v1"), (["base-path"], "")])
def test_the_mocks_address_leads_to_the_page_which_says_how_to_call_it(page, pets_server, variants, path):
    with pets_of(pets_server, variants=variants, key="sesame-seed") as (world, _):
        page.context.grant_permissions(["clipboard-read", "clipboard-write"])
        page.goto(world.url + path)
        expect(page.locator("#how dd")).to_contain_text([f"{world.url}/v1", "X-Pet-Key: KEY", "sesame-seed"])
        page.get_by_text("Operations (8)").click()
        expect(
            page.locator("#operations").get_by_text("PATCH /pets/{petId}", exact=True).first
        ).to_be_visible()

        page.get_by_role("button", name="Copy the example").click()
        expect(page.locator("#copy")).to_have_text("Copied")
        command = page.evaluate("navigator.clipboard.readText()")
        subprocess.run(f"{command} --noproxy '*'", shell=True, check=True, capture_output=True, timeout=60)
        expect(page.locator(".entry .status")).to_have_text(["200"])


def test_each_refusal_has_its_reason_and_shows_no_credential(page, world):
    with client_of(world.url, {}) as client:
        for headers in ({}, {"Authorization": "Bearer kiln_tset"}, {"X-Token": "kiln_test"}):
            client.post("/firings", json={"name": "Jug"}, headers=headers)
    page.goto(f"{world.url}/_troth/")
    reasons = ["sent in the header x-token, where", "Authorization is not one that", "No credential was sent"]
    expect(page.locator(".reason")).to_contain_text(reasons)
    expect(page.locator(".reason").last).to_contain_text("Authorization: Bearer KEY")
    for summary in page.locator(".entry summary").all():
        summary.click()
    expect(page.locator(".entry .sides")).to_contain_text(
        ["x-token: redacted-", "authorization: Bearer ****"]
    )
    assert "kiln_t" not in page.locator("#journal").inner_text()


def test_a_wallet_can_be_emptied_and_its_ledger_shows_a_refund(page, troth):
    mumo = troth("mumo")
    with client_of(mumo.url, mumo.headers) as client:
        client.post("/api/deliberation", json={"prompt": "Tea?"}, headers={"X-Troth-Fault": "round-fails"})
        page.goto(f"{mumo.url}/_troth/")
        account = page.locator(".account").first
        account.get_by_text("Ledger").click()
        refund = account.locator(".ledger .line").first
        expect(refund).to_have_text(re.compile(r"refund free\s*to come\+0\.\d+= 1031\.5$"))

        account.get_by_text("Settings").click()
        for bucket in ("free", "subscription", "refill"):
            account.get_by_label(f"{bucket}_usd", exact=True).fill("0")
        page.get_by_role("button", name="+1 h").click()
        expect(refund).not_to_contain_text("to come")
        account.get_by_label("daily_limit").fill("many")
        account.get_by_role("button", name="Save").click()
        expect(page.get_by_role("alert")).to_contain_text("daily_limit")
        account.get_by_label("daily_limit").fill("5")
        account.get_by_label("wait_sunset").check()
        page.keyboard.press("Enter")
        expect(account.locator(".ledger .line").first).to_contain_text("= 0")
        assert client.post("/api/deliberation", json={"prompt": "Tea?"}).json()["error"] == "credit_exhausted"
    assert (mumo.account()["daily_limit"], mumo.account()["wait_sunset"]) == (5, True)
    mumo.stage(refill_usd=7)
    expect(account.get_by_label("refill_usd", exact=True)).to_have_value("7")


def test_the_page_follows_a_restart_and_an_edited_document(page, server, pets_server):
    with server.world() as world:
        page.goto(f"{world.url}/_troth/")
        page.get_by_label("Argument").fill("soon")
        page.get_by_role("button", name="delay").click()
        expect(page.get_by_role("alert")).to_contain_text("A delay is")
    expect(page.get_by_role("alert")).to_contain_text("does not answer")

    with pets_of(pets_server, port=urlsplit(world.url).port, key="new-key") as (world, _):
        expect(page.locator("#how")).to_contain_text("new-key")
        expect(page.get_by_role("alert")).to_be_hidden()
        # As `troth mock` does it when the file changes, with no moment in which the mock is away.
        world._server.worlds, _ = world._server.worlds.reloaded(api().spec, api().mock)
        expect(page.locator("#how")).to_contain_text("kiln_test")
        expect(page.locator("#operations")).to_contain_text("/firings")
        page.get_by_label("Operation").select_option("fire")


def test_a_second_fault_starts_clean(page, world, client):
    page.goto(f"{world.url}/_troth/")
    page.get_by_label("Argument").fill("0.01")
    page.get_by_label("Times").fill("2")
    page.get_by_role("button", name="delay").click()
    page.get_by_role("button", name="no-fuel").click()
    expect(page.locator("#queued .chip")).to_have_text(["delay=0.01 \N{MULTIPLICATION SIGN} 2", "no-fuel"])
    assert [fire(client).status_code for _ in range(4)] == [201, 201, 402, 201]


def test_an_open_stream_shows_its_frames_as_they_come(page, world, client):
    firing = fire(client).json()
    with client.stream("GET", f"/firings/{firing['id']}/events"):
        page.goto(f"{world.url}/_troth/")
        entry = open_newest(page)
        expect(entry).to_contain_text('"state":"loading"')
        world.clock.advance(600)
        expect(entry).to_contain_text('"state":"hot"')
        expect(entry.locator(".status")).to_have_text("200 open")


def test_the_filter_reaches_old_requests_and_their_queries(page, world, client):
    client.get("/whoami?colour=deep%20blue")
    for _ in range(210):
        client.get("/whoami")
    page.goto(f"{world.url}/_troth/")
    expect(page.locator("#count")).to_have_text("200 of 211")
    page.get_by_role("button", name="Show older").click()
    expect(page.locator(".entry")).to_have_count(211)
    page.get_by_label("Filter the journal").fill("colour=DEEP blue")
    expect(page.locator(".entry .route")).to_have_text(["GET /whoami?colour=deep%20blue"])
    page.get_by_label("Filter the journal").fill("green")
    expect(page.get_by_text("Nothing matches")).to_be_visible()


def test_a_path_is_shown_as_it_was_sent(page, pets_server):
    with pets_of(pets_server, variants=["base-path"]) as (world, client):
        base = urlsplit(world.url).path
        for path in (f"{base}/v1/pets", f"{base}/pets", "/v1/pets"):
            client.get(world.url.removesuffix(base) + path)
        page.goto(f"{world.url}/_troth/")
        routes = ["GET /v1/pets", f"GET {base}/pets", f"GET {base}/v1/pets"]
        expect(page.locator(".entry .route")).to_have_text(routes)
        expect(page.locator(".reason")).to_have_text([f"This API is served under {base}."])


def test_a_documents_records_have_names_and_open(page, pets_server):
    with pets_of(pets_server) as (world, client):
        world.seed("/pets", [{"id": 7, "name": "Rex", "tag": "dog"}])
        token = client.post("/sessions", json={"name": HOSTILE}).json()["token"]
        page.goto(f"{world.url}/_troth/")
        expect(page.locator("#records .item")).to_have_count(2)
        expect(page.locator(".account .item, .account .resources .line")).to_have_count(0)
        page.get_by_text("Rex 7").click()
        client.patch("/pets/7", json={"tag": "wolf"})
        expect(page.locator("#records .item[open] pre")).to_contain_text('"tag": "wolf"')
        assert token not in page.locator("main").text_content()


def test_a_long_body_says_that_it_is_cut_and_can_be_had_whole(page, world, client):
    client.post("/firings", content="a" * 15_000 + "middle" + "z" * 15_000)
    page.goto(f"{world.url}/_troth/")
    entry = open_newest(page)
    expect(entry.locator(".notice")).to_contain_text("its middle is left out")
    entry.get_by_role("button", name="Show all").click()
    expect(entry).to_contain_text("amiddlez")
    expect(entry.locator(".notice")).to_have_count(0)


def test_new_requests_leave_the_entry_that_is_being_read_in_its_place(page, world, client):
    fire(client)
    page.goto(f"{world.url}/_troth/")
    entry = open_newest(page)
    expect(entry).to_contain_text("Jug")
    place = entry.bounding_box()
    for _ in range(205):
        client.get("/whoami")
    expect(page.locator("#count")).to_have_text("200 of 206")
    assert entry.bounding_box() == place
    page.get_by_role("button", name="Show 200+ new").click()
    expect(page.locator(".entry")).to_have_count(201)
    expect(entry).to_contain_text("Jug")


def test_a_mock_that_hangs_is_not_said_to_run(page, server):
    released = threading.Event()

    async def hang():
        released.wait(60)

    with server.world(frozen=False) as world:
        page.goto(f"{world.url}/_troth/")
        expect(page.locator("#running")).to_have_text("running")
        world._background.submit(hang())
        try:
            expect(page.locator("#running")).to_have_text("no answer")
        finally:
            released.set()
        expect(page.locator("#running")).to_have_text("running")
        expect(page.get_by_role("alert")).to_be_hidden()


def test_stubs_are_shown_with_their_answers_and_near_misses(page, world, client):
    world.stub(
        "fire", status=402, when={"body.name": "Cup", "header.authorization": "Bearer kiln_test"}, times=3
    )
    fire(client, "Cup")
    fire(client, "Jug")
    page.goto(f"{world.url}/_troth/")
    expect(page.locator(".entry .chips")).to_contain_text(["near miss", "stub 1"])
    expect(open_newest(page).locator(".notes")).to_contain_text("stub 1: body.name is 'Jug', not 'Cup'")
    page.get_by_text("answered 1 of 3").click()
    expect(page.locator("#stubs pre")).to_contain_text('"header.authorization": "********"')
    page.get_by_role("button", name="Remove").click()
    expect(page.locator("#stubs")).to_be_hidden()
    assert fire(client, "Cup").status_code == 201


def test_a_webhook_is_shown_as_outgoing(page, world, pets_server):
    with pets_of(pets_server) as (pets, _):
        pets.send_webhook("adopted", json={"id": 7, "name": "Rex"}, url=f"{world.url}/hook?n=1")
        page.goto(f"{pets.url}/_troth/")
        entry = open_newest(page)
        expect(entry.locator(".route")).to_have_text(f"POST {world.url}/hook?n=1")
        expect(entry.locator(".chip")).to_have_text(["404", "outgoing", "adopted"])
        expect(entry).to_contain_text('"name": "Rex"')


def test_another_origin_may_call_the_api_and_can_neither_steer_read_nor_frame(page, server, world, client):
    fire(client)
    with server.world() as elsewhere:
        page.goto(f"{elsewhere.url}/pots")
        outcomes = page.evaluate(
            """async (url) => {
                const status = (path, how) => fetch(url + path, how).then((r) => r.status, () => "blocked");
                const frame = Object.assign(document.createElement("iframe"), { src: url + "/_troth/" });
                await new Promise((onload) => document.body.append(Object.assign(frame, { onload })));
                return [
                    await status("/whoami", { headers: { Authorization: "Bearer kiln_test" } }),
                    await status("/_troth/journal"),
                    await status("/_troth/reset", { method: "POST", mode: "no-cors" }),
                ];
            }""",
            world.url,
        )
        assert page.frames[1].locator("#journal").count() == 0
    assert outcomes == [200, "blocked", "blocked"]
    assert [entry.operation for entry in world.journal] == ["fire", "whoami"]


def test_a_page_that_the_mocked_api_serves_cannot_steer(page, world, client):
    ticket = fire(client).json()["ticket"]
    with page.expect_console_message(lambda message: "sandboxed" in message.text):
        page.goto(ticket)
    expect(page.get_by_role("heading")).to_have_text("Ticket")
    assert world.journal[0].operation == "fire"
