"""What a camera needs to be watched."""

from edgekde.pipeline.settings import PipelineSettings
from edgekde.sources.settings import SourceSettings


class MonitorSettings(PipelineSettings):
    enabled: bool = True


class CameraSettings(MonitorSettings, SourceSettings):
    """A source, and how to judge its frames."""
