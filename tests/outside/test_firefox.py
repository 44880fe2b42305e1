"""Both pages in Firefox. Their other tests run in Chromium."""

import shutil

import pytest
from selenium import webdriver
from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.wait import WebDriverWait

from support.kiln import api, client_of
from support.reports import report
from troth._reporting.page import write_page
from troth.testing import Server


@pytest.fixture(scope="module")
def firefox():
    browser, driver = shutil.which("firefox-esr") or shutil.which("firefox"), shutil.which("geckodriver")
    assert browser and driver, "These tests need `firefox-esr` or `firefox`, and `geckodriver`, on the PATH."
    options = webdriver.FirefoxOptions()
    options.binary_location = browser
    options.add_argument("--headless")
    # No name resolves and no proxy is used, so Firefox's own services cannot leave this machine.
    options.set_preference("network.dns.disabled", True)
    options.set_preference("network.proxy.type", 0)
    # Given the driver's path, Selenium does not try to download one.
    with webdriver.Firefox(options, webdriver.FirefoxService(driver)) as session:
        yield session


def shown(firefox, selector, text=""):
    """The first visible element that has a text, once there is one."""

    def find(_):
        found = firefox.find_elements(By.CSS_SELECTOR, selector)
        return next((each for each in found if each.is_displayed() and text in each.text), None)

    return WebDriverWait(firefox, 60, 0.1, [StaleElementReferenceException]).until(find, f"{selector} {text}")


def test_the_mocks_page_follows_and_steers_a_world(firefox):
    with Server(api()) as server, server.world() as world, client_of(world.url) as client:
        firefox.get(world.url)
        shown(firefox, "#offered button", "no-fuel").click()
        shown(firefox, "#queued", "no-fuel")
        assert client.post("/firings", json={"name": "Jug"}).status_code == 402
        shown(firefox, ".entry summary", "The fault no-fuel").click()
        shown(firefox, ".entry pre", '"name": "Jug"')

        shown(firefox, ".settings summary").click()
        firefox.find_elements(By.CSS_SELECTOR, ".settings input")[1].send_keys("Hot", Keys.ENTER)
        WebDriverWait(firefox, 60, 0.1).until(lambda _: world.account()["motto"] == "Hot")


def test_the_report_opens_a_linked_promise_and_can_be_searched(firefox, tmp_path):
    (file := tmp_path / "report.html").write_bytes(write_page(report(name="Cup")))
    firefox.get(f"{file.as_uri()}#kiln/starts-loading")
    promise = shown(firefox, ".promise[open]", "starts-loading")
    shown(firefox, "input[type=search]").send_keys("no such words")
    WebDriverWait(firefox, 60, 0.1).until(lambda _: not promise.is_displayed())
