"""The report's plots for one dataset."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator

from ...inspect.plotting import BLUE, ORANGE, literal, new_axes
from ..analysis.results import CellResult

_COLOURS = [colormaps["tab20"](i) for i in (*range(0, 20, 2), *range(1, 20, 2))]
_MARKERS = "osD^v"


def _legend(axes: Any, handles: list[Any], models: Sequence[str]) -> None:
    names = [literal(f" {model}", 32) for model in models]  # "_x" would be hidden
    axes.figure.legend(handles, names, loc="outside right center", fontsize=8, frameon=False)


def seeds_plot(ranked: Sequence[CellResult]) -> Figure:
    first = ranked[0]
    banded = first.metric == "accuracy" and any(result.cell.published for result in ranked)
    title = f"{first.cell.dataset}: each seed" + "; the band is the paper's mean ± std" * banded
    axes = new_axes(title, max(3.6, 1.2 + 0.25 * len(ranked)))
    for row, result in enumerate(ranked):
        values = list(result.values().values())
        if banded and result.cell.published:
            mean, std = result.cell.published
            axes.barh(row, 2 * std, 0.7, left=mean - std, color=ORANGE, alpha=0.35)
        axes.plot(values, row + np.linspace(-0.2, 0.2, len(values)), "o", ms=3.5, color=BLUE)
        axes.plot([result.mean()] * 2, [row - 0.35, row + 0.35], color="black", lw=1.2)
    axes.use_sticky_edges = False
    axes.set_yticks(range(len(ranked)), [literal(result.cell.model, 36) for result in ranked])
    axes.set(xlabel=first.metric, ylim=(len(ranked) - 0.5, -0.5))
    axes.xaxis.set_major_locator(MaxNLocator(5))
    return axes.figure


def time_plot(ranked: Sequence[CellResult]) -> Figure:
    first = ranked[0]
    points = [(result.cell.model, result.seconds(), result.mean()) for result in ranked]
    return against_time(f"{first.cell.dataset}: {first.metric} against time", first.metric, points)


def against_time(
    title: str, score: str, points: Sequence[tuple[str, float, float | None]]
) -> Figure:
    """``points`` are (model, seconds, score), best first; the legend keeps that order."""
    axes, shown = new_axes(title), points[: len(_COLOURS)]
    models = [model for model, _, _ in shown]
    styles = [sorted(models).index(model) for model in models]  # the same whatever the ranking
    handles = [
        axes.plot(max(seconds, 1e-3), value, _MARKERS[i % 5], color=_COLOURS[i])[0]
        for i, (_, seconds, value) in zip(styles, shown, strict=True)
    ]
    axes.set(xscale="log", xlabel="processor seconds to fit and predict", ylabel=score)
    low, high = axes.get_xlim()
    axes.set_xlim(10 ** np.floor(np.log10(low)), 10 ** np.ceil(np.log10(high)))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_locator(NullLocator())
    _legend(axes, handles, models)
    return axes.figure


def curves_plot(ranked: Sequence[CellResult]) -> Figure | None:
    shown = [result for result in ranked if result.records[0].history][:10]
    if not shown:
        return None
    axes = new_axes(f"{shown[0].cell.dataset}: loss in training (dashed: validation), first seed")
    handles = []
    for result, colour in zip(shown, _COLOURS, strict=False):
        history = result.records[0].history
        for name, style in (("validation_loss", "--"), ("train_loss", ".-")):
            losses = [entry.get(name, np.nan) for entry in history]
            (line,) = axes.plot([e["epoch"] for e in history], losses, style, color=colour, ms=3)
        handles.append(line)
    low, high = axes.dataLim.intervaly
    axes.set(xlabel="epoch", ylabel="loss", yscale="log" if high > 10 * low > 0 else "linear")
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    _legend(axes, handles, [result.cell.model for result in shown])
    return axes.figure


def sweep_plots(cells: Sequence[CellResult]) -> Iterator[Figure]:
    """The score against each swept setting, a line for each value of the others."""
    cells = [result for result in cells if result.values()]
    for setting in dict.fromkeys(name for result in cells for name in result.cell.swept):
        axes = new_axes(f"{cells[0].cell.dataset}: {cells[0].metric} by {setting}")
        lines: dict[str, list[CellResult]] = {}
        for result in (result for result in cells if setting in result.cell.swept):
            rest = result.cell.model.replace(f" {setting}={result.cell.swept[setting]}", "")
            lines.setdefault(rest, []).append(result)
        for name, line in list(lines.items())[:10]:
            values = [literal(result.cell.swept[setting]) for result in line]
            means, stds = zip(*((r.mean(), r.std() or 0) for r in line), strict=True)
            axes.errorbar(values, means, stds, fmt="o-", capsize=3, label=literal(f" {name}"))
        axes.set(xlabel=literal(setting), ylabel=f"{cells[0].metric}, mean ± std")
        axes.legend(fontsize=8, frameon=False)
        yield axes.figure
