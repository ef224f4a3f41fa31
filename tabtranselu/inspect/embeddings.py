"""A fitted model's embeddings as dataframes, their nearest neighbours, and their plots."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.text import Annotation, Text
from matplotlib.transforms import Bbox

from ..errors import InputError, shown, unknown
from .plotting import BLUE, COLUMN, literal, new_axes

_MOST_POINTS_IN_SMALL_PLOT = 20
_MOST_LABELS = 45
_DOT_RADIUS = 4  # in pixels
# Where a label may stand from its dot, in order of preference. Distances are in points.
_DISTANCES = (5, 14, 26, 40, 58, 80)
_DIRECTIONS = [(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1)]
_HORIZONTAL_ALIGNMENT = {-1: "right", 0: "center", 1: "left"}
_VERTICAL_ALIGNMENT = {-1: "top", 0: "center", 1: "bottom"}


def column_embeddings(model: Any) -> pd.DataFrame:
    """Give the embedding of each column's name, one in each row.

    The members' embeddings stand side by side, so a row has ``members * width`` values.

    Parameters
    ----------
    model : TabTranSELUClassifier or TabTranSELURegressor
        A fitted model.

    Examples
    --------
    >>> column_embeddings(model).shape
    (5, 64)
    """
    frames = model.all_embeddings()
    if "columns" not in frames:
        raise InputError("This model has no column embeddings. Fit it with column_embeddings=True.")
    return frames["columns"]


def category_embeddings(model: Any, column: str) -> pd.DataFrame:
    """Give the embedding of each of a column's categories, one in each row.

    Parameters
    ----------
    model : TabTranSELUClassifier or TabTranSELURegressor
        A fitted model.
    column : str
        The name of a categorical column.

    Examples
    --------
    >>> sorted(category_embeddings(model, "site").index)
    ['north', 'south']
    """
    frames = model.all_embeddings()
    key = f"categories/{column}"
    if key not in frames:
        if column in model.screened_out_:
            raise InputError(
                f"The model does not read {shown(column)}, because that column said nothing about "
                "the target. To keep it anyway, fit again with screening=False."
            )
        names = [name.removeprefix("categories/") for name in frames if name != "columns"]
        raise unknown("categorical column", column, names)
    return frames[key]


def nearest(embeddings: pd.DataFrame, name: str, k: int = 5) -> pd.Series:
    """Find the rows that are most like one row, with their cosine similarity to it.

    Parameters
    ----------
    embeddings : DataFrame
        What ``column_embeddings`` or ``category_embeddings`` returns.
    name : str
        The row to compare the others with.
    k : int
        How many rows to give.

    Examples
    --------
    >>> vectors = pd.DataFrame([[1, 0], [3, 4], [-1, 0]], index=["a", "b", "c"])
    >>> nearest(vectors, "a").round(1).to_dict()
    {'b': 0.6, 'c': -1.0}
    """
    if name not in embeddings.index:
        raise unknown("name", name, embeddings.index)
    lengths = np.linalg.norm(embeddings, axis=1).clip(min=1e-12)
    unit_vectors = embeddings.div(lengths, axis=0)
    similarities = unit_vectors @ unit_vectors.loc[name]
    return similarities.drop(name).nlargest(k).rename("similarity")


def project(embeddings: pd.DataFrame) -> pd.DataFrame:
    """Project embeddings onto their first two principal components.

    Parameters
    ----------
    embeddings : DataFrame
        What ``column_embeddings`` or ``category_embeddings`` returns.

    Examples
    --------
    >>> list(project(pd.DataFrame([[2, 0], [-2, 0], [0, 1], [0, -1]])))
    ['component 1 (80% of variance)', 'component 2 (20% of variance)']
    """
    centred = (embeddings - embeddings.mean()).to_numpy(np.float64)
    left_vectors, singular_values, _ = np.linalg.svd(centred, full_matrices=False)
    shares = singular_values**2
    if shares.sum() > 0:
        shares = shares / shares.sum()
    # A single row or column has only one component, so a second of zeros is appended.
    points = np.pad(left_vectors * singular_values, ((0, 0), (0, 1)))
    shares = np.append(shares, 0)
    names = [f"component {axis + 1} ({shares[axis]:.0%} of variance)" for axis in range(2)]
    return pd.DataFrame(points[:, :2], index=embeddings.index, columns=names)


def plot_embeddings(
    embeddings: pd.DataFrame, title: str = "", colour: pd.Series | None = None
) -> Figure:
    """Plot the first two principal components, with labels that do not overlap.

    Of many points, the 45 outermost are labelled.

    Parameters
    ----------
    embeddings : DataFrame
        What ``column_embeddings`` or ``category_embeddings`` returns.
    title : str
        The figure's title.
    colour : Series or None
        A number for each row of ``embeddings``, to colour its dot by.

    Examples
    --------
    >>> plot_embeddings(column_embeddings(model), title="Iris").savefig("columns.png")
    """
    points = project(embeddings)
    if len(points) <= _MOST_POINTS_IN_SMALL_PLOT:
        axes = new_axes(title, height=4.6, width=COLUMN)
    else:
        axes = new_axes(title, height=5.2, width=7.0)
    x, y = points.to_numpy().T
    if colour is None:
        axes.scatter(x, y, c=BLUE, s=28, zorder=3)
    else:
        dots = axes.scatter(x, y, c=colour[points.index], s=28, zorder=3)
        axes.figure.colorbar(dots, label=literal(colour.name), shrink=0.7, location="bottom")
    axes.set(xlabel=points.columns[0], ylabel=points.columns[1])
    axes.margins(0.16)

    # Fix the layout now, because the labels are placed for it.
    axes.figure.draw_without_rendering()
    axes.figure.set_layout_engine("none")
    outermost = np.square(points).sum(axis=1).nlargest(_MOST_LABELS).index
    _add_labels(axes, points.loc[outermost[::-1]])  # the crowded middle chooses first
    return axes.figure


def _add_labels(axes: Any, points: pd.DataFrame) -> None:
    """Give each point's label the nearest free place. A label that finds none is left out."""
    centres = axes.transData.transform(points.to_numpy())
    occupied = [Bbox([centre - _DOT_RADIUS, centre + _DOT_RADIUS]) for centre in centres]
    for name, point in points.iterrows():
        label = axes.annotate(
            literal(name, most=28),
            xy=tuple(point),
            xytext=(0, 0),
            textcoords="offset points",
            fontsize=9,
            arrowprops={"arrowstyle": "-", "color": "0.7", "lw": 0.6, "shrinkA": 0},
        )
        box = _move_to_free_place(axes, label, occupied)
        if box is None:
            label.remove()
        else:
            occupied.append(box)


def _move_to_free_place(axes: Any, label: Annotation, occupied: list[Bbox]) -> Bbox | None:
    """Return the box that the label now covers, or None if there is no room for it."""
    for distance, (right, up) in product(_DISTANCES, _DIRECTIONS):
        label.set(ha=_HORIZONTAL_ALIGNMENT[right], va=_VERTICAL_ALIGNMENT[up])
        label.xyann = (right * distance, up * distance)
        label.update_positions(axes.figure.canvas.get_renderer())
        box = Text.get_window_extent(label).padded(1)  # of the text alone, without its line
        is_inside = all(axes.bbox.contains(*corner) for corner in box.get_points())
        if is_inside and box.count_overlaps(occupied) == 0:
            return box
    return None
