"""Link to the dashboard's pages, and lay out an experiment's description and its table of runs.

MLflow does not document the format of a view, so a browser test guards it. It drops a view on a
reload, which is why the results themselves are in ``pages``.
"""

import json
import re
from collections.abc import Sequence
from typing import Any

from ..analysis.cells import CellResult
from ..analysis.results import Results
from ..records.specs import Experiment
from . import runs
from .writing import DESCRIPTION_TAG, digest, safe_key

# The two views. Fitted models are logged to an experiment that has the name of theirs.
RESULTS = "results"
MODELS = "models"

# The summary's page and each cell's have one name. On Back from one run to another, MLflow keeps
# the selected artifact's name, and crashes if the run has no such artifact.
RESULTS_PAGE = "results.md"
MODEL_PAGE = "model.md"

# An experiment's tags that say which command it shows, and where.
STAMP = "tabtranselu.shows"
LINK = "tabtranselu.link"
_OUR_TEXT_TAG = "tabtranselu.description"  # a copy of our part of the description
_DESCRIPTION_LENGTH = 1000
_TRAINING_PAGES = "workflowType=machine_learning"  # without this, MLflow opens its GenAI pages
_MAX_CHARTS = 20

_NAME_COLUMN = "attributes.`Run Name`"
_CREATED_COLUMN = "runDateAndNestInfo"
# Widths, in pixels.
_CREATED_WIDTH = 145
_NAME_WIDTH = 245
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


def artifact_link(experiment_id: str, run_id: str, name: str) -> str:
    """Return the address of a run's artifact, from the dashboard's root."""
    return f"#/experiments/{experiment_id}/runs/{run_id}/artifacts/{name}?{_TRAINING_PAGES}"


def results_link(logged_experiment: Any) -> str:
    """Return the address of an experiment's results page, or of its runs if it has no such page."""
    return logged_experiment.tags.get(LINK) or link(logged_experiment.experiment_id, RESULTS)


def stamp(experiment: Experiment) -> str:
    """Return a digest of what a command asked for: its metric, cells and seeds."""
    cells = [(runs.identity(cell), cell.seeds) for cell in experiment.cells]
    return digest(json.dumps([experiment.metric, cells]))


def rows_of(results: Results, dataset: str) -> list[CellResult]:
    """Return the dataset's cells: the best first, and those without a score last."""
    ranked = results.ranked(dataset)
    return ranked + [result for result in results.by_dataset[dataset] if result not in ranked]


def row_order(results: Results) -> list[CellResult]:
    return [result for dataset in results.by_dataset for result in rows_of(results, dataset)]


def of_results(results: Results) -> str:
    """Return the view of the latest command: the summary, then a row for each cell."""
    metric_names = list(dict.fromkeys(result.metric for result in results.cells))
    swept = _swept_settings(results)

    widths: dict[str, int] = {}
    for name in metric_names:
        widths |= _columns("metrics", [safe_key(f"{name}_mean"), safe_key(f"{name}_std")])
    for name, group in swept.items():
        widths |= _columns(group, [name])
    widths["tags.`note`"] = _NOTE_WIDTH
    if not results.complete:
        widths["tags.`note`"] = _NOTE_WIDTH_WITH_REASON
    if any(result.verdict for result in results.cells):
        widths |= _columns("tags", ["verdict"])

    state = _table(widths, name_width=_NAME_WIDTH)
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


def description(address: str, sentences: Sequence[str]) -> str:
    """Return the Markdown that heads each of an experiment's pages: a link, and then the answer."""
    words = " ".join(sentences).split()
    text = " ".join(words)[:_DESCRIPTION_LENGTH]
    return f"[Open the results]({address}). {_escape_markdown(text)}"


def _escape_markdown(text: str) -> str:
    """Keep users' names from becoming markup or links, by writing character references."""
    special = r"[^\w .,=()%-]|_|(?<=www)\."
    return re.sub(special, lambda match: f"&#{ord(match[0])};", text)


def description_tags(logged_tags: dict[str, str], text: str) -> dict[str, str]:
    """Return the tags that put ``text`` in place of our earlier text, and keep a user's words.

    If a user has rewritten our text, the description is theirs, and nothing changes.
    """
    logged_description = logged_tags.get(DESCRIPTION_TAG, "")
    earlier_text = logged_tags.get(_OUR_TEXT_TAG)
    if earlier_text is None and not logged_description:
        return {DESCRIPTION_TAG: text, _OUR_TEXT_TAG: text}
    if earlier_text is not None and earlier_text in logged_description:
        new_description = logged_description.replace(earlier_text, text, 1)
        return {DESCRIPTION_TAG: new_description, _OUR_TEXT_TAG: text}
    if text in logged_description:  # logging was interrupted between the two tags
        return {_OUR_TEXT_TAG: text}
    return {}
