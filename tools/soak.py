#!/usr/bin/env python3
"""Runs three daemons, each with four cameras and a broker, through seeded faults, and judges what subscribers received.

Run tools/test once first, then: .venv/bin/python tools/soak.py
It moves into a mount namespace of its own, so that it can fill small disks that nothing else sees.
"""

import argparse
import os
import random
import resource
import statistics
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import psutil

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.support.scenes import write_passing
from tools.soaking.board import Board
from tools.soaking.faults import BOARDS, CAMERAS, KEPT_BOARD, RECORDED_CAMERAS, Fault, plan
from tools.soaking.witness import BASE, BLIND_S, Witness, judge_delivery

TICK_S = 0.25
RECOVERY_S = 15
# Caches fill in the first half, so growth in the second half is what would go on for months.
MAX_GROWTH_MB, MAX_LATE_GROWTH_MB = 10, 2
# The second limit is larger than its board's disk, so that the history itself would fill that.
HISTORY_LIMITS_MB = (4, 2000, 2)


class Usage(NamedTuple):
    """`heap_mb` is `rss_mb` without the pages of libraries and of the decoders' fixed rings of pictures."""

    rss_mb: float
    heap_mb: float
    total_pss_mb: float
    threads: float
    descriptors: float


class Soak:
    def __init__(self, stack: ExitStack, folder: Path, seed: int) -> None:
        self.rng = random.Random(seed)
        self.done, self.recoveries_s = Counter(), []
        videos = [write_passing(folder / f"{name}.mp4", 5 + n, 10 + n) for n, name in enumerate(CAMERAS)]
        self.boards = {
            name: Board(stack, folder / name, videos, name == BOARDS[-1], history_mb)
            for name, history_mb in zip(BOARDS, HISTORY_LIMITS_MB, strict=True)
        }
        self.witnesses = {name: Witness(board) for name, board in self.boards.items()}

    def endure(self, count: int, duration_s: float) -> None:
        faults, began_s = plan(self.rng, count, duration_s), time.monotonic()
        actions = [(f.at_s, self.harm, f) for f in faults] + [(f.until_s, self.mend, f) for f in faults]
        for at_s, act, fault in sorted(actions, key=lambda action: action[0]):
            self.watch(began_s + at_s - time.monotonic())
            act(fault)
        mended_s = time.monotonic()
        self.watch(RECOVERY_S, until=lambda: time.monotonic() > mended_s + 2 and self.all_are("online", mended_s + 1))
        self.recoveries_s.append(time.monotonic() - mended_s)

    def harm(self, fault: Fault) -> None:
        if self.boards[fault.board].harm(fault, self.rng):
            self.done[fault.kind] += 1
            length_s = fault.until_s - fault.at_s
            print(
                f"{self.done.total():4} {fault.kind} ({fault.board} board, {fault.part}), {length_s:.0f} s", flush=True
            )

    def mend(self, fault: Fault) -> None:
        self.boards[fault.board].mend(fault)

    def watch(self, duration_s: float, until=lambda: False) -> None:
        """Let time pass, looking for what should not be believed."""
        deadline_s = time.monotonic() + duration_s
        while True:
            for name, board in self.boards.items():
                if board.daemon.process.poll() is not None and board.fault_of("storage")[0] != "daemon killed":
                    sys.exit(f"FAILED: the {name} board's daemon ended\n{board.daemon.log}")
                self.witnesses[name].look()
                board.archive.look(is_filled=board.fault_of("storage")[0] == "disk full")
            if until() or (remaining_s := deadline_s - time.monotonic()) <= 0:
                return
            time.sleep(min(TICK_S, remaining_s))

    def all_are(self, status: str, since_s: float) -> bool:
        for witness in self.witnesses.values():
            stats = witness.latest.get("stats")
            if not stats or stats.at_s < since_s or stats.json["events_waiting"]:
                return False
            if witness.text("available") != "online" or any(witness.text(f"{n}/status") != status for n in CAMERAS):
                return False
        return True

    def measure(self) -> Usage:
        """With nothing at fault and no clip being written, so that one measurement compares with another."""
        self.switch_recording("OFF")
        since_s = time.monotonic()
        self.watch(60, until=lambda: self.all_are("online", since_s))
        daemon, samples = psutil.Process(self.boards[KEPT_BOARD].daemon.process.pid), []
        for _ in range(5):
            self.watch(1)
            total_mb = self.witnesses[KEPT_BOARD].latest["stats"].json["memory_mb"] or 0
            memory = daemon.memory_info()
            heap_mb = (memory.rss - memory.shared) / 1e6
            samples.append((memory.rss / 1e6, heap_mb, total_mb, daemon.num_threads(), daemon.num_fds()))
        self.switch_recording("ON")
        return Usage(*map(statistics.median, zip(*samples, strict=True)))

    def switch_recording(self, payload: str) -> None:
        since_s, witness = time.monotonic(), self.witnesses[KEPT_BOARD]
        self.watch(60, until=lambda: self.all_are("online", since_s))
        for name in RECORDED_CAMERAS:
            witness.board.subscriber.publish(f"{BASE}/{name}/record/set", payload)
        self.watch(10, until=lambda: all(witness.text(f"{name}/record/state") == payload for name in RECORDED_CAMERAS))

    def finish(self) -> None:
        for board in self.boards.values():
            for camera in board.cameras.values():
                camera.kill()
        since_s = time.monotonic() + 3
        self.watch(30, until=lambda: self.all_are("offline", since_s))
        for name, board in self.boards.items():
            board.daemon.stop()
            board.subscriber.catch_up()
            self.witnesses[name].look()


def judge_board(name: str, witness: Witness) -> list[str]:
    board, made = witness.board, witness.made
    events = board.subscriber.events()
    delivery = judge_delivery(made, events, board.kills_s)
    duplicates = len(board.subscriber.on("+/+/+/events")) - len(events)
    print(
        f"{name} board: {len({each.id for each in made})} events in {len(made)} messages; {len(delivery.lost)} lost, "
        f"{len(delivery.forgiven)} more within 2 s of a kill, {duplicates} duplicates; {len(witness.stale)} stale ON; "
        f"{len(witness.blind)} blind spells unnoticed; {board.daemon.log.count('cannot write')} failed writes; "
        f"its broker could be believed {witness.judged_looks / witness.looks:.0%} of the time"
    )
    failures = {
        f"event messages were lost: {delivery.lost[:5]}": delivery.lost,
        f"events had no end: {delivery.unended[:5]}": delivery.unended,
        "event messages came out of order": not delivery.in_order,
        "a camera made no event": {each.camera for each in made} != set(CAMERAS),
        f"an ON went stale: {witness.stale}": witness.stale,
        f"online and clear for {BLIND_S} s while blind: {witness.blind}": witness.blind,
        "state was left on the broker": set(board.broker.sensors().values()) != {"OFF", "offline"},
    }
    failures |= board.archive.judge(name)
    return [f"{name} board: {failure}" for failure, happened in failures.items() if happened]


def judge(soak: Soak, usage: list[Usage]) -> list[str]:
    print(f"\nfaults: {soak.done.total()} ({', '.join(f'{n} {kind}' for kind, n in sorted(soak.done.items()))})")
    of_boards = [failure for name, witness in soak.witnesses.items() for failure in judge_board(name, witness)]
    for kind in ("picture frozen", "lens covered"):
        delays_s = [s for each in soak.witnesses.values() for key, s in each.noticed_s.items() if key[0] == kind]
        median = f", after a median of {statistics.median(delays_s):.1f} s" if delays_s else ""
        print(f"{kind}: `view` said so {len(delays_s)} times of {soak.done[kind]}{median}")
    for name, values in zip(Usage._fields, zip(*usage, strict=True), strict=True):
        print(f"{name} at the start, middle and end: {', '.join(f'{round(value, 1):g}' for value in values)}")

    first, middle, last = usage
    failures = {
        f"a camera was not back within {RECOVERY_S} s": max(soak.recoveries_s) >= RECOVERY_S,
        "memory grew": last.rss_mb > min(first.rss_mb + MAX_GROWTH_MB, middle.rss_mb + MAX_LATE_GROWTH_MB),
        "threads grew": last.threads > first.threads,
        "descriptors grew": last.descriptors > first.descriptors,
    }
    return of_boards + [failure for failure, happened in failures.items() if happened]


def keep_logs(soak: Soak) -> str:
    folder = Path(tempfile.mkdtemp(prefix="edgekde-soak-logs-"))
    for name, board in soak.boards.items():
        (folder / f"{name}.log").write_text(board.daemon.log)
    return str(folder)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=20, help="over which faults begin (default: %(default)s)")
    parser.add_argument("--faults", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--in-namespace", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if not args.in_namespace:
        os.execvp("unshare", ["unshare", "--map-root-user", "--mount", sys.executable, *sys.argv, "--in-namespace"])
    began_s = time.monotonic()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="edgekde-soak-")))
        soak = Soak(stack, folder, args.seed)
        usage = [soak.measure()]
        for count in (args.faults // 2, args.faults - args.faults // 2):
            soak.endure(count, args.minutes * 30)
            usage.append(soak.measure())
        # A decoder that was not running could not be killed. Other faults make up the number.
        while (missing := args.faults - soak.done.total()) > 0:
            soak.endure(missing, missing * args.minutes * 60 / args.faults)
        soak.finish()
        failures = judge(soak, usage)
        verdict = "\n".join(["FAILED", *failures, f"The logs are in {keep_logs(soak)}"]) if failures else "PASSED"
    cpu_s = sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    wall_s = time.monotonic() - began_s
    print(f"took {wall_s / 60:.1f} minutes, and {cpu_s / wall_s:.0%} of one core\n{verdict}")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
