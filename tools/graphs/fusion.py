"""The fusion graph: a small U-shaped network over cells, described once for both fitting and building."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from edgekde.detection.default.evidence_planes import Block, Cell
from edgekde.detection.default.fusion import PLANES

# Added to the log odds at the default sensitivity. The fit dwells on false alarms, which leaves it too cautious.
BIAS = 0.5


class Layer(NamedTuple):
    inputs: int
    outputs: int
    side: int = 1
    groups: int = 1
    normalised: bool = True


def _block(name: str, inputs: int, outputs: int) -> dict[str, Layer]:
    """Each channel filtered alone and then mixed, which takes a third of a full filter's instructions on ARM."""
    return {f"{name}_filter": Layer(inputs, inputs, 3, inputs, False), f"{name}_mix": Layer(inputs, outputs)}


# The number in a name is the layer's step, in cells.
LAYERS = {
    "cells": Layer(len(Cell), 16, normalised=False),
    "blocks": Layer(len(Block), 16, normalised=False),
    "in2": Layer(16, 16),
    **_block("down2", 16, 16),
    "in4": Layer(16, 32),
    **_block("down4", 32, 32),
    **_block("across4", 32, 32),
    **_block("down8", 32, 48),
    **_block("across8", 48, 48),
    **_block("up8", 48, 32),
    **_block("up4", 32, 16),
    **_block("up2", 16, 16),
    "context": Layer(16, 5, normalised=False),
    "detail": Layer(16, 2, normalised=False),
}


def forward(net, cells, blocks):
    """`net` supplies the operations."""

    def block(name, x, skip=None):
        x = net.conv(f"{name}_mix", net.conv(f"{name}_filter", x))
        return net.relu(x if skip is None else net.add(x, skip))

    cells = net.relu(net.conv("cells", net.root(cells)))
    at2 = net.relu(net.add(net.conv("in2", net.pool(cells)), net.conv("blocks", net.root(blocks))))
    at2 = block("down2", at2, at2)
    at4 = net.relu(net.conv("in4", net.pool(at2)))
    at4 = block("down4", at4, at4)
    at4 = block("across4", at4, at4)
    at8 = block("down8", net.pool(at4))
    at8 = block("up8", block("across8", at8, at8))
    at4 = block("up4", net.add(at4, net.double(at8, at4)))
    at2 = block("up2", net.add(at2, net.double(at4)))
    return net.conv("context", at2), net.conv("detail", cells)


class _Builder:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.shapes: dict[str, list] = {}

    def node(self, operator: str, *inputs: str, **attributes) -> str:
        self.nodes.append(helper.make_node(operator, inputs, [f"{operator.lower()}{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def conv(self, name: str, x: str) -> str:
        layer = LAYERS[name]
        return self.node("Conv", x, f"{name}.weight", f"{name}.bias", pads=[layer.side // 2] * 4, group=layer.groups)

    def root(self, x: str) -> str:
        """Square roots give small changes, which matter most, a larger part of the range."""
        return self.node("Sqrt", self.node("Cast", x, to=TensorProto.FLOAT))

    def relu(self, x: str) -> str:
        return self.node("Relu", x)

    def add(self, x: str, y: str) -> str:
        # Told that both sides have one shape, ONNX Runtime folds the sum into the convolution before it.
        fresh = [1, None, f"rows{len(self.nodes)}", f"columns{len(self.nodes)}"]
        self.shapes[x] = self.shapes[y] = self.shapes.get(x) or self.shapes.get(y) or fresh
        return self.node("Add", x, y)

    def pool(self, x: str) -> str:
        return self.node("MaxPool", x, kernel_shape=[2, 2], strides=[2, 2], ceil_mode=1)

    def double(self, x: str, like: str | None = None) -> str:
        x = self.node("Resize", x, "", "double", coordinate_transformation_mode="asymmetric", nearest_mode="floor")
        return x if like is None else self.node("Slice", x, "origin", self.node("Shape", like))


def _planes(name: str, count: int, grid: str, kind: int = TensorProto.FLOAT) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, kind, [1, count, f"{grid}_rows", f"{grid}_columns"])


def fusion_graph(weights: Mapping[str, np.ndarray]) -> onnx.ModelProto:
    builder = _Builder()
    forward(builder, "cells", "blocks")
    builder.nodes[-2].output[0], builder.nodes[-1].output[0] = "context", "detail"
    constants = {**weights, "double": np.array([1, 1, 2, 2], np.float32), "origin": np.zeros(4, np.int64)}
    graph = helper.make_graph(
        builder.nodes,
        "fusion",
        [
            _planes("cells", len(Cell), "cell", TensorProto.UINT8),
            _planes("blocks", len(Block), "block", TensorProto.UINT8),
        ],
        [_planes("context", 5, "block"), _planes("detail", 2, "cell")],
        [numpy_helper.from_array(values, name) for name, values in constants.items()],
        value_info=[
            helper.make_tensor_value_info(name, TensorProto.FLOAT, dims) for name, dims in builder.shapes.items()
        ],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)], producer_name="edgekde")
    helper.set_model_props(model, {**PLANES, "bias": str(BIAS)})
    return model
