"""Find how long a model should train, for a second fit that holds out no rows."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.neural_network import MLPClassifier, MLPRegressor

from ..rows import Rows

_LEAST_SHARE_TO_STOP_ON = 0.25  # of the held-out rows


def without_new_categories(held_out: Rows, train: Rows) -> Rows:
    """Leave out the rows of a category that ``train`` lacks, unless too few would remain.

    No round can lower their errors, which may be so large that the first round seems the best.
    The second fit has their category, and needs as many rounds for it as for the others.
    """
    trained = pd.DataFrame(train.features)
    later = pd.DataFrame(held_out.features)
    is_known = np.ones(len(held_out), dtype=bool)
    for name, column in trained.items():
        # In one-hot input, a new category has a column that is constant so far.
        if isinstance(column.dtype, pd.CategoricalDtype) or column.nunique(dropna=False) == 1:
            is_known &= later[name].isin(column.unique()).to_numpy()
    if is_known.mean() < _LEAST_SHARE_TO_STOP_ON:
        return held_out
    return held_out.take(np.flatnonzero(is_known))


def best_length(fitted: Any, *, row_count: int) -> dict[str, int] | None:
    """The parameter that ends a new fit at this one's best round or epoch; None if it is unknown.

    ``row_count`` is the number of rows that it was trained on.
    """
    if hasattr(fitted, "tree_count_"):  # CatBoost, whose rounds have several names
        names = {"n_estimators", "num_boost_round", "num_trees"} & set(fitted.get_params())
        name = min(names, default="iterations")
        return {name: fitted.tree_count_}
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
