"""Opening a report in headless Chromium. Import both fixtures, `browser` and `open_report`, to use them."""

import shutil

import pytest

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or pytest.skip("chromium is not on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def open_report(browser):
    """`open_report(path)` gives the page. A complaint, a dialog or a request from it fails the test."""
    context = browser.new_context(offline=True)
    problems = []

    def open_page(path, width=1000):
        page, address = context.new_page(), path.resolve().as_uri()
        page.set_viewport_size({"width": width, "height": 800})
        page.on("console", lambda said: said.type in ("error", "warning") and problems.append(said.text))
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("dialog", lambda dialog: (problems.append(f"a dialog: {dialog.message}"), dialog.dismiss()))
        page.on("request", lambda asked: asked.url != address and problems.append(f"a request: {asked.url}"))
        page.goto(address)
        return page

    yield open_page
    context.close()
    assert problems == []
