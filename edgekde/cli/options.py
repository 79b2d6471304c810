"""From arguments to a config, and from a config to a daemon, for the commands that act on a whole one."""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from edgekde.config import Config, ConfigError, load_config
from edgekde.config.errors import spell
from edgekde.config.overrides import Overrides
from edgekde.types import InputError

if TYPE_CHECKING:
    from edgekde.daemon import Daemon
    from edgekde.daemon.daemon import Companion


def add_config_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-c", "--config", type=Path, metavar="FILE", help="a TOML file (default: $EDGEKDE_CONFIG)")
    parser.add_argument("--source", help="a camera's address or index, a video file, or a folder of images")
    parser.add_argument("--broker", metavar="HOST[:PORT]", help="the MQTT broker; put mqtts:// before it for TLS")
    parser.add_argument("--camera", metavar="NAME", help="use only this camera of the config, or name the --source")
    parser.add_argument(
        "--web", nargs="?", const="", metavar="[HOST:]PORT", help="serve the web page (default: on 127.0.0.1:8770)"
    )


def config_from(args: argparse.Namespace, complete: bool = True) -> Config:
    return load_config(
        args.config, source=args.source, broker=args.broker, camera=args.camera, web=args.web, complete=complete
    )


def with_providers_tried(config: Config) -> Config:
    """A provider that will not start is a fault of the config: no restart mends it, and a reload must refuse it."""
    for name, camera in config.cameras.items():
        # Every build has the CPU, and the broker should not wait for ONNX Runtime to load.
        if camera.provider != "cpu":
            from edgekde.detection.runtime import load_graph

            try:
                load_graph("kde", camera.provider)
            except InputError as error:
                raise ConfigError([f"{spell(('cameras', name))}: {error}"]) from None
    return config


def make_daemon(config: Config) -> Daemon:
    """A daemon with all that `config` asks for."""
    from edgekde.daemon import Daemon

    daemon = Daemon(config)
    if config.web.enabled:
        daemon.companions.append(_LatePage(config, daemon))
    return daemon


class _LatePage:
    """Loads the web server only as it starts, by when the daemon is on its way to the broker."""

    def __init__(self, config: Config, daemon: Daemon) -> None:
        self._settings, self._daemon = config.web, daemon
        self._server: Companion | None = None

    def start(self) -> None:
        from edgekde.web.server import WebServer

        self._server = WebServer(self._settings, self._daemon, self._daemon.node.name)
        self._server.start()

    def stop(self, timeout_s: float) -> None:
        if self._server:
            self._server.stop(timeout_s)


def stored_overrides(config: Config) -> Overrides | None:
    """What was changed while the daemon ran on `config`. What cannot be read, or no longer holds, is told on stderr."""
    from edgekde.daemon.identity import find_node_folder

    try:
        folder = find_node_folder(config.node, config.state_dir)
    except InputError as error:
        print(f"edgekde: {error}, so changes made over MQTT or on the web page are left out", file=sys.stderr)
        return None
    overrides = Overrides(folder, config.cameras) if folder else None
    for note in overrides.notes if overrides else ():
        print(f"edgekde: {note}", file=sys.stderr)
    return overrides
