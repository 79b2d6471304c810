"""Opening a camera through FFmpeg, and saying why that failed. Its errors hold the URL, so their text is never used."""

import errno
import socket
import time
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

import av
from av.container import InputContainer

from edgekde.sources.decoding import DECODER_LIMITS
from edgekde.sources.errors import CaptureError
from edgekde.sources.live import usb
from edgekde.sources.worker.messages import Job

BROKE_OFF = "the camera broke off the stream; check its power and connection"
NOT_A_STREAM = "the URL is not a stream or a JPEG picture, but a page or a playlist; use MJPEG or RTSP"
_LOGIN_REFUSED = (
    "the camera refused the login; check the user name and password. If they are right, the camera may offer only "
    "SHA-256 Digest, which FFmpeg lacks: set it to allow MD5. The next try is in a few minutes, so that the account "
    "is not locked, or at once if the password changes"
)

_DEBIAN_CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"
# The codec is known at once. Studying the stream further would only delay the first picture.
QUICK_START = {"probesize": "32", "analyzeduration": "1", "fpsprobesize": "0"}


def open_url(job: Job, options: dict[str, str], format: str | None = None) -> InputContainer:
    """Tries each spelling of the password until the camera accepts one, which is then the job's only target."""
    options = {**options, **DECODER_LIMITS, "tls_verify": str(int(job.tls_verify))}
    if _uses_tls(job) and job.tls_verify:
        import ssl  # Megabytes that only these cameras should pay.

        # PyAV's FFmpeg looks for the system's certificates where they lay on the machine that built it. So may a
        # Python that did not come with the system.
        options["ca_file"] = job.ca_file or ssl.get_default_verify_paths().cafile or _DEBIAN_CERTIFICATES
    for url in job.targets:
        began_s = time.monotonic()
        try:
            container = av.open(url, format=format, options=options, timeout=job.timeout_s)
        except av.FFmpegError as error:
            # FFmpeg gives RTSP's silence the same error as nonsense.
            fault = _no_answer(job) if time.monotonic() - began_s >= job.timeout_s else _explain(job, error)
            if not fault.login_refused:
                break
        else:
            # Each wrong spelling would count as a failed login again.
            job.targets[:] = [url]
            return container
    raise fault


def packets(job: Job, container: InputContainer, *streams: av.stream.Stream) -> Iterator[av.Packet[Any]]:
    """Ends if the camera ends the stream in good order, and raises CaptureError otherwise."""
    try:
        asked_s = time.monotonic()
        for packet in container.demux(*streams):
            # When its time runs out, FFmpeg first hands over the last packet that it held back, and then waits again.
            if time.monotonic() - asked_s >= job.timeout_s and job.kind != "usb":
                raise _no_answer(job)
            if packet.size:
                yield packet
            asked_s = time.monotonic()
    except av.FFmpegError as error:
        if job.kind == "usb":
            raise usb.explain(job.targets[0], error.errno) from None
        raise (_no_answer(job) if isinstance(error, av.ExitError) else CaptureError(BROKE_OFF)) from None


def _uses_tls(job: Job) -> bool:
    return job.targets[0].startswith(("rtsps:", "https:"))


def _no_answer(job: Job) -> CaptureError:
    return CaptureError(f"no answer for {job.timeout_s:g} s; check the camera's power, connection and address")


def _explain(job: Job, error: av.FFmpegError) -> CaptureError:
    if isinstance(error, av.HTTPUnauthorizedError | av.HTTPForbiddenError):
        return CaptureError(_LOGIN_REFUSED, login_refused=True)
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
        return CaptureError(NOT_A_STREAM)
    # FFmpeg reports all of these alike.
    if not _resolves(job.targets[0]):
        return CaptureError("the camera's host name is unknown; check its spelling, or use its IP address")
    if _uses_tls(job):
        return CaptureError("TLS failed; for a camera's own certificate, set `ca_file`, or `tls_verify = false`")
    return CaptureError("the camera broke off or redirected the connection; give the stream's own URL")


def _resolves(url: str) -> bool:
    try:
        return bool(socket.getaddrinfo(urlsplit(url).hostname, None))
    except OSError, ValueError:
        return False
