"""The fusion network, as PyTorch fits it. tools/graphs/fusion.py builds the same layers for ONNX Runtime."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from tools.fusion.collect import PLANE_STEPS
from tools.graphs.fusion import LAYERS, forward


class Network(nn.Module):
    def __init__(self, mean: np.ndarray, deviation: np.ndarray) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(mean, dtype=torch.float32))
        self.register_buffer("deviation", torch.tensor(deviation, dtype=torch.float32))
        self.layers = nn.ModuleDict()
        for name, layer in LAYERS.items():
            conv = nn.Conv2d(layer.inputs, layer.outputs, layer.side, padding=layer.side // 2, groups=layer.groups)
            self.layers[name] = nn.Sequential(conv, *[nn.BatchNorm2d(layer.outputs)] * layer.normalised)

    def forward(self, evidence: torch.Tensor) -> torch.Tensor:
        return forward(self, evidence)

    def conv(self, name: str, x: torch.Tensor) -> torch.Tensor:
        if name == next(iter(LAYERS)):
            return functional.conv2d(x, *self._standardising(self.layers[name][0]))
        return self.layers[name](x)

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
        for index, (name, layer) in enumerate(self.layers.items()):
            conv = nn.utils.fuse_conv_bn_eval(*layer.eval()) if len(layer) == 2 else layer[0]
            weight, bias = self._standardising(conv) if index == 0 else (conv.weight, conv.bias)
            if index == 0:
                weight = weight * torch.from_numpy(PLANE_STEPS)
            folded[f"{name}.weight"], folded[f"{name}.bias"] = weight.detach().numpy(), bias.detach().numpy()
        self.train()
        return {name: np.ascontiguousarray(values) for name, values in folded.items()}

    def _standardising(self, conv: nn.Conv2d) -> tuple[torch.Tensor, torch.Tensor]:
        weight = conv.weight / self.deviation[:, None, None]
        return weight, conv.bias - weight.sum((2, 3)) @ self.mean
