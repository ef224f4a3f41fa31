"""What the dashboard shows when its link is opened.

MLflow does not document this format, so a browser test guards it.
"""

import json
import re
from typing import Any

from ..analysis.cells import CellResult
from ..analysis.results import Results
from ..records.specs import Experiment
from . import runs
from .writing import digest, safe_key

RESULTS, MODELS = "results", "models"  # the views' keys
STAMP = "tabtranselu.shows"  # an experiment's tag: the command whose cells are in the view
DESCRIPTION = "mlflow.note.content"
RUNNING = "The report arrives when the command ends."
_OUR_TEXT = "tabtranselu.description"  # an experiment's tag: our part of its description
_REPLACED = "tabtranselu.earlier_description"
_TRAINING = "workflowType=machine_learning"  # or else MLflow opens its GenAI pages
_LINK = "[Open the report]"
_NAME, _CREATED = "attributes.`Run Name`", "runDateAndNestInfo"  # MLflow's own columns


def tag(view: str) -> str:
    return f"mlflow.sharedViewState.{view}"


def link(experiment_id: str, view: str) -> str:
    query = f"viewStateShareKey={view}&{_TRAINING}"
    return f"#/experiments/{experiment_id}/runs?{query}"


def stamp(experiment: Experiment) -> str:
    cells = [(runs.identity(cell), cell.seeds) for cell in experiment.cells]
    return digest(json.dumps([experiment.metric, cells]))


def order(results: Results) -> list[CellResult]:
    """Dataset by dataset, best first: scores on different tables do not compare."""
    ranked = ([*results.ranked(name), *cells] for name, cells in results.by_dataset.items())
    return list(dict.fromkeys(result for cells in ranked for result in cells))


def _swept(results: Results) -> dict[str, str]:
    """Each swept setting's key -> "metrics" if all of its values are numbers, else "params"."""
    pairs = [pair for result in results.cells for pair in result.cell.swept.items()]
    texts = {name for name, text in pairs if runs.number(text) is None}
    return {safe_key(f"swept.{n}"): "params" if n in texts else "metrics" for n, _ in pairs}


def _charts(scores: list[str], swept: dict[str, str]) -> dict[str, Any]:
    """The score against each swept setting."""
    charts = [
        {
            "uuid": f"{score} {name}",
            "type": "SCATTER",
            "metricSectionId": "sweep",
            "xaxis": {"key": name, "type": "METRIC" if kind == "metrics" else "PARAM"},
            "yaxis": {"key": f"{score}_mean", "type": "METRIC"},
            "runsCountToCompare": 100,
        }
        for score in scores
        for name, kind in swept.items()
    ]
    sections = [{"uuid": "sweep", "name": "Sweep", "display": True, "columns": 2}]
    return {"compareRunCharts": charts[:20], "compareRunSections": sections} if charts else {}


def _columns(kind: str, *names: str) -> dict[str, int]:
    """Each as wide as its heading."""
    return {f"{kind}.`{name}`": 30 + 7 * max(len(name), 10) for name in names}


def _state(name_width: int, widths: dict[str, int], **more: Any) -> str:
    every = {_NAME: name_width, _CREATED: 145} | widths
    columns = {"selectedColumns": list(widths), "columnOrder": list(every), "columnWidths": every}
    return json.dumps(columns | {"runsHiddenMode": "SHOW_ALL"} | more)


def of_results(results: Results) -> str:
    """The summary, then a row for each cell of the latest command. Each metric has its column."""
    scores, swept = list(dict.fromkeys(r.metric for r in results.cells)), _swept(results)
    widths = _columns("metrics", *(f"{score}_mean" for score in scores))
    for name, kind in swept.items():
        widths |= _columns(kind, name)
    widths["tags.`note`"] = 95 if results.complete else 330
    if any(result.verdict for result in results.cells):
        widths |= _columns("tags", "verdict")
    widths |= _columns("metrics", *(f"{score}_std" for score in scores))
    return _state(
        230 if swept else 280,
        widths,
        searchFilter="tags.latest = 'yes'",
        orderByKey="tags.`row`",
        orderByAsc=True,
        chartsSearchFilter="_mean",  # leaves out `mean` and `difference`, whose units vary
        **_charts(scores, swept),
    )


def of_models() -> str:
    scores = _columns("metrics", "oof_accuracy", "oof_log_loss", "oof_rmse")
    return _state(160, _columns("params", "file", "target") | scores)


def sentences(results: Results) -> list[str]:
    """The report's answer, after what is missing from it."""
    path = results.store.folder / results.experiment.name / "answer.txt"
    told = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
    if any(result.cell.swept for result in results.cells):
        told.append("The best of a sweep is picked on test scores, so its score is optimistic.")
    if lacking := sum(bool(result.problems) for result in results.cells):
        told.insert(0, f"Trials failed or were not run in {lacking} of {len(results.cells)} cells.")
    return [*results.experiment.unavailable.values(), *told]


def description(told: list[str], experiment_id: str, summary_id: str) -> str:
    """Markdown. Names stay text in it: every renderer reads a character reference as it is."""
    text = " ".join(" ".join(told).split())[:1000]
    text = re.sub(r"[^\w .,=()%-]|_|(?<=www)\.", lambda found: f"&#{ord(found[0])};", text)
    address = f"#/experiments/{experiment_id}/runs/{summary_id}/artifacts/report.html"
    return f"{_LINK}({address}?{_TRAINING}). {text}"


def described(held: dict[str, str], text: str) -> dict[str, str]:
    """The tags that put ``text`` in place of our earlier text, and keep all that a user wrote.

    If a user has rewritten our text, the description is theirs, and nothing changes.
    """
    description = held.get(DESCRIPTION, "")
    earlier = held.get(_OUR_TEXT)
    if not description and earlier is None:
        return {DESCRIPTION: text, _OUR_TEXT: text}
    if earlier is not None and earlier in description:
        return {DESCRIPTION: description.replace(earlier, text, 1), _OUR_TEXT: text}
    if text in description:
        return {_OUR_TEXT: text}
    line = re.search(rf"{re.escape(_LINK)}.*", description)
    if earlier is None and line:
        # Nothing says where our text ends, so the line is kept in case a user added to it.
        replaced = description.replace(line[0], text, 1)
        return {_REPLACED: line[0], DESCRIPTION: replaced, _OUR_TEXT: text}
    return {}
