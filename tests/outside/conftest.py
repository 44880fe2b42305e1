import shutil

import pytest
from playwright.sync_api import expect, sync_playwright


# Playwright runs an event loop on this thread while it is open, so it must close before other modules' tests.
@pytest.fixture(scope="module")
def launch():
    """Starts Chromium, with any more arguments."""
    executable = shutil.which("chromium")
    assert executable, "These tests need `chromium` on the PATH, such as Debian's package of that name."
    # No name resolves, so neither a page nor Chromium's own services can leave this machine.
    offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"
    with sync_playwright() as playwright:
        yield lambda *more: playwright.chromium.launch(
            executable_path=executable, args=[offline, "--no-proxy-server", *more]
        )


@pytest.fixture(scope="module")
def browser(launch):
    return launch()


@pytest.fixture
def page(browser):
    """A tab with no history. An uncaught error in its scripts fails the test."""
    expect.set_options(timeout=60_000)  # reached only by a test that fails
    context = browser.new_context(viewport={"width": 1280, "height": 800})
    context.set_default_timeout(60_000)
    errors = []
    tab = context.new_page()
    tab.on("pageerror", lambda error: errors.append(error))
    yield tab
    context.close()
    assert errors == []
