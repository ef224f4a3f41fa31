"""``explain``: a saved model's embeddings, and what matters to it in a table."""

import re
from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ... import atomic
from ...deploy.predictor import Predictor
from ...deploy.saving import Model
from ...errors import InputError
from ...inspect.attention import attention_on, plot_attention
from ...inspect.embeddings import plot_embeddings
from ...inspect.importance import importance_on, plot_importance
from ...inspect.learning import learning_curve, plot_learning_curve
from ...inspect.plotting import render
from ...table.cells import Cells
from ...table.frames import matching
from ...table.target import read_known
from ..data.own import opened
from ..files.formats import TableFile
from ..files.writing import spreadsheet_safe
from .flags import read_options
from .predict import named_chunks, told

_ROWS = 2_000


def _sample(predictor: Predictor, file: TableFile) -> tuple[pd.DataFrame, np.ndarray | None]:
    """The values of some rows of the first chunk, with their target if the file has one."""
    raw = next(named_chunks(predictor, file)).drop(index=list(file.asides), errors="ignore")
    values, y = predictor.schema.read(raw, file.reading), None
    if name := matching(predictor.target, raw.columns):
        y = pd.Series(read_known(Cells(raw[name], file.reading), predictor.classes), raw.index)
        values, y = (values[y.notna()], y) if y.notna().any() else (values, None)
    values = values.sample(min(len(values), _ROWS), random_state=0)
    return values, None if y is None else y[values.index].to_numpy()


def _write(path: Path, frame: pd.DataFrame, figure: Any) -> None:
    table = spreadsheet_safe(frame.reset_index(names="", allow_duplicates=True))
    atomic.write(path.with_suffix(".csv"), table.to_csv(index=False))
    for kind in ("png", "svg"):
        atomic.write(path.with_suffix(f".{kind}"), render(figure, kind))


def explain(args: Namespace) -> int:
    predictor = Predictor.load(args.model)
    predictor = replace(predictor, target=args.target or predictor.target)
    model: Any = predictor.model
    if not ((ours := isinstance(model, Model)) or args.file):
        raise InputError(f"{predictor.name} has no embeddings. Name a file of labelled rows too.")
    folder = args.out or args.model.with_name(f"{args.model.stem}-explained")
    if args.file:
        with opened(args.file, read_options(args), list(predictor.schema.used)) as file:
            values, y = _sample(predictor, file)
        for line in told(file):
            print(line)
        if ours and model.recipe_.encoder:
            weights = attention_on(model, values)
            _write(folder / "attention", weights, plot_attention(weights))
        if y is None:
            lack = f"No permutation importance: that needs the column {predictor.target!r}."
            if not ours:
                raise InputError(f"{lack} For unlabelled rows, use predict --reasons 3.")
            print(lack)
        else:
            importance = importance_on(model, values, y, predictor.classes is not None)
            _write(folder / "importance", importance, plot_importance(importance))
            print(f"Permutation importance on {len(values):,} rows:", importance.head(10), sep="\n")
    if getattr(model, "history_", None):
        _write(folder / "learning", learning_curve(model), plot_learning_curve(model))
    for number, (key, frame) in enumerate(model.all_embeddings().items() if ours else ()):
        column = key.removeprefix("categories/")
        if key == "columns" or len(frame) > 2:  # two points say nothing
            plain = re.sub("[^A-Za-z0-9]+", "_", column)[:60]
            name = key if key == "columns" else f"categories-{number}-{plain}"
            _write(folder / name, frame, plot_embeddings(frame, f"Embeddings of {column}"))
    print(f"Wrote the figures and their numbers to {folder}")
    return 0
