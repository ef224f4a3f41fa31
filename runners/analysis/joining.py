"""Make one experiment out of several stored ones, or out of loose records."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from ...errors import InputError
from ..data.specs import SplitSpec
from ..records.specs import FORMAT_VERSION, Cell, Experiment
from ..records.store import Record


def joined(name: str, parts: Sequence[Experiment]) -> Experiment:
    """Make one experiment of several, with the first one's settings.

    Each cell keeps the records of the code that ran it. A later part's cell replaces an earlier
    one of the same model and dataset, unless it only has other seeds.
    """
    cells: dict[tuple[str, str], Cell] = {}
    first_by_dataset: dict[str, Cell] = {}
    splits: dict[str, dict[int, str]] = defaultdict(dict)
    unavailable: dict[str, str] = {}
    readings: dict[str, tuple[str, ...]] = {}
    for part in parts:
        for cell in part.cells:
            first = first_by_dataset.setdefault(cell.dataset, cell)
            if cell.data.fingerprint != first.data.fingerprint or cell.split != first.split:
                raise InputError(
                    f"{part.name} has other rows or another split of {cell.dataset} than an "
                    "experiment before it, so they cannot be joined. Run one of them again."
                )
            cells[cell.dataset, cell.model] = _with_seeds_of(cells, cell)
        for dataset, digests in part.splits.items():
            splits[dataset] |= digests
        unavailable |= part.unavailable
        readings |= part.readings
    for dataset in first_by_dataset:
        unavailable.pop(dataset, None)
    changes: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "name": name,
        "command": "; ".join(part.command for part in parts),
        "cells": tuple(cells.values()),
        "splits": dict(splits),
        "unavailable": unavailable,
        "readings": readings,
    }
    if first_by_dataset.keys() != {cell.dataset for cell in parts[0].cells}:
        changes |= {"table_flags": (), "entities": None}  # these describe the first part's table
    return parts[0].model_copy(update=changes)


def _with_seeds_of(cells: dict[tuple[str, str], Cell], cell: Cell) -> Cell:
    earlier = cells.get((cell.dataset, cell.model))
    if earlier is None or earlier.id != cell.id:
        return cell
    return cell.model_copy(update={"seeds": tuple(sorted({*earlier.seeds, *cell.seeds}))})


def gathered(name: str, records: list[Record]) -> Experiment:
    """Make an experiment of whatever these records hold.

    The newest cells keep their labels. An older one with other data, splits or code gets a
    longer label, and so a row or a column of its own.
    """
    by_cell_id: dict[str, list[Record]] = defaultdict(list)
    for record in sorted(records, key=lambda record: -record.finished_at):
        cell_id = record.key.rpartition("-")[0]
        by_cell_id[cell_id].append(record)

    cells: dict[tuple[str, str], Cell] = {}
    newest_by_dataset: dict[str, Cell] = {}
    for cell_id, cell_records in by_cell_id.items():
        cell = cell_records[0].cell
        dataset = cell.dataset
        newest = newest_by_dataset.setdefault(dataset, cell)
        if cell.data != newest.data or cell.split != newest.split:
            dataset += f" (data {cell.data.fingerprint[:8]}, {_split_label(cell.split)})"
        model = cell.model
        if (dataset, model) in cells:
            model += f" (older: {cell_id[:4]}-{cell_id[-4:]})"
        seeds = tuple(sorted(record.seed for record in cell_records))
        cells[dataset, model] = cell.model_copy(
            update={"dataset": dataset, "model": model, "seeds": seeds}
        )
    return Experiment(name=name, cells=tuple(cells[labels] for labels in sorted(cells)))


def _split_label(split: SplitSpec) -> str:
    """Name every setting of the split, so that cells with different test rows are never paired."""
    label = f"{split.kind} {split.test_size}"
    if split.folds:
        label += f", {split.folds} folds"
    if split.columns:
        label += f", by {' and '.join(split.columns)}"
    return label
