"""The fusion network, as PyTorch fits it. tools/graphs/fusion.py builds the same layers for ONNX Runtime."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from tools.fusion.collect import PLANE_STEPS
from tools.graphs.fusion import LAYERS, forward


class Network(nn.Module):
    """Takes evidence as it is stored. `sample` gives each plane's mean and deviation.

    Given `weights` to start from, it has no batch normalisation, since they have it folded in.
    """

    def __init__(self, sample: np.ndarray, weights: dict[str, np.ndarray] | None = None) -> None:
        super().__init__()
        for name, steps in PLANE_STEPS.items():
            values = torch.from_numpy(np.array(sample[name][::11]).reshape(-1, len(steps))).float()
            self.register_buffer(f"{name}_spread", torch.stack([values.mean(0), values.std(0) + 1]))
        self.layers = nn.ModuleDict()
        for name, layer in LAYERS.items():
            conv = nn.Conv2d(layer.inputs, layer.outputs, layer.side, padding=layer.side // 2, groups=layer.groups)
            self.layers[name] = nn.Sequential(
                conv, *[nn.BatchNorm2d(layer.outputs)] * (layer.normalised and not weights)
            )
        # Starts as "rarely foreground", with the detail counting in full.
        self.layers["context"][0].bias.data = torch.tensor([-3, 1, 0.3])
        if weights:
            self._load(weights)
        self.to(memory_format=torch.channels_last)

    def forward(self, cells: torch.Tensor, blocks: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        return forward(self, cells, blocks)

    def conv(self, name: str, x: torch.Tensor) -> torch.Tensor:
        return functional.conv2d(x, *self._standardising(name)) if name in PLANE_STEPS else self.layers[name](x)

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
        """Each layer's weight and bias, with the normalisations and the storage steps folded in."""
        folded = {}
        for name, layer in self.eval().layers.items():
            if name in PLANE_STEPS:
                weight, bias = self._standardising(name)
                weight = weight * torch.from_numpy(PLANE_STEPS[name])[:, None, None]
            else:
                conv = nn.utils.fuse_conv_bn_eval(*layer) if len(layer) == 2 else layer[0]
                weight, bias = conv.weight, conv.bias
            folded[f"{name}.weight"], folded[f"{name}.bias"] = weight.detach().numpy(), bias.detach().numpy()
        self.train()
        return {name: np.array(values, order="C") for name, values in folded.items()}

    def _load(self, weights: dict[str, np.ndarray]) -> None:
        for name, (conv,) in self.layers.items():
            weight, bias = (torch.tensor(weights[f"{name}.{part}"]) for part in ("weight", "bias"))
            if name in PLANE_STEPS:
                mean, deviation = self.get_buffer(f"{name}_spread")
                weight = weight / torch.from_numpy(PLANE_STEPS[name])[:, None, None]
                weight, bias = weight * deviation[:, None, None], bias + weight.sum((2, 3)) @ mean
            conv.weight.data, conv.bias.data = weight, bias

    def _standardising(self, name: str) -> tuple[torch.Tensor, torch.Tensor]:
        conv, (mean, deviation) = self.layers[name][0], self.get_buffer(f"{name}_spread")
        weight = conv.weight / deviation[:, None, None]
        return weight, conv.bias - weight.sum((2, 3)) @ mean
