"""The time of each frame of a recording."""

from edgekde.types import InputError

# A leap of fewer of the recording's own steps than this is no jump, however long it is. A time lapse has long steps.
_LEAST_JUMP_STEPS = 10
# A smaller step back is jitter: restarting the clock for it would add up to a drift.
_JITTER_S = 1.0


def longest_gap_s(container_format: str) -> float:
    """MPEG-TS and MPEG-PS carry the sender's own clock, which may be set or wrap around at any time. The `ffmpeg`
    program takes a leap of 10 s there for a jump. Elsewhere a gap is real, as when a recorder pauses, unless vast."""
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
