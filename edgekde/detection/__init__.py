"""Background models: pictures in, foreground masks out."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from edgekde.detection.cluster_position import ClusterPositionSubtractor
    from edgekde.detection.fused import Subtractor
    from edgekde.detection.kde import KDESubtractor

__all__ = ["ClusterPositionSubtractor", "KDESubtractor", "Subtractor"]

_HOMES = {"ClusterPositionSubtractor": "cluster_position", "KDESubtractor": "kde", "Subtractor": "fused"}


def __getattr__(name: str) -> Any:
    """Load on first use, so that reading the settings does not load ONNX Runtime."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
