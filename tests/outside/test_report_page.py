"""report.html in a browser."""

import io

import pytest
from playwright.sync_api import expect
from pypdf import PdfReader

from support.reports import HOSTILE, hostile_report, report
from troth._errors import printable
from troth._reporting.page import write_page


@pytest.fixture
def show(tmp_path):
    def load(tab, made):
        (file := tmp_path / "report.html").write_bytes(write_page(made))
        tab.goto(file.as_uri())

    return load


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
        ({}, "Passed with 1 of 3 promises left unjudged."),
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

    page.locator("#result").get_by_role("link").click()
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

    text = " ".join(" ".join(each.extract_text() for each in PdfReader(io.BytesIO(page.pdf())).pages).split())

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
