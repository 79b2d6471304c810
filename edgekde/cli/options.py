"""The arguments that name a config, shared by the commands that act on a whole one."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from edgekde.config import Config, load_config

if TYPE_CHECKING:
    from edgekde.daemon import Daemon


def add_config_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-c", "--config", type=Path, metavar="FILE", help="a TOML file (default: $EDGEKDE_CONFIG)")
    parser.add_argument("--source", help="a camera's address or index, a video file, or a folder of images")
    parser.add_argument("--broker", metavar="HOST[:PORT]", help="the MQTT broker; put mqtts:// before it for TLS")
    parser.add_argument("--camera", metavar="NAME", help="use only this camera of the config, or name the --source")


def config_from(args: argparse.Namespace, complete: bool = True) -> Config:
    return load_config(args.config, source=args.source, broker=args.broker, camera=args.camera, complete=complete)


def make_daemon(config: Config) -> "Daemon":
    """A daemon with all that `config` asks for."""
    from edgekde.daemon import Daemon

    return Daemon(config)
