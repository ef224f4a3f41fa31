"""An evaluation as sentences, tables, plots and files."""

from collections.abc import Iterator

import pandas as pd

from ... import metrics, output
from ...deploy.profile import DRIFTED
from ...errors import shown
from ..analysis.evaluation import LEVEL, Evaluation
from ..records.specs import Experiment
from . import diagnostics, page, plots
from .cautions import listed
from .formats import as_csv
from .names import Names, metric_name
from .page import Text
from .plots import Plot
from .tables import Table, number, p_text

_MOST_COLUMNS = 10
_OWN = {"coverage": f"coverage of {LEVEL:.0%} intervals", "width": "their mean width"}


def _number(value: float | None) -> str:
    return "-" if value is None or pd.isna(value) else number(value)


def _ends(row: pd.Series) -> str:
    low, high = row["low"], row["high"]
    return "-" if pd.isna(low) else f"{number(low, max(abs(low), abs(high)))} to {number(high)}"


def _headline(found: Evaluation) -> list[str]:
    row, sign = found.scores.loc[found.metric], metrics.get(found.metric).sign
    worst, best = sorted(sign * row[["low", "high"]])
    first = (
        f"On {len(found.pooled.y):,} rows, {found.predictor.name} has {metric_name(found.metric)} "
        f"{number(row['score'])} (95% interval {_ends(row)})"
    )
    if worst <= sign * row["constant"]:
        first += f", and is not shown to beat one answer for all rows, at {number(row['constant'])}"
    elif (expected := found.predictor.expected.get(found.metric)) is not None:
        how = "worse than" if best < sign * expected else "better than"
        how = "in line with" if worst <= sign * expected <= best else how
        first += f", {how} the {number(expected)} that was expected"
    sentences = [f"{first}."]
    if found.by is not None and len(scores := found.by[found.metric].dropna()) > 1:
        low, high = (sign * scores).idxmin(), (sign * scores).idxmax()
        sentences.append(
            f"By {shown(found.by.index.name)}, it is weakest on {shown(low)}, at "
            f"{number(scores[low])}, and strongest on {shown(high)}, at {number(scores[high])}."
        )
    if found.drift is not None:
        names = list(map(shown, found.drift.index[found.drift["drifted"]]))
        which = f"{listed(names)} {'have' if names[1:] else 'has'}" if names else "No column has"
        sentences.append(f"{which} drifted since training.")
    return sentences


def _tables(found: Evaluation) -> Iterator[Table]:
    own = found.predictor
    rows = [
        [_OWN.get(str(name)) or metric_name(str(name)), _number(row["score"]), _ends(row)]
        + [_number(row["constant"]), *[_number(own.expected.get(str(name)))] * bool(own.expected)]
        for name, row in found.scores.iterrows()
    ]
    header = ["metric", "score", "95% interval", "one answer for all"]
    caption = "Intervals come from resampling the rows, as if they were independent."
    if own.classes is not None and len(own.classes) == 2:
        line = own.threshold.probability if own.threshold else 0.5
        caption += f" {shown(own.classes[own.positive])} is predicted from {line:.4g} up."
    yield Table("Scores", header + ["expected"] * bool(own.expected), rows, caption)
    if found.by is not None:
        names = ("accuracy", "roc_auc", "precision", "recall", "mae", "r2", "coverage")
        others = [name for name in names if name in found.by and name != found.metric]
        rows = [
            [str(label), f"{row['rows']:,.0f}", _number(row[found.metric]), _ends(row)]
            + [_number(row[name]) for name in others]
            for label, row in found.by.iterrows()
        ]
        header = [str(found.by.index.name), "rows", metric_name(found.metric), "95% interval"]
        yield Table(f"By {header[0]}", header + list(map(metric_name, others)), rows)
    if found.drift is not None:
        most = max(_MOST_COLUMNS, found.drift["drifted"].sum())
        rows = [
            [str(name), "yes" * row["drifted"], f"{row['stability_index']:.3f}", p_text(row["p"])]
            + [f"{row['missing_in_training']:.0%} to {row['missing']:.0%}"]
            for name, row in found.drift.sort_values("drifted", ascending=False, kind="stable")[
                :most
            ].iterrows()
        ]
        caption = (
            f"The columns that changed most. Drifted: a population stability index of {DRIFTED} or "
            "more, and a chi-squared p under 0.01 after adjusting for the number of columns."
        )
        header = ["column", "drifted", "stability index", "adjusted p", "missing"]
        yield Table("Drift", header, rows, caption, in_terminal=bool(found.drift["drifted"].any()))


def text(found: Evaluation) -> Text:
    notes = ["Drift is not checked: this model holds no profile of its training rows."]
    tables = list(_tables(found))
    return Text(_headline(found), [], found.warnings, tables, notes * (found.drift is None))


def _plots(found: Evaluation) -> Iterator[Plot]:
    own, names = found.predictor, Names(Experiment(name=""), readable=True)
    classes = () if own.classes is None else tuple(map(str, own.classes))
    label = "the model" if len(own.name) > 30 else own.name
    yield from diagnostics.of_predictions({label: found.pooled}, classes, names)
    if found.by is not None:
        axes = plots.by_model(list(found.by.index), Names(Experiment(name=""), readable=False))
        for place, (_, row) in enumerate(found.by.iterrows()):
            axes.plot([row["low"], row["high"]], [place] * 2, color=names.look(label)["color"])
            axes.plot(row[found.metric], place, **names.look(label))
        axes.axvline(found.scores["score"][found.metric], color="0.4", ls=":", lw=1)
        axes.set_xlabel(metric_name(found.metric))
        side = "right" if metrics.get(found.metric).greater_is_better else "left"
        reading = f"Further {side} is better. Lines are 95% intervals; the dotted one is all rows."
        yield Plot("by", f"The score by {found.by.index.name}.", reading, axes.figure)


def _images(found: Evaluation) -> page.Images:
    return page.images(("Plots", plot) for plot in _plots(found))


def html(found: Evaluation, title: str) -> str:
    return page.html(title, text(found), plots=_images(found).by_heading)


def write(found: Evaluation, title: str, folder: output.Folder) -> str:
    """Write the files, and return the text for the terminal."""
    tables = {"scores.csv": found.scores.rename_axis("metric")}
    if found.by is not None:
        tables["by.csv"] = found.by.rename_axis("value")
    if found.drift is not None:
        tables["drift.csv"] = found.drift.rename_axis("column")
    images = _images(found)
    files: dict[str, output.Content] = dict(images.files)
    for name, table in tables.items():
        files[name] = as_csv(table.reset_index())
    files["report.html"] = page.html(title, text(found), plots=images.by_heading)
    folder.write(files, remove_stale=True)
    return page.terminal(text(found), folder.path / "report.html")
