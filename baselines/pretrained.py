"""The base of the pretrained rivals, which do not train: they read the training rows as context.

The packages are only ever given a weights file that exists. So their own downloads never run,
of which TabPFN's can open a browser to log in. Neither package can weight its context rows, so
``fit`` takes no ``sample_weight``.
"""

import copy
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import huggingface_hub
import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from .. import hardware
from .. import parameters as rules
from ..errors import InputError
from ..table import target
from ..table.frames import as_frame
from ..table.gated import Gated, all_or_nothing

# For each column: its numbers and None, or its codes and its categories.
_StoredTable = dict[Any, tuple[np.ndarray, list[str] | None]]


class HubFile(NamedTuple):
    """Where a file of weights lies on the Hugging Face hub."""

    repository: str
    name: str


def _download(file: HubFile) -> Path:
    """Return the file from the hub's cache, or else fetch it with no account and no telemetry."""
    cached = huggingface_hub.try_to_load_from_cache(file.repository, file.name)
    if isinstance(cached, str):
        return Path(cached)
    # The client reads its environment variable once, on import, which may have happened already.
    huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY = True
    try:
        return Path(huggingface_hub.hf_hub_download(file.repository, file.name, token=False))
    except Exception as error:  # the client's errors, and those of its HTTP library
        reason = _first_line(str(error.__cause__ or error), max_length=120).rstrip(".")
        raise InputError(
            f"The weights could not be downloaded ({reason}). Get {file.name} from "
            f"{file.repository} on the Hugging Face hub, and set the parameter `weights` to that "
            "file or its folder."
        ) from None


def _first_line(text: str, *, max_length: int) -> str:
    line = text.strip().partition("\n")[0]
    return line[:max_length]


def _as_arrays(table: pd.DataFrame) -> _StoredTable:
    """Take the table apart, because a saved model can hold arrays but not a DataFrame."""
    columns: _StoredTable = {}
    for name, column in table.items():
        if column.dtype == "category":
            columns[name] = (column.cat.codes.to_numpy(), column.cat.categories.tolist())
        else:
            columns[name] = (column.to_numpy(), None)
    return columns


def _as_table(stored: _StoredTable) -> pd.DataFrame:
    columns = {}
    for name, (values, categories) in stored.items():
        if categories is None:
            columns[name] = values
        else:
            columns[name] = pd.Categorical.from_codes(values, categories)
    return pd.DataFrame(columns)


def _is_path_or_none(value: Any) -> bool:
    return value is None or isinstance(value, str | Path)


class Pretrained(Gated):
    """Base class that finds a package's weights, and gives its estimator the training rows.

    A subclass defines the parameters, ``WEIGHTS`` and ``_make_model``. It also inherits from
    ``PretrainedClassifier`` or ``PretrainedRegressor``.
    """

    WEIGHTS: ClassVar[HubFile]
    RULES: ClassVar = {
        "weights": rules.Rule("None or a path", _is_path_or_none),
        "n_estimators": rules.whole(1),
        "random_state": rules.TRAINING["random_state"],
    }
    weights: str | Path | None
    device: str
    random_state: Any

    def _make_model(self, **options: Any) -> Any:
        """Return the package's estimator, given ``model_path``, ``device`` and ``random_state``."""
        raise NotImplementedError

    def _fit_targets(self, y: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _explain_refusal(self, error: Exception) -> str | None:
        """Return the cause and the fix, if this error is how the package refuses a table."""
        return None

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def _weights_path(self) -> Path:
        if self.weights is None:
            return _download(self.WEIGHTS)
        path = Path(self.weights).expanduser().absolute()
        if path.is_dir():
            path = path / self.WEIGHTS.name
        if not path.is_file():
            raise InputError(
                f"There are no weights at {path}. Get {self.WEIGHTS.name} from "
                f"{self.WEIGHTS.repository} on the Hugging Face hub and put it there, or fit "
                "without `weights` to download it."
            )
        return path

    def check_params(self) -> None:
        """Check the parameters and fetch the weights. An experiment does so before any trial."""
        rules.check(self.get_params(deep=False), self.RULES)
        hardware.check_device(str(self.device))
        self._weights_path()

    @all_or_nothing
    def fit(self, X: Any, y: Any) -> Self:
        """Store the rows, and give them to the pretrained network as its context."""
        self.check_params()
        y = target.check_targets(y, len(as_frame(X)))
        targets = self._fit_targets(y)
        table = self._fit_schema(X)
        self.context_ = (_as_arrays(table), targets, rules.draw_seed(self.random_state))
        self.model_ = self._model_with_context()
        return self

    @property
    def n_rows_held_(self) -> int:
        """How many training rows the fitted model stores: all of them."""
        _, targets, _ = self.context_
        return len(targets)

    def as_data(self) -> Self:
        """Return the copy to save. It has the training rows, and finds the weights when loaded."""
        saved = copy.copy(self)
        saved.model_ = None
        saved.device = "auto"
        if self.weights is not None:
            saved.weights = str(self.weights)
        return saved

    def _model_with_context(self) -> Any:
        """Return the package's estimator, fitted to the stored rows."""
        columns, targets, seed = self.context_
        path = self._weights_path()
        device = hardware.choose_device(str(self.device))
        model = self._make_model(model_path=path, device=device, random_state=seed)
        table = _as_table(columns)
        try:
            model.fit(table, targets)
        except MemoryError:
            raise
        except Exception as error:  # a file of other weights can fail in any way
            message = self._explain_refusal(error)
            if message is None:
                message = self._explain_bad_weights(error, path)
            raise InputError(message) from error
        self.runtime_ = {"device": hardware.device_name(device)}
        return model

    def _explain_bad_weights(self, error: Exception, path: Path) -> str:
        reason = _first_line(f"{type(error).__name__}: {str(error).strip()}", max_length=160)
        return (
            f"{type(self).__name__} failed with the weights at {path} ({reason}). Check that the "
            f"file is whole, and is for this model and task, as {self.WEIGHTS.name} is."
        )

    def _fitted_model(self) -> Any:
        """Return the package's estimator. A model that was saved builds it again on first use."""
        check_is_fitted(self)
        if self.model_ is None:
            self.model_ = self._model_with_context()
        return self.model_


class PretrainedClassifier(ClassifierMixin, Pretrained):
    """Base class of the pretrained classifiers."""

    def _fit_targets(self, y: np.ndarray) -> np.ndarray:
        self.classes_, codes = target.class_codes(y)
        return codes

    def predict_proba(self, X: Any) -> np.ndarray:
        model = self._fitted_model()
        return model.predict_proba(self._read(X)).astype(np.float64)

    def predict(self, X: Any) -> np.ndarray:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]


class PretrainedRegressor(RegressorMixin, Pretrained):
    """Base class of the pretrained regressors."""

    def _fit_targets(self, y: np.ndarray) -> np.ndarray:
        return target.as_numbers(y)

    def predict(self, X: Any) -> np.ndarray:
        model = self._fitted_model()
        return model.predict(self._read(X)).astype(np.float64)
