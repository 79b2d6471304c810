"""Follows objects from frame to frame, giving each an id and a velocity. It does not judge whether they matter."""

import itertools
import math
from dataclasses import dataclass

from edgekde.events.regions import Edges, Region, joined

_ESTABLISHED_S = 0.5  # once seen for this long, a track is an object and not a flicker
_FLICKER_GRACE_S, _OCCLUSION_S = 0.35, 3.0  # how long each of those may go unseen
_COAST_S = 1.5  # for this long, one that is hidden is expected to keep its velocity
_MERGED_S = 3.0  # objects that stay together for longer are one group
_VELOCITY_S = 0.4  # the time constant of a velocity, which spans a step and a few repeated frames
_REPEAT_S = 0.3  # a camera may send one picture for this long, so an object may then jump that far
# How far from its expected place an object may turn up, in its own lengths a second: at first, and once established.
_FIRST_PACE, _PACE = 6.0, 3.0
_LONGEST_REACH_S = 1.0
_GROWTH = 4.0  # how many times larger or smaller it may have become, unless it overlaps its expected box
_FRAGMENT_GAP = 0.6  # parts this many lengths apart are separate objects
_BROKEN_S = 0.3  # so are large parts that stay apart for longer
_STEADY = 0.4  # a step is steady when the box keeps this share of where it was, or was expected
_SLOW_FRAME_S, _SAME_SIZE = 0.9, 0.25  # the second is a share of its area
_LEAST_LENGTH = 4.0  # in working pixels; the box of a smaller object jitters by much of its length
_SHRINKING_S = 1.5  # how long an object's size is remembered while a part of it is hidden
_SPECK = 0.12  # of an object's area
_ORIGIN = Edges(0, 0, 0, 0)


@dataclass(slots=True, eq=False)
class Track:
    """`region` is where it was last seen, at `seen_s`. `velocity` is in working pixels a second.

    `box` is that region's, but is not rounded to whole pixels while it is merged with another.
    `full_area` is its area lately, before any part of it was hidden or left the picture.
    `parent` is the track that it broke away from, in the frame in which it did.
    """

    id: int
    region: Region
    box: Edges
    since_s: float
    seen_s: float
    shifted_s: float
    full_area: float
    velocity: tuple[float, float] = (0.0, 0.0)
    _walked: Edges = _ORIGIN
    broken_since_s: float | None = None
    merged_since_s: float | None = None
    parent: Track | None = None

    @property
    def established(self) -> bool:
        return self.seen_s - self.since_s >= _ESTABLISHED_S

    @property
    def travel(self) -> float:
        """How far it has come in steady steps, in its own lengths. To hop from branch to branch is no travel."""
        return _ORIGIN.travel(self._walked) / max(self.region.length, _LEAST_LENGTH)

    def expected(self, now_s: float) -> Edges:
        ahead_s = min(now_s - self.seen_s, _COAST_S)
        return self.box.moved(self.velocity[0] * ahead_s, self.velocity[1] * ahead_s)

    def reach(self, now_s: float) -> float:
        waited_s = max(now_s - self.seen_s, min(now_s - self.shifted_s, _REPEAT_S))
        return (_PACE if self.established else _FIRST_PACE) * self.region.length * min(waited_s, _LONGEST_REACH_S)

    def move_to(self, region: Region, now_s: float, frame_s: float) -> None:
        """`frame_s` is the time since the last frame."""
        before, elapsed_s = self.box, now_s - self.seen_s
        shared = max(before.overlap(region.box), self.expected(now_s).overlap(region.box))
        # At a very low frame rate, no object overlaps its last place. It keeps its size, though.
        leaps = frame_s >= _SLOW_FRAME_S and abs(region.area - self.region.area) < _SAME_SIZE * region.area
        if leaps or shared >= _STEADY * max(before.area, region.box.area):
            self._walked = Edges(
                *(sum_ + new - old for sum_, new, old in zip(self._walked, region.box, before, strict=True))
            )
        if elapsed_s > 0:
            # A young track has little to average, so its latest step counts for more.
            weight = max(-math.expm1(-elapsed_s / _VELOCITY_S), elapsed_s / (now_s - self.since_s))
            across, down = (
                speed + weight * (_step(before[axis::2], region.box[axis::2], speed * elapsed_s) / elapsed_s - speed)
                for axis, speed in enumerate(self.velocity)
            )
            self.velocity = across, down
        self.full_area = max(region.area, self.full_area * math.exp(-elapsed_s / _SHRINKING_S))
        if region.box != before:
            self.shifted_s = now_s
        self.region, self.box, self.seen_s = region, region.box, now_s
        self.merged_since_s = self.parent = None


class ObjectTracker:
    """`tracks` are all that it still follows, whether or not the last frame showed them."""

    def __init__(self) -> None:
        self.tracks: list[Track] = []
        self._ids = itertools.count(1)
        self._now_s = 0.0

    def reset(self) -> None:
        """Ids go on counting, so that none is ever used for two objects."""
        self.tracks = []

    def update(self, regions: list[Region], now_s: float) -> list[Track]:
        """Take one frame's regions, and give the tracks that are seen in it."""
        previous_s, self._now_s = self._now_s, now_s
        # However slow the camera is, a track lasts from one frame to the next.
        self.tracks = [track for track in self.tracks if track.seen_s >= previous_s or not _overdue(track, now_s)]
        if not regions:
            return []
        expected = {track: track.expected(now_s) for track in self.tracks}
        owners = _matched(expected, regions, now_s)
        parts = {track: [region] for region, track in owners.items()}
        newcomers = []
        for region in regions:
            if region not in owners:
                parent = min(
                    parts, key=lambda t: (-expected[t].overlap(region.box), expected[t].gap(region.box)), default=None
                )
                if parent and _is_fragment(region, parent, parts[parent], expected[parent], now_s):
                    parts[parent].append(region)
                else:
                    parent = parent if parent and expected[parent].gap(region.box) < 1 else None
                    box = region.box
                    newcomers.append(
                        Track(next(self._ids), region, box, now_s, now_s, now_s, region.area, parent=parent)
                    )

        for track, own in parts.items():
            if sum(part.area >= _SPECK * track.full_area for part in own) < 2:
                track.broken_since_s = None
            elif track.broken_since_s is None:
                track.broken_since_s = now_s
        groups = {track: [track] for track in parts}
        wholes = {track: joined(own) for track, own in parts.items()}
        for track in [track for track in self.tracks if track not in parts]:
            host = max(wholes, key=lambda other: wholes[other].box.overlap(expected[track]), default=None)
            if host and _covers(wholes[host], expected[track]):
                if _stays_apart(track, host, previous_s, now_s):
                    groups[host].append(track)
                else:
                    self.tracks.remove(track)
        for host, group in groups.items():
            if len(group) == 1:
                host.move_to(wholes[host], now_s, now_s - previous_s)
            else:
                for track in group:
                    _share(track, expected[track], wholes[host], now_s)
        self.tracks += newcomers
        return [track for track in self.tracks if track.seen_s == now_s]


def _overdue(track: Track, now_s: float) -> bool:
    return now_s - track.seen_s > (_OCCLUSION_S if track.established else _FLICKER_GRACE_S)


def _matched(expected: dict[Track, Edges], regions: list[Region], now_s: float) -> dict[Region, Track]:
    """Pairs tracks with regions, the best fits first."""
    pairs: list[tuple[float, int, Track, Region]] = []
    for track, box in expected.items():
        reach, centre, last = track.reach(now_s), box.centre, track.region
        for region in regions:
            gap = box.gap(region.box)
            if gap > reach:
                continue
            growth = abs(math.log(region.area / last.area))
            if gap and growth > math.log(_GROWTH):
                continue
            # An object that has run into another has not shrunk to a speck nearby.
            if region.area * _GROWTH < last.area and any(_covers(other, box) for other in regions):
                continue
            distance = math.dist(centre, region.box.centre) / max(last.length, region.length)
            # An object that was just seen has a better claim than a flicker, or than one that was lost a while ago.
            doubt = min(now_s - track.seen_s, 1) + (not track.established)
            pairs.append((distance + growth / 2 + doubt, len(pairs), track, region))
    owners: dict[Region, Track] = {}
    taken = set()
    for _, _, track, region in sorted(pairs):
        if region not in owners and track not in taken:
            owners[region] = track
            taken.add(track)
    return owners


def _covers(region: Region, box: Edges) -> bool:
    return region.box.overlap(box) > box.area / 2


def _is_fragment(region: Region, track: Track, parts: list[Region], expected: Edges, now_s: float) -> bool:
    """A mask often breaks at a waist or behind a post, and has specks of shadow beside it."""
    if min(part.box.gap(region.box) for part in parts) > _FRAGMENT_GAP * math.sqrt(track.full_area):
        return False
    if region.area < _SPECK * track.full_area:
        return True
    just_broken = track.broken_since_s is None or now_s - track.broken_since_s < _BROKEN_S
    return expected.overlap(region.box) > region.box.area / 4 and (just_broken or _is_upright(region.box, parts[0].box))


def _is_upright(one: Edges, other: Edges) -> bool:
    """Whether the two stand on each other to make a figure twice as tall as it is wide, as a person's parts do."""
    both = one.union(other)
    return both.bottom - both.top >= 2 * (both.right - both.left)


def _stays_apart(track: Track, host: Track, previous_s: float, now_s: float) -> bool:
    """Whether a track that has run into another's region is an object of its own, which may come out again."""
    just_seen = now_s - track.seen_s <= max(_ESTABLISHED_S, now_s - previous_s)
    together_s = 0 if track.merged_since_s is None else now_s - track.merged_since_s
    return track.established and host.established and just_seen and together_s < _MERGED_S


def _share(track: Track, expected: Edges, region: Region, now_s: float) -> None:
    """While objects are merged, each keeps its size and velocity, and is kept within their common region."""
    common = region.box
    across = max(0, common.left - expected.left) + min(0, common.right - expected.right)
    down = max(0, common.top - expected.top) + min(0, common.bottom - expected.bottom)
    box = expected.moved(across, down)
    if part := region.part(box):
        track.region, track.box, track.seen_s, track.shifted_s = part, box, now_s, now_s
    if track.merged_since_s is None:
        track.merged_since_s = now_s


def _step(before: tuple[float, ...], after: tuple[float, ...], expected: float) -> float:
    """How far a box has moved along one axis. If one end jumps, as when a part drops out, the other is believed."""
    first, second = after[0] - before[0], after[1] - before[1]
    if abs(first - second) <= max(2, (before[1] - before[0]) / 2):
        return (first + second) / 2
    return min(first, second, key=lambda step: abs(step - expected))
