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
    # One tab serves every test, because starting another costs more than most reports do.
    page = browser.contexts[0].pages[0] if browser.contexts else browser.new_page(offline=True)
    problems, opened = [], []
    listeners = {
        "console": lambda said: said.type in ("error", "warning") and problems.append(said.text),
        "pageerror": lambda error: problems.append(str(error)),
        "dialog": lambda dialog: (problems.append(f"a dialog: {dialog.message}"), dialog.dismiss()),
        "request": lambda asked: asked.url not in opened and problems.append(f"a request: {asked.url}"),
    }

    def open_page(path, width=1000):
        opened.append(path.resolve().as_uri())
        page.set_viewport_size({"width": width, "height": 800})
        page.mouse.move(0, 0)
        page.goto(opened[-1])
        return page

    for event, listener in listeners.items():
        page.on(event, listener)
    yield open_page
    for event, listener in listeners.items():
        page.remove_listener(event, listener)
    assert problems == []
