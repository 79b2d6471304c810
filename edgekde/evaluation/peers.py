"""OpenCV's subtractors, for comparison."""

import cv2

from edgekde.types import Image

PEERS = {"MOG2": cv2.createBackgroundSubtractorMOG2, "KNN": cv2.createBackgroundSubtractorKNN}


class Peer:
    """With its defaults, its shadows dropped, and the 5x5 median that its users add."""

    def __init__(self, name: str) -> None:
        self._model: cv2.BackgroundSubtractor = PEERS[name]()

    def apply(self, image: Image, *, learn: bool = True) -> Image:
        mask = self._model.apply(image, learningRate=-1 if learn else 0)
        return cv2.medianBlur(cv2.threshold(mask, 254, 255, cv2.THRESH_BINARY)[1], 5)
