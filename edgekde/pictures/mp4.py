"""Writing packets that are already encoded into an MP4 file."""

from collections import deque
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
from av.bitstream import BitStreamFilterContext

# The codecs that MP4 holds and that players expect there. G.711, which many cameras send, is not among them.
VIDEO_CODECS = frozenset({"h264", "hevc"})
SOUND_CODECS = frozenset({"aac", "mp3", "mp3float", "opus", "ac3", "eac3"})

_TICK_S = Fraction(1, 90_000)
# The least time between two frames. No camera runs at more than 1000 frames a second.
_STEP_TICKS = 90
# With B-frames, a frame is sent up to this many frames before its turn to be shown. H.264 allows 16.
_LOOK_AHEAD = 16
# Enough for a fragment to reach the file in one write, so that a file which is given up on ends in a whole one.
_BUFFER_BYTES = 4 << 20
_PLAIN = {"movflags": "+faststart"}
# The file is a series of fragments, and plays up to the last whole one. Closing makes it an ordinary MP4 in place.
_CRASH_SAFE = {
    "movflags": "+hybrid_fragmented+delay_moov+default_base_moof",
    "frag_duration": "1000000",
    "flush_packets": "1",
    # Sound that stops must not hold the pictures back.
    "max_interleave_delta": "1000000",
}


def fits_in_mp4(sound: av.AudioStream) -> bool:
    codec = sound.codec_context
    return bool(codec and codec.name in SOUND_CODECS and codec.sample_rate and codec.channels)


class Mp4Writer:
    """`video` and `sound` are the streams that the packets come from. Sound that MP4 cannot hold is left out.

    Give packets in the order in which they were read, each with the time at which it is shown. The file starts at the
    first key frame, and anything before that is passed over. `file` is a path, or an object with `write`, `seek` and
    `tell`. A `crash_safe` file plays even if it is never closed. Faults are raised as OSError or av.FFmpegError.
    """

    def __init__(
        self, file: Any, video: av.VideoStream, sound: av.AudioStream | None = None, crash_safe: bool = False
    ) -> None:
        self.start_s: float | None = None
        target = f"file:{file}" if isinstance(file, Path) else file
        options = _CRASH_SAFE if crash_safe else _PLAIN
        self._container = av.open(target, "w", format="mp4", container_options=options, buffer_size=_BUFFER_BYTES)
        self._video = self._container.add_stream_from_template(video, opaque=True)
        self._video.time_base = _TICK_S
        if self._video.codec_context.codec.canonical_name == "hevc":
            self._video.codec_context.codec_tag = "hvc1"  # Apple's players refuse the other tag.
        self._sound = None
        if sound and fits_in_mp4(sound):
            self._sound = self._container.add_stream_from_template(sound, opaque=True)
        self._adts_filter: BitStreamFilterContext | None = None
        self._held: deque[tuple[av.Packet[Any], int]] = deque()
        self._reordered = bool(video.codec_context.has_b_frames)
        self._video_dts: int | None = None
        self._sound_dts = -1
        self._frames = self._latest_ticks = 0

    def write_video(self, packet: av.Packet[Any], time_s: float) -> None:
        """The writer takes the packet over, and changes its times and its stream."""
        if self.start_s is None:
            if not packet.is_keyframe:
                return
            self.start_s = time_s
        # A frame from before the first key frame's time may refer to frames that the file lacks.
        if (ticks := round((time_s - self.start_s) / _TICK_S)) >= 0:
            self._reordered |= bool(self._held) and ticks < self._held[-1][1]
            self._held.append((packet, ticks))
            self._frames, self._latest_ticks = self._frames + 1, max(self._latest_ticks, ticks)
        while len(self._held) > (_LOOK_AHEAD if self._reordered else 2):
            self._write_oldest_frame()

    def write_sound(self, packet: av.Packet[Any], time_s: float) -> None:
        if not self._sound or self.start_s is None:
            return
        rate = self._sound.codec_context.sample_rate
        if (samples := round((time_s - self.start_s) * rate)) <= self._sound_dts:
            return
        if packet.duration and packet.time_base:
            packet.duration = round(packet.duration * packet.time_base * rate)
        self._sound_dts = packet.pts = packet.dts = samples
        packets = [packet]
        # AAC from MPEG-TS has a header on each packet, where MP4 has one for the file.
        if self._sound.codec_context.name == "aac" and bytes(packet)[:2] >= b"\xff\xf0":
            self._adts_filter = self._adts_filter or BitStreamFilterContext("aac_adtstoasc", self._sound)
            packets = self._adts_filter.filter(packet)
        for each in packets:
            each.stream, each.time_base = self._sound, Fraction(1, rate)
            self._container.mux(each)

    def close(self) -> None:
        try:
            while self._held:
                self._write_oldest_frame()
        finally:
            self._container.close()

    def _write_oldest_frame(self) -> None:
        """MP4 wants a time of decoding too, which must keep rising and never be after the frame is shown."""
        dts = self._latest_dts_of_oldest()
        if self._video_dts is not None:
            dts = max(dts, self._video_dts + 1)
        packet, ticks = self._held.popleft()
        # The last packet lasts until every frame has been shown, which with B-frames is later than its own.
        end_ticks = self._latest_ticks + self._latest_ticks // max(self._frames - 1, 1)
        duration = max((self._latest_dts_of_oldest() if self._held else end_ticks) - dts, _STEP_TICKS)
        packet.stream, packet.time_base = self._video, _TICK_S
        packet.pts, packet.dts, packet.duration = max(ticks, dts), dts, duration
        self._video_dts = dts
        self._container.mux(packet)

    def _latest_dts_of_oldest(self) -> int:
        return min(ticks - place * _STEP_TICKS for place, (_, ticks) in enumerate(self._held))
