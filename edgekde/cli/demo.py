"""`edgekde demo`: the real daemon on a generated scene, seen through an ordinary subscriber."""

import argparse
import json
import logging
import math
import signal
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
from paho.mqtt.client import MQTTMessage
from rich.console import Console
from rich.text import Text

from edgekde import synthetic
from edgekde.cli.demo_camera import LoopingCamera
from edgekde.cli.embedded_broker import HOST, EmbeddedBrokerSettings, embedded_broker
from edgekde.config import Config
from edgekde.config.preflight import web_gaps
from edgekde.config.web import WebSettings
from edgekde.daemon import Daemon
from edgekde.daemon.logs import start_logging
from edgekde.mqtt.connect import connect, exchange, wait_for_traffic
from edgekde.pictures.drawing import encode_jpeg
from edgekde.types import Image, InputError, Size

_SIZE, _FPS = Size(320, 240), 10
_BASE, _CAMERA = "edgekde/demo", "garden"
_STYLES = {"ON": "bold red", "OFF": "bold green", "online": "green", "covered": "bold red"}
_MASK_COLUMNS, _MASK_ROWS = 48, 18
# By an event's third mask, the visitor is well inside the picture.
_MASK_TO_DRAW = 3
_PAGE_SIZE = Size(480, 360)
_GATE = {"gate": {"points": [(0.35, 1), (0.35, 0.62)]}}
_DOOR = {"door": {"points": [(0.6, 0.3), (0.77, 0.3), (0.8, 0.62), (0.57, 0.62)]}}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=int, default=0, help="of the embedded broker (default: a free one)")
    parser.add_argument("--seconds", type=float, metavar="N", help="play only this much of the scene")
    parser.add_argument(
        "--web",
        nargs="?",
        type=int,
        const=WebSettings().port,
        metavar="PORT",
        help="also serve the web page on loopback, and repeat the scene until Ctrl-C",
    )


def run(args: argparse.Namespace) -> int:
    if args.seconds is not None and not 1 <= args.seconds < math.inf:
        raise InputError("--seconds must be 1 or more")
    web = {} if args.web is None else {"enabled": True, "port": args.web}
    if web and not 0 <= args.web <= 65535:
        raise InputError("--web must be a port, from 0 to 65535")
    if gap := next(web_gaps(web), None):
        raise InputError(gap.cause)
    start_logging("warning")
    logging.getLogger("amqtt").setLevel(logging.CRITICAL)
    console = Console(highlight=False, markup=False, soft_wrap=True)
    with ExitStack() as stack:
        port = stack.enter_context(embedded_broker(args.port))
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="edgekde-demo-"))
        looping = None
        with console.status("Generating a scene"):
            if web:
                looping = LoopingCamera([encode_jpeg(image, 90) for image in _scene(_PAGE_SIZE, args.seconds)], _FPS)
                camera = {"source": stack.enter_context(looping.serving()), "zones": _DOOR, "record": True}
            else:
                _write_scene(video := Path(folder, "scene.avi"), args.seconds)
                camera = {"source": str(video)}
        config = Config.model_validate(
            {
                "node": "demo",
                "state_dir": folder,
                "mqtt": EmbeddedBrokerSettings(host=HOST, port=port),
                "web": web,
                "cameras": {_CAMERA: {**camera, "fps": _FPS, "lines": _GATE}},
            }
        )
        console.print(f"The daemon watches a generated garden. This is what a subscriber to {_BASE}/# receives.")
        console.print(f"To listen in: mosquitto_sub -h {HOST} -p {port} -v -t '#' -T '+/+/+/mask'\n", style="dim")
        _Viewer(console, config, looping).watch()
    console.print("\nFor a real camera: edgekde run --source rtsp://CAMERA/STREAM --broker HOST")
    return 0


def _scene(size: Size, seconds: float | None) -> Iterator[Image]:
    frames = round(seconds * _FPS) if seconds else None
    return (image for image, _ in islice(synthetic.demo(size=size, fps=_FPS), frames))


def _write_scene(path: Path, seconds: float | None) -> None:
    writer = cv2.VideoWriter(str(path), cv2.CAP_OPENCV_MJPEG, cv2.VideoWriter.fourcc(*"MJPG"), _FPS, _SIZE)
    for image in _scene(_SIZE, seconds):
        writer.write(image)
    writer.release()


class _Viewer:
    """Prints each message, between captions of what happens in the scene."""

    def __init__(self, console: Console, config: Config, looping: LoopingCamera | None) -> None:
        self._console, self._looping = console, looping
        self._client = connect(config.mqtt, "demo-viewer")
        self._daemon = Daemon(config)
        self._page = None
        if config.web.enabled:
            from edgekde.web.server import WebServer

            self._page = WebServer(config.web, self._daemon, self._daemon.node.name)
            self._daemon.companions.append(self._page)
        self._captions = list(synthetic.DEMO_SCRIPT)
        self._masks = 0
        self._failure: InputError | None = None

    def watch(self) -> None:
        subscribed = threading.Event()
        self._client.on_subscribe = lambda *_: subscribed.set()
        self._client.on_message = lambda _client, _data, message: self._show(message)
        self._client.subscribe(f"{_BASE}/#")
        while not subscribed.is_set() and self._client.socket():
            self._listen()
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: self._daemon.request_stop())
        thread = threading.Thread(target=self._run_daemon, name="daemon")
        thread.start()
        try:
            while thread.is_alive() and self._client.socket():
                self._listen()
            for _ in range(5):  # Its last words may still be on their way.
                self._listen()
        finally:
            self._daemon.request_stop()
            thread.join()
            self._client.disconnect()
        if self._failure:
            raise self._failure

    def _run_daemon(self) -> None:
        try:
            self._daemon.run()
        except InputError as error:
            self._failure = error

    def _listen(self) -> None:
        wait_for_traffic(self._client, 0.1)
        exchange(self._client)
        if self._page and self._page.url:
            self._console.print(
                f"\nOpen {self._page.url} to watch, draw zones and see the history. Ctrl-C stops.\n", style="bold"
            )
            self._page = None
        while self._captions and self._captions[0][0] < self._scene_s:
            self._print("", f"-- {self._captions.pop(0)[1]} --", "italic yellow")

    @property
    def _scene_s(self) -> float:
        return self._looping.played_s if self._looping else self._daemon.cameras[_CAMERA].monitor.timestamp_s

    def _show(self, message: MQTTMessage) -> None:
        topic = message.topic.removeprefix(f"{_BASE}/")
        if topic.endswith("/state") and self._scene_s < 1:
            return  # Settings are news only when they change.
        if topic.endswith("/mask"):
            self._masks += 1
            if self._masks == _MASK_TO_DRAW:
                self._print(topic, f"a PNG of {len(message.payload)} bytes; one is shown for each event")
                self._draw(message.payload)
        elif topic.endswith("/events"):
            event = json.loads(message.payload)
            if event["type"] == "end":
                detail = f"after {event['duration_s']:.1f} s of motion"
            else:
                detail = f"box {event['boxes'][0]}, {event['area']:.1%}"
            self._masks = 0 if event["type"] == "new" else self._masks
            self._print(topic, f"{event['type']:<6} {event['id']}  {detail}")
        elif topic.endswith("/crossed"):
            crossing = json.loads(message.payload)
            self._print(topic, f"{crossing['direction']}, by object {crossing['object']}", "bold")
        elif topic == "stats":
            camera = json.loads(message.payload)["cameras"][_CAMERA]
            self._print(topic, f"{camera['fps']} frames a second, {camera['latency_ms']} ms each", "dim")
        else:
            word = message.payload.decode(errors="replace")
            self._print(topic, word, _STYLES.get(word, ""))

    def _print(self, topic: str, text: str, style: str = "") -> None:
        self._console.print(
            Text.assemble((f"{self._scene_s:4.1f} s  ", "dim"), (f"{topic:<14} ", "cyan"), (text, style))
        )

    def _draw(self, png: bytes | bytearray) -> None:
        mask = cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_GRAYSCALE)
        assert mask is not None
        cells = cv2.resize(mask, (_MASK_COLUMNS, 2 * _MASK_ROWS), interpolation=cv2.INTER_AREA) > 100
        shades = ".'.#" if self._console.options.ascii_only else "·▀▄█"
        for row in cells[0::2] + 2 * cells[1::2]:
            line = Text(" " * 23 + "".join(shades[cell] for cell in row))
            line.highlight_words([shades[0]], "dim")
            self._console.print(line)
