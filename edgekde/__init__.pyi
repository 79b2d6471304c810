from .api import Moment, scan, watch
from .detection import ClusterPositionSubtractor, KDESubtractor, Subtractor

__all__ = ["ClusterPositionSubtractor", "KDESubtractor", "Moment", "Subtractor", "scan", "watch"]
