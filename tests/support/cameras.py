"""Cameras other than RTSP, with the controls of RtspServer: freeze, thaw, kill and restart."""

import base64
import itertools
import os
import signal
import ssl
import sys
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import cv2

from edgekde.sources import Offline
from edgekde.types import Frame
from tests.support.rtsp import reserve_port

STAND_INS = Path(__file__).with_name("cameras_stand_ins.py")


def wait_for(capture, kind, timeout_s=30):
    """The next item of that kind. Frames are passed over, and an outage that nobody expects is a failure."""
    deadline_s = time.monotonic() + timeout_s
    while time.monotonic() < deadline_s:
        item = capture.read(0.5)
        if isinstance(item, kind):
            return item
        assert item is None or isinstance(item, Frame), item
    raise AssertionError(f"no {kind.__name__} within {timeout_s} s")


def first_frame(capture):
    """Allows for one outage first, since a loaded machine can miss a short timeout while all is starting."""
    item = wait_for(capture, (Frame, Offline))
    return item if isinstance(item, Frame) else wait_for(capture, Frame)


class _MjpegHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        camera = self.server.camera
        camera.requests.append(self.path)
        camera.thawed.wait()
        login = base64.b64encode(f"admin:{camera.password}".encode()).decode()
        if camera.password is not None and self.headers["Authorization"] != f"Basic {login}":
            self._reply(401, {"WWW-Authenticate": 'Basic realm="camera"', "Content-Length": "0"})
        elif self.path in camera.pages:
            status, headers, body = camera.pages[self.path]
            self._reply(status, {**headers, "Content-Length": str(len(body))})
            self.wfile.write(body)
        elif self.path.startswith("/stream"):
            self._reply(200, {"Content-Type": "multipart/x-mixed-replace; boundary=frame"})
            with suppress(OSError):
                self._stream(camera)
        else:
            self._reply(404, {"Content-Length": "0"})

    def _reply(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def _stream(self, camera):
        for jpeg in itertools.cycle(camera.jpegs):
            camera.thawed.wait()
            if camera.server is not self.server:
                return
            length = b"Content-Length: %d\r\n" % len(jpeg) if camera.states_length else b""
            self.wfile.write(b"--frame\r\nContent-Type: image/jpeg\r\n%s\r\n%s\r\n" % (length, jpeg))
            time.sleep(1 / camera.fps)

    def log_message(self, *_):
        pass


class MjpegServer:
    """Loops BGR images at /stream. `pages` maps other paths to (status, headers, body). `fps` may change mid-run."""

    def __init__(self, images, fps=25, password=None, certificate=None):
        self.jpegs = [cv2.imencode(".jpg", image)[1].tobytes() for image in images]
        self.fps, self.password, self.pages, self.requests, self.states_length = fps, password, {}, [], True
        self.thawed = threading.Event()
        self.thawed.set()
        self.server = None
        self._certificate = certificate
        self._holder = reserve_port()
        self.port = self._holder.getsockname()[1]
        self.url = f"{'https' if certificate else 'http'}://127.0.0.1:{self.port}/stream"

    def start(self):
        self.server = ThreadingHTTPServer(("127.0.0.1", self.port), _MjpegHandler)
        self.server.camera = self
        self.server.handle_error = lambda *_: None
        if self._certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(self._certificate)
            self.server.socket = context.wrap_socket(self.server.socket, server_side=True)
        threading.Thread(target=self.server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def freeze(self):
        self.thawed.clear()

    def thaw(self):
        self.thawed.set()

    def kill(self):
        server, self.server = self.server, None
        self.thaw()
        if server:
            server.shutdown()
            server.server_close()

    def restart(self):
        self.kill()
        self.start()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()
        self._holder.close()


class UsbCamera(MjpegServer):
    """Stands in for the kernel's side of a webcam, in capture processes: it answers our ioctls, and PyAV is handed
    an MJPEG stream in place of the device. FFmpeg's own V4L2 code does not run."""

    def __init__(self, images, folder, monkeypatch, driver="uvcvideo"):
        super().__init__(images)
        self._device = folder / "video0"
        (folder / "sitecustomize.py").write_text(
            f"import runpy\nrunpy.run_path({str(STAND_INS)!r})['fake_v4l2']({driver!r}, {self.url!r})\n"
        )
        monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
        self.url = str(self._device)

    def start(self):
        self._device.symlink_to(os.devnull)
        return super().start()

    def kill(self):
        self._device.unlink(missing_ok=True)
        super().kill()


class BoardCamera:
    """Puts a stand-in for `rpicam-vid`, or for the Jetson's elements in front of the real `gst-launch-1.0`, on PATH."""

    def __init__(self, kind, image, folder, monkeypatch, row_alignment=128):
        self.url = kind
        self._folder = folder
        cv2.imwrite(str(folder / "picture.png"), image)
        program = folder / {"rpicam": "rpicam-vid", "jetson": "gst-launch-1.0"}[kind]
        program.write_text(f'#!/bin/sh\nexec "{sys.executable}" "{STAND_INS}" {kind} "{folder}" {row_alignment} "$@"\n')
        program.chmod(0o755)
        monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)

    def _enter_state(self, state, signal_number):
        (self._folder / "state").write_text(state)
        with suppress(FileNotFoundError, ProcessLookupError):
            pid = int((self._folder / "pid").read_text())
            # The number may since have gone to a stranger.
            if str(self._folder) in Path(f"/proc/{pid}/cmdline").read_text():
                os.kill(pid, signal_number)

    def freeze(self):
        self._enter_state("frozen", signal.SIGSTOP)

    def thaw(self):
        self._enter_state("working", signal.SIGCONT)

    def kill(self):
        self._enter_state("unplugged", signal.SIGKILL)

    def restart(self):
        self._enter_state("working", signal.SIGKILL)

    def __enter__(self):
        self.restart()
        return self

    def __exit__(self, *_):
        self.kill()
