"""Plain videos for testing what happens after detection: the lower half of the garden, where only the walker moves."""

from edgekde.synthetic import visit
from tests.support.videos import write_video

FPS = 10
ENTER_S = 2.2


def _frames(**scene):
    return [image[image.shape[0] // 2 :] for image, _ in visit(fps=FPS, enter_s=ENTER_S, **scene)]


def write_passing(path, leave_s=4.2, duration_s=6):
    """One visit, and quiet after it."""
    return write_video(path, _frames(leave_s=leave_s, duration_s=duration_s), FPS)


def write_pacing(path):
    """Someone comes and paces for a minute, so that a test has time to do its harm mid-event."""
    frames = _frames(leave_s=ENTER_S + 3, duration_s=ENTER_S + 3)
    walk = frames[round(ENTER_S * FPS) + 1 :]
    return write_video(path, frames + (walk[::-1] + walk) * 10, FPS)


def write_quiet(path):
    return write_video(path, _frames(leave_s=ENTER_S + 1, duration_s=ENTER_S - 0.2) * 30, FPS)
