"""Background models: pictures in, foreground masks out."""

import lazy_loader

# Each class loads on first use, so that reading the settings does not load ONNX Runtime.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
