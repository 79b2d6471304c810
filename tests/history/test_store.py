import os
import threading
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from edgekde.history import History, HistoryError
from edgekde.history import store as store_module
from edgekde.history.settings import HistorySettings
from edgekde.history.store import Store
from tests.support.history import add_event, event_details
from tests.support.waiting import wait_until

NOW = datetime.now(UTC)
MB = 1_000_000


@pytest.fixture
def history(tmp_path):
    return History(tmp_path / "history")


def used_bytes(history):
    return sum(path.stat().st_size for path in history.folder.rglob("*") if path.is_file())


@pytest.fixture
def disk(history, monkeypatch):
    """A disk that holds only the history, and whose size can be set."""
    disk = SimpleNamespace(size_bytes=1000 * MB)
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=disk.size_bytes - used_bytes(history)))
    return disk


def old_events(history, count):
    return [add_event(history, NOW - timedelta(days=count - day), clips=[bytes(MB)]) for day in range(count)]


def record(store, parts, after_each_write=lambda: None):
    """Parts of half a megabyte. The event is left open."""
    store.save_event(details := event_details(NOW, type="new"))
    for number in range(parts):
        file = store.new_clip_file(details["id"], store.history.folder / f"day/{number:02}.mp4", NOW)
        for offset in range(0, MB // 2, MB // 20):
            file.write(offset, bytes(MB // 20))
            after_each_write()
        file.close()
    return details


def test_nothing_is_written_while_no_camera_records(history):
    Store(history, HistorySettings()).tidy(recording=False)
    assert not history.folder.exists()


def test_old_events_go_even_while_no_camera_records_and_other_files_stay(history, disk):
    first, *kept = old_events(history, 3)
    (theirs := first.clips[0].path.with_name("theirs.mp4")).touch()
    Store(history, HistorySettings(max_age_days=2.5)).tidy(recording=False)
    assert history.events(oldest_first=True) == kept
    assert list(theirs.parent.iterdir()) == [theirs]


@pytest.mark.parametrize("limits", [{"max_size_mb": 4}, {"min_free_mb": 996}])
def test_the_limits_hold_at_every_write_and_an_endless_event_loses_its_oldest_parts(history, disk, limits):
    old_events(history, 3)
    sizes = []
    details = record(Store(history, HistorySettings(**limits)), 12, lambda: sizes.append(used_bytes(history)))
    assert 3.4 * MB < max(sizes) <= 4 * MB
    (event,) = history.events()
    assert (event.id, event.clips[-1].path.name, len(event.clips)) == (details["id"], "11.mp4", 7)
    assert history.size_bytes() == used_bytes(history)


def test_a_disk_that_something_else_has_filled_is_reported_and_costs_no_old_event(history, disk):
    kept, store = old_events(history, 2), Store(history, HistorySettings())
    disk.size_bytes = 100 * MB
    with pytest.raises(HistoryError):
        record(store, 1)
    assert "too full to keep 500 MB free" in store.problem
    assert history.events(oldest_first=True) == kept
    disk.size_bytes = 1000 * MB
    store.tidy(recording=True)
    assert store.problem is None


def test_a_disk_that_hangs_is_reported(history, disk, monkeypatch):
    store, answered = Store(history, HistorySettings()), threading.Event()
    monkeypatch.setattr(os, "fsync", lambda _: answered.wait())
    monkeypatch.setattr(store_module, "_SLOW_S", 0.05)
    (thread := threading.Thread(target=record, args=(store, 1))).start()
    try:
        wait_until(lambda: "has not answered" in (store.problem or ""))
    finally:
        answered.set()
        thread.join()
    assert store.problem is None


def test_only_the_next_owner_of_the_folder_closes_an_open_event_and_corrects_its_sizes(history, disk):
    store, successor = (Store(history, HistorySettings()) for _ in range(2))
    details = record(store, 0)
    store.new_clip_file(details["id"], history.folder / "day/unfinished.mp4", NOW).write(0, bytes(500))
    store.new_clip_file(details["id"], history.folder / "day/empty.mp4", NOW)
    store.tidy(recording=True)
    with pytest.raises(HistoryError, match="another edgekde"):
        successor.tidy(recording=True)
    assert history.open_events()
    store.release()
    with pytest.raises(HistoryError, match="has stopped"):
        store.tidy(recording=True)
    successor.tidy(recording=False)
    (event,) = history.events()
    assert (event.is_open, event.details["end"], event.details["reason"]) == (False, details["end"], "stopped")
    assert [(clip.path.name, clip.size_bytes) for clip in event.clips] == [("unfinished.mp4", 500)]


def test_a_damaged_index_is_set_aside_and_recording_goes_on(history, disk):
    (event,), store = old_events(history, 1), Store(history, HistorySettings())
    history.index_path.write_bytes(b"rubbish" * 100)
    with pytest.raises(HistoryError):
        store.tidy(recording=True)
    record(store, 1)
    assert (len(history.events()), len(list(history.folder.glob("history.damaged*")))) == (1, 1)
    assert event.clips[0].path.exists()


def test_a_clip_that_a_full_disk_kept_out_of_the_index_still_counts(history, disk, monkeypatch):
    def refuse(*_):
        raise HistoryError("the disk is full")

    store, sizes = Store(history, HistorySettings(max_size_mb=3)), []
    store.save_event(details := event_details(NOW - timedelta(hours=1), type="new"))
    file = store.new_clip_file(details["id"], history.folder / "day/first.mp4", NOW)
    file.write(0, bytes(2 * MB))
    with monkeypatch.context() as full:
        full.setattr(history, "save_file", refuse)
        with pytest.raises(HistoryError):
            file.close()
    store.save_event(details | {"type": "end"})
    record(store, 4, lambda: sizes.append(used_bytes(history)))
    assert max(sizes) <= 3 * MB


def test_a_clip_that_a_kill_left_open_counts_before_anything_new_is_written(history, disk):
    killed, sizes = Store(history, HistorySettings(max_size_mb=3)), []
    killed.save_event(details := event_details(NOW - timedelta(hours=1), type="new"))
    killed.new_clip_file(details["id"], history.folder / "day/first.mp4", NOW).write(0, bytes(2 * MB))
    killed.release()
    record(Store(history, HistorySettings(max_size_mb=3)), 4, lambda: sizes.append(used_bytes(history)))
    assert max(sizes) <= 3 * MB
