"""Cameras other than RTSP, with the controls of RtspServer: freeze, thaw, kill and restart."""

import base64
import itertools
import json
import os
import signal
import socket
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


def multipart(jpeg):
    return b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%s\r\n" % (len(jpeg), jpeg)


class _MjpegHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        camera = self.server.camera
        camera.requests.append(self.path)
        camera.thawed.wait()
        login = base64.b64encode(f"admin:{camera.password}".encode()).decode()
        if camera.password is not None and self.headers["Authorization"] != f"Basic {login}":
            camera.refused_logins += "Authorization" in self.headers
            self._reply(401, {"WWW-Authenticate": 'Basic realm="camera"', "Content-Length": "0"})
        elif self.path in camera.pages:
            status, headers, body = camera.pages[self.path]
            self._reply(status, {**headers, "Content-Length": str(len(body))})
            self.wfile.write(body)
        elif self.path.startswith("/stream"):
            self._reply(200, {"Content-Type": "multipart/x-mixed-replace; boundary=frame", **camera.headers})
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
        due_s = time.monotonic()
        for jpeg in itertools.cycle(camera.jpegs):
            camera.thawed.wait()
            if camera.server is not self.server:
                return
            self.wfile.write(camera.wrap(jpeg))
            due_s = max(due_s + 1 / camera.fps, time.monotonic() - 0.2)
            time.sleep(max(due_s - time.monotonic(), 0))

    def log_message(self, *_):
        pass


class MjpegServer:
    """Loops BGR images at /stream. `pages` maps other paths to (status, headers, body). `fps` may change mid-run.

    `wrap` makes the bytes that are sent for each picture, and `headers` are added to the stream's.
    """

    def __init__(self, images, fps=25, password=None, certificate=None):
        self.jpegs = [cv2.imencode(".jpg", image)[1].tobytes() for image in images]
        self.fps, self.password, self.pages, self.requests = fps, password, {}, []
        self.wrap, self.headers, self.refused_logins = multipart, {}, 0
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
    """Stands in for the kernel's side of a webcam, in workers: it answers our ioctls, and PyAV is handed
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
    """Puts a stand-in for `rpicam-vid`, or for the Jetson's elements in front of the real `gst-launch-1.0`, on PATH.

    `image` fills the whole sensor, which by default is one of 16:9.
    """

    def __init__(self, kind, image, folder, monkeypatch, row_alignment=128, sensor=None):
        sensor = sensor or {"rpicam": "imx708", "jetson": "imx477"}[kind]
        self.url = kind
        self._folder = folder
        cv2.imwrite(str(folder / "picture.png"), image)
        program = folder / {"rpicam": "rpicam-vid", "jetson": "gst-launch-1.0"}[kind]
        stand_in = f'"{sys.executable}" "{STAND_INS}" {kind} "{folder}" {sensor} {row_alignment}'
        program.write_text(f'#!/bin/sh\nexec {stand_in} "$@"\n')
        program.chmod(0o755)
        monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)

    @property
    def arguments(self):
        """Those of the program's latest run."""
        return json.loads((self._folder / "arguments").read_text())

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


class StallingLink:
    """Weak Wi-Fi in front of a camera's port. It loses nothing, but holds back the camera's bytes during `stall`."""

    def __init__(self, camera):
        self._camera_port = camera.port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._sockets = [self._listener]
        self._flowing = threading.Event()
        self._flowing.set()
        self.url = camera.url.replace(f":{camera.port}/", f":{self._listener.getsockname()[1]}/")

    def stall(self, duration_s):
        """Returns at once."""
        self._flowing.clear()
        threading.Timer(duration_s, self._flowing.set).start()

    def _accept(self):
        with suppress(OSError):
            while True:
                viewer = self._listener.accept()[0]
                camera = socket.create_connection(("127.0.0.1", self._camera_port))
                self._sockets += [viewer, camera]
                for ends in ((viewer, camera), (camera, viewer)):
                    threading.Thread(target=self._pass_on, args=ends, daemon=True).start()

    def _pass_on(self, source, target):
        with suppress(OSError):
            while data := source.recv(1 << 20):
                self._flowing.wait()
                target.sendall(data)

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        for end in self._sockets:
            with end, suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
