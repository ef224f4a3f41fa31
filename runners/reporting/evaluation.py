"""An evaluation as sentences, tables, plots and files."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from ... import metrics, output
from ...deploy.profile import DRIFTED
from ...errors import shown
from ..analysis.evaluation import LEVEL, Evaluation
from ..analysis.segments import OTHERS
from ..records.specs import Experiment
from . import diagnostics, formats, page, plots
from .names import Names, metric_name, model_title
from .page import Drawings, Text
from .plots import Plot
from .tables import Table, number, p_text
from .verdicts import definition, headline, interval_text
from .wording import better_side, listed

_PAGE = "report.html"
_MODEL_NAME = re.compile(r"^\w+|(?<=% )\w+")  # as in "a blend of 94% linear, 6% lightgbm"
_FEWEST_DRIFT_ROWS = 10  # the table goes on past these only for columns that have drifted
_LONGEST_NAME_IN_PLOTS = 30
# The two scores of prediction intervals, which the registry of metrics has no place for.
_INTERVAL_TITLES = {"coverage": f"coverage of {LEVEL:.0%} intervals", "width": "their mean width"}


def answer(evaluation: Evaluation) -> str:
    """The opening sentences, on one line."""
    return " ".join(formats.one_line(sentence) for sentence in headline(evaluation))


def terminal_text(evaluation: Evaluation, page_path: Path | None = None) -> str:
    """The summary for a terminal. It ends with ``page_path``, if there is one."""
    return page.terminal(_text(evaluation), page_path)


def html(evaluation: Evaluation, title: str) -> str:
    """The whole page, which needs no other file."""
    evaluation = _with_titles(evaluation)
    return page.html(title, _text(evaluation), _draw(evaluation, with_files=False))


def write_files(evaluation: Evaluation, title: str, folder: output.Folder) -> Path:
    """Write the page, the plots and the CSV files, and return the path of the page."""
    tables = {"scores.csv": evaluation.scores.rename_axis("metric")}
    if evaluation.by is not None:
        tables["by.csv"] = evaluation.by.rename_axis("value")
    if evaluation.drift is not None:
        tables["drift.csv"] = evaluation.drift.rename_axis("column")

    evaluation = _with_titles(evaluation)
    drawings = _draw(evaluation, with_files=True)
    files: dict[str, output.Content] = dict(drawings.files)
    for name, table in tables.items():
        files[name] = formats.as_csv(table.reset_index())
    files[_PAGE] = page.html(title, _text(evaluation), drawings)
    folder.write(files, remove_stale=True)
    return folder.path / _PAGE


def _with_titles(evaluation: Evaluation) -> Evaluation:
    """A page calls the model, or each part of a blend, by its title."""
    predictor = evaluation.predictor
    name = _MODEL_NAME.sub(lambda match: model_title(match[0], None), predictor.name)
    return replace(evaluation, predictor=replace(predictor, name=name))


def _text(evaluation: Evaluation) -> Text:
    further_tables = []
    if evaluation.by is not None:
        further_tables.append(_segments_table(evaluation, evaluation.by))
    if evaluation.drift is not None:
        further_tables.append(_drift_table(evaluation.drift))
    return Text(
        headline=headline(evaluation),
        warnings=evaluation.warnings,
        main_table=_scores_table(evaluation),
        further_tables=further_tables,
        notes=[*definition(evaluation), *evaluation.notes],
    )


def _number_or_dash(value: float | None) -> str:
    if value is None or pd.isna(value):
        return "-"
    return number(value)


def _title_of(name: str, evaluation: Evaluation) -> str:
    if name == evaluation.metric.name:
        return evaluation.metric.title
    if metrics.find(name):
        return metrics.get(name).title
    return _INTERVAL_TITLES.get(name, metric_name(name))


def _scores_table(evaluation: Evaluation) -> Table:
    header = ["metric", "score", "expected", "95% interval", "constant"]
    if not evaluation.expected:
        header.remove("expected")
    main_name = evaluation.metric.name
    rows = []
    for name in dict.fromkeys([main_name, *evaluation.scores.index]):
        scores = evaluation.scores.loc[name]
        cells = {
            "metric": _title_of(name, evaluation),
            "score": _number_or_dash(scores["score"]),
            "expected": _number_or_dash(evaluation.expected.get(name)),
            "95% interval": interval_text(scores),
            "constant": _number_or_dash(scores["constant"]),
        }
        rows.append([cells[column] for column in header])

    key = {}
    if evaluation.expected:
        key["expected"] = "the score in training, on rows that the model had not learned from"
        basis = evaluation.expectation.basis
        if basis is not None:
            key["expected"] += f" ({basis.rows:,} rows; {basis.source})"
    key["constant"] = _constant_key(evaluation)
    key["-"] = "there is no such score"

    caption = "The first row decides the verdict."
    if not evaluation.group_columns:
        caption += " Intervals come from resampling the rows."
    else:
        columns = listed([shown(name) for name in evaluation.group_columns])
        groups = f"{evaluation.units:,} groups in {columns}"
        caption += f" Intervals come from resampling the {groups}."
    predictor = evaluation.predictor
    if predictor.classes is not None and len(predictor.classes) == 2:
        threshold = 0.5
        if predictor.threshold:
            threshold = predictor.threshold.probability
        positive_class = shown(predictor.classes[predictor.positive])
        caption += (
            f" The model predicts {positive_class} at a probability of {threshold:.4g} or more."
        )
    return Table("Scores", header, rows, caption, key=key)


def _constant_key(evaluation: Evaluation) -> str:
    """A threshold applies to the constant too, which may then predict the rarer class."""
    predictor = evaluation.predictor
    if predictor.threshold is None or predictor.classes is None:
        return "the score of the best single answer for all rows, such as their mean"
    predictions = evaluation.predictions
    share = np.average(predictions.target == 1, weights=predictions.weights)
    (decision,) = predictor.decide(np.array([[1 - share, share]]))
    return (
        "the score of giving every row the classes' shares as its probabilities; at the model's "
        f"threshold, that predicts {shown(predictor.classes[decision])} for every row"
    )


def _segments_table(evaluation: Evaluation, by_segment: pd.DataFrame) -> Table:
    metric = evaluation.metric
    left_out = {other.name for other in metrics.METRICS if not other.has_column}
    left_out |= {metric.name, "width"}
    other_names = [name for name in evaluation.scores.index if name not in left_out]

    column = str(by_segment.index.name)
    header = [column, metric.title, "rows", "95% interval"]
    header += [metric_name(name) for name in other_names]
    rows = []
    for segment, scores in by_segment.iterrows():
        row = [
            str(segment),
            _number_or_dash(scores[metric.name]),
            f"{scores['rows']:,.0f}",
            interval_text(scores),
        ]
        rows.append(row + [_number_or_dash(scores[name]) for name in other_names])
    key = {}
    if any("-" in row[1:] for row in rows):
        key["-"] = "there is no such score for the segment's rows"
    if OTHERS in by_segment.index:
        key[OTHERS] = "all values that are neither among the commonest nor the weakest"
    return Table(f"By {column}", header, rows, key=key)


def _drift_table(drift: pd.DataFrame) -> Table:
    drifted_count = int(drift["drifted"].sum())
    drifted_first = drift.sort_values("drifted", ascending=False, kind="stable")
    rows = []
    for column, change in drifted_first.head(max(_FEWEST_DRIFT_ROWS, drifted_count)).iterrows():
        drifted = "no"
        if change["drifted"]:
            drifted = "yes"
        unseen = "-"
        if pd.notna(change["unseen"]):
            unseen = f"{change['unseen']:.0%}"
        rows.append(
            [
                str(column),
                drifted,
                f"{change['stability_index']:.3f}",
                p_text(change["p"]),
                f"{change['missing_in_training']:.0%} to {change['missing']:.0%}",
                unseen,
            ]
        )
    header = ["column", "drifted", "stability index", "adjusted p", "missing", "unseen"]
    key = {
        "drifted": f"a stability index of {DRIFTED} or more, and an adjusted p under 0.01",
        "stability index": "how far the values' shares have moved since training; 0 is not at all",
        "adjusted p": "the p-value of a chi-squared test, multiplied by the number of columns",
        "missing": "the share of missing values in training, and now",
        "unseen": "the share of rows whose category was not in training; - for other columns",
    }
    caption = "The columns that changed most."
    return Table("Drift", header, rows, caption, key=key, in_terminal=drifted_count > 0)


def _draw(evaluation: Evaluation, *, with_files: bool) -> Drawings:
    return page.draw((("Plots", plot) for plot in _plots(evaluation)), with_files=with_files)


def _plots(evaluation: Evaluation) -> Iterator[Plot]:
    if evaluation.judgement.cause == "training rows":  # plots would flatter it too
        return
    predictor = evaluation.predictor
    names = Names(Experiment(name=""), readable=True)
    model = predictor.name
    if len(model) > _LONGEST_NAME_IN_PLOTS:
        model = "the model"
    classes = []
    if predictor.classes is not None:
        classes = [str(label) for label in predictor.classes]

    yield from diagnostics.of_predictions({model: evaluation.predictions}, classes, names)
    if evaluation.by is not None:
        yield _segments_plot(evaluation, evaluation.by, look=names.look(model))


def _segments_plot(evaluation: Evaluation, by_segment: pd.DataFrame, *, look: dict) -> Plot:
    metric = evaluation.metric
    axes = plots.row_axes(list(by_segment.index))
    for position, (_, scores) in enumerate(by_segment.iterrows()):
        axes.plot([scores["low"], scores["high"]], [position, position], color=look["color"])
        axes.plot(scores[metric.name], position, **look)
    axes.axvline(evaluation.scores["score"][metric.name], color="0.4", ls=":", lw=1)
    axes.set_xlabel(metric.title)
    caption = (
        f"Further {better_side(metric.sign)} is better. Lines are 95% intervals; the dotted one "
        "is all rows."
    )
    return Plot("by", f"The score by {by_segment.index.name}.", caption, axes.figure)
