"""How a fit went: its loss in each epoch."""

from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from sklearn.utils.validation import check_is_fitted

from .plotting import BLUE, new_axes


def learning_curve(model: Any) -> pd.DataFrame:
    """A row for each epoch, with its training and validation loss."""
    check_is_fitted(model)
    return pd.DataFrame(model.history_ or {"epoch": [], "train_loss": []}).set_index("epoch")


def plot_learning_curve(model: Any) -> Figure:
    """Where the held-out loss turns up, the model overfits. The marked epoch is the one kept."""
    curve, axes = learning_curve(model), new_axes("Loss in training")
    axes.plot(curve["train_loss"], color="0.4", label="training rows")
    if "validation_loss" in curve:
        held_out = curve["validation_loss"]
        kept = curve.get("validation_error", held_out).idxmin()
        axes.plot(held_out, "--", color=BLUE, label="held-out rows")
        axes.plot(kept, held_out[kept], "o", color=BLUE, label="the epoch that was kept")
    axes.set(xlabel="epoch", ylabel="loss")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend(frameon=False)
    return axes.figure
