"""What recording costs a quiet camera, and how a large history affects the page and the start."""

import json
import re
import sqlite3
import time
import urllib.request
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

from edgekde.evaluation.live_cost import cpu_s
from edgekde.history import History
from edgekde.types import Size
from edgekde.web.guard import PAGE_HEADER
from tests.support.history import add_event, event_details
from tools.benchmark.daemon import running
from tools.benchmark.inputs import header, row, video

_WATCH_S = 30
_EVENTS, _EVENT_STEP_MS = 100_000, 25_000  # which fills 29 days, and so stays within the default age


def history(folder: Path) -> None:
    path = video(folder, Size(640, 360), 0)
    with running(path, 1) as plain, running(path, 1, record=True) as recording:
        sides = plain.processes, recording.processes
        before = [cpu_s(side) for side in sides]
        time.sleep(_WATCH_S)
        off, on = ((cpu_s(side) - start) / _WATCH_S for side, start in zip(sides, before, strict=True))
    header("CPU, quiet", "With `record`", "More")
    row(f"{off:.2%}", f"{on:.2%}", f"{on / off - 1:.0%}")
    print()
    header("Events stored", "`online` after", "A day opens in")
    for count in (1, _EVENTS):
        top = {"web": {"enabled": True, "port": 0}, "history": {"folder": _filled(folder / f"history-{count}", count)}}
        with running(path, 1, top, record=True) as bench:
            opens_s = _open_yesterday(re.search(r"http://\S+", bench.daemon.log)[0])
            row(f"{count:,}", f"{bench.online_s:.2f} s", f"{1000 * opens_s:.0f} ms")


def _filled(folder: Path, count: int) -> Path:
    folder.mkdir()
    now, history = datetime.now(UTC), History(folder)
    add_event(history, now)
    details, now_ms = json.dumps(event_details(now)), round(1000 * now.timestamp())
    rows = ((f"{n:016x}", f"c{n % 4}", now_ms - n * _EVENT_STEP_MS, False, details) for n in range(1, count))
    with closing(sqlite3.connect(history.index_path)) as database, database:
        database.executemany("INSERT INTO events VALUES (?, ?, ?, ?, ?)", rows)
    return folder


def _open_yesterday(url: str) -> float:
    since, until = (round(1000 * (datetime.now() - timedelta(days)).timestamp()) for days in (2, 1))
    address = f"{url}api/history?since={since}&until={until}&neighbours=true"
    opener, began_s = urllib.request.build_opener(urllib.request.ProxyHandler({})), time.monotonic()
    with opener.open(urllib.request.Request(address, headers={PAGE_HEADER: "1"})) as answer:
        answer.read()
    return time.monotonic() - began_s
