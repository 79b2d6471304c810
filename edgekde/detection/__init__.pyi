from .default.subtractor import Subtractor
from .papers.cluster_position import ClusterPositionSubtractor
from .papers.kde import KDESubtractor

__all__ = ["ClusterPositionSubtractor", "KDESubtractor", "Subtractor"]
