"""Everything that decides what counts as an event."""

from edgekde.detection.settings import DetectionSettings
from edgekde.events.areas import AreaSettings
from edgekde.events.lifecycle import TrackerSettings
from edgekde.events.settings import ConfirmationSettings


class PipelineSettings(AreaSettings, TrackerSettings, ConfirmationSettings, DetectionSettings):
    """The stages' settings side by side, as users write them."""
