"""Opening a report in a headless browser.

For Chromium, import both fixtures, `browser` and `open_report`. For Firefox, use `firefox`.
"""

import json
import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager

import pytest

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
FIREFOX_SETTINGS = {
    "marionette.port": 0,
    "devtools.console.stdout.content": True,
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
}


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
        "request": lambda asked: (
            asked.url in opened or asked.url.startswith("blob:") or problems.append(f"a request: {asked.url}")
        ),
    }

    def open_page(path, width=1000, unfolded=True):
        opened.append(path.resolve().as_uri())
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(media="null", color_scheme="light")
        page.mouse.move(0, 0)
        page.goto(opened[-1])
        if unfolded:
            page.evaluate("document.querySelectorAll('.folded > details').forEach(it => it.open = true)")
        return page

    for event, listener in listeners.items():
        page.on(event, listener)
    yield open_page
    for event, listener in listeners.items():
        page.remove_listener(event, listener)
    assert problems == []


@contextmanager
def firefox(profile):
    """Gives `ask(path, script)`: what the script returns in that page. Errors go to `profile / "log"`.

    It speaks Marionette, which is built into Firefox, so it needs no driver.
    """
    program = shutil.which("firefox-esr") or pytest.skip("firefox-esr is not on the PATH")
    profile.mkdir()
    settings = (
        f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in FIREFOX_SETTINGS.items()
    )
    (profile / "user.js").write_text("".join(settings))
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", profile]
    with (profile / "log").open("w") as log:
        process = subprocess.Popen(command, stdout=log, stderr=log, env=os.environ | {"HOME": str(profile)})
    try:
        port, deadline = profile / "MarionetteActivePort", time.monotonic() + 120
        while not (port.exists() and port.read_text()):
            assert process.poll() is None and time.monotonic() < deadline, (profile / "log").read_text()
            time.sleep(0.1)
        with socket.create_connection(("127.0.0.1", int(port.read_text())), 120) as connection:
            replies = connection.makefile("rb")

            def reply():
                return json.loads(replies.read(int(b"".join(iter(lambda: replies.read(1) or b":", b":")))))

            def call(name, **arguments):
                message = json.dumps([0, 0, f"WebDriver:{name}", arguments]).encode()
                connection.sendall(b"%d:%s" % (len(message), message))
                *_, error, result = reply()
                assert error is None, error
                return result

            def ask(path, script):
                call("Navigate", url=path.resolve().as_uri())
                return call("ExecuteScript", script=script, args=[])["value"]

            reply()
            call("NewSession")
            yield ask
    finally:
        process.terminate()
        process.wait()
