"""Gradient descent on collected examples."""

import functools
from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional

from edgekde.detection.default.evidence_planes import Block
from edgekde.detection.default.fusion import GUIDE, cell_odds, pixel_odds, visitor_odds
from tools.fusion.collect import ABSENT, FOCI, PRESENT
from tools.fusion.network import Network


class Batch(NamedTuple):
    """Examples, each cut to so many cells round one of its foci."""

    examples: int
    rows: int
    columns: int


# Small cuts give four times as many objects for the same work, and are what the graph sees of a small change.
BATCHES = (Batch(24, 32, 32), Batch(24, 32, 32), Batch(7, 60, 80))
_GRIDS = {"cells": 1, "blocks": 0.5, "change": 2, "truth": 2, "visitor": 0.5}  # entries for each cell


def train(network: Network, sets: list[np.ndarray], steps: int, rate: float, seed: int) -> None:
    random = np.random.default_rng(seed)
    optimiser = torch.optim.AdamW(network.parameters(), rate, betas=(0.9, 0.98), weight_decay=0.02, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, steps, pct_start=0.08, cycle_momentum=False)
    total = 0.0
    for step in range(1, steps + 1):
        loss = batch_loss(network, *draw_batch(random, sets, BATCHES[step % len(BATCHES)]))
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1, foreach=True)
        optimiser.step()
        schedule.step()
        total += loss.item()
        if step % 600 == 0:
            print(f"step {step} of {steps}: loss {total / 600:.4f}", flush=True)
            total = 0.0


def draw_batch(random: np.random.Generator, sets: list[np.ndarray], batch: Batch) -> list[torch.Tensor]:
    parts = {name: [] for name in _GRIDS}
    shares, size = np.array([len(examples) for examples in sets]) / sum(map(len, sets)), (batch.columns, batch.rows)
    for number in random.choice(len(sets), batch.examples, p=shares):
        example = sets[number][random.integers(len(sets[number]))]
        corner = example["foci"][random.integers(FOCI)] - random.uniform(0.2, 0.8, 2) * size
        left, top = (corner.clip(0, np.subtract(example["cells"].shape[1::-1], size)) // 2 * 2).tolist()
        for name, scale in _GRIDS.items():
            rows = slice(int(top * scale), int((top + batch.rows) * scale))
            parts[name].append(example[name][rows, int(left * scale) : int((left + batch.columns) * scale)])
    cells, blocks, change, truth, visitor = (np.stack(part) for part in parts.values())
    # Hiding the last result from half of the examples keeps the network from merely repeating it.
    blocks[::2, ..., Block.RECENT_FOREGROUND : Block.RECENT_VISITOR + 1] = 0
    return [torch.from_numpy(array) for array in (cells, blocks, GUIDE[change], truth, visitor)]


def batch_loss(network: Network, *batch: torch.Tensor) -> torch.Tensor:
    cells, blocks, guide, truth, visitor = batch
    context, detail = (output.transpose(0, 1).contiguous() for output in network(cells, blocks))
    odds = cell_odds(context, detail, _enlarge)
    fine, wanted = pixel_odds(odds, context, guide, _enlarge), truth / 255
    found = fine.sigmoid()
    # Overlap counts each picture alike, however small its objects; the cells' own odds steer the learning.
    overlap = (2 * (found * wanted).sum((1, 2)) + 8) / (found.sum((1, 2)) + wanted.sum((1, 2)) + 8)
    coarse = _cross_entropy(odds, functional.avg_pool2d(wanted, 2))
    outline = 2 * _cross_entropy(fine, wanted) + coarse + 0.5 * (1 - overlap.mean())
    return outline + 0.3 * _visitor_loss(visitor_odds(context), visitor)


def _visitor_loss(odds: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    """Each picture counts alike. However small it is, its most convincing mistake is a false alarm in the making."""
    present, absent = labels == PRESENT, labels == ABSENT
    missed = (functional.softplus(-odds) * present).sum((1, 2)) / (present.sum((1, 2)) + 2)
    alarms = functional.softplus(odds) * absent
    return missed.mean() + 0.5 * alarms.amax((1, 2)).mean() + 3 * alarms.mean()


def _enlarge(maps: torch.Tensor, factor: int) -> torch.Tensor:
    """Linear interpolation, as two matrix products: PyTorch finds their gradients several times faster."""
    return _interpolation(maps.shape[1], factor).T @ (maps @ _interpolation(maps.shape[2], factor))


@functools.cache
def _interpolation(length: int, factor: int) -> torch.Tensor:
    return functional.interpolate(torch.eye(length)[None], scale_factor=factor, mode="linear")[0]


def _cross_entropy(odds: torch.Tensor, wanted: torch.Tensor) -> torch.Tensor:
    return (odds.relu() + torch.log(1 + torch.exp(-odds.abs())) - odds * wanted).mean()
