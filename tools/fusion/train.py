"""Gradient descent on collected examples."""

import numpy as np
import torch
from torch.nn import functional

from edgekde.detection import planes
from tools.fusion.collect import STEPS
from tools.fusion.network import Network

BATCH = 8


def train(network: Network, sets: list[np.ndarray], steps: int, rate: float, seed: int) -> None:
    random = np.random.default_rng(seed)
    optimiser = torch.optim.AdamW(network.parameters(), rate, betas=(0.9, 0.98), weight_decay=0.02, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, steps, pct_start=0.08, cycle_momentum=False)
    shares = np.array([len(examples) for examples in sets]) / sum(map(len, sets))
    total = 0.0
    for step in range(1, steps + 1):
        batch = np.stack([sets[n][random.integers(len(sets[n]))] for n in random.choice(len(sets), BATCH, p=shares)])
        loss = _loss(network, *_tensors(batch))
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimiser.step()
        schedule.step()
        total += loss.item()
        if step % 500 == 0:
            print(f"step {step} of {steps}: loss {total / 500:.4f}", flush=True)
            total = 0.0


def _tensors(batch: np.ndarray) -> list[torch.Tensor]:
    # Hiding the last verdict from half of the examples keeps the network from merely repeating it.
    batch["blocks"][: BATCH // 2, ..., planes.FOREGROUND] = 0
    return [torch.from_numpy(np.ascontiguousarray(batch[name])) for name in batch.dtype.names]


def _loss(network: Network, *example: torch.Tensor) -> torch.Tensor:
    """Goes from the graph's outputs to each pixel's odds as edgekde.detection.fusion does."""
    cells, blocks, guide, truth = (tensor.float() for tensor in example)
    context, detail = network(cells.permute(0, 3, 1, 2), blocks.permute(0, 3, 1, 2))
    base, gain, slope = context.contiguous().split(1, 1)
    odds = _enlarged(base, 2) + _enlarged(gain, 2) * detail
    fine, wanted = (_enlarged(odds, 2) + _enlarged(slope / STEPS, 4) * guide[:, None])[:, 0], truth / 255
    found = fine.sigmoid()
    # Overlap counts each picture alike, however small its objects; the cells' own odds steer the learning.
    overlap = (2 * (found * wanted).sum((1, 2)) + 12) / (found.sum((1, 2)) + wanted.sum((1, 2)) + 12)
    coarse = _cross_entropy(odds[:, 0], functional.avg_pool2d(wanted, 2))
    # However small, the most convincing blob far from any object is a false alarm in the making.
    near = functional.max_pool2d(functional.max_pool2d(wanted, 4), 5, 1, 2) > 0
    alarm = functional.softplus(functional.avg_pool2d(odds[:, 0], 2).masked_fill(near, -20).amax((1, 2)))
    return 2 * _cross_entropy(fine, wanted) + coarse + 0.5 * (1 - overlap.mean()) + 0.02 * alarm.mean()


def _enlarged(x: torch.Tensor, factor: int) -> torch.Tensor:
    return functional.interpolate(x, scale_factor=factor, mode="bilinear")


def _cross_entropy(odds: torch.Tensor, wanted: torch.Tensor) -> torch.Tensor:
    return (odds.relu() + torch.log(1 + torch.exp(-odds.abs())) - odds * wanted).mean()
