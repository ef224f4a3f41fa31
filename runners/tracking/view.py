"""Lay out what the dashboard shows when its link is opened: columns, charts and a description.

MLflow does not document the format of a view, so a browser test guards it.
"""

import json
import re
from typing import Any

from ..analysis.cells import CellResult
from ..analysis.results import Results
from ..records.specs import Experiment
from . import runs
from .writing import digest, safe_key

# The two views. Fitted models are logged to an experiment that has the name of theirs.
RESULTS = "results"
MODELS = "models"

STAMP = "tabtranselu.shows"  # an experiment's tag that says which command is in the view
RUNNING = "The report arrives when the command ends."
_DESCRIPTION_TAG = "mlflow.note.content"
_OUR_TEXT_TAG = "tabtranselu.description"  # a copy of our part of the description
_DESCRIPTION_LENGTH = 1000
_TRAINING_PAGES = "workflowType=machine_learning"  # without this, MLflow opens its GenAI pages
_MAX_CHARTS = 20

_NAME_COLUMN = "attributes.`Run Name`"
_CREATED_COLUMN = "runDateAndNestInfo"
# Widths, in pixels.
_CREATED_WIDTH = 145
_NAME_WIDTH = 280
_NAME_WIDTH_IN_SWEEP = 230
_MODEL_NAME_WIDTH = 160
_NOTE_WIDTH = 95
_NOTE_WIDTH_WITH_REASON = 330
_LEAST_WIDTH = 100
_HEADING_PADDING = 30
_LETTER_WIDTH = 7


def tag(view: str) -> str:
    """Return the name of the experiment's tag in which MLflow looks for this view."""
    return f"mlflow.sharedViewState.{view}"


def link(experiment_id: str, view: str) -> str:
    """Return the address of a view, from the dashboard's root."""
    return f"#/experiments/{experiment_id}/runs?viewStateShareKey={view}&{_TRAINING_PAGES}"


def stamp(experiment: Experiment) -> str:
    """Return a digest of what a command asked for: its metric, cells and seeds."""
    cells = [(runs.identity(cell), cell.seeds) for cell in experiment.cells]
    return digest(json.dumps([experiment.metric, cells]))


def row_order(results: Results) -> list[CellResult]:
    """Return the cells dataset by dataset: the best first, and those without a score last."""
    rows = []
    for dataset, cells in results.by_dataset.items():
        ranked = results.ranked(dataset)
        rows += ranked
        rows += [result for result in cells if result not in ranked]
    return rows


def of_results(results: Results) -> str:
    """Return the view of the latest command: the summary, then a row for each cell."""
    metric_names = list(dict.fromkeys(result.metric for result in results.cells))
    means = [safe_key(f"{name}_mean") for name in metric_names]
    stds = [safe_key(f"{name}_std") for name in metric_names]
    swept = _swept_settings(results)

    widths = _columns("metrics", means)
    for name, group in swept.items():
        widths |= _columns(group, [name])
    widths["tags.`note`"] = _NOTE_WIDTH
    if not results.complete:
        widths["tags.`note`"] = _NOTE_WIDTH_WITH_REASON
    if any(result.verdict for result in results.cells):
        widths |= _columns("tags", ["verdict"])
    widths |= _columns("metrics", stds)

    name_width = _NAME_WIDTH
    if swept:
        name_width = _NAME_WIDTH_IN_SWEEP
    state = _table(widths, name_width=name_width)
    state["searchFilter"] = "tags.latest = 'yes'"
    state["orderByKey"] = "tags.`row`"
    state["orderByAsc"] = True
    state["chartsSearchFilter"] = "_mean"  # leaves out `mean` and `difference`, whose units vary
    if swept:
        state["compareRunCharts"] = _sweep_charts(metric_names, swept)
        section = {"uuid": "sweep", "name": "Sweep", "display": True, "columns": 2}
        state["compareRunSections"] = [section]
    return json.dumps(state)


def of_models() -> str:
    """Return the view of the fitted models."""
    widths = _columns("params", ["file", "target"])
    widths |= _columns("metrics", ["oof_accuracy", "oof_log_loss", "oof_rmse"])
    return json.dumps(_table(widths, name_width=_MODEL_NAME_WIDTH))


def _swept_settings(results: Results) -> dict[str, str]:
    """Map each swept setting to "metrics" if all of its values are numbers, or else to "params"."""
    groups: dict[str, str] = {}
    for result in results.cells:
        for name, text in result.cell.swept.items():
            key = safe_key(f"swept.{name}")
            groups.setdefault(key, "metrics")
            if runs.as_number(text) is None:
                groups[key] = "params"
    return groups


def _columns(group: str, names: list[str]) -> dict[str, int]:
    """Return the widths of these metrics, params or tags. Each is as wide as its heading."""
    widths = {}
    for name in names:
        heading_width = _HEADING_PADDING + _LETTER_WIDTH * len(name)
        widths[f"{group}.`{name}`"] = max(heading_width, _LEAST_WIDTH)
    return widths


def _table(widths: dict[str, int], *, name_width: int) -> dict[str, Any]:
    """Return the state of a table that has these columns after MLflow's own two."""
    all_widths = {_NAME_COLUMN: name_width, _CREATED_COLUMN: _CREATED_WIDTH} | widths
    return {
        "selectedColumns": list(widths),
        "columnOrder": list(all_widths),
        "columnWidths": all_widths,
        "runsHiddenMode": "SHOW_ALL",
    }


def _sweep_charts(metric_names: list[str], swept: dict[str, str]) -> list[dict[str, Any]]:
    """Return a scatter plot of each metric against each swept setting."""
    axis_types = {"metrics": "METRIC", "params": "PARAM"}
    charts = []
    for metric in metric_names:
        for setting, group in swept.items():
            chart = {
                "uuid": f"{metric} {setting}",
                "type": "SCATTER",
                "metricSectionId": "sweep",
                "xaxis": {"key": setting, "type": axis_types[group]},
                "yaxis": {"key": safe_key(f"{metric}_mean"), "type": "METRIC"},
                "runsCountToCompare": 100,
            }
            charts.append(chart)
    return charts[:_MAX_CHARTS]


def description(results: Results, experiment_id: str, summary_id: str) -> str:
    """Return the Markdown above the table: a link to the report, and the report's answer."""
    words = " ".join(_sentences(results)).split()
    text = " ".join(words)[:_DESCRIPTION_LENGTH]
    address = f"#/experiments/{experiment_id}/runs/{summary_id}/artifacts/report.html"
    return f"[Open the report]({address}?{_TRAINING_PAGES}). {_escape_markdown(text)}"


def _sentences(results: Results) -> list[str]:
    """Say what is missing from the results, and then what the report concludes from them."""
    sentences = list(results.experiment.unavailable.values())
    incomplete = [result for result in results.cells if result.problems]
    if incomplete:
        share = f"{len(incomplete)} of {len(results.cells)}"
        sentences.append(f"Trials failed or were not run in {share} cells.")
    answer_file = results.store.folder / results.experiment.name / "answer.txt"
    if answer_file.exists():
        sentences += answer_file.read_text(encoding="utf-8").splitlines()
    if any(result.cell.swept for result in results.cells):
        sentences.append(
            "The best of a sweep is picked on test scores, so its score is optimistic."
        )
    return sentences


def _escape_markdown(text: str) -> str:
    """Keep users' names from becoming markup or links, by writing character references."""
    special = r"[^\w .,=()%-]|_|(?<=www)\."
    return re.sub(special, lambda match: f"&#{ord(match[0])};", text)


def description_tags(logged_tags: dict[str, str], text: str) -> dict[str, str]:
    """Return the tags that put ``text`` in place of our earlier text, and keep a user's words.

    If a user has rewritten our text, the description is theirs, and nothing changes.
    """
    logged_description = logged_tags.get(_DESCRIPTION_TAG, "")
    earlier_text = logged_tags.get(_OUR_TEXT_TAG)
    if earlier_text is None and not logged_description:
        return {_DESCRIPTION_TAG: text, _OUR_TEXT_TAG: text}
    if earlier_text is not None and earlier_text in logged_description:
        new_description = logged_description.replace(earlier_text, text, 1)
        return {_DESCRIPTION_TAG: new_description, _OUR_TEXT_TAG: text}
    if text in logged_description:  # logging was interrupted between the two tags
        return {_OUR_TEXT_TAG: text}
    return {}
