"""Seeded scenes with known foreground, for the demo, the tests, the benchmarks and fitting the fusion graph."""

from edgekde.synthetic.stories import DEMO_SCRIPT, demo, visit

__all__ = ["DEMO_SCRIPT", "demo", "visit"]
