"""A motion sensor for small boards: background subtraction on ONNX Runtime, events over MQTT."""

import os

import lazy_loader

# ONNX Runtime reads this once, as it loads; its API switch comes after the first report is sent.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

# The public names are listed in __init__.pyi. Each loads on first use, so a capture process never loads ONNX Runtime.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
