"""How closely our rivals' errors agree with those that TabArena published for the same models."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..data import tabarena

# From a model's name here to the name of its default setting in TabArena's results.
PUBLISHED_METHODS = {
    "catboost": "CAT (default)",
    "lightgbm": "GBM (default)",
    "xgboost_native": "XGB (default)",
    "random_forest": "RF (default)",
    "realmlp": "REALMLP_GPU (default)",
    "tabm": "TABM_GPU (default)",
}
PUBLISHED_SPLIT = 0
# Gaps are shares of the published error.
IDENTICAL_GAP = 1e-5
SMALL_GAP = 0.01
LARGE_GAP = 0.05


@dataclass(frozen=True, kw_only=True)
class TableGap:
    """Our error on one table beside the published one."""

    name: str  # the table's
    error: float
    published_error: float
    timed_out: bool

    @property
    def gap(self) -> float:
        """The difference as a share of the published error. It is above 0 where ours is worse."""
        return self.error / self.published_error - 1

    @property
    def is_identical(self) -> bool:
        return abs(self.gap) < IDENTICAL_GAP

    @property
    def is_large(self) -> bool:
        return abs(self.gap) > LARGE_GAP


@dataclass(frozen=True, kw_only=True)
class Agreement:
    """One rival's gaps, on every table that has both errors."""

    model: str  # its label
    method: str  # TabArena's name for it
    gaps: list[TableGap]

    @property
    def median_gap(self) -> float:
        """The median of the absolute gaps."""
        return float(np.median([abs(table.gap) for table in self.gaps]))

    @property
    def verdict(self) -> str:
        if self.median_gap < SMALL_GAP:
            return "matches"
        if self.median_gap <= LARGE_GAP:
            return "close"
        return "differs"


def agreements(trials: pd.DataFrame) -> list[Agreement]:
    """Return one for each model of ``Scores.rows`` that has a published counterpart."""
    published = tabarena.published().set_index(["method", "table", "split"])["error"]
    trials = trials[trials["fold"] == PUBLISHED_SPLIT].dropna(subset=["tabarena_table", "error"])
    by_model = []
    for model, model_trials in trials.groupby("label", sort=False):
        method = PUBLISHED_METHODS.get(str(model).partition(" ")[0])
        if method is None:
            continue
        gaps = [
            TableGap(
                name=trial["tabarena_table"],
                error=trial["error"],
                published_error=published[method, trial["tabarena_table"], PUBLISHED_SPLIT],
                timed_out=trial["status"] == "timed out",
            )
            for trial in model_trials.to_dict("records")
        ]
        by_model.append(Agreement(model=str(model), method=method, gaps=gaps))
    return by_model
