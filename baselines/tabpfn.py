"""TabPFN (Hollmann et al. 2025), from its authors' package.

The default weights are those of version 2, the last whose licence needs no account.
"""

import sys
from pathlib import Path
from typing import Any, ClassVar

import tabpfn
from tabpfn.errors import TabPFNValidationError

from .. import parameters as rules
from .pretrained import HubFile, Pretrained, PretrainedClassifier, PretrainedRegressor


class _TabPFN(Pretrained):
    _STOCK_CLASS: ClassVar[type]
    RULES: ClassVar = Pretrained.RULES | {
        "n_estimators": rules.or_auto(rules.whole(1)),
        "ignore_pretraining_limits": rules.FLAG,
    }

    def __init__(
        self,
        *,
        weights: str | Path | None = None,
        n_estimators: int | str = "auto",
        ignore_pretraining_limits: bool = False,
        column_types: Any = None,
        device: str = "auto",
        random_state: Any = None,
    ) -> None:
        self.weights = weights
        self.n_estimators = n_estimators
        self.ignore_pretraining_limits = ignore_pretraining_limits
        self.column_types = column_types
        self.device = device
        self.random_state = random_state

    def _make_model(self, **options: Any) -> Any:
        return self._STOCK_CLASS(
            n_estimators=self.n_estimators,
            ignore_pretraining_limits=self.ignore_pretraining_limits,
            # The package limits the rows on a CPU only because it is slow there.
            inference_config={"MAX_CPU_SAMPLES": sys.maxsize},
            **options,
        )

    def _explain_refusal(self, error: Exception) -> str | None:
        if not isinstance(error, TabPFNValidationError):
            return None
        cause, _, advice_to_lift_limit = str(error).partition(" Set `ignore_pretraining_limits")
        cause = cause.replace("`", "")
        if advice_to_lift_limit:
            fix = "Set the parameter ignore_pretraining_limits to true, or use another model."
        else:
            fix = "Use another model."
        return f"TabPFN refuses this table. {cause} {fix}"


class TabPFNClassifier(PretrainedClassifier, _TabPFN):
    """TabPFN for classification.

    Parameters
    ----------
    weights : path or None
        A file of pretrained weights, or a folder that holds it. None downloads it once.
    n_estimators : int or "auto"
        How many passes are averaged, each over another order and scaling of the columns.
    ignore_pretraining_limits : bool
        Whether to accept more than 10,000 rows or 500 columns.
    column_types, device, random_state
        As in ``TabTranSELUClassifier``.
    """

    WEIGHTS = HubFile("Prior-Labs/TabPFN-v2-clf", "tabpfn-v2-classifier-finetuned-zk73skhh.ckpt")
    _STOCK_CLASS = tabpfn.TabPFNClassifier


class TabPFNRegressor(PretrainedRegressor, _TabPFN):
    """TabPFN for regression, with the parameters of ``TabPFNClassifier``."""

    WEIGHTS = HubFile("Prior-Labs/TabPFN-v2-reg", "tabpfn-v2-regressor.ckpt")
    _STOCK_CLASS = tabpfn.TabPFNRegressor
