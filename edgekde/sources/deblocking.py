"""Which frames of a recording can do without H.264's deblocking filter, a fifth or more of their decoding."""

from typing import Literal

import av

# FFmpeg's names: no frame, those that no other is predicted from, or all but key frames.
Unfiltered = Literal["default", "noref", "nokey"]

# Each frame adds to the error of the one that it is predicted from, until a key frame clears it. This many frames may
# lie between key frames, or twice as many where B-frames shorten the chain.
_LONGEST_DRIFT = 150


def unfiltered_frames(stream: av.VideoStream, least_pixels: float) -> Unfiltered:
    """Pictures smaller than `least_pixels` are always filtered. So is H.265, which drifts three times as much."""
    codec = stream.codec_context
    if codec is None or codec.name != "h264" or codec.width * codec.height < least_pixels:
        return "default"
    return "nokey" if _has_key_frames_every(stream, _LONGEST_DRIFT * (2 if codec.has_b_frames else 1)) else "noref"


def _has_key_frames_every(stream: av.VideoStream, frames: int) -> bool:
    """False also where that is not known ahead: only MP4, MOV and AVI list every frame."""
    index = stream.index_entries
    if not 0 < stream.frames <= len(index):
        return False
    run = 0
    for entry in index:
        run = 1 if entry.is_keyframe else run + 1
        if run > frames:
            return False
    return True
