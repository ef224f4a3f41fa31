"""``explain``: a saved model's embeddings, and what matters to it in a table."""

import re
from argparse import Namespace
from pathlib import Path
from typing import Any

import pandas as pd

from ... import atomic
from ...deploy.predictor import Predictor
from ...inspect.attention import attention_on, plot_attention
from ...inspect.embeddings import plot_embeddings
from ...inspect.importance import importance_on, plot_importance
from ...inspect.plotting import render
from ...table.cells import Cells
from ...table.frames import matching
from ...table.kinds import Category, Number
from ..data.own import opened
from ..files.formats import TableFile
from ..files.writing import spreadsheet_safe
from .flags import read_options
from .predict import named_chunks, told

_ROWS = 2_000


def _sample(predictor: Predictor, file: TableFile) -> tuple[pd.DataFrame, pd.Series | None]:
    """The values of some rows of the first chunk, with their target if the file has one."""
    raw = next(named_chunks(predictor, file)).drop(index=list(file.asides), errors="ignore")
    values, y = predictor.schema.read(raw, file.reading), None
    if name := matching(predictor.target, raw.columns):
        cells = Cells(raw[name], file.reading)
        if predictor.classes is None:
            y = Number.learn(cells).read(cells)[""]
        else:
            classes = {str(label): label for label in predictor.classes}
            y = Category(known=tuple(classes)).read(cells)[""].astype(object).map(classes)
        values, y = (values[y.notna()], y) if y.notna().any() else (values, None)
    values = values.sample(min(len(values), _ROWS), random_state=0)
    return values, None if y is None else y[values.index]


def _write(path: Path, frame: pd.DataFrame, figure: Any) -> None:
    table = spreadsheet_safe(frame.reset_index(names="", allow_duplicates=True))
    atomic.write(path.with_suffix(".csv"), table.to_csv(index=False))
    for kind in ("png", "svg"):
        atomic.write(path.with_suffix(f".{kind}"), render(figure, kind))


def explain(args: Namespace) -> int:
    predictor = Predictor.load(args.model)
    model: Any = predictor.model
    folder = args.out or args.model.with_name(f"{args.model.stem}-explained")
    if args.file:
        with opened(args.file, read_options(args), list(predictor.schema.used)) as file:
            values, y = _sample(predictor, file)
        for line in told(file):
            print(line)
        if model.recipe_.encoder:
            weights = attention_on(model, values)
            _write(folder / "attention", weights, plot_attention(weights))
        if y is None:
            print(f"No permutation importance: that needs the column {predictor.target!r}.")
        else:
            importance = importance_on(model, values, y)
            _write(folder / "importance", importance, plot_importance(importance))
            print(f"Permutation importance on {len(values):,} rows:", importance.head(10), sep="\n")
    for number, (key, frame) in enumerate(model.all_embeddings().items()):
        column = key.removeprefix("categories/")
        if key == "columns" or len(frame) > 2:  # two points say nothing
            plain = re.sub("[^A-Za-z0-9]+", "_", column)[:60]
            name = key if key == "columns" else f"categories-{number}-{plain}"
            _write(folder / name, frame, plot_embeddings(frame, f"Embeddings of {column}"))
    print(f"Wrote the figures and their numbers to {folder}")
    return 0
