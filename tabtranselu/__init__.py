"""TabTranSELU (Mao 2024) for tables.

``compare``, ``fit`` and ``evaluate`` take a table from a benchmark to a checked model.
``TabTranSELUClassifier`` and ``TabTranSELURegressor`` are the model as scikit-learn estimators.
"""

import importlib
from typing import TYPE_CHECKING, Any

from . import migrations
from .errors import DivergenceError, InputError, TableWarning

if TYPE_CHECKING:
    from .deploy.exporting import export_onnx
    from .deploy.predictor import Predictor
    from .deploy.saving import load_model, save_model
    from .estimators import TabTranSELUClassifier, TabTranSELURegressor
    from .runners.api.comparing import compare as compare
    from .runners.api.evaluating import evaluate as evaluate
    from .runners.api.fitting import fit as fit
    from .splits import Validation
    from .table.schema import Schema

__version__ = "0.4.0"
__all__ = [
    "DivergenceError",
    "InputError",
    "Predictor",
    "Schema",
    "TabTranSELUClassifier",
    "TabTranSELURegressor",
    "TableWarning",
    "Validation",
    "export_onnx",
    "load_model",
    "save_model",
]

migrations.let_old_pickles_open()

# Imported on first use, so that the command line starts without torch. `compare`, `fit` and
# `evaluate` need Hydra, so `import *` leaves them out.
_HOMES = {
    "Predictor": "deploy.predictor",
    "compare": "runners.api.comparing",
    "evaluate": "runners.api.evaluating",
    "fit": "runners.api.fitting",
    "Schema": "table.schema",
    "TabTranSELUClassifier": "estimators",
    "TabTranSELURegressor": "estimators",
    "Validation": "splits",
    "export_onnx": "deploy.exporting",
    "load_model": "deploy.saving",
    "save_model": "deploy.saving",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return [*__all__, "compare", "evaluate", "fit", "__version__"]
