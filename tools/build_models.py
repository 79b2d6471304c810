"""Write the graphs in models/. Run it from the repository's root: python -m tools.build_models"""

from pathlib import Path

import onnx

from tools.graphs.papers import paper_graphs

MODELS = Path(__file__).resolve().parent.parent / "models"


def build() -> dict[str, onnx.ModelProto]:
    graphs = paper_graphs()
    for model in graphs.values():
        onnx.checker.check_model(model, full_check=True)
    return graphs


if __name__ == "__main__":
    for name, model in build().items():
        onnx.save(model, MODELS / f"{name}.onnx")
        print(f"wrote models/{name}.onnx")
