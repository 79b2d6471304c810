"""Convert a scene in CDnet's layout to the packed form: python -m tools.pack_scene SCENE TARGET

The video is H.264 at CRF 17, stamped 25 fps. A scene wider than 384 pixels is halved, or if that is not enough,
scaled to 320x240.
"""

import argparse
import sys
import zipfile
from itertools import islice
from pathlib import Path

import av
import cv2
import numpy as np

from edgekde.evaluation import LabelledScene, find_scenes
from edgekde.types import InputError, Size

_WIDEST = 384


def packed_size(width: int, height: int) -> Size:
    if width > _WIDEST:
        width, height = (width // 2, height // 2) if width <= 2 * _WIDEST else (320, 240)
    # 4:2:0 needs even sides.
    return Size(width + width % 2, height + height % 2)


def pack(scene: LabelledScene, target: Path, frames: int | None = None) -> None:
    indices = [index for index in scene.scored if frames is None or index < frames]
    if not indices:
        raise InputError(f"{scene.name} has no labels in its first {frames} frames")
    size = packed_size(*next(scene.frames())[0].shape[1::-1])
    target.mkdir(parents=True)
    with (
        av.open(f"file:{target / 'video.mp4'}", "w") as video,
        zipfile.ZipFile(target / "labels.npz", "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        stream = video.add_stream("libx264", 25, {"crf": "17"})
        stream.codec_context.width, stream.codec_context.height = size
        with archive.open("indices.npy", "w") as file:
            np.save(file, indices)
        with archive.open("labels.npy", "w", force_zip64=True) as file:
            header = {"descr": "|u1", "fortran_order": False, "shape": (len(indices), size.height, size.width)}
            np.lib.format.write_array_header_1_0(file, header)
            for image, labels in islice(scene.frames(), frames):
                small = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
                video.mux(stream.encode(av.VideoFrame.from_ndarray(small, format="bgr24")))
                if labels is not None:
                    file.write(cv2.resize(labels, size, interpolation=cv2.INTER_NEAREST_EXACT).tobytes())
        video.mux(stream.encode())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scene", type=Path)
    parser.add_argument("target", type=Path, help="a folder that does not exist yet")
    parser.add_argument("--frames", type=int, metavar="N", help="keep only the first N frames")
    args = parser.parse_args()
    try:
        scenes = find_scenes(args.scene)
        if len(scenes) > 1:
            raise InputError(f"{args.scene} holds {len(scenes)} scenes; give one of them")
        pack(scenes[0], args.target, args.frames)
    except (InputError, OSError) as error:
        sys.exit(str(error))
