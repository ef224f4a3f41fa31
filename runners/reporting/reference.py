"""Say how a run differs from a committed reference run."""

from collections.abc import Hashable
from pathlib import Path
from typing import Any

import pandas as pd

from ...errors import InputError
from ..analysis.scores import label
from ..records import migrations
from ..records.reference import provenance
from .formats import as_text
from .tables import Table, number

_COLUMN_TYPES: dict[Hashable, Any] = {
    "dataset": str,
    "model": str,
    "metric": str,
    "mean": float,
    "n": int,
    "verdict": str,
}


def differences(run: Path, reference: Path) -> str:
    """Compare two report folders: their mean scores, and then their provenance."""
    if not (reference / "summary.csv").exists():
        raise InputError(f"{reference} has no summary.csv. Give --reference the reference folder.")
    both = _summary(run).merge(
        _summary(reference), how="outer", on=["dataset", "model", "metric"], suffixes=("", "_ref")
    )
    is_equal = (both["mean"] == both["mean_ref"]) & (both["n"] == both["n_ref"])
    is_in_neither = both["mean"].isna() & both["mean_ref"].isna()
    is_same = is_equal | is_in_neither

    lines = []
    if not is_same.all():
        lines.append(as_text(_differences_table(both[~is_same])))
    lines.append(f"{is_same.sum()} of {len(both)} figures are identical to the reference.")
    lines += _provenance_differences(run, reference)
    return "\n".join(lines)


def _summary(folder: Path) -> pd.DataFrame:
    """Read summary.csv, with each model's protocol in its label."""
    path = folder / "summary.csv"
    fix = "Give --reference the folder of a report."
    try:
        summary = pd.read_csv(
            path, dtype=_COLUMN_TYPES, keep_default_na=False, na_values={"mean": [""]}
        )
    except ValueError as error:
        raise InputError(f"{path} cannot be read ({error}). {fix}") from None
    for column in _COLUMN_TYPES:
        if column not in summary:
            raise InputError(f"{path} has no column {column!r}. {fix}")
    summary = migrations.summary(summary)
    summary["model"] = list(map(label, summary["model"], summary["protocol"]))
    return summary


def _differences_table(differing: pd.DataFrame) -> Table:
    rows = []
    for figure in differing.itertuples():
        gap = figure.mean - figure.mean_ref
        gap_text = ""
        if not pd.isna(gap):
            gap_text = f"{gap:+.2g}"
        here = _figure_text(figure.mean, figure.n, figure.verdict)
        there = _figure_text(figure.mean_ref, figure.n_ref, figure.verdict_ref)
        rows.append([str(figure.dataset), str(figure.model), figure.metric, here, there, gap_text])
    header = ["dataset", "model", "metric", "this run", "reference", "difference"]
    return Table("Differences from the reference", header, rows)


def _figure_text(mean: float, seed_count: float, verdict: str) -> str:
    if pd.isna(mean):
        return "absent"
    return f"{number(mean)} (n={seed_count:.0f}) {verdict}".strip()


def _provenance_differences(run: Path, reference: Path) -> list[str]:
    here = provenance(str(run))
    there = provenance(str(reference))
    lines = []
    for part in ("environment", "datasets", "models"):
        reference_values = there.get(part, {})
        for name, value in here.get(part, {}).items():
            if reference_values.get(name, value) != value:
                lines.append(f"{name}: {value} here; {reference_values[name]} in the reference")
    return lines
