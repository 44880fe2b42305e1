import shutil
import subprocess
import sys
import tarfile
from importlib.metadata import version

import pytest
from playwright.sync_api import expect, sync_playwright


@pytest.fixture(scope="session")
def source_distribution(pytestconfig):
    """Opens that of an installed package, which carries test data that its wheel lacks."""

    def open_archive(package):
        folder, release = pytestconfig.cache.mkdir(package), version(package)
        archive = folder / f"{package}-{release}.tar.gz"
        if not archive.exists():
            download = ["download", "--quiet", "--no-deps", "--no-binary", package, "--dest", folder]
            subprocess.run([sys.executable, "-m", "pip", *download, f"{package}=={release}"], check=True)
        return tarfile.open(archive)

    return open_archive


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
