import json
import sqlite3
import time
from contextlib import closing
from datetime import date, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pytest

from edgekde.history import Day, History, HistoryError
from edgekde.types import InputError
from tests.support.history import add_event, event_details

NOON = datetime(2026, 3, 28, 12, tzinfo=timezone.utc)


@pytest.fixture
def history(tmp_path):
    return History(tmp_path / "my history?")


def test_a_history_that_was_never_written_is_empty_and_stays_unwritten(history):
    assert (history.events(), history.days(), history.cameras(), history.get("a")) == ([], [], [], None)
    assert not history.delete("a")
    assert not history.folder.exists()


def test_events_are_filtered_by_camera_zone_and_line(history):
    gate = add_event(history, NOON, zones=['the "gate".é'])
    back = add_event(history, NOON + timedelta(hours=1), camera="back", crossings=[{"line": "road"}])
    assert history.events() == [back, gate]
    assert history.events(camera="back") == history.events(line="road") == history.events(back.start) == [back]
    assert history.events(zone='the "gate".é') == history.events(until=back.start) == [gate]
    assert history.cameras() == ["back", "front"]


@pytest.mark.parametrize("oldest_first", [False, True])
def test_pages_hold_each_event_once_even_if_some_start_together_or_are_deleted(history, oldest_first):
    added = [add_event(history, NOON + timedelta(seconds=index // 3)) for index in range(8)]
    listed, after = [], None
    while page := history.events(after=after, limit=2, oldest_first=oldest_first):
        listed += page
        after = page[-1].cursor
        history.delete(page[-1].id)
    assert listed == sorted(added, key=lambda event: (event.start, event.id), reverse=not oldest_first)
    with pytest.raises(InputError, match="not a place"):
        history.events(after="9" * 30)


def test_days_are_those_of_the_viewer_also_when_the_clocks_change(history):
    berlin = ZoneInfo("Europe/Berlin")
    first, last = (add_event(history, datetime(2026, 3, 29, hour, 30, tzinfo=berlin)) for hour in (0, 23))
    add_event(history, datetime(2026, 3, 30, 0, 10, tzinfo=berlin), camera="back")
    assert history.days(berlin) == [Day(date(2026, 3, 30), 1), Day(date(2026, 3, 29), 2)]
    assert history.days(timezone.utc) == [Day(date(2026, 3, 29), 2), Day(date(2026, 3, 28), 1)]
    assert history.days(berlin, "back") == [Day(date(2026, 3, 30), 1)]
    assert history.events_on(date(2026, 3, 29), berlin) == [last, first]


def test_deleting_takes_the_events_own_files_and_no_others(history):
    event = add_event(history, NOON, picture=b"jpeg", clips=[b"part"] * 11)
    assert [clip.path.stem.rpartition("-")[2] for clip in event.clips] == [str(number) for number in range(1, 12)]
    (theirs := event.picture.path.with_name("holiday.mp4")).write_bytes(b"theirs")
    before = history.size_bytes()
    assert history.delete(event.id)
    assert history.size_bytes() == before - 48 == history.index_path.stat().st_size
    assert list(theirs.parent.iterdir()) == [theirs]
    with pytest.raises(InputError, match="still being recorded"):
        history.delete(add_event(history, NOON, type="new").id)


def test_an_index_that_is_damaged_or_newer_is_named_and_left_alone(history):
    add_event(history, NOON)
    with closing(sqlite3.connect(history.index_path)) as database:
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(HistoryError, match="newer edgekde"):
        add_event(history, NOON)
    history.index_path.write_bytes(b"rubbish" * 100)
    with pytest.raises(HistoryError, match="is damaged"):
        history.days()


def test_a_day_opens_quickly_among_100_000_events(history):
    add_event(history, NOON)
    details, noon_ms = json.dumps(event_details(NOON)), round(NOON.timestamp() * 1000)
    rows = ((f"{n:016x}", f"camera {n % 4}", noon_ms - n * 26_000, False, details) for n in range(100_000))
    with closing(sqlite3.connect(history.index_path)) as database, database:
        database.executemany("INSERT INTO events VALUES (?, ?, ?, ?, ?)", rows)
    # Processor time, since other work on the host would count in the time by the clock.
    began_s = time.process_time()
    days, cameras = history.days(), history.cameras()
    page = history.events_on(days[20].day, camera=cameras[1])
    assert history.open_events() == []
    spent_s = time.process_time() - began_s
    assert (sum(day.events for day in days), len(page)) == (100_001, 100)
    assert spent_s < 0.2
    history.index_path.unlink()
