"""What `scan` is compared with. Run as `python peer_loops.py LOOP FILE WIDTH HEIGHT`, it loads no edgekde."""

import sys


def decode_with_pyav(path: str, _size: tuple[int, int]) -> None:
    import av

    with av.open(path) as container:
        container.streams.video[0].codec_context.thread_type = "AUTO"
        for _ in container.decode(video=0):
            pass


def decode_with_opencv(path: str, _size: tuple[int, int]) -> None:
    import cv2

    capture = cv2.VideoCapture(path)
    while capture.grab():
        pass


def plain_opencv(path: str, size: tuple[int, int]) -> None:
    import cv2

    cv2.setNumThreads(1)
    capture, mog2 = cv2.VideoCapture(path), cv2.createBackgroundSubtractorMOG2(detectShadows=False)
    while (image := capture.read()[1]) is not None:
        cv2.findContours(mog2.apply(cv2.resize(image, size)), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)


if __name__ == "__main__":
    globals()[sys.argv[1]](sys.argv[2], (int(sys.argv[3]), int(sys.argv[4])))
