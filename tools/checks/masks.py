"""`masks.py prepare FOLDER`, then `compute FOLDER NAME` on each machine, then `compare FOLDER NAME`. See check-cpus."""

import platform
import sys
from pathlib import Path

import numpy as np

import edgekde

FPS = 5
SUBTRACTORS = ("Subtractor", "KDESubtractor", "ClusterPositionSubtractor")
# Processors round differently, which flips pixels at a threshold, and the models then learn from those masks.
# The share is of the pixels that either side calls foreground, so an empty background cannot flatter it.
MAX_DIFFERING = 0.01
MAX_EVENT_SHIFT_S = 1.01 / FPS


def prepare(folder: Path) -> None:
    """Both sides read the same pixels: a garden with wind, noise, clouds, a drop in light and two visitors."""
    from edgekde.synthetic import DEMO_SCRIPT, demo
    from tests.support.videos import write_video

    frames = [image for image, _ in demo(fps=FPS)]
    # The scene ends with a covered lens. That counts for events, but a mask of it has no right answer.
    np.save(folder / "frames.npy", frames[: DEMO_SCRIPT[-1][0] * FPS])
    write_video(folder / "garden.mp4", frames, FPS)


def compute(folder: Path, name: str) -> None:
    import onnxruntime

    frames, results = np.load(folder / "frames.npy"), {}
    for kind in SUBTRACTORS:
        subtractor = getattr(edgekde, kind)(fps=FPS)
        results[kind] = np.array([subtractor.apply(frame) > 0 for frame in frames])
    events = [(event.start, event.announced, event.end) for event in edgekde.scan(folder / "garden.mp4")]
    np.savez(folder / name, events=events, **results)
    versions = f"Python {platform.python_version()}, ONNX Runtime {onnxruntime.__version__}, NumPy {np.__version__}"
    print(f"{name}: {platform.machine()}, {versions}, {len(frames)} frames")


def compare(folder: Path, name: str) -> None:
    ours, theirs = np.load(folder / "native.npz"), np.load(folder / f"{name}.npz")
    agree = True
    for kind in SUBTRACTORS:
        differing, either = (ours[kind] ^ theirs[kind]).sum(), (ours[kind] | theirs[kind]).sum()
        print(f"  {kind}: {differing} of {either} foreground pixels differ ({differing / max(either, 1):.4%})")
        agree &= either > 0 and differing <= MAX_DIFFERING * either
    counts = len(ours["events"]), len(theirs["events"])
    shift_s = np.abs(ours["events"] - theirs["events"]).max() if counts[0] == counts[1] > 0 else np.inf
    print(f"  events in H.264: {counts[1]} against {counts[0]}, at most {shift_s:g} s apart")
    if not agree or shift_s > MAX_EVENT_SHIFT_S:
        sys.exit(f"{name} is outside the tolerance of {MAX_DIFFERING:.0%} and one frame")


if __name__ == "__main__":
    step, folder, *names = sys.argv[1:]
    {"prepare": prepare, "compute": compute, "compare": compare}[step](Path(folder), *names)
