"""TabTranSELU (Mao 2024) for tables, as scikit-learn estimators."""

import importlib
from typing import TYPE_CHECKING, Any

from .errors import DivergenceError, InputError

if TYPE_CHECKING:
    from .estimators import TabTranSELUClassifier, TabTranSELURegressor
    from .exporting import export_onnx
    from .saving import load_model, save_model

__version__ = "0.2.0"
__all__ = [
    "DivergenceError",
    "InputError",
    "TabTranSELUClassifier",
    "TabTranSELURegressor",
    "export_onnx",
    "load_model",
    "save_model",
]

# Imported on first use, so that the command line starts without torch.
_HOMES = {
    "TabTranSELUClassifier": "estimators",
    "TabTranSELURegressor": "estimators",
    "export_onnx": "exporting",
    "load_model": "saving",
    "save_model": "saving",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
