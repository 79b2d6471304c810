"""RTSP, HTTP and USB cameras, through PyAV. Its errors hold the URL, so their text is never passed on."""

import errno
import math
import socket
import threading
import time
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import urlsplit

import av
from av.container import InputContainer

from edgekde.sources.decoding import DECODER_LIMITS, Converter, Decoder
from edgekde.sources.geometry import Geometry
from edgekde.sources.live import usb
from edgekde.sources.live.pacing import Backlog, RateLimit
from edgekde.sources.worker.wire import CaptureError, Job, Parcel, Plane
from edgekde.types import Frame, Size

# Enough for detection, snapshots and a preview, and cheap to pass between processes.
LONG_SIDE = 640
_USB_SIZE = Size(640, 480)

# The codec is known at once. Studying the stream further would only delay the first picture.
_QUICK_START = {"probesize": "32", "analyzeduration": "1", "fpsprobesize": "0"}
_RTSP = {
    # UDP loses packets, and each loss greys the picture until the next key frame.
    "rtsp_transport": "tcp",
    "allowed_media_types": "video",
    "protocol_whitelist": "tcp,tls",
    **_QUICK_START,
}
# A playlist or a redirect could lead to a host that the user never named.
_HTTP = {
    "format_whitelist": "mpjpeg,mjpeg,jpeg_pipe,mpegts,flv",
    "protocol_whitelist": "http,https,tcp,tls",
    "max_redirects": "0",
    "seekable": "0",
    "analyzeduration": "500000",
    "fpsprobesize": "0",
}
_BROKE_OFF = "the camera broke off the stream; check its power and connection"


class _Arrival(NamedTuple):
    """`turn` counts the frames that have fallen due. Each turn gives one picture; one that gives none is a drop."""

    packet: "av.Packet[av.VideoStream]"
    time_s: float
    turn: int


def parcels(job: Job) -> Iterator[Parcel]:
    """Frames at the job's rate, each with the number of due frames that were lost since the one before."""
    container = _open_usb(job) if job.kind == "usb" else _open_url(job)
    if not container.streams.video:
        raise CaptureError("the stream holds no video; check the path in the URL")
    stream = container.streams.video[0]
    decoder, converter = Decoder(stream, most_threads=3), Converter()
    alone = bool(stream.codec_context.codec.intra_only)
    backlog: Backlog[_Arrival] = Backlog()
    threading.Thread(target=_receive, args=(job, container, alone, backlog), daemon=True).start()

    sent_turn = None
    while True:
        packet, arrival_s, turn = backlog.get()
        # Every packet of H.264 must be decoded for the sake of the next, but only those that are due get scaled.
        for decoded in decoder.decode(packet):
            if turn == sent_turn:
                continue
            drops, sent_turn = 0 if sent_turn is None else turn - sent_turn - 1, turn
            yield _pack(decoded, converter, job.geometry, arrival_s, drops)


def _pack(decoded: av.VideoFrame, converter: Converter, geometry: Geometry, time_s: float, drops: int) -> Parcel:
    size = Size(decoded.width, decoded.height)
    if geometry != Geometry():
        picture = geometry.apply(converter.picture(decoded, _sent_size(size, geometry)))
        return Parcel.of(Frame(picture, time_s, geometry.size(size)), drops)
    planes, full_range = converter.planes(decoded, _sent_size(size, geometry))
    rows = [Plane(memoryview(plane), plane.width, plane.height) for plane in planes]
    return Parcel(rows, full_range, time_s, size, drops)


def _sent_size(size: Size, geometry: Geometry) -> Size:
    """The size to scale to, so that what is left after cropping has a long side of at most about LONG_SIDE."""
    scale = LONG_SIDE / max(geometry.size(size))
    if scale >= 1:
        return size
    return Size(*(2 * max(1, round(side * scale / 2)) for side in size))


def _receive(job: Job, container: InputContainer, alone: bool, backlog: "Backlog[_Arrival]") -> None:
    rate, turn = RateLimit(job.fps), 0
    try:
        for packet in container.demux(container.streams.video[0]):
            now_s = time.monotonic()
            if not packet.size:
                continue
            due = rate.admits(now_s)
            turn += due
            if due or not alone:
                backlog.put(_Arrival(packet, now_s, turn), now_s, packet.size, key=packet.is_keyframe, alone=alone)
        if job.kind == "http" and turn <= 1:
            raise CaptureError("the URL gives a single picture; use the camera's MJPEG or RTSP stream")
        raise CaptureError(_BROKE_OFF)
    except av.FFmpegError as error:
        broke_off = job.kind != "usb" and not isinstance(error, av.ExitError)
        backlog.fail(CaptureError(_BROKE_OFF) if broke_off else _explain(job, error))
    except Exception as error:
        backlog.fail(error)


def _open_usb(job: Job) -> InputContainer:
    path = job.targets[0]
    device = usb.check_camera(path)
    width, height = job.resolution or _USB_SIZE
    # The driver takes the nearest size and rate that the camera has.
    options = {"video_size": f"{width}x{height}", "framerate": str(math.ceil(job.fps)), **_QUICK_START}
    if b"MJPG" in device.formats:
        # Uncompressed, two cameras fill a USB 2 bus.
        options["input_format"] = "mjpeg"
    try:
        return av.open(path, format="v4l2", options=options)
    except av.FFmpegError as error:
        raise _explain(job, error) from None


def _open_url(job: Job) -> InputContainer:
    options = {**(_RTSP if job.kind == "rtsp" else _HTTP), **DECODER_LIMITS, "tls_verify": str(int(job.tls_verify))}
    if _uses_tls(job) and job.tls_verify:
        import ssl  # Megabytes that only these cameras should pay.

        # PyAV's FFmpeg looks for the system's certificates where they lay on the machine that built it.
        options["ca_file"] = job.ca_file or ssl.get_default_verify_paths().cafile or ""
    for url in job.targets:
        began_s = time.monotonic()
        try:
            return av.open(url, options=options, timeout=job.timeout_s, metadata_errors="replace")
        except av.FFmpegError as error:
            # FFmpeg gives RTSP's silence the same error as nonsense.
            fault = _no_answer(job) if time.monotonic() - began_s >= job.timeout_s else _explain(job, error)
            if not fault.login_refused:
                break
    raise fault


def _uses_tls(job: Job) -> bool:
    return job.targets[0].startswith(("rtsps:", "https:"))


def _no_answer(job: Job) -> CaptureError:
    return CaptureError(f"no answer for {job.timeout_s:g} s; check the camera's power, connection and address")


def _explain(job: Job, error: av.FFmpegError) -> CaptureError:
    if job.kind == "usb":
        return usb.explain(job.targets[0], error.errno)
    if isinstance(error, av.HTTPUnauthorizedError | av.HTTPForbiddenError):
        return CaptureError("the camera refused the login; check the user name and password", login_refused=True)
    if isinstance(error, av.HTTPNotFoundError):
        return CaptureError("the camera has no such stream; check the path in the URL")
    if isinstance(error, av.error.HTTPError):
        return CaptureError("the camera refused the request; check the URL, and how many viewers the camera allows")
    if isinstance(error, av.ExitError) or error.errno == errno.ETIMEDOUT:
        return _no_answer(job)
    if error.errno == errno.ECONNREFUSED:
        return CaptureError("the connection was refused; check the port, and that the camera's stream is switched on")
    if error.errno in (errno.EHOSTUNREACH, errno.ENETUNREACH):
        return CaptureError("the camera cannot be reached; check its power, connection and address")
    if error.errno in (errno.ECONNRESET, errno.EPIPE) or isinstance(error, av.EOFError):
        return CaptureError("the camera closed the connection; check that it is running, and the port")
    if error.errno != errno.EIO:
        if job.kind == "rtsp":
            return CaptureError("what answers is not a stream of RTSP over TCP; check the port and the path")
        return CaptureError("the URL is not a stream, but a page, a playlist or a single picture; use MJPEG or RTSP")
    # FFmpeg reports all of these alike.
    if not _resolves(job.targets[0]):
        return CaptureError("the camera's host name is unknown; check its spelling, or use its IP address")
    if _uses_tls(job):
        return CaptureError("TLS failed; for a camera's own certificate, set `ca_file`, or `tls_verify = false`")
    return CaptureError("the camera broke off or redirected the connection; give the stream's own URL")


def _resolves(url: str) -> bool:
    try:
        return bool(socket.getaddrinfo(urlsplit(url).hostname, None))
    except (OSError, ValueError):
        return False
