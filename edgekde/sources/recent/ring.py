"""A worker's latest packets."""

import math
import threading
from collections import deque
from typing import Any

from edgekde.sources.recent.packets import RAW, Formats, Kind, Packet, pack_picture
from edgekde.sources.worker.messages import Keep
from edgekde.sources.worker.sender import RawPicture

# 15 s of a 4K stream at 16 Mbit/s, or 7 s of a board's camera at 640x480 and 10 frames a second.
MAX_BYTES = 32 << 20
# Sound whose timestamps are further than this from the picture's has a clock of its own.
_UNRELATED_S = 2.0
# Each correction of the sound's timing is heard as a click, so a smaller error is left alone.
_SOUND_SLIP_S = 0.3
# Frames as new as this are not thinned out, since a reader that is following may not have had them yet.
_NEWEST_S = 0.3

Numbered = tuple[int, Packet]


class Ring:
    """One thread adds packets, and any other may read them. It holds nothing until `keep` says how much.

    The packets lie in groups, each from one key frame to the next, since only whole groups can be decoded.
    """

    def __init__(self) -> None:
        self.formats = Formats()
        self.latest_s = -math.inf
        self._keep = Keep()
        self._lock = threading.Lock()
        self._groups: deque[list[Numbered]] = deque()
        self._count = self._size_bytes = 0
        self._video_offset_s = self._sound_offset_s = math.inf

    @property
    def keep(self) -> Keep:
        return self._keep

    @keep.setter
    def keep(self, keep: Keep) -> None:
        with self._lock:
            # No clip shows anything from before recording was switched on.
            if keep.for_clips != self._keep.for_clips or not keep.duration_s:
                self._groups.clear()
                self._size_bytes = 0
            self._keep = keep

    def add_frame(self, data: Any, time_s: float, is_key_frame: bool, stamp_s: float | None = None) -> None:
        """`data` is a buffer, and is copied, since a driver may want it back. `stamp_s` is the camera's timestamp."""
        if self._keep.duration_s and self.formats.video.codec != RAW:
            if stamp_s is not None:
                self._video_offset_s = time_s - stamp_s
            self._add(Packet(Kind.KEY_FRAME if is_key_frame else Kind.OTHER_FRAME, time_s, bytes(data)))

    def add_picture(self, picture: RawPicture, time_s: float) -> None:
        """The parent has had this picture at full size already, so only clips need it."""
        if self._keep.for_clips and self.formats.video.codec == RAW:
            self._add(Packet(Kind.KEY_FRAME, time_s, pack_picture(picture)))

    def add_sound(self, data: Any, stamp_s: float) -> None:
        if not (self._keep.sound and self._groups):
            return
        offset_s = self._video_offset_s
        if abs(stamp_s + offset_s - self.latest_s) > _UNRELATED_S:
            offset_s = self.latest_s - stamp_s
        if abs(offset_s - self._sound_offset_s) > _SOUND_SLIP_S:
            self._sound_offset_s = offset_s
        self._add(Packet(Kind.SOUND, stamp_s + self._sound_offset_s, bytes(data)))

    def since(self, time_s: float) -> list[Numbered]:
        """All from the last key frame that is not after `time_s`, or all that there are if they begin later."""
        with self._lock:
            groups = list(self._groups)
            first = max((index for index, group in enumerate(groups) if _start_s(group) <= time_s), default=0)
            return [numbered for group in groups[first:] for numbered in group]

    def after(self, number: int) -> list[Numbered]:
        """The packets that have come after that one. If some have been dropped since, these begin at a key frame."""
        with self._lock:
            groups = [group for group in self._groups if group[-1][0] > number]
            return [numbered for group in groups for numbered in group if numbered[0] > number]

    def _add(self, packet: Packet) -> None:
        with self._lock:
            groups = self._groups
            if packet.kind == Kind.KEY_FRAME:
                groups.append([])
            if not groups:
                return
            self._count += 1
            self._size_bytes += len(packet.data)
            groups[-1].append((self._count, packet))
            if packet.kind != Kind.SOUND:
                self.latest_s = packet.time_s
            while len(groups) > 1 and _start_s(groups[1]) <= self.latest_s - self._keep.duration_s:
                self._drop_oldest()
            while self._size_bytes > MAX_BYTES:
                self._shrink()

    def _drop_oldest(self) -> None:
        self._size_bytes -= _size_bytes(self._groups.popleft())

    def _shrink(self) -> None:
        """Where each frame stands alone, they are thinned out, so that a clip still starts early enough."""
        groups = self._groups
        starts_s = [_start_s(group) for group in groups if _start_s(group) <= self.latest_s - _NEWEST_S]
        if self.formats.video.codec not in (RAW, "mjpeg") or len(starts_s) < 3:
            self._drop_oldest()
            return
        # The frame that goes is the one that leaves the shortest gap.
        index = min(range(1, len(starts_s) - 1), key=lambda index: starts_s[index + 1] - starts_s[index - 1])
        self._size_bytes -= _size_bytes(groups[index])
        del groups[index]


def _start_s(group: list[Numbered]) -> float:
    return group[0][1].time_s


def _size_bytes(group: list[Numbered]) -> int:
    return sum(len(packet.data) for _, packet in group)
