"""A file's video packets, and whether any went missing. In some containers, FFmpeg skips damage silently."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import av
from av.container import InputContainer

from edgekde.sources.recordings.clock import longest_gap_s

# An upper bound on the headers between two packets in Matroska or FLV.
_MAX_FRAMING_BYTES = 128
# An upper bound on the tags after the last packet, not counting the index entry of each key frame.
_MAX_TAG_BYTES = 2048
_AVI_CHUNK_HEADER_BYTES = 8

Packets = Iterator["av.Packet[Any]"]


class Demuxer:
    def __init__(self, container: InputContainer, stream: av.VideoStream, fps: float) -> None:
        self._container = container
        self._stream = stream
        self._frame_s = 1 / fps
        self.lost_packets = False

    def packets(self) -> Packets:
        watchers = {"matroska": self._contiguous, "flv": self._contiguous, "avi": self._avi, "mpegts": self._mpegts}
        watcher = watchers.get(self._container.format.name.partition(",")[0])
        return watcher() if watcher else self.demux(self._stream)

    def demux(self, *streams: av.stream.Stream) -> Packets:
        try:
            for packet in self._container.demux(*streams):
                if packet.size:
                    yield packet
                elif packet.pos is None:
                    # PyAV ends with an empty packet for each stream, and may fail on one that began mid-file.
                    return
        except av.FFmpegError:
            self.lost_packets = True

    def _contiguous(self) -> Packets:
        """Packets were lost if both bytes and time are skipped between two that were read.

        Skipped bytes alone are padding, and skipped time alone is a camera that paused.
        """
        position, end, stepped_over_bytes = None, 0, False
        latest, frame = self._stream.start_time or 0, self._frame_s / (self._stream.time_base or 1)
        reached_s, key_frames = 0.0, 0
        for packet in self.demux():
            # Matroska can put several packets in one block, and they then share one position.
            if packet.pos is not None and packet.pos != position:
                stepped_over_bytes |= position is not None and packet.pos - end > _MAX_FRAMING_BYTES
                position = end = packet.pos
            end += packet.size
            reached_s = max(reached_s, float(((packet.pts or 0) + (packet.duration or 0)) * (packet.time_base or 0)))
            if packet.stream is self._stream:
                if packet.pts is not None:
                    # With B-frames, presentation times leap ahead in any case.
                    leap = 1.5 if packet.pts == packet.dts or packet.is_keyframe else 17
                    self.lost_packets |= stepped_over_bytes and packet.pts - latest > leap * frame
                    latest, stepped_over_bytes = max(latest, packet.pts), False
                key_frames += packet.is_keyframe
                yield packet
        missing_s = (self._container.duration or 0) / av.time_base - reached_s
        has_index = self._container.format.name != "flv"
        trailer_bytes = _MAX_TAG_BYTES + _MAX_FRAMING_BYTES * key_frames if has_index else _MAX_FRAMING_BYTES
        self.lost_packets |= missing_s > self._frame_s / 2 and (self._container.size or 0) - end > trailer_bytes

    def _mpegts(self) -> Packets:
        """Where two recordings were joined, FFmpeg takes the break in the packets' counter for a loss.

        It marks one of the last packets before the join. The timestamps then jump, which they do not after a loss.
        """
        packets = self.demux(self._stream)
        longest_gap = longest_gap_s("mpegts") / (self._stream.time_base or 1)
        for packet in packets:
            following = list(islice(packets, 2)) if packet.is_corrupt else []
            for later in following:
                if later.is_keyframe and not 0 <= (later.dts or 0) - (packet.dts or 0) <= longest_gap:
                    packet.is_corrupt = False
            yield packet
            yield from following

    def _avi(self) -> Packets:
        """An AVI is timed by counting its packets, so after a loss the times are corrected from its index."""
        index = self._stream.index_entries
        indexed, cursor, lost = len(index), 0, 0
        for packet in self.demux(self._stream):
            while cursor < indexed and index[cursor].pos < (packet.pos or 0):
                lost += index[cursor].pos + _AVI_CHUNK_HEADER_BYTES < (packet.pos or 0) and index[cursor].size > 0
                cursor += 1
            if lost:
                self.lost_packets = True
                packet.pts, packet.dts = (None if time is None else time + lost for time in (packet.pts, packet.dts))
            yield packet
        self.lost_packets |= cursor < indexed
