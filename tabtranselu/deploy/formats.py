"""Each fitted estimator as bytes, in its library's own format. None of them is a pickle."""

import json
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from . import archive, objects, saving


class Format(NamedTuple):
    suffixes: tuple[str, ...]
    write: Callable[[Any], Sequence[bytes]]
    read: Callable[..., Any]  # whether it is a classifier, then its files


def _through_file(suffix: str) -> Callable[[Any], list[bytes]]:
    def write(estimator: Any) -> list[bytes]:
        with tempfile.TemporaryDirectory() as folder:
            estimator.save_model(str(path := Path(folder, f"model.{suffix}")))
            return [path.read_bytes()]

    return write


def _catboost(classifier: bool, data: bytes) -> Any:
    import catboost

    kind = catboost.CatBoostClassifier if classifier else catboost.CatBoostRegressor
    return kind().load_model(blob=data)


def _xgboost(classifier: bool, data: bytes) -> Any:
    import xgboost

    kind = xgboost.XGBClassifier if classifier else xgboost.XGBRegressor
    (estimator := kind(enable_categorical=True)).load_model(bytearray(data))
    return estimator


class _LightGBM:
    """LightGBM's format holds the booster, without scikit-learn's interface."""

    def __init__(self, classifier: bool, data: bytes) -> None:
        import lightgbm

        self.booster_ = lightgbm.Booster(model_str=data.decode())

    def predict(self, X: Any) -> Any:
        return self.booster_.predict(X)

    def predict_proba(self, X: Any) -> np.ndarray:
        shares = self.predict(X)
        return shares if shares.ndim == 2 else np.column_stack([1 - shares, shares])


FORMATS = {  # by the library that defines the estimator
    "tabtranselu": Format(
        ("json", "safetensors"),
        lambda model: [archive.to_json(saving.describe(model)).encode(), saving.weights(model)],
        lambda classifier, text, tensors: saving.restore(json.loads(text), tensors),
    ),
    "catboost": Format(("cbm",), _through_file("cbm"), _catboost),
    "xgboost": Format(("ubj",), _through_file("ubj"), _xgboost),
    "lightgbm": Format(
        ("txt",), lambda model: [model.booster_.model_to_string().encode()], _LightGBM
    ),
    "skops": Format(
        ("skops", "safetensors"), objects.dumps, lambda classifier, *files: objects.loads(*files)
    ),
}


def format_of(estimator: Any) -> str:
    if isinstance(estimator, saving.Model | _LightGBM):
        return "lightgbm" if isinstance(estimator, _LightGBM) else "tabtranselu"
    # A user's subclass may predict in a way of its own, which a booster's file would not keep.
    module = type(estimator).__module__.removeprefix("tabtranselu.baselines.").partition(".")[0]
    return module if module in FORMATS and module != "tabtranselu" else "skops"
