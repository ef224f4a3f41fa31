"""Plot Elo against time, for an experiment's models among the published methods."""

from typing import Any

import pandas as pd

from ..analysis.ratings import OURS, Coverage
from . import methods
from .arena_tables import coverage_text
from .names import Names
from .plots import LEAST_SECONDS, Plot, column_axes, legend, use_log_seconds

_MOST_MODELS = 8
_LOOKS = {
    methods.PRETRAINED: {"color": "#8a55bd", "marker": "^"},
    methods.TREES: {"color": "#2a9d4b", "marker": "s"},
    methods.NETWORK: {"color": "#1f6fb2", "marker": "o"},
    methods.OTHER: {"color": "#777777", "marker": "d"},
}
_CATBOOSTS = [methods.DEFAULT_CATBOOST, methods.TUNED_CATBOOST, methods.ENSEMBLED_CATBOOST]


def time_plot(coverage: Coverage, names: Names) -> Plot:
    axes = column_axes(3.3)
    handles = {}
    for model in coverage.models[:_MOST_MODELS]:
        row = coverage.by_tier["all"][model].ours
        if not pd.isna(row["median_seconds"]):
            handles[names.model(model)] = _draw_model(axes, row, names.look(model))
    published = coverage.first_rating.pool.drop(OURS).dropna(subset="median_seconds")
    handles |= _draw_published(axes, published)
    (handles["‡ timed on other machines"],) = axes.plot([], [], ls="")
    use_log_seconds(axes)
    axes.set(xlabel="seconds on the median table", ylabel="Elo")
    legend(axes, list(handles.values()), list(handles))

    caption = (
        f"On {coverage_text(coverage)}. Up and to the left is better. Filled marks are processor "
        "times, with the 95% interval of the Elo. Hollow marks (‡) are published times from "
        "other machines, with eight cores or a GPU, so they compare only roughly. A method that "
        "lacks a score on one of these tables is left out."
    )
    return Plot("time", "Elo against time.", caption, axes.figure)


def _draw_model(axes: Any, row: pd.Series, look: dict[str, Any]) -> Any:
    seconds = max(row["median_seconds"], LEAST_SECONDS)
    axes.plot([seconds, seconds], [row["low"], row["high"]], color=look["color"], zorder=3)
    (handle,) = axes.plot(seconds, row["elo"], ls="", ms=8, zorder=4, **look)
    return handle


def _draw_published(axes: Any, published: pd.DataFrame) -> dict[str, Any]:
    """Draw each kind of method, and a line through the CatBoosts. Return the legend's handles."""
    handles = {}
    kinds = published.index.map(lambda code: methods.method(code).kind)
    for kind, look in _LOOKS.items():
        rows = published[kinds == kind]
        if len(rows):
            (handles[f"{kind} ‡"],) = axes.plot(
                rows["median_seconds"], rows["elo"], ls="", ms=4.5, mew=0.8, mfc="none", **look
            )
    if methods.DEFAULT_CATBOOST in published.index:
        rows = published.loc[_CATBOOSTS]
        (handles["CatBoost: default, tuned, ensembled ‡"],) = axes.plot(
            rows["median_seconds"], rows["elo"], color="black", marker="s", lw=0.8, ms=5, mfc="none"
        )
    return handles
