"""A camera's last seconds, at the best quality that it offers, and the privacy areas that apply to them."""

import math
import socket
import threading
import time
from dataclasses import replace
from typing import NamedTuple

from edgekde.events.areas import Area
from edgekde.monitor.settings import CameraSettings
from edgekde.sources import Capture, Ended, Offline
from edgekde.sources.worker.messages import Keep
from edgekde.types import Frame, Picture

# A notification should not wait longer than this for a larger picture.
_PICTURE_TIMEOUT_S = 2.0
# Frames that were taken before a change of settings may reach the detector this much later.
_IN_FLIGHT_S = 3.0
# No packet is kept for this long, even with minutes between key frames.
_FORGET_S = 600.0


class HiddenArea(NamedTuple):
    """A privacy area, which is black in the frames up to `until_s`. That is infinite while the area is in force."""

    area: Area
    until_s: float = math.inf


class Footage:
    """Safe from any thread. `hidden` becomes a new tuple at each change of the privacy areas, and only then.

    Packets come from `clip_source` while that is connected, and from the camera's own capture otherwise.
    """

    def __init__(self, name: str, settings: CameraSettings) -> None:
        self.keep = Keep()
        self.hidden = tuple(map(HiddenArea, settings.privacy.values()))
        self._name, self._settings = name, settings
        self._lock = threading.Lock()
        self._capture: Capture | None = None
        self._clip_capture: Capture | None = None
        self._clip_outage: str | None = None

    @property
    def problem(self) -> str | None:
        capture, outage = self._clip_capture, self._clip_outage
        return outage if capture and not capture.is_receiving else None

    @property
    def source_keep(self) -> Keep:
        """What the camera's own capture should keep."""
        return self.keep._replace(sound=False) if self._settings.clip_source else self.keep

    def want(self, keep: Keep) -> None:
        with self._lock:
            if keep != self.keep:
                self.keep = keep
                self._apply()

    def attach(self, capture: Capture | None) -> None:
        """`clip_source` is open only while the camera's own source is."""
        with self._lock:
            self._capture = capture
            self._apply()

    def note_settings(self, settings: CameraSettings, latest_frame_s: float) -> None:
        before, self._settings = self._settings.privacy, settings
        if settings.privacy != before:
            now_s = time.monotonic() if settings.is_live else latest_frame_s
            areas = list(settings.privacy.values())
            earlier = [
                HiddenArea(area, min(until_s, now_s + _IN_FLIGHT_S))
                for area, until_s in self.hidden
                if area not in areas and until_s > now_s - _FORGET_S
            ]
            self.hidden = (*earlier, *map(HiddenArea, areas))

    def follow(self, since_s: float) -> socket.socket | None:
        """As `Capture.follow`. The packets have nothing hidden, turned or cropped."""
        capture = self._larger_capture() or self._capture
        return capture.follow(since_s) if capture else None

    def enlarged(self, frame: Frame) -> Frame:
        """The same moment with a larger picture, if one can be had within 2 s. Pass it through `hide`."""
        capture = self._larger_capture()
        if not capture and frame.picture.size.width < frame.source_size.width:
            capture = self._capture
        picture = capture.picture_at(frame.timestamp_s, _PICTURE_TIMEOUT_S) if capture else None
        return replace(frame, picture=picture) if picture else frame

    def hide(self, frame: Frame) -> Picture:
        """The picture, black in the privacy areas of now and in those of its own time."""
        from edgekde.events.privacy import Privacy

        return Privacy(area for area, until_s in self.hidden if frame.timestamp_s <= until_s).apply(frame.picture)

    def _larger_capture(self) -> Capture | None:
        capture = self._clip_capture
        return capture if capture and capture.is_receiving else None

    def _apply(self) -> None:
        if self._capture:
            self._capture.keep(self.source_keep)
        stream = self._settings.clip_stream if self._capture and self.keep.duration_s else None
        if capture := self._clip_capture:
            if stream:
                capture.keep(self.keep)
            else:
                self._clip_capture = None
                capture.close()
        elif stream:
            self._clip_capture, self._clip_outage = Capture(stream, self.keep, decode=False), None
            name = f"{self._name}: clip_source"
            threading.Thread(target=self._keep_connected, args=[self._clip_capture], name=name, daemon=True).start()

    def _keep_connected(self, capture: Capture) -> None:
        while not isinstance(news := capture.read(None), Ended):
            if isinstance(news, Offline):
                self._clip_outage = f"clip_source is offline, so clips and pictures come from source: {news.reason}"
