"""A real RTSP camera on loopback, which can be frozen, killed and brought back."""

import pickle
import signal
import socket
import subprocess
from fractions import Fraction
from pathlib import Path
from urllib.parse import quote

import av
import numpy as np

from tests.support.videos import encoder_options

SYSTEM_PYTHON = "/usr/bin/python3"


def reserve_port():
    """A bound socket that never listens: a server can share its port, and no other test is handed it meanwhile."""
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    return holder


def _encode(video, codec, gop_s, b_frames):
    name = {"h264": "libx264", "h265": "libx265"}[codec]
    with av.open(str(video)) as container:
        stream = container.streams.video[0]
        fps = stream.average_rate
        encoder = av.CodecContext.create(name, "w")
        encoder.width, encoder.height = stream.codec_context.width, stream.codec_context.height
        encoder.pix_fmt = "yuv420p"
        encoder.time_base, encoder.framerate = 1 / Fraction(fps), fps
        encoder.options = encoder_options(name, max(1, round(fps * gop_s)))
        if b_frames:
            encoder.options |= {"x264-params": f"bframes={b_frames}:b-adapt=0"}
        packets = []
        for index, frame in enumerate(container.decode(stream)):
            frame.pts, frame.time_base, frame.pict_type = index, encoder.time_base, 0
            packets += encoder.encode(frame)
        packets += encoder.encode()
        leads = [packet.pts - index + b_frames for index, packet in enumerate(packets)]
        return [bytes(packet) for packet in packets], float(fps), leads if b_frames else [0]


def _tone():
    """Two seconds of AAC, at 16 kHz in one channel."""
    encoder = av.CodecContext.create("aac", "w")
    encoder.sample_rate, encoder.layout, encoder.format = 16000, "mono", "fltp"
    encoder.bit_rate = 32_000
    samples = 0.25 * np.sin(np.arange(32768, dtype=np.float32) * np.pi / 16)
    frame = av.AudioFrame.from_ndarray(samples[None], "fltp", "mono")
    frame.sample_rate = 16000
    return [bytes(packet) for packet in encoder.encode(frame)[2:]]


class RtspServer:
    """Loops `video` at its own speed. Each connection starts at the video's first frame.

    `with RtspServer(video) as camera:` starts it, and `camera.url` is its address, with the login if there is one.
    `packets` holds one encoded picture each, and may be tampered with before a start. `certificate` is a PEM file
    with a key, for rtsps. `leads` says by how many frames each picture is shown after it is sent. `sound` adds a tone.
    """

    def __init__(
        self,
        video,
        codec="h264",
        username="admin",
        password=None,
        digest=True,
        gop_s=1,
        certificate=None,
        b_frames=0,
        sound=False,
    ):
        self.packets, self.fps, self.leads = _encode(video, codec, gop_s, b_frames)
        self.username, self.password = username, password
        self._plan = {"codec": codec, "digest": digest, "certificate": certificate and str(certificate)}
        self._plan["sound"] = _tone() if sound else None
        self._holder = reserve_port()
        self.port = self._holder.getsockname()[1]
        self._process = None

    @property
    def url(self):
        login = "" if self.password is None else f"{self.username}:{quote(self.password, safe='')}@"
        return f"{'rtsps' if self._plan['certificate'] else 'rtsp'}://{login}127.0.0.1:{self.port}/stream"

    def start(self):
        """Returns once the server listens."""
        script = Path(__file__).with_name("rtsp_server.py")
        self._process = subprocess.Popen([SYSTEM_PYTHON, "-I", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        names = ("packets", "fps", "leads", "port", "username", "password")
        pickle.dump(self._plan | {name: getattr(self, name) for name in names}, self._process.stdin, protocol=4)
        self._process.stdin.flush()
        if not self._process.stdout.readline():
            raise RuntimeError("the RTSP server did not start; install the packages in tools/debian-packages.txt")
        return self

    def freeze(self):
        """Connections stay open, and new ones are accepted, but nothing is sent."""
        self._process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self._process.send_signal(signal.SIGCONT)

    def kill(self):
        if self._process:
            with self._process:
                self._process.kill()
            self._process = None

    def restart(self):
        self.kill()
        self.start()

    def close(self):
        self.kill()
        self._holder.close()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.close()
