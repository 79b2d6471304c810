"""Random scenes as a camera would send them: encoded, often with repeated frames, and stored beside their truth."""

from collections.abc import Iterator
from pathlib import Path

import av
import cv2
import numpy as np

from edgekde.synthetic.scene import Scene
from edgekde.synthetic.textures import Random, spread
from edgekde.types import Size
from tools.fusion.scenes import random_scene
from tools.fusion.scenes.themes import theme_of

TRUTH_SIZE = Size(160, 120)  # the default working size
# Most scenes are drawn larger than the detector looks at them, so that its own scaling is part of what it learns.
_SIZES = {Size(160, 120): 0.08, Size(320, 240): 0.42, Size(400, 300): 0.33, Size(480, 360): 0.13, Size(640, 480): 0.04}
# Different pictures a second. Low rates give more seconds of scene for the same work.
_RATES = {1: 0.03, 2: 0.05, 3: 0.12, 5: 0.35, 8: 0.25, 12: 0.12, 25: 0.08}


def film(seed: int, folder: Path) -> None:
    """Writes SEED.mkv and then SEED.npz, which holds the share of each pixel that visitors cover, from 0 to 255."""
    random = np.random.default_rng(seed)
    size, rate = _choose(random, _SIZES), _choose(random, _RATES)
    count = int(random.uniform(35, 65) + 2 * rate)
    repeats = int(random.integers(2, 5)) if rate <= 8 and random.random() < 0.2 else 1
    scene = random_scene(random, size, count / rate, theme_of(seed))
    truths = []
    with av.open(str(folder / f"{seed}.mkv"), "w") as file:
        stream = _stream(random, file, size, rate * repeats)
        for image, truth in _framed(random, scene, np.arange(count) / rate):
            truths += [cv2.resize(truth, TRUTH_SIZE, interpolation=cv2.INTER_AREA)] * repeats
            planes = cv2.cvtColor(image, cv2.COLOR_BGR2YUV_I420)
            for _ in range(repeats):
                file.mux(stream.encode(av.VideoFrame.from_ndarray(planes, "yuv420p")))
        file.mux(stream.encode())
    partial = folder / f"{seed}.partial.npz"
    np.savez_compressed(partial, truth=truths)
    partial.rename(folder / f"{seed}.npz")


def _choose(random: Random, shares: dict):
    return list(shares)[random.choice(len(shares), p=list(shares.values()))]


def _framed(random: Random, scene: Scene, times_s: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Some recorders put the picture in black borders."""
    size = scene.backdrop.size
    across, down = (random.uniform(0, 0.17, 2) * size * (random.random() < 0.07)).astype(int)
    for time_s in times_s:
        pair = scene.render(float(time_s))
        for image in pair:
            image[:down] = image[size.height - down :] = image[:, :across] = image[:, size.width - across :] = 0
        yield pair


def _stream(random: Random, file: av.container.OutputContainer, size: Size, fps: int) -> av.VideoStream:
    """H.264, from nearly lossless to starved. With key frames alone it behaves as MJPEG does."""
    key_interval = 1 if random.random() < 0.1 else max(2, round(fps * spread(random, 0.8, 8)))
    options = {
        "preset": random.choice(["ultrafast", "superfast", "veryfast"], p=[0.2, 0.3, 0.5]),
        "crf": f"{random.triangular(13, 22, 36):.0f}",
        "g": str(key_interval),
        "bf": random.choice(["0", "2"], p=[0.75, 0.25]),
        "threads": "1",
        "x264-params": f"scenecut=0:rc-lookahead=5:mbtree={random.integers(2)}",
    }
    stream = file.add_stream("libx264", fps, {name: str(value) for name, value in options.items()})
    stream.codec_context.width, stream.codec_context.height = size
    return stream
