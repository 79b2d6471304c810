"""HTTP cameras: a stream of JPEG pictures, one picture for each request, or video as MPEG-TS or FLV."""

import os
import time
from contextlib import suppress

from av.container import InputContainer

from edgekde.sources.errors import CaptureError
from edgekde.sources.live.connection import BROKE_OFF, NOT_A_STREAM, QUICK_START, open_url, packets
from edgekde.sources.live.feeds import TCP_CAPACITY, Arrival, Batch, UnstampedFeed
from edgekde.sources.live.jpeg_stream import JpegSplitter
from edgekde.sources.worker.messages import Job

# A playlist or a redirect could lead to a host that the user never named.
_HTTP = {"protocol_whitelist": "http,https,tcp,tls", "max_redirects": "0", "seekable": "0"}
# FFmpeg's `data` format passes the body on as it arrives. FFmpeg still does the login, TLS and chunked transfer.
_BYTES = {**_HTTP, **QUICK_START, "raw_packet_size": str(1 << 16)}
_VIDEO = {**_HTTP, "format_whitelist": "mpegts,flv", "analyzeduration": "500000", "fpsprobesize": "0"}
_VIDEO_SIGNATURES = (b"\x47", b"FLV")  # MPEG-TS begins with its sync byte
# A body that holds no picture in this many bytes is something else.
_MAX_PREAMBLE_BYTES = 1 << 20


class _Response:
    """One answer of the camera's, and the socket on which it arrives."""

    def __init__(self, job: Job) -> None:
        sockets_before = _open_sockets()
        self._container = open_url(job, _BYTES, format="data")
        self._chunks = packets(job, self._container, self._container.streams[0])
        self._splitter = JpegSplitter()
        self.socket = max(_open_sockets() - sockets_before)
        self.first_bytes = b""

    def read_some(self) -> tuple[list[bytes], int]:
        """The pictures that the next bytes complete, and the number of those bytes. Raises EOFError at the end."""
        if (chunk := next(self._chunks, None)) is None:
            raise EOFError
        self.first_bytes = self.first_bytes or bytes(chunk)[:3]
        pictures = self._splitter.feed(memoryview(chunk))
        if self._splitter.passed_over > _MAX_PREAMBLE_BYTES:
            raise CaptureError(NOT_A_STREAM)
        return pictures, chunk.size

    def close(self) -> None:
        self._container.close()


class JpegFeed:
    """Reads a stream for as long as it lasts. If it ends after one picture, the camera is asked again and again."""

    def __init__(self, job: Job, response: _Response, pictures: list[bytes]) -> None:
        self._job = job
        self._response = response
        self._unread = pictures
        self._pictures_in_response = len(pictures)
        self._stream = UnstampedFeed(self._read_some, response.socket, TCP_CAPACITY)
        self._asked_s = time.monotonic()
        self._single_pictures = False

    def read(self) -> Batch:
        if not self._single_pictures:
            try:
                return self._stream.read()
            except EOFError:
                if self._pictures_in_response > 1:
                    raise CaptureError(BROKE_OFF) from None
        # A late answer earns no extra requests.
        self._asked_s = max(self._asked_s + 1 / self._job.fps, time.monotonic())
        self._response.close()
        time.sleep(max(self._asked_s - time.monotonic(), 0))
        self._response = _Response(self._job)
        self._single_pictures = True
        try:
            while not (pictures := self._response.read_some()[0]):
                pass
        except EOFError:
            raise CaptureError("the camera's answer held no whole picture; check its connection") from None
        return Batch([Arrival(pictures[0], self._asked_s, True)], None)

    def _read_some(self) -> tuple[list[bytes], int]:
        if self._unread:
            pictures, self._unread = self._unread, []
            return pictures, sum(map(len, pictures))
        pictures, size_bytes = self._response.read_some()
        self._pictures_in_response += len(pictures)
        return pictures, size_bytes


def open_jpeg_feed(job: Job) -> JpegFeed | None:
    """None if the URL gives MPEG-TS or FLV."""
    response = _Response(job)
    try:
        pictures, _ = response.read_some()
        if response.first_bytes.startswith(_VIDEO_SIGNATURES):
            response.close()
            return None
        while not pictures:
            pictures, _ = response.read_some()
    except EOFError:
        raise CaptureError(NOT_A_STREAM) from None
    return JpegFeed(job, response, pictures)


def open_video_stream(job: Job) -> InputContainer:
    return open_url(job, _VIDEO)


def _open_sockets() -> set[int]:
    """FFmpeg does not tell which socket it reads, nor whether more is waiting there."""
    sockets = set()
    for descriptor in os.listdir("/proc/self/fd"):  # noqa: PTH208
        with suppress(OSError):
            if os.readlink(f"/proc/self/fd/{descriptor}").startswith("socket:"):  # noqa: PTH115
                sockets.add(int(descriptor))
    return sockets
