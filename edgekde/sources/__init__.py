"""Frames from files, folders and cameras."""

import lazy_loader

# The names are listed in __init__.pyi. Each loads on first use, so that the daemon never loads PyAV for a camera,
# and a worker process never loads pydantic.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
