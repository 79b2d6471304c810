"""The parts of the tools/check-* commands."""
