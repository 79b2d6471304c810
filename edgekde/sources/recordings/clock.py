"""The time of each frame of a recording."""

from edgekde.types import InputError

# A gap is a jump only if it is this many times the usual time between frames, which is long in a time lapse.
_LEAST_JUMP_STEPS = 10
# A timestamp that goes back by less than this is jitter. Restarting the clock each time would make it drift.
_JITTER_S = 1.0


def longest_gap_s(container_format: str) -> float:
    """MPEG-TS and MPEG-PS carry the sender's own clock, which may be set or wrap around at any time. As in the
    `ffmpeg` program, a gap of over 10 s there is a jump. In other containers a gap is usually a recorder's pause."""
    return 10.0 if container_format in ("mpegts", "mpeg") else 1800.0


def check_rate(fps: float) -> float:
    if not 0.001 <= fps <= 1000:
        raise InputError(f"the frame rate is {fps:g}; it must be from 0.001 to 1000")
    return float(fps)


class Clock:
    """Seconds from the file's start. They rise steadily where timestamps are missing, start again or leap ahead.

    `step_s` is the usual time between frames. A leap of more than `longest_gap_s` is a jump of the camera's clock,
    and not time that has passed. `origin_s` is the timestamp that stands for the start, and it moves at each jump.
    """

    def __init__(self, start_s: float | None, step_s: float, longest_gap_s: float) -> None:
        self.origin_s = start_s
        self._step_s = step_s
        self._longest_gap_s = longest_gap_s
        self._last_leap_s = 0.0
        self.latest_s: float | None = None

    def time_s(self, stamp_s: float | None) -> float:
        following_s = 0.0 if self.latest_s is None else self.latest_s + self._step_s
        if stamp_s is None:
            self.latest_s = following_s
            return following_s
        if self.origin_s is None or self._is_jump(stamp_s - self.origin_s - (self.latest_s or 0)):
            self.origin_s = stamp_s - following_s
        self.latest_s = max(stamp_s - self.origin_s, self.latest_s or 0.0)
        return self.latest_s

    def _is_jump(self, leap_s: float) -> bool:
        usual_s, self._last_leap_s = max(self._step_s, self._last_leap_s), leap_s
        # The first picture may rightly come long after the start, if the file begins between key frames.
        ahead = self.latest_s is not None and leap_s > max(self._longest_gap_s, _LEAST_JUMP_STEPS * usual_s)
        return ahead or leap_s < -_JITTER_S
