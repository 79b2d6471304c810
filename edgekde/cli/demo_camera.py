"""A network camera inside the process, which plays the demo's scene over and over."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

from edgekde.cli.embedded_broker import HOST


class LoopingCamera:
    """Serves MJPEG on loopback. `played_s` is how much it has sent, over all connections."""

    def __init__(self, jpegs: Sequence[bytes], fps: float) -> None:
        self._jpegs, self._fps = jpegs, fps
        self._sent = 0

    @property
    def played_s(self) -> float:
        return self._sent / self._fps

    @contextmanager
    def serving(self) -> Iterator[str]:
        """Yields its address."""
        play = self._play

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                with suppress(ConnectionError):
                    play(self)

            def log_message(self, *_: object, **__: object) -> None:
                """The terminal is for the daemon's messages."""

        with ThreadingHTTPServer((HOST, 0), Handler) as server:
            threading.Thread(target=server.serve_forever, name="demo camera", daemon=True).start()
            try:
                yield f"http://{HOST}:{server.server_port}/garden"
            finally:
                server.shutdown()

    def _play(self, request: BaseHTTPRequestHandler) -> None:
        request.send_response(200)
        request.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        request.end_headers()
        began_s = time.monotonic()
        for number in count(1):
            jpeg = self._jpegs[self._sent % len(self._jpegs)]
            self._sent += 1
            head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
            request.wfile.write(head.encode() + jpeg + b"\r\n")
            time.sleep(max(0, began_s + number / self._fps - time.monotonic()))
