"""Embeddings of a fitted model as DataFrames, their nearest neighbours, and their plots."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ..errors import InputError, unknown
from .plotting import BLUE, COLUMN, literal, new_axes

_MOST_LABELS = 45
# Where a label may stand, nearest first: a direction, and a distance in points.
_PLACES = [
    (x, y, distance)
    for distance in (5, 14, 26, 40, 58, 80)
    for x, y in [(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1)]
]


def column_embeddings(model: Any) -> pd.DataFrame:
    """A row for each column's name. An ensemble's members stand side by side."""
    if (frame := model.all_embeddings().get("columns")) is None:
        raise InputError("This model was fitted with column_embeddings=False.")
    return frame


def category_embeddings(model: Any, column: str) -> pd.DataFrame:
    """A row for each category of a column."""
    frames = model.all_embeddings()
    if f"categories/{column}" not in frames:
        raise unknown("categorical column", column, [c.name for c in model.encoding_.categories])
    return frames[f"categories/{column}"]


def nearest(embeddings: pd.DataFrame, name: str, k: int = 5) -> pd.Series:
    """The ``k`` rows most like this one, with their cosine similarity."""
    if name not in embeddings.index:
        raise unknown("name", name, embeddings.index)
    unit = embeddings.div(np.linalg.norm(embeddings, axis=1).clip(1e-12), axis=0)
    return (unit @ unit.loc[name]).drop(name).nlargest(k).rename("similarity")


def project(embeddings: pd.DataFrame) -> pd.DataFrame:
    """The first two principal components."""
    centred = (embeddings - embeddings.mean()).to_numpy(np.float64)
    left, sizes, _ = np.linalg.svd(centred, full_matrices=False)
    points = np.pad(left * sizes, ((0, 0), (0, 1)))[:, :2]
    shares = np.append(sizes**2 / ((sizes**2).sum() or 1), 0)
    names = [f"component {i + 1} ({shares[i]:.0%} of variance)" for i in range(2)]
    return pd.DataFrame(points, index=embeddings.index, columns=names)


def plot_embeddings(
    embeddings: pd.DataFrame, title: str = "", colour: pd.Series | None = None
) -> Figure:
    """A PCA plot with labels that do not collide. Of many points, the outermost are labelled."""
    points = project(embeddings)
    axes = new_axes(title, 4.6, COLUMN) if len(points) <= 20 else new_axes(title, 5.2, 7.0)
    shade = BLUE if colour is None else colour[points.index]
    dots = axes.scatter(*points.to_numpy().T, c=shade, s=28, zorder=3)
    if colour is not None:
        axes.figure.colorbar(dots, label=literal(colour.name), shrink=0.7, location="bottom")
    axes.set(xlabel=points.columns[0], ylabel=points.columns[1])
    axes.margins(0.16)
    axes.figure.draw_without_rendering()
    axes.figure.set_layout_engine("none")  # labels are placed for this layout
    _label(axes, points.loc[np.square(points).sum(axis=1).nlargest(_MOST_LABELS).index[::-1]])
    return axes.figure


def _label(axes: Any, points: pd.DataFrame) -> None:
    """Give each label the nearest free place. One that finds none is left out."""
    from matplotlib.text import Text
    from matplotlib.transforms import Bbox

    pixels = axes.transData.transform(points.to_numpy())
    taken = [Bbox([centre - 4, centre + 4]) for centre in pixels]
    for name, point in points.iterrows():
        label = axes.annotate(
            literal(name, 28),
            tuple(point),
            (0, 0),
            textcoords="offset points",
            fontsize=9,
            arrowprops={"arrowstyle": "-", "color": "0.7", "lw": 0.6, "shrinkA": 0},
        )
        for x, y, distance in _PLACES:
            label.set(ha=("center", "left", "right")[x], va=("center", "bottom", "top")[y])
            label.xyann = (x * distance, y * distance)
            label.update_positions(axes.figure.canvas.get_renderer())
            box = Text.get_window_extent(label).padded(1)
            inside = all(axes.bbox.contains(*corner) for corner in box.get_points())
            if inside and not box.count_overlaps(taken):
                taken.append(box)
                break
        else:
            label.remove()
