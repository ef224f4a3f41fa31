"""``explain``: a saved model's embeddings, and what matters to it in a table."""

import re
from argparse import Namespace
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ... import output
from ...deploy.predictor import Predictor
from ...deploy.saving import Model
from ...errors import InputError
from ...inspect.attention import attention_on, plot_attention
from ...inspect.embeddings import plot_embeddings
from ...inspect.importance import importance_on, plot_importance
from ...inspect.learning import learning_curve, plot_learning_curve
from ...inspect.plotting import render
from ...metrics import Task
from ...rows import Rows
from ...table import asides
from ...table.cells import Cells
from ...table.frames import matching
from ...table.private import is_pseudonym
from ...table.target import read_known
from ..files.formats import TableFile
from ..files.outputs import EXPLANATION
from ..files.writing import spreadsheet_safe
from .flags import report_folder
from .predict import named_chunks, opened_for, told

_ROWS = 2_000


def _sampled_rows(predictor: Predictor, file: TableFile) -> pd.DataFrame:
    """Random rows of the whole file; labelled ones, if it has any.

    Every chunk is read on the way, so the sample is later read with the whole file's conventions.
    """
    generator = np.random.RandomState(0)
    sample = None
    priorities = pd.Series(dtype=float)
    with file.reading.collecting_faults():
        for chunk in named_chunks(predictor, file):
            rows = chunk.drop(index=list(file.asides), errors="ignore")
            if rows.empty:
                continue
            predictor.schema.read(rows, file.reading)
            drawn = pd.Series(generator.rand(len(rows)), rows.index)
            y = _target(predictor, rows, file)
            if y is not None:
                drawn += y.notna()
            priorities = pd.concat([priorities, drawn]).nlargest(_ROWS)
            sample = pd.concat([sample, rows]).loc[priorities.index]
        if file.reading.is_revised:  # its faults may be none under the final conventions
            file.reading.faults.clear()
    if sample is None:
        raise InputError(f"{file.path} has no rows of data.")
    file.reading.start_again()
    file.notes += asides.sentences(file.asides, str(chunk.index.name), asides.LEFT_OUT)
    return sample.sort_index().rename_axis(chunk.index.name)


def _target(predictor: Predictor, rows: pd.DataFrame, file: TableFile) -> pd.Series | None:
    name = matching(predictor.target, rows.columns)
    if name is None:
        return None
    return pd.Series(read_known(Cells(rows[name], file.reading), predictor.classes), rows.index)


def _sample(predictor: Predictor, file: TableFile) -> tuple[pd.DataFrame, np.ndarray | None]:
    """The values of some rows, with their target if the file has one."""
    rows = _sampled_rows(predictor, file)
    values = predictor.schema.read(rows, file.reading)
    y = _target(predictor, rows, file)
    if y is None or y.isna().all():
        return values, None
    return values[y.notna()], y.dropna().to_numpy()


def _files(name: str, frame: pd.DataFrame, figure: Any) -> dict[str, output.Content]:
    table = spreadsheet_safe(frame.reset_index(names="", allow_duplicates=True))
    return {
        f"{name}.csv": table.to_csv(index=False),
        f"{name}.png": render(figure, "png"),
        f"{name}.svg": render(figure, "svg"),
    }


def explain(args: Namespace) -> int:
    predictor = Predictor.load(args.model)
    predictor = replace(predictor, target=args.target or predictor.target)
    model: Any = predictor.model
    if not ((ours := isinstance(model, Model)) or args.file):
        raise InputError(f"{predictor.name} has no embeddings. Name a file of labelled rows too.")
    folder = report_folder(args, EXPLANATION, "explained")
    files: dict[str, output.Content] = {}
    if args.file:
        with opened_for(predictor, args) as file:
            values, y = _sample(predictor, file)
        for line in told(file):
            print(line)
        if ours and model.recipe_.encoder:
            weights = attention_on(model, values)
            files |= _files("attention", weights, plot_attention(weights))
        if y is None:
            lack = f"No permutation importance: that needs the column {predictor.target!r}."
            if not ours:
                raise InputError(f"{lack} For unlabelled rows, use predict --reasons 3.")
            print(lack)
        else:
            task: Task = "regression" if predictor.classes is None else "classification"
            importance = importance_on(model, Rows(features=values, target=y), task=task)
            files |= _files("importance", importance, plot_importance(importance))
            print(f"Permutation importance on {len(values):,} rows:", importance.head(10), sep="\n")
    if getattr(model, "history_", None):
        files |= _files("learning", learning_curve(model), plot_learning_curve(model))
    for number, (key, frame) in enumerate(model.all_embeddings().items() if ours else ()):
        column = key.removeprefix("categories/")
        # Two points say nothing, and neither do hashes.
        is_readable = len(frame) > 2 and not any(map(is_pseudonym, frame.index))
        if key == "columns" or is_readable:
            plain = re.sub("[^A-Za-z0-9]+", "_", column)[:60]
            name = key if key == "columns" else f"categories-{number}-{plain}"
            files |= _files(name, frame, plot_embeddings(frame, f"Embeddings of {column}"))
    folder.write(files)
    print(f"Wrote the figures and their numbers to {folder.path}")
    return 0
