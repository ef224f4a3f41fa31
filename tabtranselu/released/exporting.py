"""``tabtranselu.exporting``, as programs from 0.2 name it."""

from tabtranselu.deploy.exporting import export_onnx

__all__ = ["export_onnx"]
