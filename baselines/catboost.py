"""CatBoost's estimators, told which columns are categories: they do not read that from dtypes."""

from typing import Any

import catboost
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
