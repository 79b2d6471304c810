"""The kinds of fault, and a seeded plan of when each strikes."""

import random
from typing import NamedTuple

BOARDS = ("kept", "second", "third")
# The first board's daemon is never killed, so that its memory can be followed from start to end.
KEPT_BOARD = BOARDS[0]
RTSP_CAMERAS, MJPEG_CAMERAS = ("north", "east"), ("south", "west")
CAMERAS = RTSP_CAMERAS + MJPEG_CAMERAS
# Clips of the first two are copied, and those of the third are encoded.
RECORDED_CAMERAS = CAMERAS[:3]


class Kind(NamedTuple):
    """`share` is how often it comes among 40 faults. A part of a board has one fault at a time, and then rests."""

    parts: tuple[str, ...]
    share: int
    length_s: tuple[float, float]
    rest_s: float = 3


# The daemon retries a full disk after 5 s. A kill before that would lose what waits in memory, as documented.
_STORAGE_REST_S = 7
KINDS = {
    # Shorter than the camera's timeout. The server then catches up, so frames come in a clump.
    "stream stalled": Kind(RTSP_CAMERAS, 11, (1, 4)),
    "camera silent": Kind(CAMERAS, 3, (6, 20)),
    "camera killed": Kind(CAMERAS, 3, (1, 15)),
    "decoder killed": Kind(CAMERAS, 5, (0, 0)),
    # Longer than the 40 s within which they must be noticed.
    "picture frozen": Kind(MJPEG_CAMERAS, 1, (50, 60)),
    "lens covered": Kind(MJPEG_CAMERAS, 1, (45, 50)),
    "broker stopped": Kind(("broker",), 2, (1, 10)),
    # The longest outlast the MQTT keep-alive.
    "broker frozen": Kind(("broker",), 1, (2, 35)),
    "broker crashed": Kind(("broker",), 1, (1, 10)),
    "broker denies all": Kind(("broker",), 1, (1, 12)),
    "broker denies events": Kind(("broker",), 1, (1, 12)),
    "disk full": Kind(("storage",), 4, (2, 12), _STORAGE_REST_S),
    "daemon killed": Kind(("storage",), 1, (1, 12), _STORAGE_REST_S),
    "clock stepped": Kind(("clock",), 5, (0, 0)),
}


class Fault(NamedTuple):
    at_s: float
    until_s: float
    board: str
    part: str
    kind: str


def plan(rng: random.Random, count: int, duration_s: float) -> list[Fault]:
    """Faults overlap, but never on one part. Kinds are dealt from a shuffled deck, so the first 40 hold them all."""
    faults, deck, free_at_s = [], [], {}
    for due_s in sorted(rng.uniform(0, duration_s) for _ in range(count)):
        if not deck:
            deck = [name for name, kind in KINDS.items() for _ in range(kind.share)]
            rng.shuffle(deck)
        name = deck.pop()
        kind = KINDS[name]
        boards = [board for board in BOARDS if (board, name) != (KEPT_BOARD, "daemon killed")]
        starts_s = {
            (board, part): max(due_s, free_at_s.get((board, part), 0)) for board in boards for part in kind.parts
        }
        at_s = min(starts_s.values())
        place = rng.choice([place for place, start_s in starts_s.items() if start_s == at_s])
        faults.append(Fault(at_s, at_s + rng.uniform(*kind.length_s), *place, name))
        free_at_s[place] = faults[-1].until_s + kind.rest_s
    return faults
