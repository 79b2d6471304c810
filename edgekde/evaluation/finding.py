"""From a folder to the labelled scenes in it."""

from collections.abc import Iterator
from pathlib import Path

from edgekde.evaluation.cdnet import cdnet_scene
from edgekde.evaluation.packed import packed_scene
from edgekde.evaluation.scene import LabelledScene
from edgekde.types import InputError

MAX_SCENES = 1000
_MAX_DEPTH = 3  # CDnet's archive unpacks to dataset/category/scene


def find_scenes(folder: Path) -> list[LabelledScene]:
    """The folder itself if it is a scene, or else those beneath it. An incomplete scene is an error."""
    scenes: list[LabelledScene] = []
    try:
        if not folder.is_dir():
            cause = " is a file; give its scene's folder" if folder.exists() else ": no such folder"
            raise InputError(f"{folder}{cause}")
        for scene in _beneath(folder, ()):
            scenes.append(scene)
            if len(scenes) > MAX_SCENES:
                raise InputError(f"{folder} holds more than {MAX_SCENES} scenes; give a part of it")
    except OSError as error:
        raise InputError(f"{error.filename} cannot be read: {error.strerror}") from None
    if not scenes:
        raise InputError(
            f"{folder} holds no labelled scene: a folder with input/ and groundtruth/, or with video.mp4 and labels.npz"
        )
    return scenes


def _beneath(folder: Path, parts: tuple[str, ...]) -> Iterator[LabelledScene]:
    paths = sorted(path for path in folder.iterdir() if path.name[0] != ".")
    entries = {path.name.lower(): path for path in paths}
    name = "/".join(parts) or folder.resolve().name
    if "labels.npz" in entries:
        yield packed_scene(folder, entries, name)
    elif "input" in entries or "groundtruth" in entries:
        yield cdnet_scene(folder, entries, name)
    elif "video.mp4" in entries:
        raise InputError(f"{folder / 'labels.npz'} is missing")
    elif len(parts) < _MAX_DEPTH:
        for path in paths:
            # macOS adds this folder of metadata to the archives that it makes.
            if path.is_dir() and path.name != "__MACOSX":
                yield from _beneath(path, (*parts, path.name))
