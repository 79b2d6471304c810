"""The fusion graph and the verifier: one U-shaped network in two widths, described once for fitting and building."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from edgekde.detection.default.evidence_planes import Block, Cell
from edgekde.detection.default.fusion import PLANES, visitor_odds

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


def _layers(fine: int) -> dict[str, Layer]:
    """With so many channels in the finest layers. The number in a name is the layer's step, in cells."""
    middle, coarse = 2 * fine, 3 * fine
    return {
        "cells": Layer(len(Cell), fine, normalised=False),
        "blocks": Layer(len(Block), fine, normalised=False),
        "in2": Layer(fine, fine),
        **_block("down2", fine, fine),
        "in4": Layer(fine, middle),
        **_block("down4", middle, middle),
        **_block("across4", middle, middle),
        **_block("down8", middle, coarse),
        **_block("across8", coarse, coarse),
        **_block("up8", coarse, middle),
        **_block("up4", middle, fine),
        **_block("up2", fine, fine),
        "context": Layer(fine, 5, normalised=False),
        "detail": Layer(fine, 2, normalised=False),
    }


FUSION_LAYERS, VERIFIER_LAYERS = _layers(16), _layers(32)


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
    def __init__(self, layers: Mapping[str, Layer]) -> None:
        self.layers = layers
        self.nodes: list[onnx.NodeProto] = []
        self.shapes: dict[str, list] = {}

    def node(self, operator: str, *inputs: str, **attributes) -> str:
        self.nodes.append(helper.make_node(operator, inputs, [f"{operator.lower()}{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def conv(self, name: str, x: str) -> str:
        layer = self.layers[name]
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
    builder = _Builder(FUSION_LAYERS)
    forward(builder, "cells", "blocks")
    builder.nodes[-2].output[0], builder.nodes[-1].output[0] = "context", "detail"
    return _model("fusion", builder, weights, [_planes("context", 5, "block"), _planes("detail", 2, "cell")])


def verifier_graph(weights: Mapping[str, np.ndarray]) -> onnx.ModelProto:
    """It is fitted on outlines too, which teaches it more, but gives only the odds of a visitor."""
    builder = _Builder(VERIFIER_LAYERS)
    forward(builder, "cells", "blocks")
    builder.nodes.pop()
    builder.nodes[-1].output[0] = "visitor"
    kept = {name: values for name, values in weights.items() if not name.startswith("detail.")}
    for name in ("context.weight", "context.bias"):
        kept[name] = visitor_odds(kept[name])[None]
    return _model("verifier", builder, kept, [_planes("visitor", 1, "block")])


def _model(
    name: str, builder: _Builder, weights: Mapping[str, np.ndarray], outputs: list[onnx.ValueInfoProto]
) -> onnx.ModelProto:
    constants = {**weights, "double": np.array([1, 1, 2, 2], np.float32), "origin": np.zeros(4, np.int64)}
    graph = helper.make_graph(
        builder.nodes,
        name,
        [
            _planes("cells", len(Cell), "cell", TensorProto.UINT8),
            _planes("blocks", len(Block), "block", TensorProto.UINT8),
        ],
        outputs,
        [numpy_helper.from_array(values, key) for key, values in constants.items()],
        value_info=[
            helper.make_tensor_value_info(key, TensorProto.FLOAT, dims) for key, dims in builder.shapes.items()
        ],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)], producer_name="edgekde")
    helper.set_model_props(model, {**PLANES, "bias": str(BIAS)})
    return model
