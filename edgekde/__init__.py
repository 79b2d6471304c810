"""A motion sensor for small boards: background subtraction on ONNX Runtime, events over MQTT."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

# ONNX Runtime reads this once, as it loads; its API switch comes after the first report is sent.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

if TYPE_CHECKING:
    from edgekde.detection import ClusterPositionSubtractor, KDESubtractor, Subtractor
    from edgekde.pipeline import scan

__all__ = ["ClusterPositionSubtractor", "KDESubtractor", "Subtractor", "scan"]


def __getattr__(name: str) -> Any:
    """Load on first use, so that a capture process never pays for ONNX Runtime."""
    if name not in __all__:
        raise AttributeError(f"module 'edgekde' has no attribute {name!r}")
    return getattr(import_module("edgekde.pipeline" if name == "scan" else "edgekde.detection"), name)
