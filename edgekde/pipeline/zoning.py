"""From a detection to the motion that counts, by way of ignore areas, confirmation and zones."""

from dataclasses import replace
from typing import NamedTuple

from edgekde.events.confirmation import Confirmation
from edgekde.events.zones import Blanking, ZoneMap
from edgekde.pipeline.settings import PipelineSettings
from edgekde.types import Blob, Detection, Observation, Size


class Verdict(NamedTuple):
    """`zones` has those with motion, and when it began. `outside` would have counted, but for `zones_only`."""

    detection: Detection
    observation: Observation
    zones: dict[str, float]
    outside: tuple[Blob, ...] = ()


class Zoning:
    """A camera with no zones or ignore areas pays for the confirmation alone."""

    def __init__(self, settings: PipelineSettings) -> None:
        self._confirmation = Confirmation(settings)
        self.redraw(settings)

    def redraw(self, settings: PipelineSettings) -> None:
        """Take the zones and ignore areas of `settings`. Objects that are being followed are kept."""
        self._settings = settings
        self._shape: tuple[int, ...] | None = None
        self._blanking: Blanking | None = None
        self._map: ZoneMap | None = None
        # Small objects are followed apart, so that a zone which wants them changes nothing elsewhere.
        least = min((zone.min_area for zone in settings.zones.values() if zone.min_area is not None), default=1)
        wanted = least < settings.min_area
        self._of_small = Confirmation(settings.model_copy(update={"min_area": least})) if wanted else None

    def reset(self) -> None:
        self._confirmation.reset()
        self.redraw(self._settings)

    def judge(self, detection: Detection, timestamp_s: float) -> Verdict:
        if detection.mask.shape != self._shape:
            self._lay_out(detection.mask.shape)
        if self._blanking:
            detection = replace(detection, mask=self._blanking.apply(detection.mask))
        seen = self._confirmation.update(detection, timestamp_s)
        if not self._map:
            return Verdict(detection, seen, {})

        large = {blob.box for blob in seen.blobs}
        small = self._of_small.update(detection, timestamp_s).blobs if self._of_small else ()
        small = tuple(blob for blob in small if blob.area < self._settings.min_area and blob.box not in large)
        placement = self._map.place(seen.blobs + small, detection.mask, timestamp_s)
        in_zones = {blob.box for blob in placement.inside}
        elsewhere = tuple(blob for blob in seen.blobs if blob.box not in in_zones)
        ignored = tuple(item for item in seen.ignored if item.box not in in_zones)
        if self._settings.zones_only:
            return Verdict(detection, Observation(placement.inside, ignored), placement.since_s, elsewhere)
        return Verdict(detection, Observation(placement.inside + elsewhere, ignored), placement.since_s)

    def _lay_out(self, shape: tuple[int, ...]) -> None:
        settings, size = self._settings, Size(shape[1], shape[0])
        self._shape = shape
        self._blanking = Blanking(settings.ignore.values(), size) if settings.ignore else None
        self._map = ZoneMap(settings.zones, settings.min_area, size) if settings.zones else None
