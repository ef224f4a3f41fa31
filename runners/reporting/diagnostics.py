"""Plots of the test predictions on one table: where the best models are right and wrong."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.ticker import EngFormatter, MaxNLocator

from ...inspect.plotting import literal
from ...metrics import Predictions
from ..analysis import curves
from ..analysis.answer import Answer
from ..analysis.results import Results
from .names import Names
from .plots import Plot, column_axes, legend, set_x_labels

_MOST_POINTS = 1_500  # of a scatter plot
_POINT_SIZE = 2.5
_MOST_POINT_AREA = 25  # times that of a row with the mean weight
_MOST_CLASSES = 12  # of a confusion matrix
_MOST_CLASSES_WITH_NUMBERS = 6  # a larger matrix has a colour bar instead
_CHANCE_LINE: dict[str, Any] = {"color": "0.6", "ls": ":", "lw": 1}
_EXACT_LINE: dict[str, Any] = {"color": "black", "ls": ":", "lw": 1}

ByModel = dict[str, Predictions]  # the best model first


def of_best_models(results: Results, answer: Answer, names: Names) -> Iterator[Plot]:
    """Plot the two best models, the best of ours and the best rival."""
    shown = answer.ranked[:2]
    if answer.ours is not None:
        shown.append(answer.ours)
    shown += answer.rivals[:1]
    by_model = {
        result.cell.model: curves.pooled(results.arrays(result)) for result in dict.fromkeys(shown)
    }
    return of_predictions(by_model, answer.best.cell.data.classes, names)


def of_predictions(by_model: ByModel, classes: Sequence[str], names: Names) -> Iterator[Plot]:
    """Plot these predictions. ``classes`` is empty for regression."""
    best_model, best = next(iter(by_model.items()))
    if not classes:
        yield _predicted_plot(best_model, best, names)
        yield _residuals_plot(best_model, best, names)
        return
    if len(np.unique(best.target)) < 2:
        return

    if best.is_binary:
        subject = f"for the class “{classes[best.positive]}”"
        calibrated_subject = subject
    else:
        subject = "for each class against the rest"
        calibrated_subject = "of the likeliest class"
    yield _roc_plot(by_model, subject, names)
    yield _precision_recall_plot(by_model, subject, names, chance=curves.base_rate(best))
    yield _calibration_plot(by_model, calibrated_subject, names)
    yield _confusion_plot(names.model(best_model), best, classes)


def _curve_axes(
    by_model: ByModel, curve: Callable[[Predictions], curves.Curve], names: Names, **style: Any
) -> Any:
    """Axes from 0 to 1, with one curve for each model."""
    axes = column_axes(3.0)
    style = {"markevery": 0.25, "ms": 4.5, "lw": 1.3} | style
    lines = []
    for model, predictions in by_model.items():
        x, y = curve(predictions)
        lines += axes.plot(x, y, **style, **names.look(model))
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    legend(axes, lines, [names.model(model) for model in by_model])
    return axes


def _roc_plot(by_model: ByModel, subject: str, names: Names) -> Plot:
    axes = _curve_axes(by_model, curves.roc, names)
    axes.set(xlabel="false positive rate", ylabel="true positive rate")
    axes.plot([0, 1], [0, 1], **_CHANCE_LINE)
    caption = "Each point is a threshold. Nearer the top left is better; the dotted line is chance."
    return Plot("roc", f"ROC curve, {subject}.", caption, axes.figure)


def _precision_recall_plot(by_model: ByModel, subject: str, names: Names, *, chance: float) -> Plot:
    axes = _curve_axes(by_model, curves.precision_recall, names, drawstyle="steps-post")
    axes.set(xlabel="recall", ylabel="precision")
    axes.axhline(chance, **_CHANCE_LINE)
    caption = (
        "Recall is the share of the cases that are found, and precision is the share of the alarms "
        "that are right. "
        "Higher is better; the dotted line is chance."
    )
    return Plot("precision-recall", f"Precision against recall, {subject}.", caption, axes.figure)


def _calibration_plot(by_model: ByModel, subject: str, names: Names) -> Plot:
    axes = _curve_axes(by_model, curves.calibration, names, markevery=1)
    axes.set(xlabel="predicted probability", ylabel="observed frequency")
    axes.plot([0, 1], [0, 1], **_CHANCE_LINE)
    caption = (
        "Each point is a bin with an equal share of the rows. On the dotted line, the "
        "probabilities are well calibrated; below it, they are too high."
    )
    return Plot("calibration", f"Calibration, {subject}.", caption, axes.figure)


def _confusion_plot(model_name: str, predictions: Predictions, classes: Sequence[str]) -> Plot:
    sizes = np.bincount(predictions.target, weights=predictions.weights, minlength=len(classes))
    commonest = np.sort(np.argsort(-sizes)[:_MOST_CLASSES])
    shares = curves.confusion(predictions)[np.ix_(commonest, commonest)]

    axes = column_axes(3.1)
    image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, interpolation="none", aspect="auto")
    labels = [literal(classes[position], 12) for position in commonest]
    set_x_labels(axes, labels, slanted=len("".join(labels)) > 20)
    axes.set_yticks(range(len(labels)), labels)
    axes.set(xlabel="predicted class", ylabel="true class")
    if len(labels) > _MOST_CLASSES_WITH_NUMBERS:
        colour_bar = axes.figure.colorbar(image, format="{x:.0%}")
        colour_bar.ax.tick_params(labelsize=9)
    else:
        for (row, column), share in np.ndenumerate(shares):
            ink = "white" if share > 0.55 else "black"
            axes.text(column, row, f"{share:.0%}", ha="center", va="center", color=ink, fontsize=9)

    caption = "Each row shows how one true class was predicted. The diagonal is correct."
    if len(classes) > _MOST_CLASSES:
        caption += f" Only the {_MOST_CLASSES} commonest classes are shown."
    return Plot("confusion", f"Confusion matrix of {model_name}.", caption, axes.figure)


def _predicted_plot(model: str, predictions: Predictions, names: Names) -> Plot:
    axes = _scatter_axes(predictions, predictions.target, look=names.look(model))
    axes.set_ylabel("actual")
    centre = predictions.target.mean()
    axes.axline((centre, centre), slope=1, **_EXACT_LINE)
    title = f"Actual against predicted, for {names.model(model)}."
    caption = "Each point is a test row; on the dotted line it is exact."
    return Plot("predicted", title, caption + _scatter_remarks(predictions), axes.figure)


def _residuals_plot(model: str, predictions: Predictions, names: Names) -> Plot:
    residuals = predictions.target - predictions.values
    axes = _scatter_axes(predictions, residuals, look=names.look(model))
    axes.set_ylabel("actual minus predicted")
    axes.axhline(0, **_EXACT_LINE)
    title = f"Residuals of {names.model(model)}."
    caption = (
        "An even band about zero is best. A curve shows a bias, and a funnel shows where the "
        "model is less sure."
    )
    return Plot("residuals", title, caption + _scatter_remarks(predictions), axes.figure)


def _scatter_axes(predictions: Predictions, y: np.ndarray, *, look: dict[str, Any]) -> Any:
    """Plot ``y`` against the predicted values, for a sample of the rows."""
    x = predictions.values
    sample = np.random.RandomState(0).permutation(len(x))[:_MOST_POINTS]
    areas = np.ones(len(sample))
    if predictions.weights is not None:
        areas = predictions.weights[sample] / predictions.weights.mean()
    areas = _POINT_SIZE**2 * areas.clip(max=_MOST_POINT_AREA)

    axes = column_axes(3.0)
    style = {"color": look["color"], "marker": look["marker"], "alpha": 0.4, "linewidths": 0}
    axes.scatter(x[sample], y[sample], s=areas, **style)
    axes.set_xlabel("predicted")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(5))
        if np.abs(x).max() >= 10_000:
            axis.set_major_formatter(EngFormatter(sep=""))
    return axes


def _scatter_remarks(predictions: Predictions) -> str:
    remarks = ""
    if predictions.weights is not None:
        remarks += " A larger point has more weight."
    if len(predictions.target) > _MOST_POINTS:
        remarks += f" It shows a sample of {_MOST_POINTS:,}."
    return remarks
