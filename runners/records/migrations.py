"""Convert what earlier releases of the harness stored to today's form, as it is opened.

This is the only module of the harness that knows an earlier format. It spells out old names and
rules in full, so that a change to the live code cannot alter them. ``tests/samples/`` has a sample
of each format. The library's own files are converted in ``tabtranselu/migrations/``.

A served model imports this module, so it must not import Hydra, MLflow or any rival.
"""

import hashlib
import json
import re
from collections.abc import Container
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from ...output import first_bytes
from ...table.cells import Cells
from ...table.kinds import Number
from ...table.reading import Reading
from ..data.dataset import Dataset
from ..spec import STORED
from . import keys
from .specs import Cell

KEYED = False  # it changes no result: see code.py


# Records and experiment files. Releases 0.1.0 and 0.2.0 wrote format 1.


def record(stored: dict[str, Any]) -> dict[str, Any]:
    """Return the contents of a ``record.json`` in today's form. It keeps its format version."""
    if stored.get("format_version") != 1:
        return stored
    return stored | {"cell": _cell_from_format_1(stored.get("cell"))}


def experiment(stored: dict[str, Any]) -> dict[str, Any]:
    """Return the contents of an ``experiment.json`` in today's form."""
    # Up to 0.3.0, ratings had an anchor, and drew on a reference that the project has retired.
    if "anchor" in stored and not Path(stored.get("reference") or "", "trials.csv").exists():
        stored = stored | {"reference": None, "fills_reference": False}
    if stored.get("format_version") != 1:
        return stored
    return stored | {"cells": [_cell_from_format_1(cell) for cell in stored.get("cells", [])]}


def expected_cell_id(cell: Cell, format_version: int) -> str:
    """Compute a cell's id from its config and code, by the rule of the format it was stored in."""
    if format_version == 1:
        return _format_1_id(cell)
    return keys.computed_id(cell)


def dataset_as_split(dataset: Dataset, array_names: Container[str]) -> Dataset:
    """Return the dataset as a record's split saw it. Up to 0.3.0, splits ignored copies of rows."""
    if "test_copies" in array_names:
        return dataset
    return replace(dataset, copies=None)


def _cell_from_format_1(stored: Any) -> Cell:
    """Add the two fields that format 1 did not store."""
    cell = Cell.model_validate(stored, context=STORED)
    class_path = str(cell.setup.estimator.get("_target_"))
    is_ours = class_path.startswith("tabtranselu.estimators.")
    return cell.model_copy(update={"id": _format_1_id(cell), "ours": is_ours})


def _format_1_id(cell: Cell) -> str:
    """Unlike today's id, this one covers the modules of our classes, and leaves out the device."""
    split = cell.split.model_dump(mode="json", exclude_defaults=True)
    setup = cell.setup.model_dump(mode="json", exclude_defaults=True)
    config_digest = _json_digest([cell.data.fingerprint, split, setup])
    code_digest = _json_digest([cell.code.source, cell.code.libraries])
    return f"{config_digest[:16]}-{code_digest[:12]}"


def _json_digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


# Reports, which users keep as references.


def trials(table: pd.DataFrame) -> pd.DataFrame:
    """Return a ``trials.csv`` in today's form. Up to 0.2.0 there was only one protocol."""
    if "protocol" in table:
        return table
    return table.assign(protocol="default")


def has_retired_ratings(folder: Path) -> bool:
    """Whether a report rates its models against each other, as reports did up to 0.3.0."""
    header, _, _ = first_bytes(folder / "ratings.csv").partition(b"\n")
    return b",elo," in header and b",published," not in header


# MLflow stores. Up to 0.3.0 they did not say which texts were ours, and which were a user's.

_STANDING = r"(best|as good|cannot tell|worse)"
_REASON = r"((\d+ of \d+ )?(not run|failed: .*)|on its own \d+ seeds)"
_OUR_NOTE = re.compile(rf"{_STANDING}(; {_REASON})?|{_REASON}|the report|stopped by the time limit")
_OUR_DESCRIPTION = re.compile(r"\[Open the report\].*|The report arrives when the command ends\.")


def mlflow_tags_written(run_tags: dict[str, str]) -> dict[str, str]:
    """Of a run that does not list the tags that we wrote, return those that are plainly ours."""
    our_tags = {}
    note = run_tags.get("note", "")
    if _OUR_NOTE.fullmatch(note):
        our_tags["note"] = note
    name = run_tags.get("mlflow.runName", "")
    cell_name = f"{run_tags.get('dataset')} / {run_tags.get('model')}"
    if re.fullmatch(rf"{re.escape(cell_name)}( / seed \d+)?", name):
        our_tags["mlflow.runName"] = name
    return our_tags


def mlflow_description_tags(experiment_tags: dict[str, str], new_text: str) -> dict[str, str]:
    """Return the tags that mark our part of an experiment's description, if it is unmarked.

    ``new_text`` is about to replace that part. Nothing says where the old text ends, so its whole
    line counts as ours, and a copy is kept in case a user has added to the line.
    """
    if "tabtranselu.description" in experiment_tags:
        return {}
    description = experiment_tags.get("mlflow.note.content", "")
    if new_text in description:
        return {"tabtranselu.description": new_text}
    our_line = _OUR_DESCRIPTION.search(description)
    if our_line is None:
        return {}
    return {"tabtranselu.earlier_description": our_line[0], "tabtranselu.description": our_line[0]}


# Logged models. Their loader, `tracking.serving`, has never moved.


def mlflow_request(rows: pd.DataFrame, schema: Any) -> pd.DataFrame:
    """Fit a CSV request, read as text, to the input schema of a logged model.

    A model that 0.2.0 logged insists on numbers in its numeric columns. Later ones take any type.
    """
    rows = rows.copy()
    for column in schema.inputs:
        is_numeric = getattr(column.type, "name", None) == "double"
        if is_numeric and column.name in rows:
            cells = Cells(rows[column.name], Reading())
            rows[column.name] = Number().read(cells)[""]
    return rows
