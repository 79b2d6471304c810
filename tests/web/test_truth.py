"""What the page says when a camera, the daemon or the password has gone, and as time passes."""

import re
from datetime import datetime, timedelta
from urllib.parse import urlsplit

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from edgekde.web.guard import MAX_WRONG_PASSWORDS
from tests.support.areas import rectangle
from tests.support.cameras import MjpegServer
from tests.support.rtsp import reserve_port
from tests.support.videos import card
from tests.support.waiting import wait_until
from tests.web.browsing import Site, button, drag, press, saved


@pytest.fixture(scope="module")
def site(shared_daemon, camera, passing_video):
    with reserve_port() as closed, MjpegServer([card()], password="right") as locked:
        yield Site(
            shared_daemon,
            {
                "door": {"source": camera.url, "zones": {"path": rectangle()}},
                "closed": {"source": f"rtsp://127.0.0.1:{closed.getsockname()[1]}/", "zones": {"path": rectangle()}},
                "locked": {"source": locked.url, "username": "admin", "password": "wrong"},
                "file": {"source": passing_video},
            },
        )


@pytest.mark.parametrize("device", ["desktop", "phone"])
def test_a_camera_with_no_picture_says_why(site, visit, device):
    page = visit(site.url, device)
    expect(button(page, "Relearn background")).to_be_enabled()
    causes = {"closed": "connection was refused.*keeps trying", "locked": "login", "file": r"played to its end\.$"}
    for name, cause in causes.items():
        press(button(page, name))
        expect(page.locator("#curtain")).to_have_text(re.compile(cause))
        expect(button(page, "Relearn background")).to_be_disabled()
        assert page.locator("#curtain").evaluate("(curtain) => curtain.scrollHeight <= curtain.clientHeight")


def test_a_camera_that_is_switched_off_keeps_its_shape_and_an_unknown_shape_is_not_guessed(site, visit):
    wait_until(lambda: site.state()["size"])
    site.ask("change", "door", {"enabled": False})
    wait_until(lambda: site.state()["status"] == "disabled")
    page = visit(site.url)
    expect(page.locator("#curtain")).to_have_text("Detection is switched off.")
    stage = page.locator("#stage").bounding_box()
    site.ask("change", "door", {"enabled": True})
    assert stage["width"] / stage["height"] == pytest.approx(4 / 3, abs=0.01)
    expect(page.locator("#areas g")).to_have_count(1)

    button(page, "closed").click()
    expect(page.locator("#curtain")).to_contain_text("refused")
    expect(page.locator("#areas g")).to_have_count(0)
    expect(button(page, "Add zone")).to_be_disabled()


def test_after_midnight_an_event_has_its_date(site, visit):
    (event,) = wait_until(lambda: [event for event in site.state("file")["events"] if event["ended"]])
    start = datetime.fromisoformat(event["start"])
    page = visit(f"{site.url}?camera=file", timezone_id="UTC")
    page.clock.set_fixed_time(start)
    expect(page.locator("#events strong")).to_have_text(f"{start:%H:%M:%S}")
    page.clock.set_fixed_time(start + timedelta(days=1))
    expect(page.locator("#events strong")).to_have_text(re.compile(f"^{start.day} .*{start.year}, {start:%H:%M:%S}"))


def test_a_privacy_area_turns_black_in_every_picture_on_the_page(site, visit):
    brightest = """(canvas) => Math.max(...canvas.getContext("2d")
        .getImageData(0, 0, canvas.width * 0.4, canvas.height * 0.9).data.filter((_, index) => index % 4 == 0))"""
    page = visit(site.url)
    for name, canvas in [("door", page.locator("#picture")), ("file", page.locator("#events canvas"))]:
        button(page, name).click()
        wait_until(lambda canvas=canvas: canvas.evaluate(brightest) > 100)
        button(page, "Add privacy area").click()
        drag(page, (0.001, 0.001), (0.5, 0.999))
        saved(page)
        expect(canvas).not_to_have_attribute("width", "32")
        # The green of a box that is drawn over a thumbnail spills a little red, as a JPEG does.
        wait_until(lambda canvas=canvas: canvas.evaluate(brightest) < 100)
    still = cv2.imdecode(np.frombuffer(page.request.get(f"{site.url}media/still.jpg").body(), np.uint8), 0)
    assert still[:, :72].max() < 5 < still[:, 88:].min()


def test_a_zone_never_lands_on_the_camera_that_was_chosen_before(site, visit):
    page = visit(site.url)
    expect(button(page, "Add zone")).to_be_enabled()
    page.route("**/api/state?camera=file", lambda _route: None)  # The answer never comes.
    button(page, "file").click()
    expect(button(page, "Add zone")).to_be_disabled()
    expect(page.get_by_role("switch", name="Detection")).to_be_disabled()
    expect(page.locator("#area-list li")).to_have_count(0)


def test_while_the_daemon_is_away_nothing_looks_live_and_a_new_password_locks_nobody_out(daemon, visit, pacing_video):
    cameras = {"door": {"source": pacing_video, "zones": {"path": rectangle()}}}
    url = Site(daemon, cameras, web={"password": "the old one"}).url
    pages = [
        visit(url, device, http_credentials={"username": "me", "password": "the old one"})
        for device in ("desktop", "phone")
    ]
    for page in pages:
        press(button(page, "Add ignore area"))
        drag(page, (0.1, 0.1), (0.4, 0.6))
        expect(page.locator(".dot.moving")).to_be_visible()
        expect(page.locator("#labels .moving")).to_be_visible()
    daemon.stop()
    for page in pages:
        expect(page.locator("#warnings")).to_have_text("edgekde does not answer.")
        expect(page.locator(".moving, .online, .live, #boxes *")).to_have_count(0)
        expect(page.locator("#tuning :enabled, #zoning :enabled, #cameras :enabled, #save:enabled")).to_have_count(0)

    Site(daemon, cameras, urlsplit(url).port, web={"password": "the new one"})
    requests = []
    for page in pages:
        expect(page.locator("#warnings")).to_contain_text("The password has changed")
        page.on("request", lambda request: requests.append(request))
    owner = visit(url, http_credentials={"username": "me", "password": "the new one"})
    expect(owner.locator("#state")).to_have_text("Motion")
    assert requests == []
    # Another program goes on with the old password.
    for _ in range(MAX_WRONG_PASSWORDS + 1):
        assert pages[0].request.get(f"{url}media/still.jpg").status == 401
    assert owner.request.get(f"{url}media/still.jpg").status == 200
