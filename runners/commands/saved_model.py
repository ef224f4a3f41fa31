"""``fit``, ``predict``, ``explain`` and ``export``."""

import re
import shlex
import sys
import tempfile
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
from omegaconf import OmegaConf

from ... import atomic
from ...deploy.saving import load_model, save_model
from ...errors import InputError, unknown
from ...estimators import TabTranSELUClassifier, TabTranSELURegressor
from .. import environment
from ..data.own import read_for_training
from ..files.columns import Column, Style
from ..files.formats import TableFile
from ..files.predictions import (
    UnknownCategories,
    model_inputs,
    predictions,
    reading_of,
    write_chunks,
)
from ..files.text import find_column, matching
from .flags import pairs, read_options

_ROWS_TO_EXPLAIN = 2_000


def _require_writable(out: Path, *inputs: Any) -> None:
    """Find out before the work, not after it."""
    if out.is_dir() or any(out.resolve() == Path(path).resolve() for path in inputs):
        raise InputError(f"--out {out} is a folder or one of the inputs. Name another file.")
    out.parent.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=out.parent).close()


def _settings(items: list[str]) -> dict[str, Any]:
    valid = TabTranSELUClassifier().get_params()
    for name in pairs(items, "--set"):
        if name not in valid:
            raise unknown("parameter", name, valid)
    try:
        values: Any = OmegaConf.to_container(OmegaConf.from_dotlist(items))
    except Exception as error:  # from the YAML parser or from OmegaConf's
        raise InputError(f"--set takes values such as 3, 0.1 or [64,32]: {error}") from None
    return values


def fit(args: Namespace) -> int:
    _require_writable(args.out, args.file)
    settings = {"random_state": args.seed, "verbose": sys.stderr.isatty()} | _settings(args.set)
    if type(seed := settings["random_state"]) is not int or not 0 <= seed < 2**32:
        raise InputError(f"The seed must be a whole number from 0 up; got {seed!r}.")
    table = read_for_training(args.file, args.target, args.task, read_options(args))
    dataset = table.dataset
    print(*dataset.notes, sep="\n", flush=True)
    kind: Any = TabTranSELUClassifier if dataset.classes else TabTranSELURegressor
    model = (kind.paper if args.paper else kind)(**settings)
    model.fit(dataset.X, dataset.table[dataset.target])
    model.metadata_ = {"reading": table.reading.model_dump()}
    save_model(model, args.out)
    name = "tabtranselu (as published)" if args.paper else "tabtranselu_plus"
    print(f"Trained {name} for {len(model.history_)} epochs, and saved it as {args.out}")
    if args.mlflow:
        from ..tracking.serving import log_model

        uri = log_model(model, environment.results_folder(), args.out.name)
        print(f"To serve it: mlflow models serve --env-manager local -m {shlex.quote(uri)}")
    return 0


def predict(args: Namespace) -> int:
    _require_writable(args.out, args.file, args.model)
    model, file = load_model(args.model), TableFile(args.file, read_options(args))
    unknown = UnknownCategories(model)

    def chunks() -> Iterator[pd.DataFrame]:
        for raw, X in model_inputs(model, file):
            unknown.add(X)
            result = predictions(model, X)
            if args.id:
                name = find_column(args.id, list(raw.columns), "id column")
                result.insert(0, f"{name}_id" if name in result else name, raw[name])
            yield result

    rows = write_chunks(chunks(), args.out)
    print(*file.notes, *unknown.warnings(), f"Wrote {rows:,} predictions to {args.out}", sep="\n")
    return 0


def export(args: Namespace) -> int:
    from ...deploy.exporting import export_onnx

    out = args.out or args.model.with_suffix(".onnx")
    _require_writable(out, args.model)
    export_onnx(load_model(args.model), out)
    print(f"Wrote {out}. Its inputs are described in docs/estimators.md.")
    return 0


def _rows_to_explain(model: Any, file: TableFile) -> tuple[pd.DataFrame, pd.Series | None]:
    """A sample of the first chunk, with its target if the file has one."""
    raw, X = next(model_inputs(model, file))
    reading, y = reading_of(model), None
    if name := matching(reading.target, raw.columns):
        column, style = Column(raw[name], file.options), Style(reading.decimal, None)
        if hasattr(model, "classes_"):
            classes = {str(label): label for label in model.classes_}
            if column.guess() == "number":
                column = Column(column.convert("number", style), file.options)
            y = column.categories(classes).astype(object).map(classes)
        else:
            y = column.convert("number", style)
        X, y = (X[y.notna()], y) if y.notna().any() else (X, None)
    X = X.sample(min(len(X), _ROWS_TO_EXPLAIN), random_state=0)
    return X, None if y is None else y[X.index]


def explain(args: Namespace) -> int:
    from ... import explaining
    from ...inspect import embeddings
    from ...inspect.plotting import render
    from ..reporting.formats import spreadsheet_safe

    model = load_model(args.model)
    folder = args.out or args.model.with_name(f"{args.model.stem}-explained")

    def write(name: str, frame: pd.DataFrame, figure: Any) -> None:
        table = spreadsheet_safe(frame.reset_index(names="", allow_duplicates=True))
        atomic.write(folder / f"{name}.csv", table.to_csv(index=False))
        for kind in ("png", "svg"):
            atomic.write(folder / f"{name}.{kind}", render(figure, kind))

    if args.file:
        X, y = _rows_to_explain(model, TableFile(args.file, read_options(args)))
        unknown = UnknownCategories(model)
        unknown.add(X)
        for warning in unknown.warnings():
            print(warning)
        weights = explaining.attention(model, X)
        write("attention", weights, explaining.plot_attention(weights))
        if y is None:
            print(f"No permutation importance: that needs the column {reading_of(model).target!r}.")
        else:
            importance = explaining.permutation_importance(model, X, y)
            write("importance", importance, explaining.plot_importance(importance))
            print(f"Permutation importance on {len(X):,} rows:", importance.head(10), sep="\n")
    for number, (key, frame) in enumerate(model.all_embeddings().items()):
        column = key.removeprefix("categories/")
        if key == "columns" or len(frame) > 2:  # two points say nothing
            plain = re.sub("[^A-Za-z0-9]+", "_", column)[:60]
            name = key if key == "columns" else f"categories-{number}-{plain}"
            write(name, frame, embeddings.plot_embeddings(frame, f"Embeddings of {column}"))
    print(f"Wrote the figures and their numbers to {folder}")
    return 0
