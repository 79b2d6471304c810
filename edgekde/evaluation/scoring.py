"""Methods run over scenes, a frame at a time."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

from edgekde.detection.papers.kernels import levels_for
from edgekde.detection.scaling import enlarge_mask
from edgekde.detection.settings import KDESettings
from edgekde.evaluation.measures import Counts, Measures, Truth, mean_measures
from edgekde.evaluation.methods import CURVE_THRESHOLDS, Method
from edgekde.evaluation.scene import DecodedFrame, LabelledScene
from edgekde.types import Image, InputError

# Models run side by side, so that they share the decoding. As many run at once as fit in this much memory.
_PASS_BYTES = 256 * 2**20
_USUAL_BYTES_PER_PIXEL = 600

# Methods that differ only in their threshold share one model.
_Family = list[Method]
Observer = Callable[[LabelledScene, int, Image, Truth, Method, Image], None]


@dataclass(frozen=True)
class Result:
    method: Method
    counts: dict[str, Counts] = field(default_factory=dict)

    @property
    def mean(self) -> Measures:
        return mean_measures(counts.measures for counts in self.counts.values())


def evaluate(
    scenes: Sequence[LabelledScene],
    methods: Sequence[Method],
    progress: Callable[[str, int, int], None] | None = None,
    observe: Observer | None = None,
) -> list[Result]:
    """Each method's counts by scene name. Every scene gets new models.

    `progress` hears the scene's name, the frames done and the frames in all. `observe` sees each scored mask,
    after the scene, the frame's index, its image, its truth and the method.
    """
    results = {method: Result(method) for method in methods}
    passes = list(_passes(list(results)))
    done, total = 0, len(passes) * sum(scene.frame_count for scene in scenes)
    for scene in scenes:
        for families in passes:
            models: list[Any] = [family[0].start(scene.fps) for family in families]
            totals = [[Counts()] * len(family) for family in families]
            with closing(scene.frames()) as frames:
                for index, frame in enumerate(frames):
                    image, labels = frame
                    truth = None if labels is None else Truth(labels)
                    for family, model, counts in zip(families, models, totals, strict=True):
                        mask = _mask(family[0], model, frame, learn=index < scene.frozen_from)
                        if truth is None:
                            continue
                        for place, method in enumerate(family):
                            if place:
                                mask = model.mask_at(method.settings.threshold)  # type: ignore[union-attr]
                            counts[place] += truth.count(mask)
                            if observe:
                                observe(scene, index, image, truth, method, mask)
                    done += 1
                    if progress:
                        progress(scene.name, done, total)
            if totals[0][0] == Counts():
                raise InputError(f"{scene.name}: its labels mark no pixel as foreground or background")
            for family, counts in zip(families, totals, strict=True):
                for method, count in zip(family, counts, strict=True):
                    results[method].counts[scene.name] = count
            del models, model
    return list(results.values())


def _mask(method: Method, model: Any, frame: tuple[Image, Image | None], learn: bool) -> Image:
    """The daemon's detector is fed as the daemon feeds it: with the decoder's YUV planes. All else takes BGR."""
    if method.name == "Subtractor" and learn and isinstance(frame, DecodedFrame):
        return enlarge_mask(model.detect(frame.picture).score, frame.picture.size)
    mask: Image = model.apply(frame[0], learn=learn)
    return mask


def _passes(methods: Sequence[Method]) -> Iterator[list[_Family]]:
    families: dict[Method, _Family] = {}
    for method in methods:
        shared = method.replaced(threshold=1) if method.name in CURVE_THRESHOLDS else method
        families.setdefault(Method(shared.name, shared.settings), []).append(method)
    batch: list[_Family] = []
    for family in families.values():
        if batch and sum(_model_bytes(member[0]) for member in (*batch, family)) > _PASS_BYTES:
            yield batch
            batch = []
        batch.append(family)
    if batch:
        yield batch


def _model_bytes(method: Method) -> int:
    """A rough upper bound. OpenCV's subtractors grow with the frame, but there are only two of them."""
    settings = method.settings
    if isinstance(settings, KDESettings):
        levels = 256 if settings.exact else levels_for(settings.bandwidth)
        return settings.working_pixels * (3 if settings.colour else 1) * (2 * levels + settings.samples + 8)
    return settings.working_pixels * _USUAL_BYTES_PER_PIXEL if settings else 0
