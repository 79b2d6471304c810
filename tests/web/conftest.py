import shutil
from functools import partial

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.daemon import DaemonProcess
from tests.support.waiting import PATIENCE_S
from tests.web import browsing


@pytest.fixture
def start_page(daemon):
    return partial(browsing.start_page, daemon)


@pytest.fixture(scope="module")
def shared_daemon(tmp_path_factory):
    with DaemonProcess(tmp_path_factory.mktemp("board")) as daemon:
        yield daemon


@pytest.fixture(scope="module")
def camera():
    with browsing.quiet_camera() as camera:
        yield camera


@pytest.fixture(scope="module")
def browser():
    # A page costs this build a quarter of what it costs the whole browser. Debian's can play H.264.
    program = shutil.which("chromium-headless-shell")
    assert program, "chromium-headless-shell is missing; tools/test installs it"
    expect.set_options(timeout=1000 * PATIENCE_S)
    with sync_playwright() as playwright:
        # No name resolves, so the browser can reach nothing but the test's own servers.
        yield playwright.chromium.launch(
            executable_path=program, args=["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        )


@pytest.fixture
def visit(browser):
    """Opens an address on a device. The test fails if the page raises an error, or asks another server for anything."""
    pages, faults = [], []

    def visit(url, device="desktop", **options):
        page = browser.new_page(**{**browsing.DEVICES[device], "locale": "en-GB", **options})
        pages.append(page)
        page.set_default_timeout(1000 * PATIENCE_S)
        page.has_touch, page.devtools = device != "desktop", page.context.new_cdp_session(page)
        own = ("/".join(url.split("/")[:3]) + "/", "data:")  # The video player's icons are data.
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog))
        page.on("request", lambda request: request.url.startswith(own) or faults.append(request))
        page.goto(url)
        expect(page.locator("#node")).not_to_be_empty()
        return page

    yield visit
    for page in pages:
        page.close()
    assert faults == []
