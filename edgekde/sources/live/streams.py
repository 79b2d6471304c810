"""RTSP, HTTP and USB cameras, through PyAV."""

import math
from collections.abc import Iterator
from typing import Any

import av
from av.container import InputContainer

from edgekde.pictures.mp4 import fits_in_mp4
from edgekde.sources.decoding import new_codec
from edgekde.sources.errors import CaptureError
from edgekde.sources.live import http_cameras, usb
from edgekde.sources.live.connection import BROKE_OFF, QUICK_START, open_url, packets
from edgekde.sources.live.feeds import TCP_CAPACITY, Capacity, Feed, Stamped, StampedFeed
from edgekde.sources.live.stream_decoder import StreamDecoder
from edgekde.sources.recent.packets import KEPT_CODECS, Formats, Track
from edgekde.sources.recent.ring import Ring
from edgekde.sources.worker.messages import Job
from edgekde.types import Size

_USB_SIZE = Size(640, 480)
# Linux's driver for webcams keeps 32 frames. Other drivers may keep as few as two, so they are never left unread.
_USB_FRAMES_KEPT = {"uvcvideo": 16}
_RTSP = {
    # UDP loses packets, and each loss greys the picture until the next key frame.
    "rtsp_transport": "tcp",
    "protocol_whitelist": "tcp,tls",
    **QUICK_START,
}


def open_camera(job: Job, ring: Ring) -> tuple[Feed, StreamDecoder]:
    """Tells `ring` what the packets will hold. Sound goes straight there, since nothing else needs it."""
    capacity = TCP_CAPACITY
    if job.kind == "usb":
        device = usb.check_camera(job.targets[0])
        container, capacity = _open_usb(job, device), Capacity(frames=_USB_FRAMES_KEPT.get(device.driver, 0))
    elif job.kind == "rtsp":
        container = open_url(job, {**_RTSP, "allowed_media_types": "video+audio" if job.sound else "video"})
    elif feed := http_cameras.open_jpeg_feed(job):
        ring.formats = Formats(Track("mjpeg"))
        return feed, StreamDecoder(new_codec("mjpeg"), job.geometry)
    else:
        container = http_cameras.open_video_stream(job)
    if not container.streams.video:
        raise CaptureError("the stream holds no video; check the path in the URL")
    video, sound = container.streams.video[0], next(filter(fits_in_mp4, container.streams.audio), None)
    decoder = StreamDecoder(video.codec_context, job.geometry)
    if video.codec_context.name in KEPT_CODECS:
        of_sound = sound and _track(sound, sound.codec_context.sample_rate, sound.codec_context.channels)
        ring.formats = Formats(_track(video), of_sound)
    streams = [video, sound] if sound and ring.formats.sound else [video]
    return StampedFeed(_stamped_packets(packets(job, container, *streams), video, decoder, ring), capacity), decoder


def _track(stream: av.VideoStream | av.AudioStream, sample_rate: int = 0, channels: int = 0) -> Track:
    codec = stream.codec_context
    return Track(codec.codec.canonical_name, (codec.extradata or b"").hex(), sample_rate, channels)


def _stamped_packets(
    arriving: Iterator[av.Packet[Any]], video: av.VideoStream, decoder: StreamDecoder, ring: Ring
) -> Iterator[Stamped]:
    video_index = video.index
    ticks_s = [float(stream.time_base or 0) for stream in video.container.streams]
    for packet in arriving:
        index = packet.stream_index
        stamp_s = None if packet.pts is None else packet.pts * ticks_s[index]
        if index == video_index:
            yield Stamped(packet, stamp_s, packet.size, packet.is_keyframe, decoder.reorders)
        elif stamp_s is not None:
            ring.add_sound(packet, stamp_s)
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
