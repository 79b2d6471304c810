"""The capture process, and how the daemon talks to it."""
