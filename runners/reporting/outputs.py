"""The tidy files of an experiment: summary.csv, comparisons.csv and provenance."""

import json
from collections import defaultdict
from typing import Any

import pandas as pd

from ... import metrics
from ..analysis.results import Results
from ..analysis.scores import Scores
from ..records import reference
from .formats import as_csv


def _with_borrowed(summary: pd.DataFrame, scores: Scores) -> pd.DataFrame:
    """Cells with a reference's trials are summed up from ``scores``, and have no standing."""
    trials, cell = scores.rows, ["dataset", "model", "protocol"]
    lent = trials.merge(trials.loc[trials["source"] == "reference", cell].drop_duplicates())
    measured = [name for name in metrics.names() if name in lent]
    values = lent.melt(cell, measured, "metric").dropna().astype({"value": float})
    added = values.groupby([*cell, "metric"])["value"].agg(mean="mean", std="std", n="size")
    summary = summary[~summary.set_index(cell).index.isin(lent.set_index(cell).index)]
    rows = [*summary.to_dict("records"), *added.reset_index().to_dict("records")]
    whole = pd.DataFrame(rows, columns=summary.columns).astype({"standing": object})
    whole.loc[whole["dataset"].isin(lent["dataset"]), "standing"] = ""
    return whole.sort_values(cell, kind="stable")


def summary_csv(results: Results, scores: Scores) -> str:
    columns = ["dataset", "model", "metric", "mean", "std", "n"]
    columns += ["published_mean", "published_std", "verdict", "protocol", "standing"]
    settings = dict.fromkeys(name for result in results.cells for name in result.cell.swept)
    swept = {name: f"params.{name}" if name in columns else name for name in settings}
    rows = []
    for result in results.cells:
        cell, standing = result.cell, results.standings.get(result)
        for metric in [reported.name for reported in result.reported_metrics]:
            published = cell.published if metric == "accuracy" else None
            values = [
                cell.dataset,
                cell.bare_model,
                metric,
                result.mean(metric),
                result.std(metric),
            ]
            values += [len(result.values(metric)), *(published or (None, None))]
            values += [result.verdict if published else "", cell.setup.protocol]
            values += [standing.mark if standing and metric == result.metric else ""]
            rows.append([*values, *(cell.swept.get(name) for name in swept)])
    summary = pd.DataFrame(rows, columns=[*columns, *swept.values()])
    return as_csv(_with_borrowed(summary, scores) if scores.borrowed else summary)


def comparisons_csv(results: Results) -> str:
    columns = ["dataset", "metric", "model", "other", "difference", "low", "high"]
    columns += ["p", "p_holm", "wins", "n"]
    rows = [
        [c.first.cell.dataset, c.first.metric, c.first.cell.model, c.second.cell.model]
        + [c.estimate.mean, *(c.estimate.interval or (None, None)), c.estimate.p, c.p_holm]
        + [c.wins, c.estimate.n]
        for c in results.comparisons
    ]
    return as_csv(pd.DataFrame(rows, columns=columns))


def provenance(results: Results) -> dict[str, Any]:
    """With a reference, the runs behind its scores too."""
    own, experiment = _own_provenance(results), results.experiment
    if not experiment.reference:
        return own
    stored = reference.provenance(experiment.reference)
    runs = list(stored.get("reference", {}).values())
    if environment := stored.get("environment"):
        runs.append("; ".join([stored["command"], *map(" ".join, environment.items())]))
    for part in ("models", "warnings") if experiment.fills_reference else ():
        own[part] = stored.get(part, {}) | own[part]
    return own | {"reference": {f"run {place}": run for place, run in enumerate(runs, 1)}}


def _own_provenance(results: Results) -> dict[str, Any]:
    seen, warnings = defaultdict(set), defaultdict(set)
    for result in results.cells:
        for record in result.records:
            warnings[result.cell.model].update(record.warnings)
            for name, value in (record.runtime | result.cell.code.libraries).items():
                seen[name].add(value)
    cells = results.experiment.cells
    return {
        "command": results.experiment.command,
        "environment": {name: ", ".join(sorted(values)) for name, values in sorted(seen.items())},
        "datasets": {
            c.dataset: f"fingerprint {c.data.fingerprint}; {c.split.kind} split, "
            + (f"{c.split.folds} folds" if c.split.folds else f"test size {c.split.test_size}")
            + f". {c.spec.credit}".rstrip()
            for c in cells
        },
        "models": {
            f"{c.model} ({c.data.task})": f"{json.dumps(c.setup.model_dump(exclude_defaults=True))}"
            f"; source {c.code.source}; seeds {list(c.seeds)}"
            for c in cells
            if c.seeds
        },
        "warnings": {
            model: " | ".join(sorted(texts)) for model, texts in warnings.items() if texts
        },
    }
