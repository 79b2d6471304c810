"""Compares what a board's subscriber believes with what is true."""

import math
import re
import time
from collections import Counter
from typing import NamedTuple

from tools.soaking.board import Board
from tools.soaking.faults import CAMERAS

BASE = "edgekde/soak"
# The daemon retries the broker, and a denied topic, within 5 s. Until then a subscriber's picture may be old.
RECONNECT_S = 8
# An open event sends a message each second, or ends within the off delay or the camera's timeout.
STALE_S = 10
BLIND_S = 40
# The documented 2 s, and 0.6 s for the outbox's turn to save and for ours to read the log.
KILL_LOSS_S = 2.6
_LOG_LAG_S = 0.5  # an ON can arrive before the line about its event has been read from the log
_GIVES_NOTHING = ("camera silent", "camera killed")
_SEES_NOTHING = ("picture frozen", "lens covered", *_GIVES_NOTHING)


class Made(NamedTuple):
    """An event message that the daemon's log names, and when we read that line."""

    camera: str
    id: str
    seq: int
    type: str
    at_s: float


class Witness:
    """Call `look` several times a second. `stale` and `blind` gather the cameras that were wrongly believed.

    `noticed_s` has, for each frozen picture or covered lens, how long the subscriber took to learn of it.
    """

    def __init__(self, board: Board) -> None:
        self.board = board
        self.latest, self.made = {}, []
        self.stale, self.blind, self.noticed_s = set(), set(), {}
        self.looks = self.judged_looks = 0
        self._messages_read = self._log_read = 0
        self._counts = Counter()
        self._doubted_at_s = dict.fromkeys(CAMERAS, 0.0)

    def text(self, leaf: str) -> str | None:
        return self.latest[leaf].text if leaf in self.latest else None

    def look(self) -> None:
        self._read_log()
        for message in self.board.subscriber.messages[self._messages_read :]:
            self.latest[message.topic.removeprefix(f"{BASE}/")] = message
            self._messages_read += 1
        is_current = self._is_current()
        self.looks += 1
        self.judged_looks += is_current
        for name in CAMERAS:
            self._judge(name, is_current)

    def _is_current(self) -> bool:
        """No daemon can correct what a broker holds while that broker is away or denies it."""
        if self.board.fault_of("broker")[0] not in (None, "broker denies events"):
            return False
        kind, mended_s = self.board.broker_mended
        stats = self.latest.get("stats")
        # A daemon that is killed before it has found its broker again leaves no will, so only its successor can.
        killed_s = max(self.board.kills_s, default=-math.inf)
        if mended_s and -math.inf < killed_s < mended_s + RECONNECT_S and not (stats and stats.at_s > killed_s + 1):
            return False
        is_back = "denies" not in kind and stats is not None and stats.at_s > mended_s + 2
        return is_back or time.monotonic() > mended_s + RECONNECT_S

    def _judge(self, name: str, is_current: bool) -> None:
        board, now_s = self.board, time.monotonic()
        kind, lasted_s = board.fault_of(name)
        is_online = self.text("available") == self.text(f"{name}/status") == "online"
        view = self.text(f"{name}/view")
        if not is_online or view != "clear":
            self._doubted_at_s[name] = now_s
        if kind in ("picture frozen", "lens covered") and view != "clear":
            self.noticed_s.setdefault((kind, name, board.faults[name][1]), lasted_s)
        if not (is_current and is_online):
            return
        trusted_s = now_s - max(self._doubted_at_s[name], board.started_s)
        if kind in _SEES_NOTHING and min(lasted_s, trusted_s) >= BLIND_S:
            self.blind.add((name, kind, board.faults[name][1]))
        if self.text(f"{name}/motion") == "ON" and now_s > self.latest[f"{name}/motion"].at_s + _LOG_LAG_S:
            # The log, since a denying broker holds back the messages of an event that is truly open.
            made_s = next((made.at_s for made in reversed(self.made) if made.camera == name), 0)
            blind_s = min(lasted_s, now_s - board.started_s)
            limit_s = STALE_S if kind in _GIVES_NOTHING else BLIND_S
            if now_s - made_s > STALE_S or (kind in _SEES_NOTHING and blind_s > limit_s):
                self.stale.add((name, self.latest[f"{name}/motion"].at_s))

    def _read_log(self) -> None:
        with (self.board.daemon.folder / "log").open("rb") as log:
            log.seek(self._log_read)
            lines = log.read().rpartition(b"\n")[0]
        self._log_read += len(lines)
        for camera, event_id, kind in re.findall(r"DEBUG (\w+): event (\w+), (\w+)", lines.decode()):
            self.made.append(Made(camera, event_id, self._counts[event_id], kind, time.monotonic()))
            self._counts[event_id] += 1


class Delivery(NamedTuple):
    """`forgiven` were made just before a kill. `unended` are the events that had no end and were not cut by a kill."""

    lost: list[Made]
    forgiven: list[Made]
    unended: list[Made]
    in_order: bool


def judge_delivery(made: list[Made], events: list[dict], kills_s: list[float]) -> Delivery:
    """`events` are the messages that the subscriber received, in order and without duplicates."""
    places = {(event["id"], event["seq"]): place for place, event in enumerate(events)}
    missing = [each for each in made if (each.id, each.seq) not in places]
    forgiven = [each for each in missing if _kill_follows(each, kills_s, KILL_LOSS_S)]
    last_of_each = {each.id: each for each in made}.values()
    unended = [each for each in last_of_each if each.type != "end" and not _kill_follows(each, kills_s, STALE_S)]
    arrivals = (
        [places[each.id, each.seq] for each in made if each.camera == camera and (each.id, each.seq) in places]
        for camera in {each.camera for each in made}
    )
    in_order = all(order == sorted(order) for order in arrivals)
    return Delivery([each for each in missing if each not in forgiven], forgiven, unended, in_order)


def _kill_follows(made: Made, kills_s: list[float], within_s: float) -> bool:
    # A daemon's last lines are read just after its death, and before the next daemon can have made an event.
    return any(-1 <= kill_s - made.at_s <= within_s for kill_s in kills_s)
