"""Fit the fusion graph's weights on generated scenes, and rebuild models/.

    pip install '.[fit]' && python -m tools.fit_fusion WORK_FOLDER

It takes about two hours on one core, less on more, and 20 GB in the folder. Run again with that folder, it goes on
from the last clip or round that it finished. Everything is seeded, but another processor or PyTorch rounds
differently, and so arrives at other weights of the same quality.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from tools import build_models
from tools.fusion.collect import collect, load
from tools.fusion.network import Network
from tools.fusion.scenes.themes import SERIES
from tools.fusion.train import train
from tools.graphs.fusion import fusion_graph


class Round(NamedTuple):
    """Gathers examples on the scenes with these seeds, and takes so many steps on them and on the last few rounds'."""

    seeds: Sequence[int]
    steps: int
    rate: float
    prelude_share: float = 0


def _seeds(*parts: range) -> list[int]:
    """One part of each series of scenes, in their order."""
    return [first + number for first, part in zip(SERIES, parts, strict=False) for number in part]


# The last rounds take early scenes again: with a better graph in the loop, they give other evidence.
ROUNDS = (
    Round(_seeds(range(120)), 900, 1e-2),
    Round(_seeds(range(120, 370), range(150), range(30)), 3000, 1e-2),
    Round(_seeds(range(370, 820), range(150, 500), range(30, 250)), 10_200, 8e-3),
    Round(_seeds(range(820, 1500), range(500, 950), range(250, 550)), 21_000, 7e-3),
    Round(_seeds(range(1500, 2300), range(950, 1400), range(550, 900), range(320)), 36_000, 6e-3),
    Round(_seeds(range(820), range(500), range(400), range(160, 560)), 42_000, 4e-3),
    Round(_seeds(range(820, 1500), range(500, 1000), range(400, 900), range(400), range(640)), 42_000, 3e-3, 0.5),
    Round(
        _seeds(range(1500, 2000), range(950, 1400), range(300), range(260, 560), range(400), range(600), range(400)),
        42_000,
        2.5e-3,
        0.4,
    ),
)
REMEMBERED_ROUNDS = 3


def fit(folder: Path, rounds: Sequence[Round] = ROUNDS) -> dict[str, np.ndarray]:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    network, model, sets = None, None, []
    for number, (seeds, steps, rate, prelude_share) in enumerate(rounds):
        print(f"round {number + 1} of {len(rounds)}: {len(seeds)} scenes, {steps} steps", flush=True)
        examples, state = folder / f"round{number}.examples", folder / f"round{number}.pt"
        if not examples.exists():
            collect(seeds, model, examples, number, prelude_share)
        sets.append(load(examples))
        network = network or Network(sets[0])
        if not state.exists():
            train(network, sets[-REMEMBERED_ROUNDS:], steps, rate, seed=number)
            torch.save(network.state_dict(), state.with_suffix(".partial"))
            state.with_suffix(".partial").rename(state)
        network.load_state_dict(torch.load(state))
        model = fusion_graph(network.weights()).SerializeToString()
        state.with_suffix(".onnx").write_bytes(model)
    return network.weights()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="where to keep the clips, the examples and each round's graph")
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    np.savez(build_models.WEIGHTS, **fit(folder))
    build_models.write()
