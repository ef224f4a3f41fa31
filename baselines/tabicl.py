"""TabICL (Qu et al. 2025), from its authors' package, with the weights of its version 2."""

from pathlib import Path
from typing import Any, ClassVar

import tabicl

from .pretrained import HubFile, Pretrained, PretrainedClassifier, PretrainedRegressor


class _TabICL(Pretrained):
    _STOCK_CLASS: ClassVar[type]

    def __init__(
        self,
        *,
        weights: str | Path | None = None,
        n_estimators: int = 8,
        column_types: Any = None,
        device: str = "auto",
        random_state: Any = None,
    ) -> None:
        self.weights = weights
        self.n_estimators = n_estimators
        self.column_types = column_types
        self.device = device
        self.random_state = random_state

    def _make_model(self, **options: Any) -> Any:
        return self._STOCK_CLASS(
            n_estimators=self.n_estimators, allow_auto_download=False, **options
        )


class TabICLClassifier(PretrainedClassifier, _TabICL):
    """TabICL for classification.

    Parameters
    ----------
    weights : path or None
        A file of pretrained weights, or a folder that holds it. None downloads it once.
    n_estimators : int
        How many passes are averaged, each over another order and scaling of the columns.
    column_types, device, random_state
        As in ``TabTranSELUClassifier``.
    """

    WEIGHTS = HubFile("jingang/TabICL", "tabicl-classifier-v2-20260212.ckpt")
    _STOCK_CLASS = tabicl.TabICLClassifier


class TabICLRegressor(PretrainedRegressor, _TabICL):
    """TabICL for regression, with the parameters of ``TabICLClassifier``."""

    WEIGHTS = HubFile("jingang/TabICL", "tabicl-regressor-v2-20260212.ckpt")
    _STOCK_CLASS = tabicl.TabICLRegressor
