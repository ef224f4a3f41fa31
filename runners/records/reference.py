"""Scores kept from another run, in its trials.csv. They count only for the same data and split."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from ...errors import InputError
from .specs import Cell

TRIAL = ["dataset", "model", "protocol", "fold"]
_TEXT = ["dataset", "model", "protocol", "fingerprint", "split", "processor"]
_NUMBERS = ["fold", "error", "cpu_seconds"]
Splits = dict[str, dict[int, str]]


def read(folder: str) -> pd.DataFrame:
    path = Path(folder) / "trials.csv"
    fix = "Name an arena's output folder, such as results/reference/arena in a checkout."
    try:
        rows = pd.read_csv(
            path,
            dtype=dict.fromkeys(_TEXT, str) | {"fold": int, "error": float, "cpu_seconds": float},
            keep_default_na=False,
            na_values=[""],
        )
    except (OSError, ValueError) as error:
        raise InputError(f"The reference {path} cannot be read ({error}). {fix}") from None
    if lacks := [name for name in _TEXT + _NUMBERS if name not in rows]:
        raise InputError(f"The reference {path} has no column {lacks[0]!r}. {fix}")
    if rows.duplicated(TRIAL).any() or rows[TRIAL].isna().any(axis=None):
        raise InputError(f"The reference {path} names a trial twice, or not in full. {fix}")
    return rows


def provenance(folder: str) -> dict[str, Any]:
    """Empty for a folder that holds scores alone."""
    path = Path(folder) / "provenance.json"
    try:
        return dict(json.loads(path.read_bytes())) if path.exists() else {}
    except (OSError, TypeError, ValueError) as error:
        raise InputError(f"{path} cannot be read ({error}). Restore it, or delete it.") from None


def agreeing(rows: pd.DataFrame, cell: Cell, splits: Splits) -> pd.DataFrame:
    """All models' scores on this cell's data and splits."""
    same = (rows["dataset"] == cell.dataset) & (rows["fingerprint"] == cell.data.fingerprint)
    return rows[same & (rows["fold"].map(splits.get(cell.dataset, {})) == rows["split"])]


def lacking(rows: pd.DataFrame, cell: Cell, splits: Splits) -> Cell:
    """The cell with only the seeds that the reference has no score for."""
    rows = agreeing(rows, cell, splits).dropna(subset="error")
    held = rows[(rows["model"] == cell.bare_model) & (rows["protocol"] == cell.setup.protocol)]
    seeds = tuple(seed for seed in cell.seeds if seed not in set(held["fold"]))
    return cell.model_copy(update={"seeds": seeds})
