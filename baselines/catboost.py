"""CatBoost, told which columns are categories: it does not take that from their dtype."""

from typing import Any

import catboost
import pandas as pd


class _FindsCategories:
    def fit(self, X: pd.DataFrame, y: Any, **options: Any) -> Any:
        categories = list(X.select_dtypes("category"))
        return super().fit(X, y, cat_features=categories, **options)  # type: ignore[misc]


class CatBoostClassifier(_FindsCategories, catboost.CatBoostClassifier):
    pass


class CatBoostRegressor(_FindsCategories, catboost.CatBoostRegressor):
    pass
