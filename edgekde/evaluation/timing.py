"""Where a machine's time goes on one recording, stage by stage, beside OpenCV's MOG2."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import cv2

from edgekde.mqtt.masks import encode_mask
from edgekde.pictures.drawing import to_bgr
from edgekde.pipeline import Pipeline, PipelineSettings
from edgekde.types import Frame, Image, InputError, Size

STAGES = ("decode", "detect", "events", "png")
# MOG2 takes 100 bytes a pixel, which a small board cannot spare at 4K.
_LARGEST_PEER = 1920 * 1080


@dataclass(frozen=True)
class Timing:
    """CPU milliseconds a frame: `stages_ms` has each of STAGES."""

    frames: int
    frames_with_motion: int
    size: Size
    working_size: Size
    stages_ms: dict[str, float]

    @property
    def total_ms(self) -> float:
        return sum(self.stages_ms.values())


class _Stopwatch:
    def __init__(self) -> None:
        self.spent_s: dict[object, float] = defaultdict(float)

    def timed[**Arguments, Result](
        self, name: object, work: Callable[Arguments, Result]
    ) -> Callable[Arguments, Result]:
        def run(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
            began_s = time.thread_time()
            result = work(*arguments, **keywords)
            self.spent_s[name] += time.thread_time() - began_s
            return result

        return run


def time_pipeline(frames: Iterable[Frame], settings: PipelineSettings) -> Timing:
    """A mask is encoded for every frame of an event, which is more than the daemon does."""
    watch, pipeline = _Stopwatch(), Pipeline(settings)
    pipeline.subtractor.detect = watch.timed("detect", pipeline.subtractor.detect)  # type: ignore[method-assign]
    pipeline.subtractor.scaled = watch.timed("scale", pipeline.subtractor.scaled)  # type: ignore[method-assign]
    process, encode = watch.timed("process", pipeline.process), watch.timed("png", encode_mask)
    count, moving, began_s = 0, 0, time.process_time()
    for frame in frames:
        step = process(frame)
        if step.event:
            encode(step.mask, "")
        count, moving = count + 1, moving + bool(step.observation.blobs)
    if not count:
        raise InputError("the recording has no frames")
    # Decoding runs on threads of its own, so its time is the process's CPU time less that of the other stages.
    watch.spent_s["decode"] = time.process_time() - began_s - watch.spent_s["process"] - watch.spent_s["png"]
    watch.spent_s["detect"] += watch.spent_s["scale"]
    watch.spent_s["events"] = watch.spent_s["process"] - watch.spent_s["detect"]
    stages_ms = {stage: 1000 * watch.spent_s[stage] / count for stage in STAGES}
    return Timing(count, moving, step.frame.source_size, Size(*step.mask.shape[::-1]), stages_ms)


def time_mog2(frames: Iterable[Frame], sizes: Iterable[Size]) -> dict[Size, float]:
    """Bare MOG2 at its fastest setting. Making its BGR frames is not counted."""
    watch, count = _Stopwatch(), 0
    peers: dict[Size, Callable[[Image], Image]] = {
        size: watch.timed(size, cv2.createBackgroundSubtractorMOG2(detectShadows=False).apply)
        for size in sizes
        if size.width * size.height <= _LARGEST_PEER
    }
    for frame in frames:
        count += 1
        for size, apply in peers.items():
            apply(to_bgr(frame.picture, size))
    return {size: 1000 * watch.spent_s[size] / count for size in peers}
