"""Read the scores that another run kept in its ``trials.csv``.

A stored score stands in for a trial only if it was made on the same data and the same split.
Copies of one of TabArena's tables count as the same data, as they do for the published scores.
"""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from ...errors import InputError
from .specs import Cell, SplitDigests, label

TRIAL = ["dataset", "model", "protocol", "fold"]  # the columns that identify a trial
_COLUMN_TYPES = {
    "dataset": str,
    "model": str,
    "protocol": str,
    "fingerprint": str,
    "split": str,
    "processor": str,
    "fold": int,
    "error": float,
    "cpu_seconds": float,
}


def read(folder: str) -> pd.DataFrame:
    """Return the folder's table of scores, which has one row for each trial."""
    path = Path(folder) / "trials.csv"
    fix = "Name an arena's output folder, such as results/reference/arena in a checkout."
    types = _COLUMN_TYPES | {"predictions": str}  # a digest, which may be all digits
    try:
        scores = pd.read_csv(path, dtype=types, keep_default_na=False, na_values=[""])
    except (OSError, ValueError) as error:
        raise InputError(f"The reference {path} cannot be read ({error}). {fix}") from None
    for column in _COLUMN_TYPES:
        if column not in scores:
            raise InputError(f"The reference {path} has no column {column!r}. {fix}")
    if scores.duplicated(TRIAL).any() or scores[TRIAL].isna().any(axis=None):
        raise InputError(
            f"The reference {path} lists a trial twice, or one without its dataset, model, "
            f"protocol or fold. {fix}"
        )
    return scores


def provenance(folder: str) -> dict[str, Any]:
    """Return how the scores were made, or an empty dict if the folder does not say."""
    path = Path(folder) / "provenance.json"
    try:
        if not path.exists():
            return {}
        return dict(json.loads(path.read_bytes()))
    except (OSError, TypeError, ValueError) as error:
        raise InputError(f"{path} cannot be read ({error}). Restore it, or delete it.") from None


def agreeing(scores: pd.DataFrame, cell: Cell, splits: SplitDigests) -> pd.DataFrame:
    """Return all models' scores on this cell's data and splits."""
    is_same_dataset = scores["dataset"] == cell.dataset
    is_same_data = scores["fingerprint"] == cell.data.fingerprint
    if cell.tabarena_table and "tabarena_table" in scores:  # its copies name columns differently
        is_same_data |= scores["tabarena_table"] == cell.tabarena_table
    our_splits = scores["fold"].map(splits.get(cell.dataset, {}))
    is_same_split = scores["split"] == our_splits
    return scores[is_same_dataset & is_same_data & is_same_split]


def labels(scores: pd.DataFrame, cells: Sequence[Cell], splits: SplitDigests) -> list[str]:
    """Return the label of each model that has a score on some of these cells' data and splits."""
    if scores.empty:
        return []
    model_labels: list[str] = []
    for cell in cells:
        rows = agreeing(scores, cell, splits)
        model_labels += map(label, rows["model"], rows["protocol"])
    return list(dict.fromkeys(model_labels))


def lacking(scores: pd.DataFrame, cell: Cell, splits: SplitDigests) -> Cell:
    """Return the cell with only those seeds that the reference has no score for."""
    scores = agreeing(scores, cell, splits).dropna(subset="error")
    is_same_model = scores["model"] == cell.bare_model
    is_same_protocol = scores["protocol"] == cell.setup.protocol
    scored_seeds = set(scores.loc[is_same_model & is_same_protocol, "fold"])
    seeds = tuple(seed for seed in cell.seeds if seed not in scored_seeds)
    return cell.model_copy(update={"seeds": seeds})
