"""The fusion network, as PyTorch fits it. tools/graphs/fusion.py builds the same layers for ONNX Runtime."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from tools.graphs.fusion import LAYERS, Layer, forward

INPUTS = ("cells", "blocks")


class _Convolution(nn.Module):
    """One layer, with its weight kept as a matrix."""

    def __init__(self, layer: Layer) -> None:
        super().__init__()
        start = nn.Conv2d(layer.inputs, layer.outputs, layer.side, groups=layer.groups)
        self.layer, self.shape = layer, start.weight.shape
        self.weight, self.bias = nn.Parameter(start.weight.data.flatten(1)), start.bias
        self.norm = nn.BatchNorm2d(layer.outputs, momentum=0.02) if layer.normalised else None

    def forward(self, x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
        # Normalisation takes out any bias, so its gradient need not be found.
        x = functional.conv2d(x, weight, None if self.norm else bias, 1, self.layer.side // 2, 1, self.layer.groups)
        return self.norm(x) if self.norm else x


class Network(nn.Module):
    """Takes evidence as it is stored, with the planes last. `sample` gives each plane's mean and deviation."""

    def __init__(self, sample: np.ndarray) -> None:
        super().__init__()
        for name in INPUTS:
            planes = np.array(sample[name][:: len(sample) // 200 + 1])
            values = self.root(torch.from_numpy(planes.reshape(-1, planes.shape[-1])))
            self.register_buffer(f"{name}_spread", torch.stack([values.mean(0), values.std(0) + 0.3]))
        self.layers = nn.ModuleDict({name: _Convolution(layer) for name, layer in LAYERS.items()})
        # Starts as "rarely foreground", with the cells' own scores counting.
        self.layers["context"].bias.data = torch.tensor([-3, 1, 0.3, 0.5, -2])

    def forward(self, cells: torch.Tensor, blocks: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        return forward(self, cells.permute(0, 3, 1, 2), blocks.permute(0, 3, 1, 2))

    def conv(self, name: str, x: torch.Tensor) -> torch.Tensor:
        return self.layers[name](x, *self._weight_and_bias(name))

    def root(self, x: torch.Tensor) -> torch.Tensor:
        return x.float().sqrt()

    def relu(self, x: torch.Tensor) -> torch.Tensor:
        return functional.relu(x)

    def add(self, x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
        return x + y

    def pool(self, x: torch.Tensor) -> torch.Tensor:
        return functional.max_pool2d(x, 2, ceil_mode=True)

    def double(self, x: torch.Tensor, like: torch.Tensor | None = None) -> torch.Tensor:
        x = functional.interpolate(x, scale_factor=2)
        return x if like is None else x[..., : like.shape[2], : like.shape[3]]

    def weights(self) -> dict[str, np.ndarray]:
        """Each layer's weight and bias, with the normalisations folded in."""
        folded = {}
        for name, layer in self.layers.items():
            weight, bias = self._weight_and_bias(name)
            if norm := layer.norm:
                statistics = norm.running_mean, norm.running_var, norm.eps
                weight, bias = nn.utils.fuse_conv_bn_weights(weight, None, *statistics, norm.weight, norm.bias)
            folded[f"{name}.weight"], folded[f"{name}.bias"] = weight.detach().numpy(), bias.detach().numpy()
        return {name: np.array(values, order="C") for name, values in folded.items()}

    def _weight_and_bias(self, name: str) -> tuple[torch.Tensor, torch.Tensor]:
        """The first layers standardise their input."""
        layer = self.layers[name]
        weight, bias = layer.weight, layer.bias
        if name in INPUTS:
            mean, deviation = self.get_buffer(f"{name}_spread")
            weight = weight / deviation
            bias = bias - weight @ mean
        return weight.view(layer.shape), bias
