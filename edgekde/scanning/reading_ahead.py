"""Decoding on one core while another detects."""

from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

from edgekde.types import Frame

# Smaller frames take less time to decode than to examine, and two threads would mostly wait for Python's lock.
_LEAST_PIXELS = 640 * 480
# The threads meet once for each batch. This is as many frames as `in_batches` decodes at a time.
_BATCH = 64


def read_ahead(frames: Iterator[Frame]) -> Generator[Frame]:
    """The same frames, which should already be shrunk. Close this generator before closing their source."""
    for frame in frames:
        yield frame
        if frame.source_size.width * frame.source_size.height >= _LEAST_PIXELS:
            break
    else:
        return

    def read_batch() -> list[Frame]:
        return list(islice(frames, _BATCH))

    with ThreadPoolExecutor(1, "decoding") as thread:
        coming = thread.submit(read_batch)
        while batch := coming.result():
            coming = thread.submit(read_batch)
            yield from batch
