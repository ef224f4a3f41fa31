"""CatBoost's estimators, told which columns are categories: they do not read that from dtypes."""

from typing import Any

import catboost
import numpy as np
import pandas as pd


class _FindsCategories:
    def fit(self, X: pd.DataFrame, y: Any, sample_weight: Any = None, **options: Any) -> Any:
        categorical_columns = list(X.select_dtypes("category"))
        return super().fit(  # type: ignore[misc]
            X, y, cat_features=categorical_columns, sample_weight=sample_weight, **options
        )


class CatBoostClassifier(_FindsCategories, catboost.CatBoostClassifier):
    """CatBoost's classifier, for a DataFrame whose categories have the dtype ``category``."""


class CatBoostRegressor(_FindsCategories, catboost.CatBoostRegressor):
    """CatBoost's regressor, for a DataFrame whose categories have the dtype ``category``."""

    def fit(self, X: pd.DataFrame, y: Any, sample_weight: Any = None, **options: Any) -> Any:
        """Start a Poisson fit at the mean. From CatBoost's own start, large counts diverge."""
        mean = np.average(y, weights=sample_weight)
        if self.get_params().get("loss_function") != "Poisson" or mean <= 0:
            return super().fit(X, y, sample_weight=sample_weight, **options)
        start = float(np.log(mean))
        watched = options.get("eval_set")
        if isinstance(watched, catboost.Pool):
            watched.set_baseline(np.full(watched.num_row(), start))
        super().fit(X, y, sample_weight=sample_weight, baseline=np.full(len(X), start), **options)
        self.set_scale_and_bias(1.0, start)
        return self
