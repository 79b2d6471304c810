"""Fit the weights of the fusion graph and of the verifier on generated scenes, and rebuild models/.

    pip install '.[fit]' && python -m tools.fit_fusion WORK_FOLDER

It takes about three hours on one core, and 23 GB in the folder. Run again with the same folder, it goes on
from the last clip or round that it finished. Everything is seeded, but another processor or PyTorch rounds
differently, and so arrives at other weights of the same quality.
"""

import argparse
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from tools import build_models
from tools.fusion.collect import collect, load
from tools.fusion.network import Network
from tools.fusion.scenes.themes import SERIES
from tools.fusion.train import Batch, Course, draw_batch, train
from tools.graphs.fusion import FUSION_LAYERS, VERIFIER_LAYERS, fusion_graph

Weights = Mapping[str, np.ndarray]


class Round(NamedTuple):
    """Gathers examples on the scenes with these seeds, and trains on them and on the last few rounds'."""

    seeds: Sequence[int]
    course: Course
    prelude_share: float = 0


def _seeds(*parts: range) -> list[int]:
    """One part of each series of scenes, in their order."""
    return [first + number for first, part in zip(SERIES, parts, strict=False) for number in part]


# The last rounds take early scenes again: with a better graph in the loop, they give other evidence.
FUSION_ROUNDS = (
    Round(_seeds(range(120)), Course(900, 1e-2)),
    Round(_seeds(range(120, 370), range(150), range(30)), Course(3000, 1e-2)),
    Round(_seeds(range(370, 820), range(150, 500), range(30, 250)), Course(10_200, 8e-3)),
    Round(_seeds(range(820, 1500), range(500, 950), range(250, 550)), Course(21_000, 7e-3)),
    Round(_seeds(range(1500, 2300), range(950, 1400), range(550, 900), range(320)), Course(36_000, 6e-3)),
    Round(_seeds(range(820), range(500), range(400), range(160, 560)), Course(42_000, 4e-3)),
    Round(
        _seeds(range(820, 1500), range(500, 1000), range(400, 900), range(400), range(640)), Course(42_000, 3e-3), 0.5
    ),
    Round(
        _seeds(range(1500, 2000), range(950, 1400), range(300), range(260, 560), range(400), range(600), range(400)),
        Course(42_000, 2.5e-3),
        0.4,
    ),
)
_REMEMBERED_ROUNDS = 3  # older examples show mistakes that the graph no longer makes
# The verifier starts as a wider copy of the fusion network, and changes nothing that the detector learns, so one round
# does. The last two series of scenes dwell on what still fools the fusion graph.
VERIFIER_ROUND = Round(
    _seeds(*map(range, (1000, 700, 500, 400, 400, 400, 300, 700, 1000))),
    Course(60_000, 5e-3, visitor_weight=0.9, scale=2),
    0.35,
)


def fit_fusion(folder: Path) -> Weights:
    network, sets = None, []
    for number, plan in enumerate(FUSION_ROUNDS):
        sets.append(_gather(plan, network and network.weights(), folder, number))
        network = network or Network(sets[0], FUSION_LAYERS)
        _train(plan, network, sets[-_REMEMBERED_ROUNDS:], folder, number)
    return network.weights()


def fit_verifier(folder: Path) -> Weights:
    """For the fusion graph's weights as they were last written."""
    number = len(FUSION_ROUNDS)
    fusion = dict(np.load(build_models.WEIGHTS / "fusion.npz"))
    examples = _gather(VERIFIER_ROUND, fusion, folder, number)
    network = Network(examples, VERIFIER_LAYERS)
    cells, blocks, *_ = draw_batch(np.random.default_rng(0), [examples], Batch(500, 32, 32))
    network.start_from(fusion, cells, blocks)
    _train(VERIFIER_ROUND, network, [examples], folder, number)
    return network.weights()


def _gather(plan: Round, fusion: Weights | None, folder: Path, number: int) -> np.ndarray:
    """With these weights in the detector's loop."""
    print(f"round {number + 1}: {len(plan.seeds)} scenes, {plan.course.steps} steps", flush=True)
    path = folder / f"round{number}.examples"
    if not path.exists():
        collect(plan.seeds, fusion and fusion_graph(fusion).SerializeToString(), path, number, plan.prelude_share)
    return load(path)


def _train(plan: Round, network: Network, sets: list[np.ndarray], folder: Path, number: int) -> None:
    state = folder / f"round{number}.pt"
    if not state.exists():
        train(network, sets, plan.course, seed=number)
        torch.save(network.state_dict(), state.with_suffix(".partial"))
        state.with_suffix(".partial").rename(state)
    network.load_state_dict(torch.load(state))


def main() -> None:
    fits = {"fusion": fit_fusion, "verifier": fit_verifier}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="where to keep the clips, the examples and each round's weights")
    parser.add_argument("--only", choices=fits, help="keep the other network's weights")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    for name in [arguments.only] if arguments.only else fits:
        torch.manual_seed(0)
        np.savez(build_models.WEIGHTS / f"{name}.npz", **fits[name](arguments.folder))
    build_models.write()


if __name__ == "__main__":
    main()
