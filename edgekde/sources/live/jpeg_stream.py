"""Finding the JPEG pictures in a stream of bytes.

Cameras wrap them in every way: with each multipart boundary before its picture or after it, with or without a length,
or with nothing between them. So only the pictures' own markers are read. FFmpeg can do that too, but it holds each
picture back until the next one begins.
"""

_START = b"\xff\xd8\xff"
_END = b"\xff\xd9"
_START_OF_SCAN = 0xDA
# A picture of 8192x8192 at the highest quality is smaller than this.
_MAX_JPEG_BYTES = 64 << 20


class JpegSplitter:
    """`passed_over` counts the bytes since the last picture that belonged to none."""

    def __init__(self) -> None:
        self.passed_over = 0
        self._data = bytearray()
        # How far the picture at the start of `_data` has been read, or 0 if none has begun.
        self._position = 0
        self._in_scan = False

    def feed(self, data: bytes | memoryview) -> list[bytes]:
        """The pictures that end in `data`. One that was cut off comes out too, and its decoder will refuse it."""
        self._data += data
        pictures = []
        while self._find_start() and self._skip_headers() and (end := self._find_end()):
            pictures.append(bytes(self._data[:end]))
            del self._data[:end]
            self.passed_over, self._position, self._in_scan = 0, 0, False
        if len(self._data) > _MAX_JPEG_BYTES:
            self._pass_over(len(self._data))
        return pictures

    def _pass_over(self, count: int) -> None:
        del self._data[:count]
        self.passed_over += count
        self._position, self._in_scan = 0, False

    def _find_start(self) -> bool:
        if not self._position:
            start = self._data.find(_START)
            self._pass_over(start if start >= 0 else max(len(self._data) - len(_START) + 1, 0))
            self._position = 2 if start >= 0 else 0
        return bool(self._position)

    def _skip_headers(self) -> bool:
        """Each header states its length. One may hold a thumbnail, with a start and an end of its own."""
        while not self._in_scan and self._position + 4 <= len(self._data):
            first, marker, high, low = self._data[self._position : self._position + 4]
            if first == marker == 0xFF:
                self._position += 1
            elif first != 0xFF or marker == _START_OF_SCAN or marker in (_START[1], _END[1]):
                self._in_scan = True
            else:
                self._position += 2 + (high << 8 | low)
        return self._in_scan

    def _find_end(self) -> int:
        """Neither a start nor an end can occur inside the compressed data. Returns 0 if neither has come."""
        end = self._data.find(_END, self._position)
        next_start = self._data.find(_START, self._position, end if end >= 0 else None)
        if next_start >= 0:
            return next_start
        if end >= 0:
            return end + len(_END)
        self._position = max(self._position, len(self._data) - len(_START) + 1)
        return 0
