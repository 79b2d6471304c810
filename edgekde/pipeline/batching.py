"""Decoding and detection of a recording, in turns."""

from collections.abc import Iterable, Iterator

from edgekde.detection.settings import DetectionSettings
from edgekde.types import Frame, InputError

_BATCH = 64
_BATCH_PIXELS = 2_000_000


def in_batches(frames: Iterable[Frame], settings: DetectionSettings) -> Iterator[Frame]:
    """The same frames, shrunk to the working size, and read many at a time.

    Frame by frame, the decoder and the detector would each push the other out of the processor's caches.
    """
    from edgekde.detection.default.subtractor import working_picture

    length, batch = min(_BATCH, _BATCH_PIXELS // settings.working_pixels), []
    try:
        for frame in frames:
            batch.append(Frame(working_picture(frame.picture, settings), frame.timestamp_s, frame.source_size))
            if len(batch) == length:
                yield from batch
                batch.clear()
    except InputError:
        yield from batch
        raise
    yield from batch
