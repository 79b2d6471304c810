"""Precision-recall plots. Needs the `plot` extra."""

from collections.abc import Sequence
from io import BytesIO
from pathlib import Path

from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from edgekde.evaluation.methods import Method
from edgekde.evaluation.scoring import Result
from edgekde.types import InputError

MAX_CURVES = 40
_ALONG = ("threshold", "sensitivity")
_DASHES = ("-", "--", ":", "-.")


def curve_label(method: Method) -> str:
    """Methods that differ only in their threshold or sensitivity lie on one curve."""
    return method.label(*_ALONG)


def draw_curves(axes: Axes, results: Sequence[Result], marked: Sequence[Method] = ()) -> None:
    """The means over the scenes, with a dot for each method in `marked`."""
    curves: dict[str, list[Result]] = {}
    for result in results:
        curves.setdefault(curve_label(result.method), []).append(result)
    for number, (label, curve) in enumerate(curves.items()):
        curve.sort(key=lambda result: [result.method.values.get(key, 0) for key in _ALONG])
        # A mask with nothing in it has no precision.
        curve = [result for result in curve if result.mean.recall or result.method in marked]
        axes.plot(
            [result.mean.recall for result in curve],
            [result.mean.precision for result in curve],
            color=colormaps["tab10"](number % 10),
            linestyle=_DASHES[number // 10 % len(_DASHES)] if len(curve) > 1 else "",
            linewidth=1.2,
            marker="o" if marked else "",
            markevery=[result.method in marked for result in curve],
            label=label,
        )
    axes.set(xlabel="Recall", ylabel="Precision", xlim=(0, 1.01), ylim=(0, 1.01))
    axes.grid(alpha=0.3)


def precision_recall(results: Sequence[Result], marked: Sequence[Method]) -> Figure:
    figure = Figure(figsize=(6, 5))
    axes = figure.subplots()
    draw_curves(axes, results, marked)
    count = len(results[0].counts)
    axes.set_title(f"Mean of {count} scenes" if count > 1 else "One scene")
    axes.legend(loc="upper left", bbox_to_anchor=(1.02, 1), fontsize=8, frameon=False)
    return figure


def save(figure: Figure, path: Path, dpi: int = 100) -> None:
    drawn = BytesIO()
    figure.savefig(drawn, format=path.suffix[1:].lower(), dpi=dpi, bbox_inches="tight")
    try:
        path.write_bytes(drawn.getvalue())
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}") from None
