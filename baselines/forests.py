"""Grow one of scikit-learn's forests only until a deadline. Its trees are those of a plain fit."""

import math
import warnings
from collections.abc import Callable
from typing import Any

from sklearn.ensemble import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)

from ..deadline import Deadline

_FORESTS = (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)


def is_forest(estimator: Any) -> bool:
    """Whether ``grow`` can fit it. A subclass does not count: it may ignore ``warm_start``."""
    return type(estimator) in _FORESTS


def grow(forest: Any, fit: Callable[[], Any], deadline: Deadline) -> bool:
    """Call ``fit`` for more and more trees, and return whether time ran out before the last."""
    wanted_trees = forest.n_estimators
    was_warm = forest.warm_start
    seconds_at_start = deadline.left
    trees = 0
    new_trees = 1
    with warnings.catch_warnings():
        # These are about a warm start on other rows, and about the first few trees.
        warnings.filterwarnings("ignore", ".*(warm_start|OOB scores)")
        while new_trees > 0:
            trees += new_trees
            forest.set_params(n_estimators=trees, warm_start=True)
            fit()
            seconds_per_tree = max((seconds_at_start - deadline.left) / trees, 1e-9)
            affordable_trees = math.floor(deadline.left / seconds_per_tree)
            # Half at a time, in case the trees so far were quicker than the next will be.
            new_trees = min(math.ceil(affordable_trees / 2), wanted_trees - trees)
    forest.set_params(warm_start=was_warm)
    return trees < wanted_trees
