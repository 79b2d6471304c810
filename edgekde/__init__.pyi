from .detection import ClusterPositionSubtractor, KDESubtractor, Subtractor
from .pipeline import scan

__all__ = ["ClusterPositionSubtractor", "KDESubtractor", "Subtractor", "scan"]
