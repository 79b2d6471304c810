"""The page in headless Chromium, on a real daemon and broker."""

import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from playwright.sync_api import expect

from tests.support.areas import rectangle
from tests.web.browsing import MARKUP, drag, fits_across

DOOR = "edgekde/test/door"


def test_a_zone_drawn_with_a_mouse_has_motion_also_after_a_restart(visit, broker, daemon, start_page, pacing_video):
    subscriber, zone = broker.subscribe(), f"{DOOR}/zones/{MARKUP}/motion"
    daemon.configure(broker, {"door": {"source": pacing_video}})
    page = visit(start_page())
    page.get_by_role("button", name="Add zone").click()
    for corner in [(0.1, 0.1), (0.9, 0.1), (0.9, 0.9), (0.1, 0.9)]:
        drag(page, corner)
    page.get_by_label("Name").fill(MARKUP)
    page.get_by_role("button", name="Save").click()
    subscriber.wait_for(zone, "ON")
    expect(page.locator("#labels .moving")).to_have_text(MARKUP)
    expect(page.locator("#boxes .motion").first).to_be_visible()
    expect(page.locator("#events li").first).to_contain_text(MARKUP)
    expect(page.locator("#events canvas").first).to_have_attribute("width", "320")
    page.get_by_label("Sensitivity").fill("0.6")
    subscriber.wait_for(f"{DOOR}/sensitivity/state", "0.6")

    daemon.stop()
    expect(page.locator("#state")).to_have_text("Not connected")
    since = len(subscriber.messages)
    page = visit(start_page())
    subscriber.wait_for(zone, "ON", since)
    expect(page.get_by_label("Sensitivity")).to_have_value("0.6")
    page.locator("#area-list button").click()
    page.get_by_role("button", name="Delete").click()
    subscriber.wait_for(zone, "", since)
    assert subscriber.texts(zone, since)[-2:] == ["OFF", ""]


def test_on_a_phone_with_a_password_a_finger_draws_and_reshapes(visit, broker, daemon, start_page, pacing_video):
    subscriber = broker.subscribe()
    cameras = {"fussy": {"source": pacing_video, "min_area": 0.5}, MARKUP: {"source": pacing_video, "off_delay_s": 0.5}}
    daemon.configure(broker, cameras, web={"password": "sésame: open"})
    page = visit(start_page(), "phone", http_credentials={"username": "me", "password": "sésame: open"})
    expect(page.locator("#boxes")).to_contain_text("too small")
    expect(page.locator("#ignored")).to_contain_text("Too smallLower min_area")
    page.get_by_role("button", name=MARKUP).tap()
    expect(page.locator("#state")).to_have_text("Motion")
    page.get_by_role("button", name="Add ignore area").tap()
    drag(page, (0.01, 0.01), (0.99, 0.5))
    drag(page, (0.99, 0.5), (0.99, 0.99))
    drag(page, (0.01, 0.5), (0.01, 0.99))
    expect(page.locator("#draft polygon")).to_have_attribute("points", "0,0 1,0 1,1 0,1")
    assert fits_across(page)
    since = len(subscriber.messages)
    page.get_by_role("button", name="Save").click()
    subscriber.wait_for(f"edgekde/test/{MARKUP}/motion", "OFF", since)
    page.get_by_role("switch", name="Detection").click()
    subscriber.wait_for(f"edgekde/test/{MARKUP}/status", "disabled")
    expect(page.locator("#curtain")).to_have_text("Detection is switched off.")


class OtherSite(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()


def test_another_site_can_neither_read_nor_drive_it(browser, visit, broker, daemon, start_page, quiet_video):
    daemon.configure(broker, {"door": {"source": quiet_video, "zones": {"path": rectangle()}}})
    url, page = start_page(), browser.new_page()
    with ThreadingHTTPServer(("127.0.0.1", 0), OtherSite) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{site.server_port}/")
        site.shutdown()
    attempts = """async (url) => {
        const got = (promise) => promise.then(() => true, () => false);
        const headers = {"X-Edgekde": "page"}, post = {method: "POST", body: '{"enabled": false}'};
        await got(fetch(url + "api/change", {...post, mode: "no-cors"}));
        const frame = document.body.appendChild(Object.assign(document.createElement("iframe"), {src: url}));
        await new Promise((resolve) => (frame.onload = resolve));
        return Promise.all([
            fetch(url + "api/state"),
            fetch(url + "api/state", {headers}),
            fetch(url + "api/change", {...post, headers}),
            Object.assign(new Image(), {src: url + "api/frame"}).decode(),
            fetch(url + "media/still.jpg"),
            Object.assign(new Image(), {src: url + "media/still.jpg"}).decode(),
        ].map(got));
    }"""
    assert page.evaluate(attempts, url) == [False] * 6
    assert page.frames[1].locator("#stage").count() == 0
    page.close()
    expect(visit(url).get_by_role("switch", name="Detection")).to_be_checked()
    assert not list(daemon.state_dir.rglob("overrides*"))


def test_a_blind_camera_and_a_deaf_broker_are_lasting_warnings(visit, stopped_broker, daemon, start_page, quiet_video):
    broker = stopped_broker.configure(access_list=True).start()
    # The detector's own tests show when a lens counts as covered. Here, a file's presence says so.
    program = f"""
import dataclasses, os, sys
from edgekde.cli import main
from edgekde.pipeline import Pipeline

def process(self, frame, process=Pipeline.process):
    covered = os.path.exists({str(cover := daemon.folder / "cover")!r})
    return dataclasses.replace(process(self, frame), view="covered" if covered else "clear")

Pipeline.process = process
sys.exit(main())
"""
    subscriber = broker.subscribe()
    daemon.configure(broker, {"door": {"source": quiet_video}})
    page = visit(start_page(command=(sys.executable, "-c", program)))
    expect(page.locator("#warnings")).to_be_hidden()
    cover.touch()
    expect(page.locator("#warnings")).to_have_text("The lens seems to be covered.")
    expect(page.locator("#state")).to_have_text("View covered")
    cover.unlink()
    expect(page.locator("#warnings")).to_be_hidden()
    subscriber.wait_until(lambda: subscriber.texts(f"{DOOR}/view") == ["clear", "covered", "clear"])
    assert "WARNING door: the view is covered" in daemon.log

    broker.set_access_list("topic read #")
    page.get_by_label("Sensitivity").fill("0.6")
    expect(page.locator("#warnings")).to_contain_text("The broker's access list denies publishing")
    broker.kill()
    expect(page.locator("#warnings")).to_contain_text("The broker cannot be reached")
    broker.set_access_list("topic readwrite #").start()
    expect(page.locator("#warnings")).to_be_hidden()
