"""What runs in place of camera hardware. Written from the programs' documentation, not checked against a board."""

import argparse
import errno
import fcntl
import itertools
import json
import os
import re
import shutil
import signal
import struct
import sys
import time
from pathlib import Path

# As `rpicam-vid --list-cameras` prints them: Camera Modules 2 and 3, and the High Quality camera.
PI_SENSORS = {
    "imx219": """imx219 [3280x2464 10-bit RGGB] (/base/soc/i2c0mux/i2c@1/imx219@10)
    Modes: 'SRGGB10_CSI2P' : 640x480 [206.65 fps - (1000, 752)/1280x960 crop]
                             1640x1232 [41.85 fps - (0, 0)/3280x2464 crop]
                             1920x1080 [47.57 fps - (680, 692)/1920x1080 crop]
                             3280x2464 [21.19 fps - (0, 0)/3280x2464 crop]
           'SRGGB8' : 640x480 [206.65 fps - (1000, 752)/1280x960 crop]
                      1640x1232 [83.70 fps - (0, 0)/3280x2464 crop]
                      1920x1080 [47.57 fps - (680, 692)/1920x1080 crop]
                      3280x2464 [21.19 fps - (0, 0)/3280x2464 crop]""",
    "imx708": """imx708 [4608x2592 10-bit RGGB] (/base/soc/i2c0mux/i2c@1/imx708@1a)
    Modes: 'SRGGB10_CSI2P' : 1536x864 [120.13 fps - (768, 432)/3072x1728 crop]
                             2304x1296 [56.03 fps - (0, 0)/4608x2592 crop]
                             4608x2592 [14.35 fps - (0, 0)/4608x2592 crop]""",
    "imx477": """imx477 [4056x3040 12-bit RGGB] (/base/soc/i2c0mux/i2c@1/imx477@1a)
    Modes: 'SRGGB10_CSI2P' : 1332x990 [120.05 fps - (696, 528)/2664x1980 crop]
           'SRGGB12_CSI2P' : 2028x1080 [50.03 fps - (0, 440)/4056x2160 crop]
                             2028x1520 [40.01 fps - (0, 0)/4056x3040 crop]
                             4056x3040 [10.00 fps - (0, 0)/4056x3040 crop]""",
}
# The modes of NVIDIA's drivers, the sensor's whole size first: width, height, frames a second, and the view's size.
JETSON_SENSORS = {
    "imx219": [
        (3280, 2464, 21.0, 3280, 2464),
        (3280, 1848, 28.000001, 3280, 1848),
        (1920, 1080, 29.999999, 1920, 1080),
        (1640, 1232, 29.999999, 3280, 2464),
        (1280, 720, 59.999999, 2560, 1440),
    ],
    "imx477": [(3840, 2160, 29.999999, 3840, 2160), (1920, 1080, 59.999999, 3840, 2160)],
}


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


def seen(picture, sensor_size, view_size, size):
    """What a mode shows of a picture that fills the sensor. Output of another shape is cut from the middle of that."""
    import cv2

    image = cv2.imread(str(picture))
    scale = min(view_size[0] / size[0], view_size[1] / size[1])
    left, top = (round(image.shape[1 - i] * (1 - scale * size[i] / sensor_size[i]) / 2) for i in (0, 1))
    return cv2.resize(image[top : image.shape[0] - top, left : image.shape[1] - left], size)


def rpicam_vid(picture, sensor, row_alignment, arguments):
    if "--list-cameras" in arguments:
        print(f"Available cameras\n-----------------\n0 : {PI_SENSORS[sensor]}\n")
        return
    import cv2
    import numpy as np

    parser = argparse.ArgumentParser()
    for name in ("--camera", "--width", "--height", "-v", "--shutter"):
        parser.add_argument(name, type=int)
    for name in ("--mode", "--lens-position", "--autofocus-mode", "--ev", "--tuning-file"):
        parser.add_argument(name)
    parser.add_argument("--hflip", action="store_true")
    parser.add_argument("--framerate", type=float)
    parser.add_argument("-t", choices=["0"], required=True)
    parser.add_argument("--codec", choices=["yuv420"], required=True)
    parser.add_argument("-o", choices=["-"], required=True)
    parser.add_argument("-n", action="store_true", required=True)
    parser.add_argument("--flush", action="store_true", required=True)
    args = parser.parse_args(arguments)
    modes = [list(map(int, mode)) for mode in re.findall(r"(\d+)x(\d+) \[.*/(\d+)x(\d+) crop", PI_SENSORS[sensor])]
    # The real program, too, takes the mode that is nearest in size, whatever that crops.
    width, height = map(int, args.mode.split(":")[:2]) if args.mode else (args.width, args.height)
    mode = min(modes, key=lambda mode: abs(mode[0] - width) + abs(mode[1] - height))
    image = cv2.cvtColor(seen(picture, max(modes)[:2], mode[2:], (args.width, args.height)), cv2.COLOR_BGR2YCrCb)
    stride = -(-args.width // row_alignment) * row_alignment
    padded = np.pad(image, ((0, 0), (0, stride - args.width), (0, 0)))
    frame = b"".join(plane.tobytes() for plane in (padded[..., 0], padded[::2, ::2, 2], padded[::2, ::2, 1]))
    began_s = time.monotonic()
    for count in itertools.count(1):
        sys.stdout.buffer.write(frame)
        sys.stdout.buffer.flush()
        time.sleep(max(began_s + count / args.framerate - time.monotonic(), 0))


def gst_launch(picture, sensor, arguments):
    modes = JETSON_SENSORS[sensor]
    print("GST_ARGUS: Creating output stream\nGST_ARGUS: Available Sensor modes :")
    for width, height, fps, *_ in modes:
        print(f"GST_ARGUS: {width} x {height} FR = {fps:f} fps Duration = {1e9 / fps:.0f} ; Analog Gain range min 1.0")
    sys.stdout.flush()
    if "num-buffers=1" in arguments:
        return
    import cv2

    pipeline = " ".join(arguments)
    width, height, fps = map(int, re.search(r"NVMM\),width=(\d+),height=(\d+),framerate=(\d+)", pipeline).groups())
    named = re.search(r"sensor-mode=(\d+)", pipeline)
    mode = modes[int(named[1])] if named else min(modes, key=lambda mode: abs(mode[0] - width) + abs(mode[1] - height))
    if fps > round(mode[2]):
        sys.exit("Error generated. Frame Rate specified is greater than supported")
    view = picture.with_name("view.png")
    cv2.imwrite(str(view), seen(picture, modes[0][:2], mode[3:], (mode[0] // 4, mode[1] // 4)))
    source = f"filesrc location={view} ! pngdec ! videoconvert ! videoscale ! imagefreeze is-live=true "
    pipeline = re.sub("nvarguscamerasrc [^!]*", source, pipeline).replace("(memory:NVMM)", "")
    pipeline = pipeline.replace("format=NV12", "format=NV12,colorimetry=bt601")
    pipeline = pipeline.replace("nvvidconv", "videoscale n-threads=1 method=0 ! videoconvert")
    path = os.pathsep.join(part for part in os.environ["PATH"].split(os.pathsep) if part != str(picture.parent))
    os.execv(shutil.which("gst-launch-1.0", path=path), ["gst-launch-1.0", *pipeline.split()])


def main(kind, folder, sensor, row_alignment, *arguments):
    folder = Path(folder)
    draft = folder / f"pid.{os.getpid()}"  # several may start at once
    draft.write_text(str(os.getpid()))
    draft.replace(folder / "pid")
    (folder / "arguments").write_text(json.dumps(arguments))
    state = (folder / "state").read_text()
    if state == "unplugged":
        sys.exit("ERROR: *** no cameras available ***")
    if state == "frozen":
        os.kill(os.getpid(), signal.SIGSTOP)
    if kind == "rpicam":
        rpicam_vid(folder / "picture.png", sensor, int(row_alignment), arguments)
    else:
        gst_launch(folder / "picture.png", sensor, arguments)


if __name__ == "__main__":
    main(*sys.argv[1:])
