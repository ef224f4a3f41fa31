"""TabICL (Qu et al. 2025), from its authors' package, with the weights of its version 2."""

from pathlib import Path
from typing import Any

import tabicl
from sklearn.base import is_classifier

from .pretrained import Pretrained, PretrainedClassifier, PretrainedRegressor


class _TabICL(Pretrained):
    def __init__(
        self,
        *,
        weights: str | Path | None = None,
        n_estimators: int = 8,
        column_types: Any = None,
        device: str = "auto",
        random_state: Any = None,
    ) -> None:
        self.weights, self.n_estimators, self.column_types = weights, n_estimators, column_types
        self.device, self.random_state = device, random_state

    def _make(self, **common: Any) -> Any:
        return (tabicl.TabICLClassifier if is_classifier(self) else tabicl.TabICLRegressor)(
            n_estimators=self.n_estimators, allow_auto_download=False, **common
        )


class TabICLClassifier(PretrainedClassifier, _TabICL):
    WEIGHTS = "jingang/TabICL", "tabicl-classifier-v2-20260212.ckpt"


class TabICLRegressor(PretrainedRegressor, _TabICL):
    WEIGHTS = "jingang/TabICL", "tabicl-regressor-v2-20260212.ckpt"
