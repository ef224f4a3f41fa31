"""Plots of the test predictions on one table: where the best models are right and wrong."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from matplotlib.ticker import EngFormatter, MaxNLocator

from ...inspect.plotting import literal
from ..analysis.answer import Answer
from ..analysis.curves import Curve, Pooled
from ..analysis.results import Results
from .names import Names
from .plots import Plot, column_axes, legend

_MOST_POINTS, _MOST_CLASSES, _MOST_WRITTEN = 1_500, 12, 6
_CHANCE: dict[str, Any] = {"color": "0.6", "ls": ":", "lw": 1}


def _curves(
    pooled: dict[str, Pooled],
    curve: Callable[[Pooled], Curve],
    x: str,
    y: str,
    names: Names,
    **style: Any,
) -> Any:
    axes, style = column_axes(3.0), {"markevery": 0.25, "ms": 4.5, "lw": 1.3} | style
    lines = [
        axes.plot(*curve(own), **style, **names.look(model))[0] for model, own in pooled.items()
    ]
    axes.set(xlabel=x, ylabel=y, xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    legend(axes, lines, list(map(names.model, pooled)))
    return axes


def _confusion(pooled: Pooled, classes: tuple[str, ...]) -> Any:
    kept = np.sort(np.argsort(-np.bincount(pooled.y, minlength=len(classes)))[:_MOST_CLASSES])
    shares, axes = pooled.confusion()[np.ix_(kept, kept)], column_axes(3.1)
    image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, interpolation="none", aspect="auto")
    labels = [literal(classes[place], 12) for place in kept]
    slant = {"rotation": 45, "ha": "right"} if sum(map(len, labels)) > 20 else {}
    axes.set_xticks(range(len(kept)), labels, **slant)
    axes.set_yticks(range(len(kept)), labels)
    axes.set(xlabel="predicted class", ylabel="true class")
    if len(kept) > _MOST_WRITTEN:
        axes.figure.colorbar(image, format="{x:.0%}").ax.tick_params(labelsize=9)
    for (row, column), share in np.ndenumerate(shares) if len(kept) <= _MOST_WRITTEN else ():
        ink = "white" if share > 0.55 else "black"
        axes.text(column, row, f"{share:.0%}", ha="center", va="center", color=ink, fontsize=9)
    return axes.figure


def _classification(
    pooled: dict[str, Pooled], classes: tuple[str, ...], names: Names
) -> Iterator[Plot]:
    model, best = next(iter(pooled.items()))
    two = len(classes) == 2
    of = f"for the class “{classes[best.rare_class]}”" if two else "for each class against the rest"
    axes = _curves(pooled, Pooled.roc, "false positive rate", "true positive rate", names)
    axes.plot([0, 1], [0, 1], **_CHANCE)
    reading = "Each point is a threshold. Nearer the top left is better; the dotted line is chance."
    yield Plot("roc", f"ROC curve, {of}.", reading, axes.figure)
    axes = _curves(
        pooled, Pooled.precision_recall, "recall", "precision", names, drawstyle="steps-post"
    )
    axes.axhline(best.base_rate, **_CHANCE)
    reading = (
        "To find a share of the cases (recall), this share of the alarms is right (precision)."
    )
    reading += " Higher is better; the dotted line is chance."
    yield Plot("precision-recall", f"Precision against recall, {of}.", reading, axes.figure)
    axes = _curves(
        pooled, Pooled.calibration, "probability given", "share that came true", names, markevery=1
    )
    axes.plot([0, 1], [0, 1], **_CHANCE)
    reading = (
        "Each point is an equal group of rows. On the dotted line, probabilities can be taken "
    )
    reading += "at their word; below it, they are too high."
    yield Plot(
        "calibration",
        f"Calibration, {of if two else 'of the likeliest class'}.",
        reading,
        axes.figure,
    )
    reading = "Of each true class's rows, the share given each class. The diagonal is right."
    reading += f" Only the {_MOST_CLASSES} commonest classes are shown." * (
        len(classes) > _MOST_CLASSES
    )
    yield Plot(
        "confusion",
        f"Confusion matrix of {names.model(model)}.",
        reading,
        _confusion(best, classes),
    )


def _scatter(x: np.ndarray, y: np.ndarray, label: str, look: dict[str, Any]) -> Any:
    axes, shown = column_axes(3.0), np.random.RandomState(0).permutation(len(x))[:_MOST_POINTS]
    axes.plot(x[shown], y[shown], ls="", ms=2.5, alpha=0.4, mew=0, **look)
    axes.set(xlabel="predicted", ylabel=label)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(5))
        if np.abs(x).max() >= 10_000:
            axis.set_major_formatter(EngFormatter(sep=""))
    return axes


def _regression(model: str, best: Pooled, names: Names) -> Iterator[Plot]:
    name, look = names.model(model), names.look(model)
    sample = f" It shows a sample of {_MOST_POINTS:,}." * (len(best.y) > _MOST_POINTS)
    axes = _scatter(best.predictions, best.y, "actual", look)
    axes.axline([best.y.mean()] * 2, slope=1, color="black", ls=":", lw=1)
    reading = f"Each point is a test row; on the dotted line it is exact.{sample}"
    yield Plot("predicted", f"Actual against predicted, for {name}.", reading, axes.figure)
    axes = _scatter(best.predictions, best.y - best.predictions, "actual minus predicted", look)
    axes.axhline(0, color="black", ls=":", lw=1)
    reading = "An even band about zero is best. A curve shows a bias, and a funnel shows where the "
    yield Plot(
        "residuals", f"Residuals of {name}.", f"{reading}model is less sure.{sample}", axes.figure
    )


def plots(results: Results, found: Answer, names: Names) -> Iterator[Plot]:
    """Of the two best models, and of ours."""
    chosen = dict.fromkeys(filter(None, [*found.ranked[:2], found.ours, *found.rivals[:1]]))
    pooled = {result.cell.model: Pooled.of(results.arrays(result)) for result in chosen}
    return of_predictions(pooled, found.best.cell.data.classes, names)


def of_predictions(
    pooled: dict[str, Pooled], classes: tuple[str, ...], names: Names
) -> Iterator[Plot]:
    """By model, the best first."""
    model, best = next(iter(pooled.items()))
    if not classes:
        yield from _regression(model, best, names)
    elif np.ptp(best.y):
        yield from _classification(pooled, classes, names)
