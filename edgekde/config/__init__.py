"""The config file, with the environment and the command line laid over it."""

from edgekde.config.errors import ConfigError
from edgekde.config.loading import example, load_camera, load_config, load_for_recording
from edgekde.config.schema import CameraConfig, Config

__all__ = ["CameraConfig", "Config", "ConfigError", "example", "load_camera", "load_config", "load_for_recording"]
