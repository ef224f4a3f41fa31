"""Read how long a model that was stopped early had trained at its best, to repeat that."""

from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.neural_network import MLPClassifier, MLPRegressor


def best_length(fitted: Any, *, row_count: int) -> dict[str, int] | None:
    """The parameter that ends a new fit at this one's best round or epoch; None if it is unknown.

    ``row_count`` is the number of rows that it was trained on.
    """
    if hasattr(fitted, "tree_count_"):  # CatBoost, whose rounds have several names
        names = {"n_estimators", "num_boost_round", "num_trees"} & set(fitted.get_params())
        return {next(iter(names), "iterations"): fitted.tree_count_}
    if hasattr(fitted, "booster_"):  # LightGBM
        return {"n_estimators": fitted.best_iteration_ or fitted.booster_.current_iteration()}
    if hasattr(fitted, "get_booster"):  # XGBoost
        return {"n_estimators": fitted.get_booster().num_boosted_rounds()}
    if isinstance(fitted, HistGradientBoostingClassifier | HistGradientBoostingRegressor):
        if fitted.do_early_stopping_:
            return {"max_iter": max(int(np.argmax(fitted.validation_score_)), 1)}
        return {}
    if isinstance(fitted, MLPClassifier | MLPRegressor):
        if fitted.solver == "lbfgs":  # it has no epochs, and is not stopped early
            return {}
        return {"max_iter": max(fitted.t_ // row_count, 1)}  # `t_` counts the rows of all epochs
    return _best_epochs(fitted)


def _best_epochs(network: Any) -> dict[str, int] | None:
    history = getattr(network, "history_", None)
    if not (isinstance(history, list) and "epochs" in network.get_params(deep=False)):
        return None
    validated = [entry for entry in history if "validation_loss" in entry]
    if not validated:
        return None
    best = min(validated, key=lambda entry: entry["validation_loss"])
    return {"epochs": int(best["epoch"])}
