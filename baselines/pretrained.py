"""The estimator around a pretrained rival, which reads its training rows as it predicts.

The packages are only ever given a file that exists. Their own downloads, of which TabPFN's can
open a browser to log in, never run.
"""

import copy
from pathlib import Path
from typing import Any, ClassVar, Self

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


def _downloaded(repository: str, name: str) -> Path:
    """From the hub's cache, or else from the hub, with no account and no telemetry."""
    if isinstance(cached := huggingface_hub.try_to_load_from_cache(repository, name), str):
        return Path(cached)
    # Its environment variable is read once, on import, which may have happened already.
    huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY = True
    try:
        return Path(huggingface_hub.hf_hub_download(repository, name, token=False))
    except Exception as error:  # the client's errors, and those of its HTTP library
        reason = str(error.__cause__ or error).strip().partition("\n")[0][:120].rstrip(".")
        raise InputError(
            f"The weights could not be downloaded ({reason}). Get {name} from {repository} on the "
            "Hugging Face hub, and set the parameter `weights` to that file or its folder."
        ) from None


class Pretrained(Gated):
    """Subclasses give the parameters, ``WEIGHTS``, ``_make`` and one of the two task classes."""

    WEIGHTS: ClassVar[tuple[str, str]]  # a repository of the hub, and a file in it
    RULES: ClassVar = {
        "weights": rules.Rule("None or a path", lambda v: v is None or isinstance(v, str | Path)),
        "n_estimators": rules.whole(1),
        "random_state": rules.TRAINING["random_state"],
    }
    weights: str | Path | None
    device: str
    random_state: Any

    def _make(self, **common: Any) -> Any:
        """The package's estimator, given ``model_path``, ``device`` and ``random_state``."""
        raise NotImplementedError

    def _fit_targets(self, y: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _refusal(self, error: Exception) -> str | None:
        """The cause and the fix, if this is how the package refuses a table."""
        return None

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def _weights(self) -> Path:
        if self.weights is None:
            return _downloaded(*self.WEIGHTS)
        path = Path(self.weights).expanduser().absolute()
        if not (path := path / self.WEIGHTS[1] if path.is_dir() else path).is_file():
            raise InputError(
                f"There are no weights at {path}. Get {self.WEIGHTS[1]} from {self.WEIGHTS[0]} on "
                "the Hugging Face hub and put it there, or fit without `weights` to download it."
            )
        return path

    def check_params(self) -> None:
        """This fetches the weights, so that an experiment does it once, before its first trial."""
        rules.check(self.get_params(deep=False), self.RULES)
        hardware.check_device(str(self.device))
        self._weights()

    @all_or_nothing
    def fit(self, X: Any, y: Any) -> Self:
        self.check_params()
        targets = self._fit_targets(target.check_targets(y, len(as_frame(X))))
        table = self._fit_schema(X)
        columns = {
            name: (own.cat.codes.to_numpy(), own.cat.categories.tolist())
            if own.dtype == "category"
            else (own.to_numpy(), None)
            for name, own in table.items()
        }
        self.context_ = columns, targets, rules.draw_seed(self.random_state)
        self.model_ = self._in_context()
        return self

    @property
    def n_rows_held_(self) -> int:
        return len(self.context_[1])

    def as_data(self) -> Self:
        """A saved model holds the training rows. The weights are found again when it predicts."""
        kept = copy.copy(self)
        kept.model_, kept.device = None, "auto"
        kept.weights = self.weights and str(self.weights)
        return kept

    def _in_context(self) -> Any:
        (columns, targets, seed), path = self.context_, self._weights()
        table = pd.DataFrame(
            {
                name: values if labels is None else pd.Categorical.from_codes(values, labels)
                for name, (values, labels) in columns.items()
            }
        )
        device = hardware.choose_device(str(self.device))
        model = self._make(model_path=path, device=device, random_state=seed)
        try:
            model.fit(table, targets)
        except MemoryError:
            raise
        except Exception as error:  # a file of other weights can fail in any way
            reason = f"{type(error).__name__}: {str(error).strip()}".partition("\n")[0][:160]
            raise InputError(
                self._refusal(error)
                or f"{type(self).__name__} failed with the weights at {path} ({reason}). Check "
                f"that the file is whole, and is for this model and task, as {self.WEIGHTS[1]} is."
            ) from error
        self.runtime_ = {"device": hardware.device_name(device)}
        return model

    def _table(self, X: Any) -> pd.DataFrame:
        check_is_fitted(self)
        if self.model_ is None:
            self.model_ = self._in_context()
        return self._read(X)


class PretrainedClassifier(ClassifierMixin, Pretrained):
    def _fit_targets(self, y: np.ndarray) -> np.ndarray:
        self.classes_, codes = target.class_codes(y)
        return codes

    def predict_proba(self, X: Any) -> np.ndarray:
        table = self._table(X)
        return self.model_.predict_proba(table).astype(np.float64)

    def predict(self, X: Any) -> np.ndarray:
        best = self.predict_proba(X).argmax(1)
        return self.classes_[best]


class PretrainedRegressor(RegressorMixin, Pretrained):
    def _fit_targets(self, y: np.ndarray) -> np.ndarray:
        return target.as_numbers(y)

    def predict(self, X: Any) -> np.ndarray:
        table = self._table(X)
        return self.model_.predict(table).astype(np.float64)
