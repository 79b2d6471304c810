"""Fitting the fusion graph on generated scenes."""
