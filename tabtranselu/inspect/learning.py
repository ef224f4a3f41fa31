"""How a fit went: its loss in each epoch."""

from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from sklearn.utils.validation import check_is_fitted

from .plotting import BLUE, new_axes


def learning_curve(model: Any) -> pd.DataFrame:
    """Give a row for each epoch, with its training and validation loss.

    Parameters
    ----------
    model : TabTranSELUClassifier or TabTranSELURegressor
        A fitted model. If it has ``stop_on``, that metric's error is a further column.

    Examples
    --------
    >>> list(learning_curve(model))
    ['train_loss', 'validation_loss']
    """
    check_is_fitted(model)
    if not model.history_:
        return pd.DataFrame({"epoch": [], "train_loss": []}).set_index("epoch")
    return pd.DataFrame(model.history_).set_index("epoch")


def plot_learning_curve(model: Any) -> Figure:
    """Plot the losses, and mark the epoch that was kept.

    Where the held-out loss turns up, the model overfits.

    Parameters
    ----------
    model : TabTranSELUClassifier or TabTranSELURegressor
        A fitted model.

    Examples
    --------
    >>> plot_learning_curve(model).savefig("loss.png")
    """
    curve = learning_curve(model)
    axes = new_axes("Loss in training")
    axes.plot(curve["train_loss"], color="0.4", label="training rows")
    if "validation_loss" in curve:
        held_out_loss = curve["validation_loss"]
        best_epoch = curve.get("validation_error", held_out_loss).idxmin()
        best_loss = held_out_loss[best_epoch]
        axes.plot(held_out_loss, "--", color=BLUE, label="held-out rows")
        axes.plot(best_epoch, best_loss, "o", color=BLUE, label="the epoch that was kept")
    axes.set(xlabel="epoch", ylabel="loss")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend(frameon=False)
    return axes.figure
