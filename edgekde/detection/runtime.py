"""The shipped graphs, on ONNX Runtime. No other module imports it."""

from functools import cache
from importlib.resources import files
from typing import Any

import onnxruntime
from numpy.typing import NDArray

from edgekde.detection.settings import Provider
from edgekde.types import InputError

# Covers a program that loaded ONNX Runtime before edgekde could set ORT_DISABLE_TELEMETRY.
onnxruntime.disable_telemetry_events()

_PROVIDERS: dict[Provider, str] = {
    "cpu": "CPUExecutionProvider",
    "cuda": "CUDAExecutionProvider",
    "tensorrt": "TensorrtExecutionProvider",
}


class Graph:
    """A stateless graph, which any number of cameras may run at once. Inputs are read in place."""

    def __init__(self, model: bytes, provider: Provider = "cpu") -> None:
        wanted, available = _PROVIDERS.get(provider), onnxruntime.get_available_providers()
        if wanted not in available:
            usable = ", ".join(name for name, full_name in _PROVIDERS.items() if full_name in available)
            raise InputError(f"provider {provider} is not in this build of ONNX Runtime, which has: {usable}")
        options = onnxruntime.SessionOptions()
        # The graphs take microseconds: a thread pool would only spin.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        # An arena would grow whenever more cameras than ever before run a graph at once, and never shrink.
        options.enable_cpu_mem_arena = False
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(model, options, providers=[wanted])
        if wanted not in self._session.get_providers():
            raise InputError(f"provider {provider} failed to start; check its driver and libraries, or use cpu")
        self._session.disable_fallback()
        self._outputs = [output.name for output in self._session.get_outputs()]
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map

    def __call__(self, **inputs: NDArray[Any]) -> list[NDArray[Any]]:
        outputs: list[NDArray[Any]] = self._session.run(self._outputs, inputs)
        return outputs


@cache
def load_graph(name: str, provider: Provider = "cpu") -> Graph:
    return Graph((files("edgekde") / "models" / f"{name}.onnx").read_bytes(), provider)
