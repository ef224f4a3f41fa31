"""Plots of one dataset's scores. Each is as wide as a paper's column, and as a phone."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from ...inspect.plotting import COLUMN, literal, new_axes
from ..analysis.cells import CellResult
from .names import Names

_MOST_IN_LEGEND, _LINE = 16, 0.175  # inches a line of text


@dataclass(frozen=True)
class Plot:
    name: str  # of its file
    title: str
    reading: str  # how to read it
    figure: Figure


def column_axes(height: float = 2.7) -> Any:
    return new_axes("", height, COLUMN)


def legend(axes: Any, handles: Sequence[Any], labels: Sequence[str]) -> None:
    """Below the plot, which keeps its size."""
    labels = [literal(f" {label}", 48) for label in labels]  # "_x" would be hidden
    columns = 1 if max(map(len, labels), default=0) > 23 else 2
    figure, rows = axes.figure, -(-len(labels) // columns)
    figure.set_figheight(figure.get_figheight() + 0.1 + _LINE * rows)
    spacing = {"handletextpad": 0.1, "columnspacing": 0.8, "labelspacing": 0.35, "borderpad": 0}
    place = {"loc": "outside lower left", "ncols": columns, "frameon": False}
    figure.legend(handles, labels, fontsize=9, handlelength=1.5, **place, **spacing)


def by_model(models: Sequence[str], names: Names) -> Any:
    """Axes with a row for each model, the first on top."""
    labels = [textwrap.fill(literal(names.model(model), 44), 22) for model in models]
    lines = max(label.count("\n") + 1 for label in labels)
    axes = column_axes(0.8 + (0.1 + 0.13 * lines) * len(models))
    axes.set_yticks(range(len(models)), labels, linespacing=0.95)
    axes.set_ylim(len(models) - 0.5, -0.5)
    axes.xaxis.set_major_locator(MaxNLocator(3))
    axes.grid(axis="x", color="0.9")
    return axes


def seeds_plot(ranked: Sequence[CellResult], names: Names) -> Plot:
    first, axes = ranked[0], by_model([result.cell.model for result in ranked], names)
    banded = first.metric == "accuracy" and any(result.cell.published for result in ranked)
    for row, result in enumerate(ranked):
        values, look = list(result.values().values()), names.look(result.cell.model)
        if banded and result.cell.published:
            mean, std = result.cell.published
            axes.barh(row, 2 * std, 0.8, left=mean - std, color="#f3dfa6")
        axes.plot(values, row + np.linspace(-0.2, 0.2, len(values)), ls="", ms=3.5, mew=0.4, **look)
        axes.plot([result.mean()] * 2, [row - 0.38, row + 0.38], color="black", lw=1.2)
    axes.use_sticky_edges = False
    axes.set_xlabel(names.metric(first.metric))
    reading = "A point is a split, and the black line their mean. "
    reading += f"Further {'right' if first.sign > 0 else 'left'} is better."
    reading += " The yellow band is the paper's mean ± standard deviation." * banded
    return Plot("splits", "Each split's score.", reading, axes.figure)


def time_plot(ranked: Sequence[CellResult], names: Names) -> Plot:
    points = [(result.cell.model, result.total_seconds, result.mean()) for result in ranked]
    reading = f"{'Up' if ranked[0].sign > 0 else 'Down'} and to the left is better."
    figure = against_time(names.metric(ranked[0].metric), points, names)
    return Plot("time", "Quality against time.", reading, figure)


def against_time(score: str, points: Sequence[tuple[str, float, Any]], names: Names) -> Figure:
    """``points`` are (model, seconds, score), best first; the legend keeps that order."""
    axes, shown = column_axes(), points[:_MOST_IN_LEGEND]
    handles = [
        axes.plot(max(seconds, 1e-3), value, ls="", ms=7, **names.look(model))[0]
        for model, seconds, value in shown
    ]
    axes.set(xscale="log", xlabel="processor seconds", ylabel=score)
    low, high = axes.get_xlim()
    axes.set_xlim(10 ** np.floor(np.log10(low)), 10 ** np.ceil(np.log10(high)))
    axes.xaxis.set_major_locator(LogLocator(numticks=6))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_locator(NullLocator())
    legend(axes, handles, [names.model(model) for model, _, _ in shown])
    return axes.figure


def curves_plots(ranked: Sequence[CellResult], names: Names) -> Iterator[Plot]:
    if not (shown := [result for result in ranked if result.records[0].history][:8]):
        return
    axes, handles = column_axes(), []
    for result in shown:
        history, look = result.records[0].history, names.look(result.cell.model)
        epochs = [entry["epoch"] for entry in history]
        held_out, trained = (
            [e.get(n, np.nan) for e in history] for n in ("validation_loss", "train_loss")
        )
        axes.plot(epochs, held_out, "--", color=look["color"])
        handles += axes.plot(epochs, trained, markevery=[-1], ms=5, **look)
    low, high = axes.dataLim.intervaly
    axes.set(xlabel="epoch", ylabel="loss", yscale="log" if high > 10 * low > 0 else "linear")
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    legend(axes, handles, [names.model(result.cell.model) for result in shown])
    reading = "On the first split. Solid: training rows. Dashed: held-out rows; where it turns up, "
    yield Plot("training", "Loss in training.", f"{reading}the model overfits.", axes.figure)


def sweep_plots(cells: Sequence[CellResult], names: Names) -> Iterator[Plot]:
    """One dataset's score against each swept setting, a line for each value of the others."""
    cells = [result for result in cells if result.values()]
    for place, setting in enumerate(dict.fromkeys(n for r in cells for n in r.cell.swept)):
        lines: dict[str, list[CellResult]] = {}
        for result in (result for result in cells if setting in result.cell.swept):
            others = [f"{k}={v}" for k, v in result.cell.swept.items() if k != setting]
            model = " ".join(word for word in result.cell.model.split(" ") if "=" not in word)
            lines.setdefault(" ".join([model, *others]), []).append(result)
        values = list(dict.fromkeys(r.cell.swept[setting] for own in lines.values() for r in own))
        if pd.to_numeric(pd.Series(values), errors="coerce").notna().all():
            values.sort(key=float)
        axes, handles = column_axes(), []
        for name, line in list(lines.items())[:10]:
            points = sorted(
                (values.index(r.cell.swept[setting]), r.mean(), r.std() or 0) for r in line
            )
            handles.append(axes.errorbar(*zip(*points, strict=True), capsize=3, **names.look(name)))
        crowded = {"rotation": 45, "ha": "right"} if sum(map(len, values)) > 28 else {}
        axes.set_xticks(range(len(values)), [literal(value, 16) for value in values], **crowded)
        axes.set(xlabel=literal(setting), ylabel=(metric := names.metric(cells[0].metric)))
        legend(axes, handles, list(map(names.model, lines))[:10])
        better = "Higher" if cells[0].sign > 0 else "Lower"
        reading = f"The mean ± standard deviation over the splits. {better} is better."
        yield Plot(f"sweep-{place + 1}", f"The {metric} by {setting}.", reading, axes.figure)
