"""From a detection to the motion that counts, by way of ignore areas, tracking, confirmation, zones and lines."""

from dataclasses import replace
from typing import NamedTuple

from edgekde.events.confirmation import Confirmation
from edgekde.events.lines import LineCounter
from edgekde.events.regions import Edges, find_regions
from edgekde.events.tracking import ObjectTracker, Track
from edgekde.events.zones import Blanking, ZoneMap
from edgekde.pipeline.settings import PipelineSettings
from edgekde.types import Blob, Box, Detection, Ignored, Observation, Size
from edgekde.types.events import Crossing

_LAID_OUT = ("zones", "ignore", "privacy", "lines", "min_area")
_NOTHING = Observation()


class Motion(NamedTuple):
    """`zones` has those with motion, and when it began. `outside` would have counted, but for `zones_only`."""

    detection: Detection
    observation: Observation
    zones: dict[str, float]
    outside: tuple[Blob, ...] = ()
    crossings: tuple[Crossing, ...] = ()


class _Layout(NamedTuple):
    """The camera's areas and lines at the working size. A camera pays only for those that it has."""

    size: Size
    blanking: Blanking | None
    zones: ZoneMap | None
    lines: LineCounter | None

    @classmethod
    def of(cls, settings: PipelineSettings, size: Size) -> _Layout:
        unwatched = [*settings.ignore.values(), *settings.privacy.values()]
        return cls(
            size,
            Blanking(unwatched, size) if unwatched else None,
            ZoneMap(settings.zones, settings.min_area, size) if settings.zones else None,
            LineCounter(settings.lines, size) if settings.lines else None,
        )


class MotionFinder:
    """`visitors` are the boxes of the objects that have surely come into the scene, seen in the last frame or not."""

    def __init__(self, settings: PipelineSettings) -> None:
        self.visitors: list[Box] = []
        self._tracker = ObjectTracker()
        # Objects too small for the camera have a rule of their own, so that a zone which wants them changes nothing
        # elsewhere.
        self._confirmation, self._of_small = (
            Confirmation(settings.min_area, settings.min_duration_s, settings.still_s) for _ in range(2)
        )
        self._now_s = 0.0
        self._was_empty = False
        self._settings = settings
        self._layout: _Layout | None = None
        self.tune(settings)

    @property
    def idle(self) -> bool:
        """Whether nothing at all is being followed."""
        return not self._tracker.tracks

    def tune(self, settings: PipelineSettings) -> None:
        """Take the areas, lines and sizes of `settings`. Objects that are being followed are kept."""
        # Laying the areas out again would forget who has stayed in a zone, and who is half across a line.
        if any(getattr(settings, key) != getattr(self._settings, key) for key in _LAID_OUT):
            self._layout = None
        self._settings = settings
        own_areas = [zone.min_area for zone in settings.zones.values() if zone.min_area is not None]
        self._confirmation.min_area = settings.min_area
        self._of_small.min_area = min([settings.min_area, *own_areas])

    def reset(self) -> None:
        self._tracker.reset()
        self.visitors, self._layout, self._was_empty = [], None, False

    def find(self, detection: Detection, timestamp_s: float) -> Motion:
        # One empty frame has brought every rule to rest, so further ones need not pass through them.
        was_empty, self._was_empty = self._was_empty, self.idle and detection.quiet and not detection.light
        if was_empty and self._was_empty:
            self._now_s = timestamp_s
            return Motion(detection, _NOTHING, {})
        if not self._layout or self._layout.size != detection.mask.shape[::-1]:
            self._layout = _Layout.of(self._settings, Size(*detection.mask.shape[::-1]))
        size, blanking, zone_map, line_counter = self._layout
        if blanking:
            detection = replace(detection, mask=blanking.apply(detection.mask))
        large, small, ignored = self._confirmed(detection, size, timestamp_s)
        confirmed = {blob.id for blob in large}
        crossings = tuple(line_counter.update(self._tracker.tracks, confirmed, timestamp_s)) if line_counter else ()
        light = (Ignored(detection.light, "light"),) if detection.light else ()
        if not zone_map:
            return Motion(detection, Observation(tuple(large), (*light, *ignored.values())), {}, (), crossings)

        placement = zone_map.place([*large, *small], detection.mask, timestamp_s)
        # To cross a line is to be where it matters, as much as to be in a zone is.
        wanted = {blob.id for blob in placement.inside} | {crossing.object for crossing in crossings}
        if not self._settings.zones_only:
            wanted |= confirmed
        counted = tuple(blob for blob in (*large, *small) if blob.id in wanted)
        outside = tuple(blob for blob in large if blob.id not in wanted)
        rest = (*light, *(item for track_id, item in ignored.items() if track_id not in wanted))
        return Motion(detection, Observation(counted, rest), placement.since_s, outside, crossings)

    def _confirmed(
        self, detection: Detection, size: Size, now_s: float
    ) -> tuple[list[Blob], list[Blob], dict[int, Ignored]]:
        """The blobs that count for the camera, those that count only for some zone, and the rest by track id."""
        elapsed_s, self._now_s = max(0.0, now_s - self._now_s), now_s
        seen = self._tracker.update([] if detection.warming_up else find_regions(detection), now_s)
        tracks, rule, small_rule = self._tracker.tracks, self._confirmation, self._of_small
        wants_small = small_rule.min_area < rule.min_area
        rule.update(tracks, detection, now_s, elapsed_s)
        small_rule.update(tracks if wants_small else [], detection, now_s, elapsed_s)
        self.visitors = [_box(track.region.box, size) for track in tracks if rule.has_arrived(track)]
        large, small, ignored = [], [], {}
        for track in sorted(seen, key=lambda track: -track.region.area):
            too_large = track.region.area > self._settings.max_area * detection.mask.size
            if not (reason := "too large" if too_large else rule.objection(track, detection.mask.size)):
                large.append(_blob(track, rule.since_s(track), size))
                continue
            ignored[track.id] = Ignored(_box(track.region.box, size), reason)
            if reason == "too small" and wants_small and not small_rule.objection(track, detection.mask.size):
                small.append(_blob(track, small_rule.since_s(track), size))
        return large, small, ignored


def _box(edges: Edges, size: Size) -> Box:
    return Box(edges.left / size.width, edges.top / size.height, edges.right / size.width, edges.bottom / size.height)


def _blob(track: Track, since_s: float, size: Size) -> Blob:
    region, (across, down) = track.region, track.velocity
    area, velocity = region.area / (size.width * size.height), (across / size.width, down / size.height)
    return Blob(_box(region.box, size), area, region.pixels, since_s, track.id, velocity)
