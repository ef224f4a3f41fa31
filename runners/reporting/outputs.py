"""The tidy files of an experiment: summary.csv, trials.csv, comparisons.csv and provenance."""

import json
from collections import defaultdict
from typing import Any

from ..analysis.results import Results
from ..records import metrics
from .formats import as_csv

_METRICS = (*metrics.CLASSIFICATION, *metrics.REGRESSION)


def summary_csv(results: Results) -> str:
    rows = []
    for result in results.cells:
        cell = result.cell
        for metric in metrics.CLASSIFICATION if cell.data.classes else metrics.REGRESSION:
            published = cell.published if metric == "accuracy" else None
            values = [cell.dataset, cell.model, metric, result.mean(metric), result.std(metric)]
            values += [len(result.values(metric)), *(published or (None, None))]
            rows.append([*values, result.verdict if published else ""])
    columns = ["dataset", "model", "metric", "mean", "std", "n"]
    columns += ["published_mean", "published_std", "verdict"]
    return as_csv([dict(zip(columns, row, strict=True)) for row in rows], columns)


def trials_csv(results: Results) -> str:
    rows = [
        {"dataset": result.cell.dataset, "model": result.cell.model, "seed": record.seed}
        | record.metrics
        | record.times
        for result in results.cells
        for record in result.records
    ]
    present = {name for row in rows for name in row}
    columns = ["dataset", "model", "seed", *(name for name in _METRICS if name in present)]
    columns += ["fit_seconds", "predict_seconds", "cpu_seconds", *present & {"tuning_seconds"}]
    return as_csv(rows, columns)


def comparisons_csv(results: Results) -> str:
    columns = ["dataset", "metric", "model", "other", "difference", "low", "high"]
    columns += ["p", "p_holm", "wins", "n"]
    rows = [
        [c.first.cell.dataset, c.first.metric, c.first.cell.model, c.second.cell.model]
        + [c.estimate.mean, *(c.estimate.interval or (None, None)), c.estimate.p, c.p_holm]
        + [c.wins, c.estimate.n]
        for c in results.comparisons
    ]
    return as_csv([dict(zip(columns, row, strict=True)) for row in rows], columns)


def provenance(results: Results) -> dict[str, Any]:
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
            c.dataset: f"fingerprint {c.data.fingerprint}; {c.split.kind} split, test size "
            f"{c.split.test_size}. {c.spec.credit}".strip()
            for c in cells
        },
        "models": {
            f"{c.model} ({c.data.task})": f"{json.dumps(c.setup.model_dump(exclude_defaults=True))}"
            f"; source {c.code.source}; seeds {list(c.seeds)}"
            for c in cells
        },
        "warnings": {
            model: " | ".join(sorted(texts)) for model, texts in warnings.items() if texts
        },
    }
