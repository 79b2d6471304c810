"""The history in the browser. The tests share one daemon, and fill its history themselves."""

import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import cv2
import pytest
from playwright.sync_api import expect

from edgekde.history import History, StoredFile
from edgekde.web.history import PAGE_SIZE
from tests.support.history import add_event
from tests.support.videos import card, drifting_texture, write_video
from tests.web.browsing import MARKUP, Site, button, fits_across, press

# The browser is in Tokyo, where this is 08:30 on the 6th.
START = datetime(2026, 3, 5, 23, 30, tzinfo=UTC)
PICTURE = cv2.imencode(".jpg", card(1280, 720))[1].tobytes()


@pytest.fixture(scope="module")
def site(shared_daemon, camera):
    return Site(shared_daemon, {"door": {"source": camera.url}}, history={"max_age_days": 36_500})


@pytest.fixture
def history(shared_daemon):
    folder = shared_daemon.state_dir / "test" / "history"
    shutil.rmtree(folder, ignore_errors=True)
    return History(folder)


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    """Five seconds of H.264."""
    return write_video(tmp_path_factory.mktemp("clips") / "clip.mp4", drifting_texture()).read_bytes()


@pytest.fixture
def open_history(site, visit):
    def open_history(device="desktop", day="2026-03-06"):
        page = visit(site.url, device, timezone_id="Asia/Tokyo")
        press(page.get_by_role("link", name="History"))
        page.get_by_label("Day", exact=True).fill(day)
        return page

    return open_history


def zone_far_from_midnight():
    """A time zone in which it is about noon, so that today does not end during a test."""
    return f"Etc/GMT{datetime.now(UTC).hour - 12:+d}"


def times(page):
    return page.locator("#kept strong")


def test_events_are_found_by_day_camera_zone_and_line(history, open_history):
    crossing = {"line": "gate", "direction": "in", "time": START.isoformat(), "object": 1}
    add_event(history, START, PICTURE, camera="door", zones=[MARKUP])
    add_event(history, START + timedelta(hours=2), camera="gone", crossings=[crossing] * 2)
    add_event(history, START - timedelta(days=9), camera="door")
    page = open_history()
    expect(times(page)).to_have_text(["10:30:00", "08:30:00"])
    expect(page.locator("#kept .chip")).to_have_text(["gate: 2 in", MARKUP])
    expect(page.locator("#kept img")).to_have_js_property("naturalWidth", 1280)
    for place, time in [(f"In {MARKUP}", "08:30:00"), ("Across gate", "10:30:00")]:
        page.get_by_label("Zone or line").select_option(label=place)
        expect(times(page)).to_have_text([time])
    page.get_by_label("Zone or line").select_option(label="Anywhere")
    page.get_by_label("Camera", exact=True).select_option("door")
    expect(times(page)).to_have_text(["08:30:00"])
    expect(button(page, "Later day with events")).to_be_disabled()
    button(page, "Earlier day with events").click()
    expect(page.get_by_label("Day", exact=True)).to_have_value("2026-02-25")
    expect(times(page)).to_have_count(1)
    button(page, "Today").click()
    expect(page.locator("#kept")).to_have_attribute("data-empty", "Nothing was kept on this day.")
    expect(times(page)).to_have_count(0)


def test_a_long_day_comes_in_pages_that_stay_as_new_events_arrive(history, open_history):
    for minute in range(PAGE_SIZE + 2):
        add_event(history, START + timedelta(minutes=minute))
    page = open_history()
    expect(times(page)).to_have_count(PAGE_SIZE)
    button(page, "Show older events").click()
    expect(times(page)).to_have_count(PAGE_SIZE + 2)
    add_event(history, START + timedelta(hours=5))
    expect(times(page)).to_have_count(PAGE_SIZE + 3)
    expect(button(page, "Show older events")).to_be_hidden()


@pytest.mark.parametrize("device", ["desktop", "phone"])
def test_a_clip_plays_seeks_downloads_and_is_deleted(history, open_history, clip, device):
    crossing = {"line": "gate", "direction": "out", "time": (START + timedelta(seconds=9)).isoformat(), "object": 1}
    event = add_event(history, START, PICTURE, [clip, clip], camera="door", crossings=[crossing])
    history.save_file(event.id, "clip", StoredFile(event.clips[1].path, START + timedelta(seconds=5), len(clip)))
    page = open_history(device)
    press(page.locator("#kept button"))
    video = page.locator("#clip")
    expect(video).to_have_js_property("videoWidth", 160)
    assert fits_across(page)
    video.evaluate("(video) => (video.currentTime = 4.8)")
    expect(page.locator("#download-clip")).to_have_text("Download part 2 of 2")
    press(page.get_by_role("button", name="Part 1"))
    video.evaluate(
        "(video) => video.addEventListener('seeked', () => (video.soughtTo = Math.floor(video.currentTime)))"
    )
    press(page.get_by_role("button", name="gate: out"))
    expect(video).to_have_js_property("soughtTo", 3)

    with page.expect_download() as download:
        press(page.locator("#download-clip"))
    assert download.value.suggested_filename == "door_2026-03-06_08-30-00_2.mp4"
    assert download.value.path().read_bytes() == clip

    press(button(page, "Delete"))
    press(button(page, "Keep"))
    assert history.get(event.id)
    press(button(page, "Delete"))
    press(page.locator("#question").get_by_role("button", name="Delete"))
    expect(times(page)).to_have_count(0)
    assert (history.get(event.id), event.picture.path.exists()) == (None, False)


def test_what_cannot_be_shown_is_explained(history, open_history):
    add_event(history, START, PICTURE, [b"not a video"])
    add_event(history, START + timedelta(hours=1), PICTURE)
    page = open_history()
    page.locator("#kept button", has_text="09:30").click()
    expect(page.locator("#player-note")).to_have_text("This event has no clip.")
    button(page, "Older event").click()
    expect(page.locator("#player-note")).to_contain_text("cannot play the clip")
    expect(page.locator("#still")).to_be_visible()
    page.keyboard.press("Escape")

    with closing(sqlite3.connect(history.index_path)) as index:
        index.execute("PRAGMA user_version = 999")
    expect(page.locator("#history-fault")).to_contain_text("was written by a newer edgekde")


def test_recording_is_switched_on_finds_its_disk_and_keeps_a_clip_that_seeks(daemon, visit, pacing_video):
    disk = daemon.folder / "disk"
    site = Site(daemon, {"door": {"source": pacing_video}}, history={"folder": disk / "history", "min_free_mb": 1})
    page = visit(f"{site.url}#history", timezone_id=zone_far_from_midnight())
    expect(page.locator("#recording-state")).to_have_text("Recording is off, so new events are not kept.")
    page.get_by_role("switch", name="Record door").click()
    expect(page.locator("#warnings")).to_contain_text("does not exist; mount its disk")
    disk.mkdir()
    expect(page.locator("#warnings")).to_be_hidden()
    site.ask("relearn", "door", {})  # Ends the event that began without a disk.
    page.locator("#kept button", has_text="Recording").first.click()
    expect(button(page, "Delete")).to_be_disabled()
    button(page, "Close").click()

    page.get_by_role("link", name="Live").click()
    page.get_by_role("switch", name="Record events and clips").click()
    page.get_by_role("link", name="History").click()
    expect(page.locator("#kept .live")).to_have_count(0)
    expect(page.locator("#kept img").first).to_have_js_property("naturalWidth", 320)
    page.locator("#kept button").first.click()
    video = page.locator("#clip")
    expect(video).to_have_js_property("videoWidth", 320)
    short_of_the_end_s = video.evaluate("""(video) => new Promise((resolve) => {
        video.pause();
        video.onseeked = () => resolve(video.duration - video.currentTime);
        video.currentTime = video.duration - 0.5;
    })""")
    assert short_of_the_end_s == pytest.approx(0.5, abs=0.1)
