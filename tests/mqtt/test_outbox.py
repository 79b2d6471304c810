import resource
import sqlite3
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgekde.mqtt.outbox import Outbox


class Clock:
    now_s = 0.0

    def __call__(self):
        return self.now_s


@pytest.fixture
def path(tmp_path):
    return tmp_path / "outbox.sqlite"


def payloads(outbox):
    return [message.payload for message in outbox.oldest(10_000)]


def saved(path, *texts):
    outbox = Outbox(path, 1000)
    for text in texts:
        outbox.add("t", text)
    outbox.save(stopping=True)
    return outbox


@contextmanager
def full_disk():
    """No file may grow, which binds root too. Python ignores the signal that comes with it."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_only_what_is_unacknowledged_after_two_seconds_is_written(path):
    outbox = Outbox(path, 10, clock := Clock())
    outbox.add("t", "prompt")
    outbox.add("t", "overdue")
    clock.now_s = 1.9
    outbox.save()
    assert not list(path.parent.iterdir())
    outbox.acknowledge(1)
    outbox.add("t", "recent")
    clock.now_s = 2
    outbox.save()
    assert payloads(Outbox(path, 10)) == ["overdue"]
    outbox.acknowledge(2)
    outbox.save()
    assert not list(path.parent.iterdir())


def test_a_full_outbox_gives_up_updates_first_and_counts_each_loss(path, caplog):
    outbox = Outbox(path, 3)
    for text in ("new 1", "update", "update", "end 1", "new 2"):
        outbox.add("t", text, expendable=text == "update")
    assert (payloads(outbox), outbox.lost) == (["new 1", "end 1", "new 2"], 2)
    outbox.add("t", "end 2")
    assert (payloads(outbox), outbox.lost) == (["end 1", "new 2", "end 2"], 3)
    assert "lost so far: 3" in caplog.text


def test_a_full_disk_loses_nothing_once_it_has_room_again(path, caplog):
    saved(path, "before")
    outbox = Outbox(path, 10, clock := Clock())
    outbox.add("t", "during")
    clock.now_s = 3
    with full_disk():
        outbox.save()
    assert "events wait in memory only" in caplog.text
    assert payloads(Outbox(path, 10)) == ["before"]
    clock.now_s = 10
    outbox.save()
    assert (payloads(Outbox(path, 10)), outbox.lost) == (["before", "during"], 0)


def test_what_cannot_be_written_at_a_stop_is_counted_and_logged(path, caplog):
    with full_disk():
        outbox = saved(path, "a", "b")
    assert outbox.lost == 2
    assert "2 event messages are lost" in caplog.text
    assert payloads(saved(path, "c")) == payloads(Outbox(path, 10)) == ["c"]


def test_a_newer_format_is_left_as_it_is(path, caplog):
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 2")
    before = path.read_bytes()
    assert payloads(saved(path, "a")) == ["a"]
    assert path.read_bytes() == before
    assert "a newer edgekde wrote it" in caplog.text


def test_a_damaged_file_is_set_aside(path, caplog):
    path.write_bytes(b"not a database" * 100)
    saved(path, "a")
    assert payloads(Outbox(path, 10)) == ["a"]
    assert path.with_suffix(".damaged").read_bytes().startswith(b"not a database")
    assert "is damaged" in caplog.text


def test_damage_anywhere_in_the_file_never_stops_new_messages(path):
    saved(path, *(f"message {n}" for n in range(20)))
    whole = path.read_bytes()
    for offset in (n for n in range(0, len(whole), 7) if any(whole[n : n + 3])):
        path.write_bytes(whole[:offset] + b"\xff#\x00" + whole[offset + 3 :])
        outbox = saved(path, "new")
        assert payloads(outbox)[-1] == "new"
        assert all("#" not in message.topic for message in outbox.oldest(100))


@settings(max_examples=50)
@given(st.lists(st.sampled_from(["add", "add", "acknowledge", "second", "stop", "kill"]), max_size=30))
def test_it_behaves_as_a_bounded_queue_through_stops_and_kills(actions):
    with tempfile.TemporaryDirectory() as folder:
        path, clock, limit = Path(folder, "outbox.sqlite"), Clock(), 4
        outbox, queue, on_disk = Outbox(path, limit, clock), [], []
        for number, action in enumerate(actions):
            if action == "add":
                outbox.add("t", str(number))
                queue = [*queue, (str(number), clock.now_s)][-limit:]
            elif action == "acknowledge" and queue:
                outbox.acknowledge(outbox.oldest(1)[0].key)
                queue = queue[1:]
            elif action in ("second", "stop"):
                clock.now_s += 1
                outbox.save(stopping=action == "stop")
                on_disk = [(text, -9) for text, at_s in queue if action == "stop" or at_s <= clock.now_s - 2]
            if action in ("stop", "kill"):
                outbox, queue = Outbox(path, limit, clock), on_disk
            assert payloads(outbox) == [text for text, _ in queue]
