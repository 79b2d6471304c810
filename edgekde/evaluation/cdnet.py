"""CDnet's layout: input/ and groundtruth/, with temporalROI.txt and ROI.bmp if only a part is scored."""

import re
from collections.abc import Mapping
from pathlib import Path

import cv2
import numpy as np

from edgekde.evaluation.measures import OUTSIDE, check_labels
from edgekde.evaluation.scene import DecodedFrame, Frames, LabelledScene, shown_size
from edgekde.sources.recordings.folders import FOLDER_FPS
from edgekde.sources.recordings.videos import IMAGE_SUFFIXES, read_image
from edgekde.types import Image, InputError

_MAX_RANGE_BYTES = 1024


def cdnet_scene(folder: Path, entries: Mapping[str, Path], name: str) -> LabelledScene:
    """`entries` are the folder's, by their names in lower case. Files are paired by the last number in their names."""
    inputs, labels = (_numbered(entries.get(part, folder / part)) for part in ("input", "groundtruth"))
    inputs_folder, labels_folder = entries["input"], entries["groundtruth"]
    wanted = _read_range(entries["temporalroi.txt"], inputs) if "temporalroi.txt" in entries else list(labels)
    for number in wanted:
        if number not in inputs:
            listed_in = labels.get(number) or entries["temporalroi.txt"]
            raise InputError(f"{_name_for(number, inputs)} is missing; {listed_in} needs it")
        if number not in labels:
            raise InputError(f"{_name_for(number, labels)} is missing; temporalROI.txt says that its frame is scored")
        if labels[number].suffix.lower() in (".jpg", ".jpeg"):
            raise InputError(f"{labels[number]} is a JPEG, which does not keep label values; use PNG or BMP")
    if 0 in inputs and 0 not in labels and max(labels) > max(inputs):
        raise InputError(f"{inputs_folder} counts from 0 but {labels_folder} from 1; number them alike")
    numbers, scored = [number for number in inputs if number <= wanted[-1]], set(wanted)

    def frames() -> Frames:
        first, region = None, _read(entries["roi.bmp"], cv2.IMREAD_GRAYSCALE) if "roi.bmp" in entries else None
        if region is not None and not region.any():
            raise InputError(f"{entries['roi.bmp']} is all black, so nothing would be scored")
        for number in numbers:
            picture, image = read_image(inputs[number]), _decode(inputs[number], cv2.IMREAD_COLOR)
            first = image if first is None else first
            _check_size(inputs[number], image, inputs[numbers[0]], first)
            if region is not None and region.shape != image.shape[:2]:
                # In some public sets, the region was drawn on a picture of another size.
                region = cv2.resize(region, image.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
            if number not in scored:
                yield DecodedFrame(image, None, picture)
                continue
            truth = _read(labels[number], cv2.IMREAD_ANYDEPTH)
            if truth.dtype != np.uint8:
                raise InputError(f"{labels[number]} must have 8 bits a pixel, not {8 * truth.itemsize}")
            _check_size(labels[number], truth, inputs[number], image)
            check_labels(truth, str(labels[number]))
            if region is not None:
                truth[region == 0] = OUTSIDE
            yield DecodedFrame(image, truth, picture)

    return LabelledScene(name, FOLDER_FPS, [index for index, number in enumerate(numbers) if number in scored], frames)


def _numbered(folder: Path) -> dict[int, Path]:
    if not folder.is_dir():
        raise InputError(f"{folder} is missing, or is not a folder")
    files: dict[int, Path] = {}
    for path in sorted(folder.iterdir()):
        if path.suffix.lower() not in IMAGE_SUFFIXES or path.name.startswith("."):
            continue
        if not (digits := re.findall("[0-9]+", path.stem)):
            raise InputError(f"{path} has no frame number in its name")
        if (twin := files.setdefault(int(digits[-1]), path)) != path:
            raise InputError(f"{path} has the same frame number as {twin.name}")
    if not files:
        raise InputError(f"{folder} holds no images ({', '.join(IMAGE_SUFFIXES)})")
    return dict(sorted(files.items()))


def _name_for(number: int, files: Mapping[int, Path]) -> Path:
    """What the file of a frame would be called, going by the others."""
    other = next(iter(files.values()))
    stem = re.sub("[0-9]+(?=[^0-9]*$)", lambda digits: f"{number:0{len(digits[0])}}", other.stem)
    return other.with_stem(stem)


def _read_range(path: Path, inputs: Mapping[int, Path]) -> list[int]:
    if not path.is_file():
        raise InputError(f"{path} is not a regular file")
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        numbers = re.fullmatch(r"\s*([0-9]{1,9})[\s,]+([0-9]{1,9})\s*", file.read(_MAX_RANGE_BYTES))
    if not numbers or int(numbers[1]) > int(numbers[2]):
        raise InputError(f"{path} must be UTF-8 text with the first and the last scored frame, such as: 470 1700")
    first, last = int(numbers[1]), int(numbers[2])
    # In some public sets, the range ends one frame after the last.
    if last == max(inputs) + 1 and first < last:
        last -= 1
    if first < min(inputs) or last > max(inputs):
        raise InputError(
            f"{path} scores frames {first} to {last}, but the input runs from {min(inputs)} to {max(inputs)}"
        )
    # The stated range may be huge. One frame more than there are files is enough to find the first missing one.
    return list(range(first, last + 1)[: len(inputs) + 1])


def _read(path: Path, mode: int) -> Image:
    # OpenCV keeps label values exact, but it fills a cut-off file with grey, and trusts any size in a header.
    read_image(path)
    return _decode(path, mode)


def _decode(path: Path, mode: int) -> Image:
    image = cv2.imdecode(np.memmap(path, mode="r"), mode)
    if image is None:
        raise InputError(f"{path} is not an image, or is damaged")
    return image


def _check_size(path: Path, image: Image, other_path: Path, other: Image) -> None:
    if image.shape[:2] != other.shape[:2]:
        raise InputError(f"{path} is {shown_size(image)}, but {other_path} is {shown_size(other)}")
