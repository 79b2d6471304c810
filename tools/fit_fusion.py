"""Fit the fusion graph's weights on generated scenes, and rebuild models/.

    pip install '.[fit]' && python -m tools.fit_fusion WORK_FOLDER

It takes about 45 minutes on one core, and 8 GB in the folder. Everything is seeded, but another processor or
PyTorch rounds differently, and so arrives at other weights of the same quality.
"""

import argparse
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch

from tools import build_models
from tools.fusion.collect import collect, load
from tools.fusion.network import Network
from tools.fusion.train import train
from tools.graphs.fusion import fusion_graph


class Round(NamedTuple):
    scenes: int
    steps: int
    rate: float


ROUNDS = (
    Round(250, 1200, 1e-2),
    Round(600, 4000, 1e-2),
    Round(1200, 9000, 8e-3),
    Round(1600, 18000, 7e-3),
    Round(1600, 26000, 5e-3),
)
REMEMBERED_ROUNDS = 3
# On its own scenes alone, with the normalisation frozen.
FINISH, PLAIN_SHARE = Round(1300, 9000, 1.5e-3), 0.3
_KEPT = np.float32(0.7)  # of its change to the weights: enough for its lesson, and less is forgotten


def fit(folder: Path) -> dict[str, np.ndarray]:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    cv2.setNumThreads(1)
    network, model, sets, first_seed = None, None, [], 0
    for number, (scenes, steps, rate) in enumerate(ROUNDS):
        print(f"round {number + 1} of {len(ROUNDS)}: {scenes} scenes, {steps} steps", flush=True)
        path = folder / f"round{number}.examples"
        collect(range(first_seed, first_seed + scenes), model, path)
        first_seed += scenes
        sets.append(load(path))
        network = network or Network(sets[0])
        train(network, sets[-REMEMBERED_ROUNDS:], steps, rate, seed=number)
        weights = network.weights()
        model = fusion_graph(weights).SerializeToString()
        path.with_suffix(".onnx").write_bytes(model)
    print(f"finishing: {FINISH.scenes} scenes, {FINISH.steps} steps", flush=True)
    path = folder / "finish.examples"
    collect(range(first_seed, first_seed + FINISH.scenes), model, path, PLAIN_SHARE)
    network = Network(load(path), weights)
    train(network, [load(path)], FINISH.steps, FINISH.rate, seed=len(ROUNDS))
    return {name: weights[name] + _KEPT * (new - weights[name]) for name, new in network.weights().items()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="where to keep the examples and each round's graph")
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    np.savez(build_models.WEIGHTS, **fit(folder))
    build_models.write()
