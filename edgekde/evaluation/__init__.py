"""Masks scored against labelled footage, by CDnet's rules."""

from edgekde.evaluation.finding import find_scenes
from edgekde.evaluation.measures import Counts, Measures, Truth
from edgekde.evaluation.methods import Method, sweep
from edgekde.evaluation.scene import LabelledScene
from edgekde.evaluation.scoring import Result, evaluate

__all__ = ["Counts", "LabelledScene", "Measures", "Method", "Result", "Truth", "evaluate", "find_scenes", "sweep"]
