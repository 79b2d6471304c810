import os
import subprocess
import sys

import onnx
import pytest

from tools.build_models import MODELS, build

NAMES = sorted(path.stem for path in MODELS.glob("*.onnx"))

# Reports the variable as it stands when ONNX Runtime loads, which is the only time that it is read.
WATCH = """
import os, sys
class Watcher:
    def find_spec(self, name, path=None, target=None):
        if name == "onnxruntime":
            print("at load:", os.environ.get("ORT_DISABLE_TELEMETRY"), flush=True)
            os._exit(0)
sys.meta_path.insert(0, Watcher())
"""


def python(code, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"} | variables
    done = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True, check=True)
    return done.stdout.strip()


def test_the_committed_graphs_are_what_the_script_builds():
    built = build()
    assert sorted(built) == NAMES
    stale = [name for name in NAMES if onnx.load(MODELS / f"{name}.onnx") != built[name]]
    assert not stale, "run: python -m tools.build_models"


@pytest.mark.parametrize("name", NAMES)
def test_a_graph_uses_standard_operators_only_and_takes_any_size(name):
    model = onnx.load(MODELS / f"{name}.onnx")
    onnx.checker.check_model(model, full_check=True)
    [opset] = model.opset_import
    assert (opset.domain, list(model.functions)) == ("", [])
    for node in model.graph.node:
        assert node.domain == ""
        assert not onnx.defs.get_schema(node.op_type, opset.version, "").deprecated
    for output in model.graph.output:
        assert output.type.tensor_type.shape.dim[-1].dim_param


def test_one_module_imports_onnx_runtime():
    package = MODELS.parent / "edgekde"
    words = ("import onnxruntime", "from onnxruntime")
    users = [path for path in package.rglob("*.py") if any(word in path.read_text("utf-8") for word in words)]
    assert users == [package / "detection" / "runtime.py"]


@pytest.mark.parametrize(
    "start",
    [
        "import edgekde; edgekde.Subtractor()",
        "from edgekde import KDESubtractor",
        "from edgekde.detection.papers.cluster_position import ClusterPositionSubtractor",
        "import edgekde.detection.runtime",
        "import edgekde, onnxruntime",
        "from edgekde.evaluation import sweep; sweep('KDESubtractor')[0].start(25)",
        "import runpy; sys.argv[1:] = ['evaluate', {scene!r}]; runpy.run_module('edgekde', run_name='__main__')",
    ],
)
def test_telemetry_is_off_before_onnx_runtime_loads_even_if_the_environment_has_it_on(start, tmp_path):
    for part in ("input", "groundtruth"):
        (tmp_path / part).mkdir()
        (tmp_path / part / "1.pgm").write_bytes(b"P5 1 1 255 \0")
    assert python(WATCH + start.format(scene=str(tmp_path)), ORT_DISABLE_TELEMETRY="0") == "at load: 1"


def test_telemetry_is_switched_off_in_an_onnx_runtime_that_was_loaded_first():
    # The variable keeps this test itself from reporting; the switch is what is watched.
    code = (
        "import onnxruntime as o; o.disable_telemetry_events = lambda: print('off'); from edgekde import KDESubtractor"
    )
    assert python(code, ORT_DISABLE_TELEMETRY="1") == "off"
