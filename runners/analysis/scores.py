"""An experiment's trials as one tidy table, with those of its reference."""

from dataclasses import dataclass

import pandas as pd

from ... import metrics
from .. import environment
from ..records import reference
from ..records.specs import protocol_mark
from .results import Results

_TIMES = ("fit_seconds", "predict_seconds", "cpu_seconds", "tuning_seconds")
_ALWAYS = ["protocol", "fold", "error", "status", "time_limit", "tables", "ours"]
_ALWAYS += ["fingerprint", "split", "processor", "key"]


def _arena_error(scores: dict[str, float], class_count: int) -> float | None:
    metric = metrics.arena_metric(class_count)
    if metric.name not in scores:
        return None
    return metric.as_error(scores[metric.name])


def own_trials(results: Results, failed_too: bool = False) -> pd.DataFrame:
    """``fold`` is the seed, which decides the split."""
    rows = []
    for result in results.cells:
        cell, splits = result.cell, results.experiment.splits.get(result.cell.dataset, {})
        found = {
            record.seed: record.metrics
            | record.times
            | {"error": _arena_error(record.metrics, len(cell.data.classes)), "key": record.key}
            | {"status": "timed out" if record.timed_out else "finished"}
            | {"processor": record.runtime.get("processor", "")}
            for record in result.records
        }
        found |= {seed: {"status": "failed"} for seed in result.failed if failed_too}
        shared = {
            "dataset": cell.dataset,
            "model": cell.bare_model,
            "protocol": cell.setup.protocol,
            "time_limit": cell.setup.time_limit,
            "tables": "confirmation" if cell.spec.confirmation else "development",
            "ours": cell.ours,
            "fingerprint": cell.data.fingerprint,
        }
        rows += [
            shared | values | {"seed": seed, "fold": seed, "split": splits.get(seed, "")}
            for seed, values in sorted(found.items())
        ]
    present = {name for row in rows for name in row} | set(_TIMES[:3])
    measured = [name for name in (*metrics.names(), *_TIMES) if name in present]
    return pd.DataFrame(rows, columns=["dataset", "model", "seed", *measured, *_ALWAYS])


@dataclass(frozen=True)
class Scores:
    """``rows`` has the columns of trials.csv, ``label``, and ``elsewhere`` for borrowed times."""

    rows: pd.DataFrame
    borrowed: int = 0  # rows from the reference
    refused: tuple[str, ...] = ()  # datasets whose data or splits differ from the reference's


def label(model: str, protocol: str) -> str:
    """As a cell is labelled: the protocol stands before any changed settings."""
    words = model.split(" ")
    changed = next((i for i, word in enumerate(words) if i and "=" in word), len(words))
    return " ".join([" ".join(words[:changed]) + protocol_mark(protocol), *words[changed:]])


def with_reference(results: Results) -> Scores:
    experiment, refused = results.experiment, []
    parts = [own := own_trials(results, failed_too=True).assign(source="this run", elsewhere=False)]
    stored = reference.read(experiment.reference) if experiment.reference else own[:0]
    for dataset, (first, *_) in results.by_dataset.items():
        kept = reference.agreeing(stored, first.cell, experiment.splits).assign(source="reference")
        asked = stored["fold"].isin(experiment.splits.get(dataset, {})) & stored["dataset"].eq(
            dataset
        )
        refused += [dataset] * int(len(kept) < asked.sum() or (kept.empty and len(stored) > 0))
        if experiment.fills_reference:
            kept["elsewhere"] = kept["processor"] != environment.hardware()["processor"]
        else:  # a model that ran here keeps its name, and the reference's stands beside it
            here = {
                (result.cell.bare_model, result.cell.setup.protocol) for result in results.cells
            }
            twins = [pair in here for pair in zip(kept["model"], kept["protocol"], strict=True)]
            kept["model"] = [
                own + " [reference]" * twin for own, twin in zip(kept["model"], twins, strict=True)
            ]
            kept["elsewhere"] = True
        parts += [kept] * bool(len(kept))
    rows = pd.concat([part for part in parts if len(part)] or parts, ignore_index=True)
    rows = rows.drop_duplicates(reference.TRIAL).reindex(
        columns=own.columns.union(rows.columns, sort=False)
    )
    rows["label"] = list(map(label, rows["model"], rows["protocol"]))
    return Scores(rows, int((rows["source"] == "reference").sum()), tuple(refused))
