"""Labelled scenes on disk, from (image, labels) pairs."""

from functools import cache

import cv2
import numpy as np

from edgekde.synthetic import visit
from tests.support.videos import write_video

FIRST_SCORED = 10


@cache
def footage(seed=0):
    """Thirty frames. A walker enters at the first scored one."""
    return list(visit(seed, size=(96, 72), fps=10, duration_s=3, enter_s=1, leave_s=3))


def write_cdnet(folder, frames=None, first=FIRST_SCORED, suffix="png"):
    frames = frames or footage()
    for part in ("input", "groundtruth"):
        (folder / part).mkdir(parents=True)
    for number, (image, labels) in enumerate(frames, 1):
        (folder / f"input/in{number:06}.{suffix}").write_bytes(cv2.imencode(f".{suffix}", image)[1])
        (folder / f"groundtruth/gt{number:06}.png").write_bytes(cv2.imencode(".png", labels)[1])
    (folder / "temporalROI.txt").write_text(f"{first + 1} {len(frames)}")
    (folder / "ROI.bmp").write_bytes(cv2.imencode(".bmp", np.full_like(frames[0][0], 255))[1])
    return folder


def write_packed(folder, frames=None, first=FIRST_SCORED, fps=25):
    frames = frames or footage()
    folder.mkdir(parents=True)
    write_video(folder / "video.mp4", (image for image, _ in frames), fps)
    labels = [labels for _, labels in frames[first:]]
    np.savez_compressed(folder / "labels.npz", indices=range(first, len(frames)), labels=labels)
    return folder
