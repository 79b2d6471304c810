"""Write the graphs in models/. Run it from the repository's root: python -m tools.build_models"""

from pathlib import Path

import numpy as np
import onnx

from tools.graphs.fusion import fusion_graph
from tools.graphs.papers import paper_graphs

MODELS = Path(__file__).resolve().parent.parent / "models"
WEIGHTS = Path(__file__).resolve().parent / "fusion" / "weights.npz"


def build() -> dict[str, onnx.ModelProto]:
    with np.load(WEIGHTS) as weights:
        graphs = {**paper_graphs(), "fusion": fusion_graph(weights)}
    for model in graphs.values():
        onnx.checker.check_model(model, full_check=True)
    return graphs


def write() -> None:
    for name, model in build().items():
        onnx.save(model, MODELS / f"{name}.onnx")
        print(f"wrote models/{name}.onnx")


if __name__ == "__main__":
    write()
