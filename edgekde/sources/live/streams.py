"""RTSP, HTTP and USB cameras, through PyAV."""

import math
from collections.abc import Iterator

import av
from av.container import InputContainer

from edgekde.sources.errors import CaptureError
from edgekde.sources.live import http_cameras, usb
from edgekde.sources.live.connection import BROKE_OFF, QUICK_START, open_url, packets
from edgekde.sources.live.feeds import TCP_CAPACITY, Capacity, Feed, Stamped, StampedFeed
from edgekde.sources.live.stream_decoder import StreamDecoder, new_codec
from edgekde.sources.worker.messages import Job
from edgekde.types import Size

_USB_SIZE = Size(640, 480)
# Linux's driver for webcams keeps 32 frames. Other drivers may keep as few as two, so they are never left unread.
_USB_FRAMES_KEPT = {"uvcvideo": 16}
_RTSP = {
    # UDP loses packets, and each loss greys the picture until the next key frame.
    "rtsp_transport": "tcp",
    "allowed_media_types": "video",
    "protocol_whitelist": "tcp,tls",
    **QUICK_START,
}


def open_camera(job: Job) -> tuple[Feed, StreamDecoder]:
    capacity = TCP_CAPACITY
    if job.kind == "usb":
        device = usb.check_camera(job.targets[0])
        container, capacity = _open_usb(job, device), Capacity(frames=_USB_FRAMES_KEPT.get(device.driver, 0))
    elif job.kind == "rtsp":
        container = open_url(job, _RTSP)
    elif feed := http_cameras.open_jpeg_feed(job):
        return feed, StreamDecoder(new_codec("mjpeg"), job.geometry)
    else:
        container = http_cameras.open_video_stream(job)
    if not container.streams.video:
        raise CaptureError("the stream holds no video; check the path in the URL")
    decoder = StreamDecoder(container.streams.video[0].codec_context, job.geometry)
    return StampedFeed(_stamped_packets(job, container, decoder), capacity), decoder


def _stamped_packets(job: Job, container: InputContainer, decoder: StreamDecoder) -> Iterator[Stamped]:
    stream = container.streams.video[0]
    tick_s = float(stream.time_base or 0)
    for packet in packets(job, container, stream):
        stamp_s = None if packet.pts is None else packet.pts * tick_s
        yield Stamped(packet, stamp_s, packet.size, packet.is_keyframe, decoder.reorders)
    raise CaptureError(BROKE_OFF)


def _open_usb(job: Job, device: usb.Device) -> InputContainer:
    width, height = job.resolution or _USB_SIZE
    # The driver takes the nearest size and rate that the camera has.
    options = {"video_size": f"{width}x{height}", "framerate": str(math.ceil(job.fps)), **QUICK_START}
    if b"MJPG" in device.formats:
        # Uncompressed, two cameras fill a USB 2 bus.
        options["input_format"] = "mjpeg"
    try:
        return av.open(device.path, format="v4l2", options=options)
    except av.FFmpegError as error:
        raise usb.explain(device.path, error.errno) from None
