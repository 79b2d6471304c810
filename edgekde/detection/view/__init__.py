"""Whether the camera can still see its scene, or has been darkened, covered, blurred, moved or frozen."""

from edgekde.detection.view.check import ViewCheck

__all__ = ["ViewCheck"]
