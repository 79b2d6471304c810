import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from edgekde.history import History, HistoryError
from edgekde.types import InputError
from tests.support.history import add_event

NOON = datetime(2026, 3, 28, 12, tzinfo=UTC)


@pytest.fixture
def history(tmp_path):
    return History(tmp_path / "my history?")


def test_a_history_that_was_never_written_is_empty_and_stays_unwritten(history):
    assert (history.events(), history.cameras(), history.get("a")) == ([], [], None)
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
        history.cameras()
