"""Videos for tests, made from BGR images."""

from fractions import Fraction
from itertools import chain

import av
import numpy as np

from edgekde.synthetic import visit

# BGR, as [[top left, top right], [bottom left, bottom right]].
CARD_COLOURS = np.array([[(40, 40, 200), (40, 200, 40)], [(200, 40, 40), (230, 230, 230)]], np.uint8)


def card(width=320, height=180):
    """Four colours, one to a corner, which show any turn, mirror, shear or swap of planes."""
    return CARD_COLOURS[np.ix_(np.arange(height) * 2 // height, np.arange(width) * 2 // width)]


def corners(image):
    """The colours near the corners of a BGR image, laid out as CARD_COLOURS."""
    height, width = image.shape[:2]
    return image[np.ix_([height // 8, height * 7 // 8], [width // 8, width * 7 // 8])].astype(int)


def drifting_texture(count=50, width=160, height=120):
    """Frames that all differ, and that do not compress to nothing."""
    texture = np.random.default_rng(0).integers(0, 256, (height // 4, width // 4, 3), np.uint8)
    texture = texture.repeat(4, 0).repeat(4, 1)
    return [np.roll(texture, 3 * index, axis=1) for index in range(count)]


def encoder_options(codec, gop):
    """As cameras encode: no B-frames, and headers with every key frame."""
    common = {"preset": "ultrafast", "tune": "zerolatency", "crf": "18", "g": str(gop), "keyint_min": str(gop)}
    return {"libx264": common, "libx265": {**common, "x265-params": "log-level=none:open-gop=0"}}.get(codec, {})


def write_video(path, images, fps=10, codec="libx264", pixel_format="yuv420p", options=None, muxer_options=None):
    """Write BGR images, with a key frame each second. The suffix picks the container. Returns `path`."""
    images = iter(images)
    first = next(images)
    with av.open(f"file:{path}", "w", options=muxer_options) as container:
        options = encoder_options(codec, round(fps)) if options is None else options
        stream = container.add_stream(codec, Fraction(fps).limit_denominator(1001), options)
        stream.codec_context.height, stream.codec_context.width = first.shape[:2]
        stream.codec_context.pix_fmt = pixel_format
        for image in chain([first], images):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(image), format="bgr24")))
        container.mux(stream.encode())
    return path


def remux(source, target, keep=lambda index: True, shift_s=0, **muxer_options):
    """Copy the packets for whose index `keep` is true. `shift_s` is added to their times, and may be a function of the
    index. A negative shift trims an MP4 by an edit list."""
    with av.open(str(source)) as reader, av.open(str(target), "w", options=muxer_options) as writer:
        stream = writer.add_stream_from_template(reader.streams.video[0])
        for index, packet in enumerate(reader.demux(video=0)):
            if packet.size and keep(index):
                shift = round((shift_s(index) if callable(shift_s) else shift_s) / packet.time_base)
                packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, stream
                writer.mux(packet)
    return target


def write_visit(path, fps=10, **scene):
    """Write `edgekde.synthetic.visit(fps=fps, **scene)` as H.264. Returns `path`."""
    return write_video(path, (image for image, _ in visit(fps=fps, **scene)), fps)
