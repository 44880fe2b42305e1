import re

import pytest
from playwright.sync_api import expect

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


def fire(client, name="Jug"):
    return client.post("/firings", json={"name": name})


def test_the_page_follows_the_journal_and_asks_nothing_of_other_places(page, world, client):
    asked, logged = [], []
    page.on("request", lambda request: asked.append(request.url))
    page.on("console", lambda message: logged.append(message.text))
    page.goto(f"{world.url}/_troth/")
    expect(page).to_have_title("kiln · troth mock")
    expect(page.locator("#conditions .chip")).to_have_text(["seed 7", "real pace", "upper-shelf"])
    expect(page.locator("#url")).to_have_text(world.url)

    fire(client)
    client.get("/pots")
    expect(page.locator(".entry .status")).to_have_text(["404", "201"])
    page.get_by_text("POST /firings").click()
    expect(page.locator(".entry[open] pre").nth(1)).to_have_js_property(
        "textContent", '{\n  "name": "Jug"\n}'
    )
    assert "kiln_test" not in page.locator("#journal").inner_text()

    fire(client)
    expect(page.locator(".entry")).to_have_count(3)
    expect(page.locator(".entry[open] .number")).to_have_text("1")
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

    page.get_by_role("button", name="delay").click()
    expect(page.get_by_role("alert")).to_have_text("A delay is from 0 to 3600 seconds, not 'wide'.")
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
    fire(client, text)
    client.post(f"/{'w' * 500}", content=text, headers={"X-Note": text})
    world.stage(motto=text)
    world.faults.add(f"cracks={text}")
    page.set_viewport_size({"width": width, "height": 800})
    page.goto(f"{world.url}/_troth/")
    expect(page.locator(".entry")).to_have_count(2)
    for summary in page.locator("summary").all():
        summary.click()
    for place in (".resources code", ".account dd", "#queued", ".entry pre"):
        expect(page.locator(place).filter(has_text=text).first).to_be_visible()
    assert page.locator("main img, main script").count() == 0
    assert page.evaluate("[window.owned, document.documentElement.scrollWidth]") == [None, width]


def test_a_named_world_has_its_own_page(page, world, client):
    url = world.url + client.post("/_troth/worlds", json={"variants": ["base-path"]}).json()["path"]
    page.goto(f"{url}/_troth/")
    expect(page.locator("#url")).to_have_text(url)
    fire(client)
    client.get(f"{url}/whoami")
    expect(page.locator(".entry .route")).to_have_text(["GET /whoami"])


def test_the_token_comes_from_a_form_or_from_the_address(page):
    with serve(token="sesame") as url:
        page.goto(f"{url}/_troth/")
        expect(page.get_by_role("alert")).to_have_text("This mock needs its control token.")
        expect(page.locator("main")).to_be_hidden()
        page.get_by_label("Control token").fill("sesame")
        page.get_by_role("button", name="Open").click()
        expect(page.locator("main")).to_be_visible()

        tab = page.context.new_page()
        tab.goto(f"{url}/_troth/#token=sesame")
        expect(tab.locator("main")).to_be_visible()
        assert tab.url == f"{url}/_troth/"
    expect(tab.get_by_role("alert")).to_have_text(re.compile("does not answer"))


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
