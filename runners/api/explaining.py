"""``explain``: a saved model's embeddings, and what matters to it in a table."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ... import output
from ...deploy.predictor import Predictor
from ...deploy.saving import Model
from ...errors import InputError, shown
from ...inspect.attention import attention_on, plot_attention
from ...inspect.embeddings import plot_embeddings
from ...inspect.importance import importance_on, plot_importance
from ...inspect.learning import learning_curve, plot_learning_curve
from ...inspect.plotting import render
from ...rows import Rows
from ...table import asides
from ...table.cells import Cells
from ...table.frames import matching
from ...table.private import is_pseudonym
from ...table.target import read_known
from ..data.new_rows import named_chunks, opened_for, remarks
from ..data.weights import read_weights
from ..files.formats import TableFile
from ..files.options import ReadOptions
from ..files.writing import spreadsheet_safe

_SAMPLE_ROWS = 2_000
_COLUMN_LETTERS_IN_FILE_NAME = 60

Files = dict[str, output.Content]


@dataclass(frozen=True, kw_only=True)
class Explanation:
    """What a table has shown about a model. The importance needs the table to have the target."""

    remarks: list[str]
    row_count: int = 0
    attention: pd.DataFrame | None = None
    importance: pd.DataFrame | None = None


def explain_model(
    model_file: Path,
    table: str | None = None,
    *,
    folder: output.Folder,
    options: ReadOptions,
    target: str | None = None,
) -> Explanation:
    """Write each figure that can be drawn of a saved model, with its numbers."""
    predictor = Predictor.load(model_file)
    if target:
        predictor = replace(predictor, target=target)
    model: Any = predictor.model
    if table:
        explanation = _explain_on_table(predictor, table, options)
    elif isinstance(model, Model):
        explanation = Explanation(remarks=[])
    else:
        raise InputError(
            f"{predictor.name} has no embeddings to plot. Name a file of labelled rows too, to get "
            "its permutation importance."
        )

    files: Files = {}
    attention = explanation.attention
    if attention is not None:
        files |= _figure_files("attention", attention, plot_attention(attention))
    importance = explanation.importance
    if importance is not None:
        files |= _figure_files("importance", importance, plot_importance(importance))
    if getattr(model, "history_", None):
        files |= _figure_files("learning", learning_curve(model), plot_learning_curve(model))
    if isinstance(model, Model):
        files |= _embedding_files(model)
    folder.write(files)
    return explanation


def _explain_on_table(predictor: Predictor, table: str, options: ReadOptions) -> Explanation:
    with opened_for(predictor, table, options) as file:
        rows = _sampled_rows(predictor, file)
        values = predictor.schema.read(rows, file.reading)
        targets = _targets(predictor, rows, file)
    lines = remarks(file)
    is_labelled = targets.notna()
    if is_labelled.any():
        rows = rows[is_labelled]
        values = values[is_labelled]

    model: Any = predictor.model
    attention = None
    if isinstance(model, Model) and model.recipe_.encoder:
        attention = attention_on(model, values)

    importance = None
    no_target = f"No permutation importance: that needs the column {predictor.target!r}."
    if is_labelled.any():
        weights = _weights(predictor, rows, file)
        if weights is not None:
            lines.append(f"The importance is weighted by {shown(predictor.weight_column)}.")
        labelled = Rows(features=values, target=targets[is_labelled].to_numpy(), weights=weights)
        importance = importance_on(model, labelled, metric=predictor.loss_metric)
    elif isinstance(model, Model):
        lines.append(no_target)
    else:
        raise InputError(f"{no_target} For unlabelled rows, use predict --reasons 3.")
    return Explanation(
        remarks=lines, row_count=len(values), attention=attention, importance=importance
    )


def _sampled_rows(predictor: Predictor, file: TableFile) -> pd.DataFrame:
    """Draw random rows from the whole file. Labelled rows are preferred.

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
            new_priorities = pd.Series(generator.rand(len(rows)), index=rows.index)
            is_labelled = _targets(predictor, rows, file).notna()
            new_priorities[is_labelled] += 1
            priorities = pd.concat([priorities, new_priorities]).nlargest(_SAMPLE_ROWS)
            sample = pd.concat([sample, rows]).loc[priorities.index]
        if file.reading.is_revised:  # under the final conventions there may be no faults
            file.reading.faults.clear()
    if sample is None:
        raise InputError(f"{file.path} has no rows of data.")
    file.reading.start_again()
    file.notes += asides.sentences(file.asides, str(chunk.index.name), asides.LEFT_OUT)
    return sample.sort_index().rename_axis(chunk.index.name)


def _targets(predictor: Predictor, rows: pd.DataFrame, file: TableFile) -> pd.Series:
    """Return each row's target. All are missing if the file has no such column."""
    name = matching(predictor.target, rows.columns)
    if name is None:
        return pd.Series(np.nan, index=rows.index)
    cells = Cells(rows[name], file.reading)
    return pd.Series(read_known(cells, predictor.classes), index=rows.index)


def _weights(predictor: Predictor, rows: pd.DataFrame, file: TableFile) -> np.ndarray | None:
    """Return each row's weight, if the model was trained with weights and the file has them."""
    if predictor.weight_column is None:
        return None
    name = matching(predictor.weight_column, rows.columns)
    if name is None:
        return None
    return read_weights(rows[name], file.reading)


def _embedding_files(model: Model) -> Files:
    """Draw the embeddings of the columns, and those of each column's categories."""
    files: Files = {}
    for number, (key, embeddings) in enumerate(model.all_embeddings().items()):
        column = key.removeprefix("categories/")
        if key == "columns":
            name = key
        elif len(embeddings) <= 2 or any(map(is_pseudonym, embeddings.index)):
            continue  # two points show nothing, and neither do hashes
        else:
            plain_column = re.sub("[^A-Za-z0-9]+", "_", column)[:_COLUMN_LETTERS_IN_FILE_NAME]
            name = f"categories-{number}-{plain_column}"
        figure = plot_embeddings(embeddings, f"Embeddings of {column}")
        files |= _figure_files(name, embeddings, figure)
    return files


def _figure_files(name: str, numbers: pd.DataFrame, figure: Any) -> Files:
    table = spreadsheet_safe(numbers.reset_index(names="", allow_duplicates=True))
    return {
        f"{name}.csv": table.to_csv(index=False),
        f"{name}.png": render(figure, "png"),
        f"{name}.svg": render(figure, "svg"),
    }
