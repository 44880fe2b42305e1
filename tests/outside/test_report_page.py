"""report.html in a browser."""

import io
import json
import re
import subprocess

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect
from pypdf import PdfReader

from support.reports import HOSTILE, checked, hostile_report, report
from troth._cli.finish import Ending
from troth._errors import printable
from troth._reporting.page import write_page
from troth._reporting.replays import read_replay, save_replays
from troth.history._record import Outcome, SkipReason, Task


@pytest.fixture
def show(tmp_path):
    def load(tab, made, fragment=""):
        (file := tmp_path / "report.html").write_bytes(write_page(made))
        tab.goto(file.as_uri() + fragment)

    return load


def printed(tab):
    pages = PdfReader(io.BytesIO(tab.pdf())).pages
    return " ".join(" ".join(each.extract_text() for each in pages).split())


def listed(tab):
    return [each.get_attribute("id").removeprefix("kiln/") for each in tab.locator(".promise:visible").all()]


def test_the_top_says_what_was_checked_and_how_it_went(page, show):
    made = report(name="Cup", allow=["spend"], budget=25, spent=4)
    show(page, made)

    top = " ".join(page.locator("header").inner_text().split())

    assert "Failed 1 promise broken." in top
    for fact in (
        "https://kiln.test",
        "1 January 2026, 00:00 UTC",
        "version 1",
        made.runs[0].document_sha256[:12],
    ):
        assert fact in top
    assert "allowed to read, spend, 4 of a budget of 25 spent" in top
    assert "only those that match starts-loading" in top


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, "Passed in part 3 of"),
        ({"interrupted": True}, "No result the run was interrupted."),
        ({"url": ""}, "troth's own mock, not a real deployment"),
        ({"mode": "audit"}, "a recording of https://kiln.test"),
        ({"name": "Cup", "known": {"kiln/name-kept": "Ticket 1"}}, "listed as a known failure: Ticket 1"),
        ({"known": {"kiln/name-kept": "Ticket 1"}}, "Remove it from the list."),
        ({"only": ["miscounted"]}, "ZeroDivisionError"),
    ],
)
def test_other_runs_are_told_apart(page, show, options, words):
    show(page, report(**options))

    assert words in " ".join(page.locator("body").inner_text().split())


def test_a_breach_is_open_with_its_value_marked_and_its_timeline_drawn(page, show):
    show(page, report(name="Cup"))
    breach = page.locator(".promise.broken")

    expect(breach.locator("mark:visible")).to_have_text('"Cup"')
    expect(breach.locator(".source")).to_have_text("Source: GET /firings/{id}")
    bars = [each.bounding_box() for each in breach.locator(".timeline rect").all()]
    assert len(bars) == 3
    assert 0 < bars[0]["width"] < bars[1]["x"] - bars[0]["x"] < bars[2]["x"] - bars[0]["x"]


def test_the_grid_has_each_status_under_its_heading(page, show):
    show(page, report())
    headings = page.locator("thead th").all_inner_texts()
    cells = page.locator("tr:has([title=look]) > *").all_inner_texts()

    assert {status: cell for status, cell in zip(headings, cells, strict=True) if cell} == {
        "Operation": "GET /firings/{id}",
        "200": "1",
        "404": "0",
        "418": "1!",
        "429": "0",
    }


def test_search_and_filters_combine_and_a_link_undoes_them(page, show):
    show(page, report(name="Cup"))

    page.get_by_role("searchbox").fill("FIRING life")
    assert listed(page) == ["name-kept", "starts-loading"]
    expect(page.get_by_role("heading", name="Money")).to_be_hidden()

    page.locator("label", has_text="Not exercised").click()
    expect(page.get_by_text("No promise matches.")).to_be_visible()

    page.locator(".urgent").get_by_role("link").click()
    expect(page.locator(".promise:visible")).to_have_count(3)
    assert listed(page) == ["name-kept", "starts-loading", "empty-wallet"]


def test_it_works_without_script(browser, show):
    with browser.new_context(java_script_enabled=False) as context:
        show(tab := context.new_page(), report(name="Cup"))

        tab.locator("label", has_text="Held").click()
        tab.get_by_text("A new firing is").click()
        tab.locator(".promise.held .exchange summary").click()

        assert listed(tab) == ["starts-loading"]
        assert '"state": "loading"' in tab.locator(".promise.held").inner_text()
        assert not tab.locator("#search").is_visible()


def test_paper_has_every_promise_whatever_is_filtered(page, show):
    show(page, report(name="Cup"))
    page.locator("label", has_text="Held").click()

    text = printed(page)

    for words in ("With no credit there is no firing.", "kiln/starts-loading", '"Cup"', "/whoami"):
        assert words in text


def test_hostile_text_stays_text_and_nothing_is_fetched(browser, show):
    # The page's own policy is a second line of defence, so the escaping is tested without it.
    with browser.new_context(bypass_csp=True) as context:
        tab, fetched = context.new_page(), []
        tab.on("request", lambda request: fetched.append(request.url))
        show(tab, hostile_report())

        assert (len(fetched), tab.locator("script").count(), tab.locator("img").count()) == (1, 1, 0)
        assert tab.title().startswith("Failed: </pre>")
        assert tab.locator(".broken .actual").text_content() == "Found" + "\n".join(
            map(printable, HOSTILE.split("\n"))
        )
        assert not set("\x1b\x00\u202e") & set(tab.content())


def test_its_policy_admits_its_own_style_and_script_and_no_other(page, show):
    show(page, report())

    page.evaluate("document.body.append(Object.assign(document.createElement('script'), {text: 'ran = 1'}))")

    assert page.evaluate("window.ran") is None
    expect(page.get_by_role("searchbox")).to_have_css("border-top-style", "solid")
    expect(page.get_by_role("searchbox")).to_be_visible()


@pytest.mark.parametrize("made", [hostile_report(), report(name="x" * 5000)], ids=["hostile", "long"])
def test_nothing_sticks_out_on_a_phone(page, show, made):
    page.set_viewport_size({"width": 340, "height": 700})
    show(page, made)
    page.evaluate("document.querySelectorAll('details').forEach((each) => each.open = true)")

    assert page.evaluate("document.documentElement.scrollWidth") == 340


PHONE = {"width": 360, "height": 640}


def long_report():
    """Forty held promises, of which every fourth has a word in its topic or in a witness's body."""
    made = report(name="Cup")
    held = made.promises[0]
    for number in range(40):
        example = [replace(held.example[0], body='{"refunded": true}')] if number % 8 == 4 else held.example
        topic = "Refunds" if number % 8 == 0 else "Life"
        made.promises.append(replace(held, id=f"kiln/p{number}", topic=topic, example=example))
    return made


def test_the_address_follows_the_page_and_brings_it_back(page, show):
    show(page, long_report())
    page.get_by_role("searchbox").fill("refunds")
    page.locator("label", has_text="Held").click()
    page.locator("[id='kiln/p8'] > summary").click()

    assert page.url.endswith("#kiln/p8?q=refunds&show=held")
    page.reload()
    expect(page.get_by_role("searchbox")).to_have_value("refunds")
    expect(
        page.locator("[id='kiln/p8']").get_by_role("link", name="Link to this promise")
    ).to_be_in_viewport()
    assert len(listed(page)) == 10


def test_a_typed_id_opens_its_promise_under_any_filter_and_a_wrong_one_does_no_harm(page, show):
    show(page, long_report(), "#100%")
    page.locator("label", has_text="Broken").click()

    page.evaluate("location.hash = '#kiln/p39'")

    expect(page.locator("[id='kiln/p39'] .findings")).to_be_in_viewport()


@pytest.mark.parametrize(("words", "count"), [("refunds", 10), ("Kiln", 43), ("nothing-like-it", 0)])
def test_a_search_finds_all_and_counts_them(page, show, words, count):
    show(page, long_report())

    page.get_by_role("searchbox").fill(words)

    expect(page.locator("#count")).to_have_text(f"{count} of 43")
    assert len(listed(page)) == count


@pytest.mark.parametrize(
    ("gaps", "words"),
    [
        ([SkipReason("the clock", "--control", "URL")], "A control API is a few test-only routes"),
        (
            [SkipReason("more time", "--max-time", "SECONDS")],
            r"this run's 45 s.*Check again with --max-time 135",
        ),
        ([], "scenario spend_it_all ran, but no reply was a case of this promise.*What to do"),
    ],
)
def test_a_promise_that_was_not_exercised_has_its_cause_and_a_remedy(page, show, gaps, words):
    outcomes = [Outcome(Task("scenario", "spend_it_all"), gaps)]

    show(page, report(outcomes=outcomes, seconds=45), "#kiln/empty-wallet")

    assert re.search(words, " ".join(page.locator(".why").inner_text().split()))


def test_the_page_alone_is_enough_to_reproduce_a_breach(page, show, tmp_path):
    task = Task("scenario", "spend_it_all", 3)
    found = checked(state="hot", outcomes=[Outcome(task)])
    for exchange in found.record.exchanges:
        exchange.source = task.label
    made = report(state="hot")
    save_replays(tmp_path / "theirs", made, found, ["true", "-H", "X-Tenant: ..."])
    (file := tmp_path / "theirs/replays/kiln.starts-loading.json").unlink()
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    show(page, made)

    copied = []
    for button in page.locator(".command button").all():
        button.click()
        expect(button).to_have_text(re.compile("Copied"))
        copied.append(page.evaluate("navigator.clipboard.readText()"))

    assert copied[0] == "curl -i -X POST https://kiln.test/firings"
    assert '-H "X-Tenant: $TROTH_X_TENANT"' in copied[1]
    expect(page.get_by_text("First set TROTH_X_TENANT to the value of X-Tenant.")).to_be_visible()
    subprocess.run(["sh", "-c", copied[1]], check=True)
    assert read_replay(file).task == task


@pytest.mark.parametrize("scripted", [True, False])
def test_each_cause_has_its_own_name_and_is_printed_with_the_leftovers(browser, show, scripted):
    made = report(name="Cup")
    [first] = made.promises[1].breaches
    made.promises[1].breaches = [
        replace(first, cause=f"query p{n}", actual="status 200", expected=f"a refusal of v{n}!")
        for n in range(15)
    ]
    made.runs[0].left = ["firing f77"]
    with browser.new_context(java_script_enabled=scripted) as context:
        show(tab := context.new_page(), made)

        assert len(set(tab.locator(".cause > summary").all_inner_texts())) == 14
        text = printed(tab)

    assert [n for n in range(15) if f"v{n}!" not in text] == []
    assert "firing f77" in text


def test_what_was_never_reached_is_one_link_from_the_top_also_on_a_phone(page, show):
    page.set_viewport_size(PHONE)
    show(page, long_report())

    page.get_by_role("link", name="See what never succeeded").click()

    missed = page.locator(".missed").first
    expect(missed.get_by_role("heading")).to_be_in_viewport()
    expect(missed).to_contain_text("not tried: no selected promise called for it")
    expect(page.locator("tbody tr").first.locator(".badge")).to_have_text("not tried")
    boxes = [each.bounding_box() for each in page.locator("tbody .unreached").all()]
    assert boxes and all(box["x"] + box["width"] <= PHONE["width"] for box in boxes)


@pytest.mark.parametrize(("mode", "kind"), [("check", "Live check"), ("audit", "Audit of a recording")])
def test_a_phones_first_screen_says_what_was_checked_when_and_how(page, show, mode, kind):
    page.set_viewport_size(PHONE)
    show(page, report(name="Cup", mode=mode))

    for part, words in {".eyebrow": kind, "#subject": "https://kiln.test \xb7 1 January 2026"}.items():
        expect(page.locator(part)).to_contain_text(words)
        expect(page.locator(part)).to_be_in_viewport(ratio=1)
    expect(page.locator("#result strong")).to_be_in_viewport(ratio=1)


@pytest.mark.parametrize("width", [1280, 680])
def test_the_keyboards_focus_never_lands_under_the_sticky_bar(page, show, width):
    page.set_viewport_size({"width": width, "height": 400})
    show(page, long_report())
    page.locator(".promise > summary").last.focus()
    clearance = """document.activeElement.getBoundingClientRect().top
        - document.getElementById('filters').getBoundingClientRect().bottom"""

    for _ in range(25):
        page.keyboard.press("Shift+Tab")
        assert page.evaluate(clearance) >= 0

    scrolled = page.evaluate("scrollY")
    page.get_by_role("searchbox").focus()
    assert page.evaluate("scrollY") == scrolled


def test_exchange_numbers_do_not_repeat_between_apis(page, tmp_path):
    results = [checked(name="Cup"), checked(name="Cup")]
    results[1].api.name = results[1].record.api = "oven"

    Ending([], None, None, tmp_path, False, None).finish(results)

    page.goto((tmp_path / "report.html").as_uri())
    entries = json.loads((tmp_path / "history.har").read_text())["log"]["entries"]
    assert page.locator(".timeline .number").all_inner_texts() == [f"#{n}" for n in range(1, 7)]
    assert [each["_troth"]["number"] for each in entries] == list(range(1, 7))


def test_a_run_that_was_refused_has_a_page_that_says_why(page, show):
    show(page, replace(report(), runs=[], promises=[], stopped="The server refused TROTH_KEY."))

    expect(page.locator("#result")).to_have_text("No result The server refused TROTH_KEY.")
