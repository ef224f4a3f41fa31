"""Count the training rows that a fitted estimator holds, however deep inside it they are."""

from typing import Any

import numpy as np

# Where scikit-learn keeps rows: for neighbours, support vectors, kernels and Gaussian processes.
_ROW_ATTRIBUTES = ("_fit_X", "support_vectors_", "X_fit_", "X_train_", "X_")
_DEEPEST = 8


def rows_held(estimator: Any) -> int:
    """Our own estimators count them. Others are searched, through pipelines and bags."""
    return _search(estimator, depth=0)


def _search(value: Any, depth: int) -> int:
    is_plain_array = isinstance(value, np.ndarray) and value.dtype != object
    if depth > _DEEPEST or is_plain_array or isinstance(value, type):
        return 0
    if hasattr(value, "n_rows_held_"):
        return value.n_rows_held_
    if isinstance(value, dict):
        parts = list(value.values())
    elif isinstance(value, list | tuple | np.ndarray):
        parts = list(value)
    elif hasattr(value, "predict") or hasattr(value, "predict_proba") or hasattr(value, "fit"):
        parts = list(getattr(value, "__dict__", {}).values())
        for name in _ROW_ATTRIBUTES:
            rows = getattr(value, name, None)
            if rows is not None and getattr(rows, "ndim", 0) == 2:
                return rows.shape[0]
    else:
        return 0
    return max((_search(part, depth + 1) for part in parts), default=0)
