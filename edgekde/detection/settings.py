"""The settings of the three subtractors."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from edgekde.types.settings import Settings

Kernel = Literal[
    "uniform",
    "triangular",
    "quartic",
    "triweight",
    "tricube",
    "cosine",
    "epanechnikov",
    "gaussian",
    "laplacian_of_gaussian",
]
Provider = Literal["cpu", "cuda", "tensorrt"]
Sensitivity = Annotated[float, Field(ge=0, le=1)]

_any_case = BeforeValidator(lambda name: name.strip().lower() if isinstance(name, str) else name)

PAPER_THRESHOLD = 0.85
MAX_WORKING_PIXELS = 640 * 480

_or_paper = BeforeValidator(lambda value: PAPER_THRESHOLD if str(value).strip().lower() == "paper" else value)


class SubtractorSettings(Settings):
    working_pixels: int = Field(160 * 120, ge=32 * 32, le=MAX_WORKING_PIXELS)
    provider: Annotated[Provider, _any_case] = "cpu"


class DetectionSettings(SubtractorSettings):
    sensitivity: Sensitivity = 0.5
    still_s: float = Field(60, ge=1, le=86_400)


class KDESettings(SubtractorSettings):
    kernel: Annotated[Kernel, _any_case] = "cosine"
    bandwidth: float = Field(30, ge=1, le=255)
    samples: int = Field(32, ge=1, le=255)
    threshold: Annotated[float, _or_paper] = Field(0.1, gt=0, le=1)
    history_s: float = Field(60, gt=0, le=86_400)
    colour: bool = True
    exact: bool = False
    clean: bool = True


class ClusterPositionSettings(SubtractorSettings):
    clusters: int = Field(3, ge=2, le=16)
    bandwidth: float = Field(0.5, ge=0.1, le=32)
    threshold: float = Field(0.6, gt=0)
    history_s: float = Field(60, gt=0, le=86_400)
    clean: bool = True
