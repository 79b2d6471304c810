"""What the stages hand to each other. Importing this loads no library."""

from edgekde.types.errors import InputError
from edgekde.types.frames import MAX_SIDE, Frame, Image, Picture, Size, check_size
from edgekde.types.motion import SCORE_PER_LOG_ODDS, Blob, Box, Detection, Ignored, Observation, Reason

__all__ = [
    "MAX_SIDE",
    "SCORE_PER_LOG_ODDS",
    "Blob",
    "Box",
    "Detection",
    "Frame",
    "Ignored",
    "Image",
    "InputError",
    "Observation",
    "Picture",
    "Reason",
    "Size",
    "check_size",
]
