"""Scanning many recordings: finding them, sharing them out among the cores, cutting clips, and reporting."""
