"""The page in headless Chromium, as a mouse or a finger uses it."""

import json
import re
import urllib.request
from urllib.parse import urlencode

import numpy as np
from playwright.sync_api import expect

from tests.support.cameras import MjpegServer
from tests.support.daemon import toml
from tests.support.videos import card
from tests.support.waiting import PATIENCE_S, wait_until

MARKUP = "<img src=x onerror=alert(1)> é"
DESKTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 390, "height": 740}, "is_mobile": True, "has_touch": True}
LANDSCAPE = {**PHONE, "viewport": {"width": 740, "height": 340}}
DEVICES = {"desktop": DESKTOP, "phone": PHONE, "landscape": LANDSCAPE}


def quiet_camera():
    """A 4:3 camera that sees only its own noise. It is slow and small, so that it costs next to nothing."""
    noise = np.random.default_rng(0).integers(0, 4, (8, 120, 160, 1), np.uint8)
    return MjpegServer(card(160, 120) // 2 + 60 + noise, fps=5)


class Site:
    """A daemon that has no broker, and its page's own requests, as another browser would make them."""

    def __init__(self, daemon, cameras, port=0, **top):
        config = daemon.folder / "config.toml"
        config.write_text(toml({"state_dir": daemon.state_dir, "node": "test", **top, "cameras": cameras}), "utf-8")
        self.url = start_page(daemon, port)

    def ask(self, what, camera, body=None):
        data = None if body is None else json.dumps(body).encode()
        url = f"{self.url}api/{what}?{urlencode({'camera': camera})}"
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(urllib.request.Request(url, data, {"X-Edgekde": "1"}), timeout=PATIENCE_S) as answer:
            return json.load(answer)

    def state(self, camera="door"):
        return self.ask("state", camera)["camera"]

    def areas(self, camera="door", table="zones"):
        return {area["name"]: area["keys"] for area in self.state(camera)["areas"] if area["table"] == table}

    def edit(self, was, name=None, keys=None, camera="door", table="zones"):
        """Replaces the area named `was`. Without that it adds one, and without `name` it deletes."""
        before = was and {"name": was, "keys": self.areas(camera, table)[was]}
        self.ask("area", camera, {"table": table, "before": before, "after": name and {"name": name, "keys": keys}})


def start_page(daemon, port=0, **options):
    """Starts the configured daemon with its page, and gives the page's address."""
    since = len(daemon.log) if daemon.process else 0
    daemon.start("--config", daemon.folder / "config.toml", "--web", str(port), **options)
    return wait_until(lambda: re.search(r"page is at (\S+)\n", daemon.log[since:]), explain=lambda: daemon.log)[1]


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def press(target):
    """Taps it on a touch screen, and else clicks it."""
    (target.tap if target.page.has_touch else target.click)()


def spot(page, x, y):
    """Where a point of the picture is on the screen."""
    stage = page.locator("#stage").bounding_box()
    return stage["x"] + x * stage["width"], stage["y"] + y * stage["height"]


def middle(target):
    box = target.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def stroke(page, *path):
    """Presses at the first of these places on the screen, moves through the others, and lets go."""
    if page.has_touch:
        for number, (x, y) in enumerate(path):
            touch = {"type": "touchMove" if number else "touchStart", "touchPoints": [{"x": x, "y": y}]}
            page.devtools.send("Input.dispatchTouchEvent", touch)
        page.devtools.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    else:
        page.mouse.move(*path[0])
        page.mouse.down()
        for place in path[1:]:
            page.mouse.move(*place)
        page.mouse.up()


def drag(page, *points):
    """Like `stroke`, through points of the picture."""
    stroke(page, *(spot(page, *point) for point in points))


def corners(page):
    return page.locator("#handles button")


def saved(page):
    press(button(page, "Save"))
    expect(page.locator("#editor")).to_be_hidden()


def fits_across(page):
    """Whether no control lies beyond the sides of the screen."""
    return page.evaluate(
        """(width) => [...document.querySelectorAll("button:not(.handle), input, select, a, video")]
            .map((control) => control.getBoundingClientRect()).every(({left, right}) => left >= 0 && right <= width)""",
        page.viewport_size["width"],
    )
