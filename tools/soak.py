#!/usr/bin/env python3
"""Runs the daemon on four RTSP cameras through seeded faults, and judges it by what a subscriber received.

Run tools/test once first, then: .venv/bin/python tools/soak.py
"""

import argparse
import random
import statistics
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

import psutil

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.support.broker import Broker, assert_whole
from tests.support.daemon import DaemonProcess, SteppedClock
from tests.support.rtsp import RtspServer
from tests.support.scenes import write_passing

CAMERAS = ("north", "east", "south", "west")
BASE = "edgekde/soak"
TICK_S = 0.25
# For each target, its faults and the range of their lengths in seconds. The longest outlast the MQTT keep-alive.
CAMERA_FAULTS = {"camera frozen": (2, 20), "camera killed": (1, 15), "decoder killed": (0, 0)}
FAULTS = {
    **dict.fromkeys(CAMERAS, CAMERA_FAULTS),
    "broker": {"broker stopped": (1, 20), "broker frozen": (2, 35), "broker crashed": (1, 10)},
    "clock": {"clock stepped": (0, 0)},
}
CLOCK_OFFSETS_S = (0, -10, 10, -3600, 90 * 86_400)
REST_S = 3
# The daemon retries the broker every 5 s at most; until it is back, a subscriber's picture may be old.
RECONNECT_S = 8
# An open event sends a message each second, or ends within the off delay or the camera's timeout.
STALE_S = 10
RECOVERY_S = 15
# Caches fill in the first half, so growth in the second half is what would go on for months.
MAX_GROWTH_MB, MAX_LATE_GROWTH_MB = 10, 2


class Fault(NamedTuple):
    at_s: float
    until_s: float
    target: str
    kind: str


class Usage(NamedTuple):
    rss_mb: float
    total_pss_mb: float
    threads: float
    descriptors: float


def plan(rng: random.Random, count: int, duration_s: float) -> list[Fault]:
    """Faults overlap, but never on one target."""
    faults, free_at_s = [], dict.fromkeys(FAULTS, 0.0)
    for at_s in sorted(rng.uniform(0, duration_s) for _ in range(count)):
        at_s = max(at_s, min(free_at_s.values()))
        free = [target for target in FAULTS if free_at_s[target] <= at_s]
        (target,) = rng.choices(free, [3 if target == "broker" else 1 for target in free])
        kind = rng.choice(list(FAULTS[target]))
        faults.append(Fault(at_s, at_s + rng.uniform(*FAULTS[target][kind]), target, kind))
        free_at_s[target] = faults[-1].until_s + REST_S
    return faults


class Soak:
    def __init__(self, stack: ExitStack, folder: Path, seed: int) -> None:
        self.rng = random.Random(seed)
        self.done, self.stale, self.recoveries_s = Counter(), set(), []
        self.down_since_s, self.broker_back_s = {}, 0.0
        self.latest, self.read = {}, 0
        self.broker = stack.enter_context(Broker(folder / "broker")).configure(persistent=True).start()
        self.subscriber = self.broker.subscribe(lasting=True)
        # Mosquitto saves as it stops, so from here on a crash cannot make it forget the subscriber.
        self.broker.stop()
        self.broker.start()
        videos = (write_passing(folder / f"{name}.mp4", 5 + n, 10 + n) for n, name in enumerate(CAMERAS))
        self.cameras = {name: stack.enter_context(RtspServer(next(videos))) for name in CAMERAS}
        self.clock = SteppedClock(folder)
        cameras = {name: {"source": camera.url, "off_delay_s": 2} for name, camera in self.cameras.items()}
        self.daemon = stack.enter_context(DaemonProcess(folder / "board"))
        self.daemon.configure(self.broker, cameras, {"stats_interval_s": 1}, node="soak").start(env=self.clock.env)

    def endure(self, count: int, duration_s: float) -> None:
        faults, began_s = plan(self.rng, count, duration_s), time.monotonic()
        actions = [(f.at_s, self.harm, f) for f in faults] + [(f.until_s, self.mend, f) for f in faults]
        for at_s, act, fault in sorted(actions, key=lambda action: action[0]):
            self.watch(began_s + at_s - time.monotonic())
            act(fault)
        mended_s = time.monotonic()
        self.watch(RECOVERY_S, until=lambda: time.monotonic() > mended_s + 2 and self.all_are("online", mended_s + 1))
        self.recoveries_s.append(time.monotonic() - mended_s)
        self.watch(began_s + duration_s - time.monotonic())

    def harm(self, fault: Fault) -> None:
        self.done[fault.kind] += 1
        self.down_since_s[fault.target] = time.monotonic()
        print(f"{self.done.total():4} {fault.kind} ({fault.target}), {fault.until_s - fault.at_s:.0f} s", flush=True)
        match fault.kind:
            case "camera frozen":
                self.cameras[fault.target].freeze()
            case "camera killed":
                self.cameras[fault.target].kill()
            case "decoder killed":
                self.kill_decoder(fault.target)
            case "broker stopped":
                self.broker.stop()
            case "broker frozen" | "broker crashed":
                self.broker.freeze()
            case "clock stepped":
                self.clock.set(self.rng.choice(CLOCK_OFFSETS_S))

    def mend(self, fault: Fault) -> None:
        match fault.kind:
            case "camera frozen":
                self.cameras[fault.target].thaw()
            case "camera killed":
                self.cameras[fault.target].start()
            case "broker stopped":
                self.broker.start()
            case "broker frozen":
                self.broker.thaw()
            case "broker crashed":
                self.broker.kill()
                self.broker.start()
        del self.down_since_s[fault.target]
        if fault.target == "broker":
            self.broker_back_s = time.monotonic()

    def kill_decoder(self, name: str) -> None:
        for child in self.daemon.children:
            with suppress(psutil.Error):
                if any(link.raddr and link.raddr.port == self.cameras[name].port for link in child.net_connections()):
                    child.kill()
                    return
        self.done["decoder killed"] -= 1  # It was between two attempts, so this was no fault.

    def watch(self, duration_s: float, until=lambda: False) -> None:
        """Let time pass, looking for an ON that should not be believed."""
        deadline_s = time.monotonic() + duration_s
        while (now_s := time.monotonic()) < deadline_s and not until():
            if self.daemon.process.poll() is not None:
                sys.exit(f"FAILED: the daemon ended\n{self.daemon.log}")
            time.sleep(min(TICK_S, deadline_s - now_s))
            for message in self.subscriber.messages[self.read :]:
                self.latest[message.topic.removeprefix(f"{BASE}/")] = message
                self.read += 1
            if "broker" in self.down_since_s or now_s < self.broker_back_s + RECONNECT_S:
                continue
            for name in CAMERAS:
                if (motion := self.latest.get(f"{name}/motion")) and motion.text == "ON":
                    heard_s = max(motion.at_s, self.latest.get(f"{name}/events", motion).at_s)
                    if now_s - min(heard_s, self.down_since_s.get(name, now_s)) > STALE_S:
                        self.stale.add((name, motion.at_s))

    def all_are(self, status: str, since_s: float) -> bool:
        stats = self.latest.get("stats")
        if not stats or stats.at_s < since_s or stats.json["events_waiting"]:
            return False
        return all(self.latest[f"{name}/status"].text == status for name in CAMERAS)

    def measure(self) -> Usage:
        """With nothing at fault, so that one measurement compares with another."""
        since_s = time.monotonic()
        self.watch(60, until=lambda: self.all_are("online", since_s))
        daemon, samples = psutil.Process(self.daemon.process.pid), []
        for _ in range(5):
            self.watch(1)
            total_mb = self.latest["stats"].json["memory_mb"] or 0
            samples.append((daemon.memory_info().rss / 1e6, total_mb, daemon.num_threads(), daemon.num_fds()))
        return Usage(*map(statistics.median, zip(*samples, strict=True)))

    def finish(self) -> dict:
        """The daemon's own last count, taken once no event can begin."""
        for camera in self.cameras.values():
            camera.kill()
        since_s = time.monotonic() + 3
        self.watch(30, until=lambda: self.all_are("offline", since_s))
        self.daemon.stop()
        self.subscriber.catch_up()
        return self.latest["stats"].json


def judge(soak: Soak, stats: dict, usage: list[Usage]) -> list[str]:
    events, (first, middle, last) = soak.subscriber.events(), usage
    detected = sum(camera["events"] for camera in stats["cameras"].values())
    received = sum(event["type"] == "end" for event in events)
    duplicates = len(soak.subscriber.on("+/+/+/events")) - len(events)
    print(f"\nfaults: {soak.done.total()} ({', '.join(f'{n} {kind}' for kind, n in sorted(soak.done.items()))})")
    print(f"events: {detected} detected, {received} received, in {len(events)} messages and {duplicates} duplicates")
    print(f"stale ON: {len(soak.stale)}")
    print(f"log: {len(soak.daemon.log.splitlines())} lines")
    for name, values in zip(Usage._fields, zip(*usage, strict=True), strict=True):
        print(f"{name} at the start, middle and end: {', '.join(f'{round(value, 1):g}' for value in values)}")

    failures = {
        "events were lost": detected != received or stats["events_lost"],
        "a camera made no event": not all(camera["events"] for camera in stats["cameras"].values()),
        "an ON went stale": soak.stale,
        "state was left on the broker": set(soak.broker.sensors().values()) != {"OFF", "offline"},
        f"a camera was not back within {RECOVERY_S} s": max(soak.recoveries_s) >= RECOVERY_S,
        "memory grew": last.rss_mb > min(first.rss_mb + MAX_GROWTH_MB, middle.rss_mb + MAX_LATE_GROWTH_MB),
        "threads grew": last.threads > first.threads,
        "descriptors grew": last.descriptors > first.descriptors,
    }
    try:
        assert_whole(events)
    except AssertionError as error:
        failures[f"a message is missing or out of order near {error}"] = True
    return [failure for failure, happened in failures.items() if happened]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--faults", type=int, default=140)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="edgekde-soak-")))
        soak = Soak(stack, folder, args.seed)
        usage = [soak.measure()]
        for count in (args.faults // 2, args.faults - args.faults // 2):
            soak.endure(count, args.minutes * 30)
            usage.append(soak.measure())
        failures = judge(soak, soak.finish(), usage)
        print(f"FAILED: {'; '.join(failures)}\n\n{soak.daemon.log}" if failures else "PASSED")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
