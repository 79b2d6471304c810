"""`edgekde run`: the daemon."""

import argparse
import os

from edgekde.cli import health
from edgekde.cli.options import add_config_arguments, config_from, make_daemon
from edgekde.config import Config, ConfigError
from edgekde.config.faults import spell
from edgekde.daemon.process import Process
from edgekde.types import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_arguments(parser)


def run(args: argparse.Namespace) -> int:
    Process(lambda: _with_providers_tried(config_from(args)), make_daemon, health.address(os.getpid())).serve()
    return 0


def _with_providers_tried(config: Config) -> Config:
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
