"""How closely our rivals' errors agree with those that TabArena published for the same models."""

from dataclasses import dataclass

import numpy as np

from ... import metrics
from ..data import tabarena
from .cells import CellResult
from .results import Results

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

    result: CellResult
    error: float
    published_error: float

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


def agreements(results: Results) -> list[Agreement]:
    """Return one for each model that has a trial with a published counterpart."""
    published = tabarena.published()
    published = published[published["split"] == PUBLISHED_SPLIT]
    by_model = []
    for model in results.models:
        method = PUBLISHED_METHODS.get(model.partition(" ")[0])
        if method is None:
            continue
        published_errors = published[published["method"] == method].set_index("table")["error"]
        gaps = []
        for result in results.cells:
            table = result.cell.tabarena_table
            if result.cell.model != model or table not in published_errors:
                continue
            error = _arena_error(result)
            if error is not None:
                published_error = published_errors[table]
                gaps.append(TableGap(result=result, error=error, published_error=published_error))
        if gaps:
            by_model.append(Agreement(model=model, method=method, gaps=gaps))
    return by_model


def _arena_error(result: CellResult) -> float | None:
    """TabArena's error on the published split, whichever metric ranks the experiment."""
    metric = metrics.arena_metric(len(result.cell.data.classes))
    score = result.values(metric.name).get(PUBLISHED_SPLIT)
    if score is None:
        return None
    return metric.as_error(score)
