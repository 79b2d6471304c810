"""Definitions of the graphs in models/."""
