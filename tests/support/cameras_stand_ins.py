"""What runs in place of camera hardware. Written from the programs' documentation, not checked against a board."""

import argparse
import errno
import fcntl
import os
import shutil
import signal
import struct
import sys
import time
from pathlib import Path


def v4l2_ioctl(driver, captures=True):
    def ioctl(_descriptor, request, argument):
        if request == 0x80685600:
            return struct.pack("=16s32s32sIII12x", driver.encode(), b"Test Camera", b"usb-1", 0, 1, int(captures))
        index, formats = struct.unpack_from("=I", argument)[0], [b"YUYV", b"MJPG"]
        if index >= len(formats):
            raise OSError(errno.EINVAL, "no more formats")
        return struct.pack("=III32s4s16x", index, 1, 0, b"", formats[index])

    return ioctl


def fake_v4l2(driver, url):
    import av

    def open_device(_path, format, options, real_open=av.open):
        assert (format, options["input_format"]) == ("v4l2", "mjpeg")
        return real_open(url, options={"probesize": "32"}, timeout=1)

    fcntl.ioctl, av.open = v4l2_ioctl(driver), open_device


def rpicam_vid(picture, row_alignment, arguments):
    import cv2
    import numpy as np

    parser = argparse.ArgumentParser()
    for name in ("--camera", "--width", "--height", "-v"):
        parser.add_argument(name, type=int)
    parser.add_argument("--framerate", type=float)
    parser.add_argument("-t", choices=["0"], required=True)
    parser.add_argument("--codec", choices=["yuv420"], required=True)
    parser.add_argument("-o", choices=["-"], required=True)
    parser.add_argument("-n", action="store_true", required=True)
    parser.add_argument("--flush", action="store_true", required=True)
    args = parser.parse_args(arguments)
    image = cv2.cvtColor(cv2.resize(cv2.imread(str(picture)), (args.width, args.height)), cv2.COLOR_BGR2YCrCb)
    stride = -(-args.width // row_alignment) * row_alignment
    padded = np.pad(image, ((0, 0), (0, stride - args.width), (0, 0)))
    frame = b"".join(plane.tobytes() for plane in (padded[..., 0], padded[::2, ::2, 2], padded[::2, ::2, 1]))
    while True:
        sys.stdout.buffer.write(frame)
        sys.stdout.buffer.flush()
        time.sleep(1 / args.framerate)


def gst_launch(picture, arguments):
    print("GST_ARGUS: Creating output stream", flush=True)
    sensor = f"filesrc location={picture} ! pngdec ! videoconvert ! videoscale ! imagefreeze is-live=true"
    pipeline = " ".join(arguments).replace("nvarguscamerasrc sensor-id=0", sensor).replace("(memory:NVMM)", "")
    pipeline = pipeline.replace("format=NV12", "format=NV12,colorimetry=bt601")
    pipeline = pipeline.replace("nvvidconv", "videoscale n-threads=1 method=0 ! videoconvert")
    path = os.pathsep.join(part for part in os.environ["PATH"].split(os.pathsep) if part != str(picture.parent))
    os.execv(shutil.which("gst-launch-1.0", path=path), ["gst-launch-1.0", *pipeline.split()])


def main(kind, folder, row_alignment, *arguments):
    folder = Path(folder)
    (folder / "pid.new").write_text(str(os.getpid()))
    (folder / "pid.new").replace(folder / "pid")
    state = (folder / "state").read_text()
    if state == "unplugged":
        sys.exit("ERROR: *** no cameras available ***")
    if state == "frozen":
        os.kill(os.getpid(), signal.SIGSTOP)
    if kind == "rpicam":
        rpicam_vid(folder / "picture.png", int(row_alignment), arguments)
    else:
        gst_launch(folder / "picture.png", arguments)


if __name__ == "__main__":
    main(*sys.argv[1:])
