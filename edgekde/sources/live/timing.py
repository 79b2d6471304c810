"""When a camera's frames were taken, and which of them are due. All times are on the scale of `time.monotonic()`."""

import math

# A timestamp that leads into the future by more than this has jumped. Less only shows that earlier packets were late.
_JUMP_S = 1.0
# With B-frames, timestamps step back by a few frames all the time.
_REORDER_S = 2.0
# The network's delay varies by this much, so a smaller error of the clock is left alone.
_JITTER_S = 0.02
# A clock's drift is judged over this long, and over this many packets that had to be waited for.
_DRIFT_WINDOW_S = 5.0
_DRIFT_WINDOW_WAITS = 10
# A clock that loses more than this in two windows running is useless, as when it states the wrong frame rate.
_USELESS_DRIFT_S = 0.5
# After a surprise, packets are taken as they come for this long, which shows when they really arrive.
_UNSTEADY_S = 3.0


class RunningMean:
    """Follows roughly the last ten values, and starts at the first."""

    def __init__(self) -> None:
        self.value = 0.0
        self._count = 0

    def add(self, value: float) -> None:
        self._count = min(self._count + 1, 10)
        self.value += (value - self.value) / self._count


class RateLimit:
    """Passes `fps` frames a second. One frame of credit is kept, so jitter costs nothing at the camera's own rate."""

    def __init__(self, fps: float) -> None:
        self._period_s = 1 / fps
        self._due_s = -math.inf

    def is_due(self, time_s: float) -> bool:
        return time_s >= self._due_s

    def admits(self, time_s: float) -> bool:
        if time_s < self._due_s:
            return False
        # A little more than a whole frame of credit. Just one would put each later due time exactly on a frame of
        # a camera at twice the rate, where rounding would decide between that frame and the next.
        self._due_s = max(self._due_s + self._period_s, time_s - 0.07 * self._period_s)
        return True


class CameraClock:
    """Turns a camera's own timestamps into our time, so frames keep their true spacing however late they arrive.

    The offset between the two clocks comes from the packet that arrived soonest. A time is never in the future.
    Timestamps that are missing, that jump or that run at a wrong speed give way to the times of arrival.
    """

    def __init__(self) -> None:
        self.interval = RunningMean()
        self._offset_s = 0.0
        self._stamp_s: float | None = None
        self._time_s = self._arrival_s = -math.inf
        self._steady_from_s = -math.inf
        self._bad_windows = 0
        self._gained_s = 0.0
        self._start_window(-math.inf)

    @property
    def is_useless(self) -> bool:
        return self._bad_windows >= 2

    def is_steady(self, now_s: float) -> bool:
        """Whether the timestamps have lately told when packets arrive."""
        return now_s >= self._steady_from_s

    def time_s(self, stamp_s: float | None, arrival_s: float, busy_s: float, reordered: bool = False) -> float:
        """`busy_s` is how long we had been at work when we read the packet, or 0 if we had to wait for it.

        `reordered` says that the stream has B-frames. Only then can the result be less than the one before.
        """
        if self.is_useless:
            stamp_s = None
        step_s = 0.0 if stamp_s is None or self._stamp_s is None else stamp_s - self._stamp_s
        if stamp_s is not None and reordered and -_REORDER_S < step_s < 0:
            self.interval.add(0)
            return stamp_s + self._offset_s
        if stamp_s is None or step_s <= 0 or stamp_s + self._offset_s > arrival_s + _JUMP_S:
            elapsed_s = max(self.interval.value, arrival_s - self._arrival_s)
            time_s = arrival_s if stamp_s is None or elapsed_s == math.inf else min(arrival_s, self._time_s + elapsed_s)
            self._steady_from_s = arrival_s + _UNSTEADY_S
            self._start_window(arrival_s)
        else:
            self.interval.add(step_s)
            time_s = stamp_s + self._offset_s
            self._gained_s += max(time_s - arrival_s, 0)
            if self._gained_s > 2 * _JITTER_S:
                self._gained_s, self._steady_from_s = 0.0, arrival_s + _UNSTEADY_S
            time_s = min(time_s, arrival_s)
            time_s += self._drift_s(arrival_s - busy_s - time_s, arrival_s, waited=busy_s == 0)
        self._offset_s = time_s - (stamp_s or 0)
        self._stamp_s, self._time_s, self._arrival_s = stamp_s, time_s, arrival_s
        return time_s

    def _start_window(self, now_s: float) -> None:
        self._window_start_s, self._least_lag_s, self._waits = now_s, math.inf, 0
        self._gained_s = 0.0

    def _drift_s(self, lag_s: float, now_s: float, waited: bool) -> float:
        """If we keep waiting for packets, and yet every one of them seems late, the camera's clock has lost time."""
        self._least_lag_s = min(self._least_lag_s, lag_s)
        self._waits += waited
        if now_s - self._window_start_s < _DRIFT_WINDOW_S or self._waits < _DRIFT_WINDOW_WAITS:
            return 0.0
        drift_s = self._least_lag_s
        self._bad_windows = self._bad_windows + 1 if drift_s > _USELESS_DRIFT_S else 0
        self._start_window(now_s)
        return drift_s if drift_s > _JITTER_S else 0.0


class EvenSpacing:
    """Keeps a CameraClock's many tiny corrections out of the frames' times.

    Four frames at 10 a second must span 0.4 s, and not 0.398, or ON would come a frame later than in a recording. So
    times are given a little early, and move only once the corrections have used up that margin, or doubled it.
    """

    def __init__(self) -> None:
        self._offset_s = math.inf

    def time_s(self, stamp_s: float | None, clock_s: float) -> float:
        """`clock_s` is the CameraClock's time for the packet with this timestamp."""
        if stamp_s is None:
            return clock_s
        if not 0 <= clock_s - stamp_s - self._offset_s <= 2 * _JITTER_S:
            self._offset_s = clock_s - stamp_s - _JITTER_S
        return stamp_s + self._offset_s


def spread(count: int, previous_s: float | None, now_s: float) -> list[float]:
    """Times for frames that have no timestamps and were read together: even steps from the frame before until now."""
    step_s = 0.0 if previous_s is None else (now_s - previous_s) / count
    return [now_s - step_s * later for later in reversed(range(count))]
