"""Count the training rows that a fitted estimator holds, however deep inside it they are."""

from typing import Any

import numpy as np

# Where scikit-learn keeps rows: for neighbours, support vectors, kernels and Gaussian processes.
_ROW_ATTRIBUTES = ("_fit_X", "support_vectors_", "X_fit_", "X_train_", "X_")
_MAX_DEPTH = 8


def rows_held(estimator: Any) -> int:
    """Our estimators count their rows. Others are searched, through pipelines and bags."""
    return _search(estimator, depth=0)


def _search(value: Any, depth: int) -> int:
    if depth > _MAX_DEPTH or isinstance(value, type):
        return 0
    if hasattr(value, "n_rows_held_"):
        return value.n_rows_held_
    if _is_estimator(value):
        for name in _ROW_ATTRIBUTES:
            rows: Any = getattr(value, name, None)
            if getattr(rows, "ndim", 0) == 2:
                return rows.shape[0]
    return max((_search(part, depth + 1) for part in _parts(value)), default=0)


def _is_estimator(value: Any) -> bool:
    return any(hasattr(value, method) for method in ("fit", "predict", "predict_proba"))


def _parts(value: Any) -> list[Any]:
    """Return the values inside this one that may be estimators."""
    if isinstance(value, dict):
        return list(value.values())
    is_array_of_objects = isinstance(value, np.ndarray) and value.dtype == object
    if is_array_of_objects or isinstance(value, list | tuple):
        return list(value)
    if _is_estimator(value):
        return list(getattr(value, "__dict__", {}).values())
    return []
