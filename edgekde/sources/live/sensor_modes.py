"""Choosing the mode in which a board's sensor shows its whole view.

Left alone, both makers' programs take the mode that is nearest in size, and small modes are cut from the middle of
the sensor. For 640x360, that leaves a quarter of the scene on a Pi's Camera Module 2.
"""

import re
from typing import NamedTuple

from edgekde.types import Size

# `rpicam-vid --list-cameras` prints, under a heading such as "0 : imx219 [3280x2464 10-bit RGGB] (...)":
#     Modes: 'SRGGB10_CSI2P' : 640x480 [206.65 fps - (1000, 752)/1280x960 crop]
#                              1640x1232 [41.85 fps - (0, 0)/3280x2464 crop]
_PI_LINE = re.compile(
    r"^(?P<camera>\d+) : "
    r"|(?:'?[A-Z]+(?P<bits>\d+)\w*'? : )?(?P<size>\d+x\d+) \[(?P<fps>[\d.]+) fps - \([^)]*\)/(?P<view>\d+x\d+) crop\]",
    re.MULTILINE,
)
# nvarguscamerasrc prints, as it starts: "GST_ARGUS: 1640 x 1232 FR = 29.999999 fps Duration = ..."
_JETSON_LINE = re.compile(r"GST_ARGUS: (\d+) x (\d+) FR = (\d+)[.,]?(\d*) fps")
# Modes that differ by a few rows at the edge show the same view.
_SAME_VIEW = 0.97


class SensorMode(NamedTuple):
    """`view` is the part of the sensor that it shows, in the sensor's pixels. `name` is how the program is told."""

    name: str
    size: Size
    fps: float
    view: Size


def pi_modes(listing: str, camera: int) -> list[SensorMode]:
    modes, listed_camera, bits = [], None, ""
    for line in _PI_LINE.finditer(listing):
        if line["camera"]:
            listed_camera, bits = int(line["camera"]), ""
        elif listed_camera == camera:
            bits = f":{line['bits']}" if line["bits"] else bits
            name = line["size"].replace("x", ":") + bits
            modes.append(SensorMode(name, _size(line["size"]), float(line["fps"]), _size(line["view"])))
    return modes


def jetson_modes(listing: str) -> list[SensorMode]:
    """No view is listed. A mode of half the sensor's width joins its pixels in pairs; any other is taken for a crop."""
    listed = [
        (Size(int(width), int(height)), float(f"{whole}.{fraction}0"))
        for width, height, whole, fraction in _JETSON_LINE.findall(listing)
    ]
    sensor_width = max((size.width for size, _ in listed), default=0)
    modes = []
    for index, (size, fps) in enumerate(listed):
        scale = 2 if _SAME_VIEW <= 2 * size.width / sensor_width <= 1 / _SAME_VIEW else 1
        modes.append(SensorMode(str(index), size, fps, Size(scale * size.width, scale * size.height)))
    return modes


def widest_mode(modes: list[SensorMode], least_width: int, fps: float) -> SensorMode | None:
    """Of the modes that are fast enough and show the most, the smallest that is `least_width` wide, or the largest.

    A smaller mode gathers more light in each pixel, and takes less memory.
    """
    # A mode for 30 frames a second is listed as 29.999999.
    fast_enough = [mode for mode in modes if mode.fps + 0.5 >= fps] or modes
    most = max((mode.view.width * mode.view.height for mode in fast_enough), default=0)
    widest = [mode for mode in fast_enough if mode.view.width * mode.view.height >= _SAME_VIEW * most]
    wide_enough = [mode for mode in widest if mode.size.width >= least_width]
    if wide_enough:
        # Of two modes of one size, the slower has more bits for each pixel.
        return min(wide_enough, key=lambda mode: (mode.size.width, mode.fps))
    return max(widest, key=lambda mode: mode.size.width, default=None)


def _size(text: str) -> Size:
    width, height = text.split("x")
    return Size(int(width), int(height))
