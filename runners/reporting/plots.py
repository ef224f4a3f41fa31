"""Plots of one dataset's scores. Each is as wide as a paper's column, and as a phone."""

import math
import textwrap
from collections import defaultdict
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
from .wording import better_side

_MOST_IN_LEGEND = 16
_MOST_TRAINING_CURVES = 8
_MOST_SWEEP_LINES = 10
_LONGEST_LABEL_IN_TWO_COLUMNS = 20
_LEGEND_LINE_INCHES = 0.175
LEAST_SECONDS = 1e-3  # a logarithmic axis cannot show 0


@dataclass(frozen=True)
class Plot:
    name: str  # of its file
    title: str
    caption: str  # how to read it
    figure: Figure


@dataclass(frozen=True)
class TimedScore:
    model: str
    seconds: float
    score: float | None


def column_axes(height: float = 2.7) -> Any:
    return new_axes("", height, COLUMN)


def row_axes(row_labels: Sequence[str]) -> Any:
    """Axes with a row for each label, the first on top."""
    labels = [textwrap.fill(literal(label, 48), 22) for label in row_labels]
    most_lines = max(label.count("\n") + 1 for label in labels)
    row_inches = 0.1 + 0.13 * most_lines
    axes = column_axes(0.8 + row_inches * len(labels))
    axes.set_yticks(range(len(labels)), labels, linespacing=0.95)
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.xaxis.set_major_locator(MaxNLocator(3))
    axes.grid(axis="x", color="0.9")
    return axes


def set_x_labels(axes: Any, labels: Sequence[str], *, slanted: bool) -> None:
    """Label the positions 0, 1, 2 and so on."""
    if slanted:
        axes.set_xticks(range(len(labels)), labels, rotation=45, ha="right")
    else:
        axes.set_xticks(range(len(labels)), labels)


def legend(axes: Any, handles: Sequence[Any], labels: Sequence[str]) -> None:
    """Put a legend below the plot, and make the figure taller so that the plot keeps its size."""
    labels = [literal(f" {label}", 49) for label in labels]  # without the space, "_x" is hidden
    column_count = 2
    if any(len(label) > _LONGEST_LABEL_IN_TWO_COLUMNS for label in labels):
        column_count = 1
    row_count = math.ceil(len(labels) / column_count)
    figure = axes.figure
    figure.set_figheight(figure.get_figheight() + 0.1 + _LEGEND_LINE_INCHES * row_count)
    figure.legend(
        handles,
        labels,
        loc="outside lower left",
        ncols=column_count,
        frameon=False,
        fontsize=9,
        handlelength=1.5,
        handletextpad=0.1,
        columnspacing=0.8,
        labelspacing=0.35,
        borderpad=0,
    )


def seeds_plot(ranked: Sequence[CellResult], names: Names) -> Plot:
    axes = row_axes([names.model(result.cell.model) for result in ranked])
    for row, result in enumerate(ranked):
        if result.published is not None:
            mean, std = result.published
            axes.barh(row, width=2 * std, height=0.8, left=mean - std, color="#f3dfa6")
        scores = list(result.values().values())
        heights = row + np.linspace(-0.2, 0.2, len(scores))  # so that equal scores stay apart
        axes.plot(scores, heights, ls="", ms=3.5, mew=0.4, **names.look(result.cell.model))
        axes.plot([result.mean(), result.mean()], [row - 0.38, row + 0.38], color="black", lw=1.2)
    axes.use_sticky_edges = False
    axes.set_xlabel(names.metric(ranked[0].metric))

    caption = (
        "Each point is one split, and the black line is their mean. "
        f"Further {better_side(ranked[0].sign)} is better."
    )
    if any(result.published for result in ranked):
        caption += " The yellow band is the paper's mean ± standard deviation."
    return Plot("splits", "Each split's score.", caption, axes.figure)


def time_plot(ranked: Sequence[CellResult], names: Names) -> Plot:
    points = [
        TimedScore(result.cell.model, result.total_seconds, result.mean()) for result in ranked
    ]
    figure = against_time(points, names, score_label=names.metric(ranked[0].metric))
    caption = "Down and to the left is better."
    if ranked[0].sign > 0:
        caption = "Up and to the left is better."
    return Plot("time", "Quality against time.", caption, figure)


def against_time(points: Sequence[TimedScore], names: Names, *, score_label: str) -> Figure:
    """Plot the first of these points, which are best first. The legend keeps their order."""
    points = points[:_MOST_IN_LEGEND]
    axes = column_axes()
    handles = []
    for point in points:
        seconds = max(point.seconds, LEAST_SECONDS)
        handles += axes.plot(seconds, point.score, ls="", ms=7, **names.look(point.model))
    use_log_seconds(axes)
    axes.set(xlabel="processor seconds", ylabel=score_label)
    legend(axes, handles, [names.model(point.model) for point in points])
    return axes.figure


def use_log_seconds(axes: Any) -> None:
    """Make the horizontal axis logarithmic, between whole powers of ten."""
    axes.set_xscale("log")
    low, high = axes.get_xlim()
    axes.set_xlim(10 ** np.floor(np.log10(low)), 10 ** np.ceil(np.log10(high)))
    axes.xaxis.set_major_locator(LogLocator(numticks=6))
    axes.xaxis.set_major_formatter("{x:,.10g}")
    axes.xaxis.set_minor_locator(NullLocator())


def training_plots(ranked: Sequence[CellResult], names: Names) -> Iterator[Plot]:
    """Plot the loss by epoch, if any model recorded it."""
    with_history = [result for result in ranked if result.records[0].history]
    with_history = with_history[:_MOST_TRAINING_CURVES]
    if not with_history:
        return
    axes = column_axes()
    handles = []
    has_validation = False
    for result in with_history:
        history = result.records[0].history
        epochs = [entry["epoch"] for entry in history]
        validation_losses = [entry.get("validation_loss", np.nan) for entry in history]
        training_losses = [entry.get("train_loss", np.nan) for entry in history]
        look = names.look(result.cell.model)
        if any("validation_loss" in entry for entry in history):
            has_validation = True
            axes.plot(epochs, validation_losses, "--", color=look["color"])
        handles += axes.plot(epochs, training_losses, markevery=[-1], ms=5, **look)

    lowest, highest = axes.dataLim.intervaly
    if lowest > 0 and highest > 10 * lowest:
        axes.set_yscale("log")
    axes.set(xlabel="epoch", ylabel="loss")
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    legend(axes, handles, [names.model(result.cell.model) for result in with_history])
    caption = "The loss on the training rows of the first split."
    if has_validation:
        caption += (
            " A dashed line is the loss on validation rows. Where it rises, the model overfits."
        )
    yield Plot("training", "Loss in training.", caption, axes.figure)


def sweep_plots(cells: Sequence[CellResult], names: Names) -> Iterator[Plot]:
    """Plot one dataset's score against each setting that was swept."""
    scored = [result for result in cells if result.values()]
    by_setting = defaultdict(list)
    for result in scored:
        for setting in result.cell.swept:
            by_setting[setting].append(result)
    for number, (setting, swept_cells) in enumerate(by_setting.items(), start=1):
        yield _sweep_plot(swept_cells, setting, names, file_name=f"sweep-{number}")


def _sweep_plot(cells: Sequence[CellResult], setting: str, names: Names, *, file_name: str) -> Plot:
    """Draw a line for each model and each value of the other settings."""
    lines = defaultdict(list)
    for result in cells:
        lines[_label_without(setting, result)].append(result)
    values = []
    for line in lines.values():
        values += [result.cell.swept[setting] for result in line]
    values = list(dict.fromkeys(values))
    if pd.to_numeric(pd.Series(values), errors="coerce").notna().all():
        values.sort(key=float)

    axes = column_axes()
    labels = list(lines)[:_MOST_SWEEP_LINES]
    handles = []
    for label in labels:
        line = sorted(lines[label], key=lambda result: values.index(result.cell.swept[setting]))
        positions = [values.index(result.cell.swept[setting]) for result in line]
        means = [result.mean() for result in line]
        stds = [result.std() or 0 for result in line]
        handles.append(axes.errorbar(positions, means, stds, capsize=3, **names.look(label)))
    set_x_labels(axes, [literal(value, 16) for value in values], slanted=len("".join(values)) > 28)
    metric = names.metric(cells[0].metric)
    axes.set(xlabel=literal(setting), ylabel=metric)
    legend(axes, handles, [names.model(label) for label in labels])

    better = "Higher" if cells[0].sign > 0 else "Lower"
    caption = f"The mean ± standard deviation over the splits. {better} is better."
    return Plot(file_name, f"The {metric} by {setting}.", caption, axes.figure)


def _label_without(setting: str, result: CellResult) -> str:
    """The model's label, with every swept setting but this one."""
    words = [word for word in result.cell.model.split(" ") if "=" not in word]
    words += [f"{name}={value}" for name, value in result.cell.swept.items() if name != setting]
    return " ".join(words)
