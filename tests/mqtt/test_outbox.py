import json
import re
import resource
import shutil
import sqlite3
import subprocess
import sys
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
    return [json.loads(message.payload) for message in outbox.oldest(10_000)]


def saved(path, *texts):
    outbox = Outbox(path, 1000)
    for text in texts:
        outbox.add("t", json.dumps(text))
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
    outbox.add("t", json.dumps("prompt"))
    outbox.add("t", json.dumps("overdue"))
    clock.now_s = 1.9
    outbox.save()
    assert not list(path.parent.iterdir())
    outbox.acknowledge(1)
    outbox.add("t", json.dumps("recent"))
    clock.now_s = 2
    outbox.save()
    assert payloads(Outbox(path, 10)) == ["overdue"]
    outbox.acknowledge(2)
    outbox.save()
    assert not list(path.parent.iterdir())


def test_a_full_outbox_gives_up_updates_first_and_counts_each_loss(path, caplog):
    outbox = Outbox(path, 3)
    for text in ("new 1", "update", "update", "end 1", "new 2"):
        outbox.add("t", json.dumps(text), expendable=text == "update")
    assert (payloads(outbox), outbox.lost) == (["new 1", "end 1", "new 2"], 2)
    outbox.add("t", json.dumps("end 2"))
    assert (payloads(outbox), outbox.lost) == (["end 1", "new 2", "end 2"], 3)
    assert "lost so far: 3" in caplog.text


def test_a_full_disk_loses_nothing_once_it_has_room_again(path, caplog):
    saved(path, "before")
    outbox = Outbox(path, 10, clock := Clock())
    outbox.add("t", json.dumps("during"))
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


@pytest.mark.parametrize("reused", [False, True], ids=["pages in order", "pages reused"])
def test_a_file_that_is_cut_off_anywhere_gives_up_what_is_whole_and_nothing_else(path, reused, caplog):
    texts = [f"<{number} {'x' * 500} {number}>" for number in range(90)]
    outbox = saved(path, *texts[:60])
    if reused:
        for message in outbox.oldest(30):
            outbox.acknowledge(message.key)
        outbox.save()
    for text in texts[60:]:
        outbox.add("t", json.dumps(text))
    outbox.save(stopping=True)
    waiting, whole = payloads(outbox), path.read_bytes()

    for length in (*range(len(whole) - 100, 2 * 4096, -3001), len(whole) - 4096, len(whole) - 1):
        path.write_bytes(whole[:length])
        kept = payloads(opened := Outbox(path, 1000))
        # The table's root page, which is the second, may hold stale copies of rows that have moved.
        assert kept == [text for text in waiting if json.dumps(text).encode() in whole[2 * 4096 : length]], length
        opened.save()
        assert payloads(Outbox(path, 1000)) == kept
    assert "is damaged" in caplog.text


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_the_folder_is_synced_after_a_commit_so_that_a_power_cut_cannot_undo_it(path):
    program = "import sys, pathlib; from edgekde.mqtt import outbox_file as f; "
    program += "f.write_messages(pathlib.Path(sys.argv[1]), [f.Message(1, 't', '{}', False)], set())"
    command = ["strace", "-y", "-e", "trace=/^(unlink|unlinkat|fsync|fdatasync)$", sys.executable, "-c", program, path]
    calls = subprocess.run(command, capture_output=True, text=True).stderr
    if "unlink" not in calls and "ptrace" in calls.lower():
        pytest.skip("this machine allows no tracing")
    assert re.search(rf"unlink.*-journal.*\nf(data)?sync\(\d+<{re.escape(str(path.parent))}>", calls), calls


@settings(max_examples=50)
@given(st.lists(st.sampled_from(["add", "add", "acknowledge", "second", "stop", "kill"]), max_size=30))
def test_it_behaves_as_a_bounded_queue_through_stops_and_kills(actions):
    with tempfile.TemporaryDirectory() as folder:
        path, clock, limit = Path(folder, "outbox.sqlite"), Clock(), 4
        outbox, queue, on_disk = Outbox(path, limit, clock), [], []
        for number, action in enumerate(actions):
            if action == "add":
                outbox.add("t", json.dumps(str(number)))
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
