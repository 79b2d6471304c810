"""The one path from frames to events."""

from edgekde.pipeline.batching import in_batches
from edgekde.pipeline.settings import PipelineSettings
from edgekde.pipeline.stages import DamagedRecordingError, Pipeline, Step, steps

__all__ = ["DamagedRecordingError", "Pipeline", "PipelineSettings", "Step", "in_batches", "steps"]
