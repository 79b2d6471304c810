"""The nine kernels of Soh et al., and their lookup tables."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from edgekde.detection.settings import Kernel

_Values = NDArray[np.float64]

# (shape, reach): K(u) / K(0) for 0 <= u <= reach. Thresholds are shares of the peak, so the normalisers cancel.
_KERNELS: dict[Kernel, tuple[Callable[[_Values], _Values], float]] = {
    "uniform": (np.ones_like, 1),
    "triangular": (lambda u: 1 - u, 1),
    "quartic": (lambda u: (1 - u**2) ** 2, 1),
    "triweight": (lambda u: (1 - u**2) ** 3, 1),
    "tricube": (lambda u: (1 - u**3) ** 3, 1),
    "cosine": (lambda u: np.cos(np.pi / 2 * u), 1),
    "epanechnikov": (lambda u: 1 - u**2, 1),
    "gaussian": (lambda u: np.exp(-(u**2) / 2), np.inf),
    "laplacian_of_gaussian": (lambda u: (1 - u**2 / 2) * np.exp(-(u**2) / 2), np.sqrt(2)),
}


def levels_for(bandwidth: float) -> int:
    """The fewest table levels, from 64 up, that put four within a bandwidth."""
    return next((levels for levels in (64, 128) if bandwidth * levels >= 4 * 256), 256)


def kernel_rows(kernel: Kernel, bandwidth: float, levels: int) -> _Values:
    """[256, levels]: the kernel of a sample at each grey value, read at the middle of each level."""
    shape, reach = _KERNELS[kernel]
    middles = (np.arange(levels) + 0.5) * (256 / levels) - 0.5
    u = np.abs(middles - np.arange(256)[:, None]) / bandwidth
    return np.where(u <= reach, shape(u), 0).clip(0, 1)
