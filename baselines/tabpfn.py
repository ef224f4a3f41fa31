"""TabPFN (Hollmann et al. 2025), from its authors' package.

The default weights are those of version 2, the last whose licence needs no account.
"""

import sys
from pathlib import Path
from typing import Any, ClassVar

import tabpfn
from sklearn.base import is_classifier
from tabpfn.errors import TabPFNValidationError

from .. import parameters as rules
from .pretrained import Pretrained, PretrainedClassifier, PretrainedRegressor


class _TabPFN(Pretrained):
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
        self.weights, self.n_estimators = weights, n_estimators
        self.ignore_pretraining_limits, self.column_types = ignore_pretraining_limits, column_types
        self.device, self.random_state = device, random_state

    def _make(self, **common: Any) -> Any:
        return (tabpfn.TabPFNClassifier if is_classifier(self) else tabpfn.TabPFNRegressor)(
            n_estimators=self.n_estimators,
            ignore_pretraining_limits=self.ignore_pretraining_limits,
            inference_config={"MAX_CPU_SAMPLES": sys.maxsize},  # a guard against slowness only
            **common,
        )

    def _refusal(self, error: Exception) -> str | None:
        if not isinstance(error, TabPFNValidationError):
            return None
        cause, _, override = str(error).partition(" Set `ignore_pretraining_limits")
        fix = "Set the parameter ignore_pretraining_limits to true, or use" if override else "Use"
        return f"TabPFN refuses this table. {cause.replace('`', '')} {fix} another model."


class TabPFNClassifier(PretrainedClassifier, _TabPFN):
    WEIGHTS = "Prior-Labs/TabPFN-v2-clf", "tabpfn-v2-classifier-finetuned-zk73skhh.ckpt"


class TabPFNRegressor(PretrainedRegressor, _TabPFN):
    WEIGHTS = "Prior-Labs/TabPFN-v2-reg", "tabpfn-v2-regressor.ckpt"
