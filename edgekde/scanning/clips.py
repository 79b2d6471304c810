"""Cutting events out of a timeline, in one pass over its packets."""

import os
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import chain, count
from pathlib import Path

import av

from edgekde.monitor import CameraSettings
from edgekde.scanning.clip_writer import ClipWriter
from edgekde.scanning.timeline import Segment, Timeline
from edgekde.sources.recordings.packets import Packet, open_packets
from edgekde.types import InputError
from edgekde.types.events import Event

# Before and after the event: enough to show the empty scene, and the visitor coming into it.
MARGIN_S = 2.0
# Cameras put a key frame in every few seconds. This holds over two minutes of 4K, yet fits in a board's memory.
_MAX_HELD_BYTES = 256 * 2**20
# A file system allows a name of 255 bytes, and the time and a number must fit too.
_MAX_STEM_BYTES = 200

Located = tuple[Segment, Packet]


class Cutter:
    """Give it the events in order, each once the timeline has been read to MARGIN_S past its end."""

    def __init__(self, timeline: Timeline, camera: CameraSettings, fps: float | None, folder: Path) -> None:
        self._timeline, self._camera, self._fps, self._folder = timeline, camera, fps, folder
        self._next_segment = 0
        self._reading: Generator[Located] | None = None
        # A clip can start only at a key frame, so packets are held in groups that each begin with one.
        self._groups: deque[list[Located]] = deque()
        self._held_bytes = 0

    def cut(self, event: Event) -> Path:
        """Raises InputError if the clip cannot be written. No part of it is then left behind."""
        first = self._timeline.between(event.start, event.start)[0]
        stem = os.fsencode(first.path.resolve().name if first.path.is_dir() else first.path.stem)[:_MAX_STEM_BYTES]
        minutes, seconds = divmod(int(event.start - first.start_s), 60)
        name = f"{stem.decode(errors='ignore')}_{minutes // 60:02}-{minutes % 60:02}-{seconds:02}"
        partial = self._folder / f".edgekde-{os.getpid()}.partial"
        try:
            try:
                self._write(partial, event.start - MARGIN_S, event.end + MARGIN_S)
                return partial.replace(self._claim(name))
            finally:
                partial.unlink(missing_ok=True)
        except (OSError, av.FFmpegError, InputError) as error:
            cause = error if isinstance(error, InputError) else error.strerror
            raise InputError(f"the clip {self._folder / name}.mp4 cannot be written: {cause}") from None

    def close(self) -> None:
        if self._reading:
            self._reading.close()

    def _write(self, path: Path, start_s: float, end_s: float) -> None:
        self._drop_groups_before(start_s)
        for _, packet in self._read_on(start_s):
            if packet.is_video and packet.time_s >= start_s:
                break
        held = list(chain.from_iterable(self._groups))
        if not held:
            raise InputError(f"there is no key frame in the {_MAX_HELD_BYTES // 2**20} MB before it")
        segments = self._timeline.between(held[0][0].start_s, end_s)
        with closing(ClipWriter(path, segments, self._camera, self._fps, start_s)) as writer:
            # The next event may start as soon as this one has ended, and its clip a margin earlier.
            for segment, packet in chain(held, self._read_on(end_s - 2 * MARGIN_S)):
                if packet.time_s <= end_s:
                    writer.write(segment, packet)
                elif packet.is_video:
                    break
            writer.finish()

    def _read_on(self, keep_from_s: float) -> Iterator[Located]:
        """The packets that have not been read yet. Those that a clip from `keep_from_s` would need are also held."""
        while located := self._next_packet(keep_from_s):
            packet = located[1]
            if packet.is_video and packet.is_key:
                self._groups.append([])
            if self._groups:
                self._groups[-1].append(located)
                self._held_bytes += len(packet.data)
                self._drop_groups_before(keep_from_s)
            yield located

    def _drop_groups_before(self, time_s: float) -> None:
        groups = self._groups
        while (len(groups) > 1 and groups[1][0][1].time_s <= time_s) or self._held_bytes > _MAX_HELD_BYTES:
            self._held_bytes -= sum(len(packet.data) for _, packet in groups.popleft())

    def _next_packet(self, needed_from_s: float) -> Located | None:
        segments = self._timeline.segments
        while not (self._reading and (located := next(self._reading, None))):
            if self._next_segment == len(segments):
                return None
            # A segment that ends before the clip begins need not be read.
            while self._next_segment + 1 < len(segments) and segments[self._next_segment + 1].start_s <= needed_from_s:
                self._next_segment += 1
                self._groups.clear()
                self._held_bytes = 0
            self._reading = self._packets_of(segments[self._next_segment])
            self._next_segment += 1
        return located

    def _packets_of(self, segment: Segment) -> Generator[Located]:
        with closing(open_packets(segment.path, self._fps)) as source:
            for packet in source.packets():
                yield segment, packet._replace(time_s=segment.start_s + packet.time_s)

    def _claim(self, name: str) -> Path:
        """Creates an empty file under a name that is free, so that no other file or worker can lose its own."""
        numbers = count(2)
        path = self._folder / f"{name}.mp4"
        while True:
            try:
                path.touch(exist_ok=False)
            except FileExistsError:
                path = self._folder / f"{name}_{next(numbers)}.mp4"
            else:
                return path
