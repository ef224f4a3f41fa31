"""Make a dataset of a user's table: find its columns' roles, read its values, and describe it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ...copies import describe_copies, parts_if_aggregated
from ...errors import InputError, shown
from ...quoting import printable
from ...rows import without_unit
from ...table.cells import Cells
from ...table.guessing import guess_kind
from ...table.kinds import Category, Ignored, Kind, Number
from ...table.personal import is_named_as_id, is_private_number
from ...table.reading import Reading
from ...table.schema import Schema
from ...table.target import read_target
from ...table.text import Text
from ...table.values import matches
from .dataset import Dataset, fingerprint
from .entities import entity_warning, find_entities
from .leaks import leak_warnings
from .own import RawTable, find_column, from_file, from_frame, opened
from .specs import DatasetSpec, EntitySummary, SplitSpec, Task
from .splits import groups_of, with_copies_found
from .weights import read_weights

_FEW_IN_A_CLASS = 10
_WIDEST_NAME = 30  # in the list of columns, before it stops lining up


@dataclass(frozen=True, kw_only=True)
class OwnTable:
    """A user's table as a dataset, with all that a predictor needs to read new rows alike."""

    dataset: Dataset
    schema: Schema
    columns: tuple[str, ...]  # all of the table's, in order
    weight_column: str | None
    positions: np.ndarray  # of the dataset's rows, among the table's rows of data
    labels: np.ndarray | None  # the classes, as predictions give them
    entities: "Entities | None" = None  # if they were looked for, and found


@dataclass(frozen=True, kw_only=True)
class Entities:
    """The entities of a table, and that table as a split by entity reads it."""

    summary: EntitySummary
    table: OwnTable
    cells: pd.DataFrame  # their columns, unread, for the dataset's rows

    @property
    def groups(self) -> np.ndarray:
        """Each row's entity, numbered from 0 up."""
        return groups_of(self.table.dataset.table[list(self.summary.columns)])


@dataclass(frozen=True, kw_only=True)
class _Roles:
    """What the user has said of the columns, under the names that the table has for them."""

    target: str
    split_columns: tuple[str, ...]
    weight_column: str | None
    types: dict[str, str]
    unused: dict[str, str]  # the other columns that are no features, and what they are


@dataclass(frozen=True, kw_only=True)
class _Values:
    """A table's values, for all of its rows."""

    schema: Schema
    features: pd.DataFrame
    target: pd.Series
    target_cells: Cells
    target_kind: Kind

    @property
    def task(self) -> Task:
        if isinstance(self.target_kind, Category):
            return "classification"
        return "regression"


def read_own(
    spec: DatasetSpec, split: SplitSpec, *, finds_asides: bool = True, finds_entities: bool = False
) -> OwnTable:
    """The table in the file that ``spec`` names."""
    with opened(str(spec.path), spec.read, [spec.target], finds_asides=finds_asides) as file:
        raw = from_file(file)
    table = _labelled_table(raw, spec, split)
    if finds_entities:
        return _with_entities(table, raw, spec)
    return table


def own_frame(
    frame: Any, spec: DatasetSpec, split: SplitSpec, *, finds_entities: bool = False
) -> OwnTable:
    """The table in a dataframe. Its labels keep their type: the class 1 does not become "1"."""
    raw = from_frame(frame, spec.read)
    table = _labelled_table(raw, spec, split)
    dataset = table.dataset
    if dataset.classes:
        original_labels = raw.cells[dataset.target].to_numpy(object)[table.positions]
        label_of_class = pd.Series(original_labels).groupby(dataset.y).first()
        table = replace(table, labels=label_of_class.infer_objects().to_numpy())
    if finds_entities:
        return _with_entities(table, raw, spec)
    return table


def _with_entities(table: OwnTable, raw: RawTable, spec: DatasetSpec) -> OwnTable:
    """The table with any entities that would flatter a random split, and a warning of them."""
    dataset = table.dataset
    is_aggregated = len(np.unique(table.positions)) < len(table.positions)
    if is_aggregated:  # its rows were divided into cases, and stand for segments
        return table
    names = [name for name in table.schema.columns if name != table.weight_column]
    cells = raw.cells[names].iloc[table.positions]
    summary = find_entities(dataset, table.schema, replace(raw, cells=cells))
    if summary is None:
        return table
    by_entity = _labelled_table(raw, spec, summary.split)
    entities = Entities(
        summary=summary,
        table=replace(by_entity, labels=table.labels),
        cells=cells[list(summary.columns)],
    )
    notes = [*dataset.notes, entity_warning(summary, from_file=raw.reading.from_file)]
    return replace(table, dataset=replace(dataset, notes=notes), entities=entities)


def _labelled_table(raw: RawTable, spec: DatasetSpec, split: SplitSpec) -> OwnTable:
    roles = _find_roles(raw, spec, split)
    values = _read_values(raw, spec, roles)
    table = _joined_columns(raw, values, roles, split)

    is_used = values.target.notna().to_numpy()
    weights = _weights(raw, roles, is_used)
    if weights is not None:
        _check_class_weights(values, weights)
        is_used = weights > 0
        weights = weights[is_used]

    texts = [name for name, kind in values.schema.columns.items() if isinstance(kind, Text)]
    dataset = Dataset(
        table=table[is_used].reset_index(drop=True),
        target=roles.target,
        task=values.task,
        features=list(values.features),
        texts=tuple(texts),
        weights=weights,
    )
    dataset = with_copies_found(dataset, split)

    notes = _describe(raw, values, dataset, roles.weight_column)
    notes += _target_warnings(values, spec)
    split_by_name = split.model_copy(update={"column": roles.split_columns or None})
    notes += leak_warnings(dataset, split_by_name, raw.reading)
    dataset = replace(dataset, notes=notes)
    for given_name, name in zip(split.columns, roles.split_columns, strict=True):
        if given_name != name:  # the split finds it by the user's spelling
            respelled = {given_name: dataset.table[name]}
            dataset = replace(dataset, table=dataset.table.assign(**respelled))

    own_table = OwnTable(
        dataset=dataset,
        schema=values.schema,
        columns=tuple(raw.cells.columns),
        weight_column=roles.weight_column,
        positions=np.flatnonzero(is_used),
        labels=np.array(dataset.classes, object) if dataset.classes else None,
    )
    if split.draws_single_rows:
        own_table = _divided_if_aggregated(own_table)
    _check_fingerprint(spec, own_table.dataset)
    return own_table


def _divided_if_aggregated(table: OwnTable) -> OwnTable:
    """If each row stands for many cases, the table of the parts that a split should draw."""
    dataset = table.dataset
    if dataset.weights is None:
        return table
    parts = parts_if_aggregated(dataset.X, dataset.y, without_unit(dataset.weights))
    if parts is None:
        return table
    note = (
        f"Each row stands for many cases, so the {len(dataset.y):,} rows are divided by their "
        f"weights into {len(parts.positions):,} smaller rows, which are assigned to folds "
        "separately."
    )
    divided = replace(
        dataset,
        table=dataset.table.iloc[parts.positions].reset_index(drop=True),
        weights=without_unit(parts.weights),
        notes=[*dataset.notes, note],
    )
    return replace(table, dataset=divided, positions=table.positions[parts.positions])


def _find_roles(raw: RawTable, spec: DatasetSpec, split: SplitSpec) -> _Roles:
    names = list(raw.cells.columns)
    target = find_column(spec.target, names, "target column")
    split_columns = tuple(find_column(name, names, "split column") for name in split.columns)
    weight_column = None
    if spec.weight_column:
        weight_column = find_column(spec.weight_column, names, "weight column")
    types: dict[str, str] = {
        find_column(name, names): kind for name, kind in spec.read.types.items()
    }
    for name in spec.drop:
        types[find_column(name, names, "column to drop")] = Ignored.name

    if target in (*split_columns, weight_column, *types):
        raise InputError(
            f"{shown(target)} is the target, so it cannot be split by, weighted by, dropped or "
            "given a --type. Set its kind with --task."
        )
    if len(names) == 1:
        raise InputError(f"The file has only the column {shown(target)}. Check --separator.")

    unused = {
        name: reason
        for name, reason in raw.not_features.items()
        if name in names and name != target and name not in types
    }
    if weight_column and weight_column not in types:
        unused[weight_column] = "the weights"
    for name in split_columns:
        # Of several columns, such as age and sex, a new group can have values that are known.
        if split.kind == "group" and (len(split_columns) == 1 or is_named_as_id(name)):
            unused[name] = "the groups"
        elif split.kind == "time" and _is_ordered_by_id(raw, name, types):
            unused[name] = "ids that order the rows"  # as a feature, they would be hashed
    return _Roles(
        target=target,
        split_columns=split_columns,
        weight_column=weight_column,
        types=types,
        unused=unused,
    )


def _is_ordered_by_id(raw: RawTable, time_column: str, types: dict[str, str]) -> bool:
    if time_column in types:
        return False
    return is_private_number(Cells(raw.cells[time_column], raw.reading))


def _read_values(raw: RawTable, spec: DatasetSpec, roles: _Roles) -> _Values:
    reading = raw.reading
    target_column = raw.cells[roles.target]
    if spec.labels:
        target_column = target_column.astype(object).replace(spec.labels)
    target_cells = Cells(target_column, reading)
    if spec.task == "regression" or guess_kind(target_cells) is Number:
        # The target may be the only column that shows the decimal mark.
        reading.table_clues["decimal"] |= Number.clues(target_cells)["decimal"]

    is_classification = None  # let the target show it
    if spec.task:
        is_classification = spec.task == "classification"
    reading.types = roles.types | dict.fromkeys(roles.unused, Ignored.name)
    with reading.collecting_faults():
        schema, features = Schema.learn(raw.cells.drop(columns=roles.target), reading)
        target, target_kind = read_target(target_cells, classify=is_classification)

    explained = {name: Ignored(reason=reason) for name, reason in roles.unused.items()}
    return _Values(
        schema=replace(schema, columns=schema.columns | explained),
        features=features,
        target=target,
        target_cells=target_cells,
        target_kind=target_kind,
    )


def _joined_columns(
    raw: RawTable, values: _Values, roles: _Roles, split: SplitSpec
) -> pd.DataFrame:
    """The features, the target and the split's columns, in the table's order."""
    columns = {**values.features, roles.target: values.target}
    for name in roles.split_columns:
        if name not in columns:
            columns[name] = _read_split_column(
                raw.cells[name],
                raw.reading,
                kind=roles.types.get(name),
                by_group=split.kind == "group",
            )
    original_names = [name for name in raw.cells.columns if name in columns]
    derived_names = [name for name in columns if name not in raw.cells.columns]
    return pd.DataFrame({name: columns[name] for name in original_names + derived_names})


def _read_split_column(
    column: pd.Series, reading: Reading, *, kind: str | None, by_group: bool
) -> pd.Series:
    """Read groups or times that are no feature, as an identifier is not."""
    cells = Cells(column, reading)
    if kind in (None, "ignore", "identifier", "private"):
        kind = guess_kind(cells).name
        if by_group and _must_stay_text(cells, kind):
            kind = Category.name
    if kind == Text.name:
        kind = Category.name
    _, values = Schema.learn(column.to_frame(), replace(reading, types={cells.name: str(kind)}))
    return values[cells.name]


def _must_stay_text(ids: Cells, guessed_kind: str) -> bool:
    """As numbers, long ids would merge, and a stray id such as "x7" would be refused."""
    if ids.loses_digits:
        return True
    if guessed_kind != Number.name or ids.numeric:
        return False
    return not matches(ids.candidates, r"-?[\d.,]+").all()


def _weights(raw: RawTable, roles: _Roles, has_target: np.ndarray) -> np.ndarray | None:
    """Each row's weight, which is 0 without a target. None if the table has no weights."""
    labelled_cells = raw.cells[has_target]
    weights = np.zeros(len(raw.cells))
    if roles.weight_column:
        weights[has_target] = read_weights(labelled_cells[roles.weight_column], raw.reading)
    elif raw.weights is not None:
        weights[has_target] = raw.weights[labelled_cells.index]
    else:
        return None
    if not weights.any():
        raise InputError("Every row with a target has the weight 0, so none is left to learn from.")
    return weights


def _check_class_weights(values: _Values, weights: np.ndarray) -> None:
    if values.task == "regression":
        return
    weighted_classes = set(values.target[weights > 0])
    for label in values.target.dropna().unique():
        if label not in weighted_classes:
            raise InputError(
                f"The class {shown(label)} has only rows of weight 0. Remove those rows."
            )


def _describe(
    raw: RawTable, values: _Values, dataset: Dataset, weight_column: str | None
) -> list[str]:
    """How each column was read, which rows were left out, and what was in doubt."""
    task_option = "task="
    type_option = "column_types="
    if raw.reading.from_file:
        task_option = "--task"
        type_option = "--type COLUMN=TYPE"
    descriptions = values.schema.describe(values.features)
    target_description = values.target_kind.describe(values.target)
    descriptions[dataset.target] = (
        f"the target, for {dataset.task} (to change that, use {task_option}): {target_description}"
    )

    names = list(raw.cells.columns)
    width = min(max(map(len, names)), _WIDEST_NAME)
    notes = [f"Read {len(raw.cells):,} rows and {len(names)} columns.", *raw.notes]
    for name in names:
        line = f"  {printable(name[:60]):<{width}}  {descriptions[name]}"
        if name not in dataset.table and name != weight_column:
            line += f" (to change that, use {type_option})"
        notes.append(line)

    unlabelled_count = values.target.isna().sum()
    if unlabelled_count:
        notes.append(f"Left out {unlabelled_count:,} rows without a target.")
    weightless_count = len(raw.cells) - unlabelled_count - len(dataset.table)
    if weightless_count:
        notes.append(f"Left out {weightless_count:,} rows of weight 0.")
    if dataset.weights is not None:
        notes.append("The rows have weights, which training and scores both use.")
    if dataset.copies is not None:
        notes.append(describe_copies(dataset.copies))
    notes += [f"Warning: {warning}" for warning in raw.reading.warnings()]
    return notes


def _target_warnings(values: _Values, spec: DatasetSpec) -> list[str]:
    if values.task == "regression":
        return []
    warnings = []
    class_sizes = values.target.value_counts()
    if class_sizes.min() < _FEW_IN_A_CLASS:
        warnings.append(
            f"Warning: The class {shown(class_sizes.idxmin())} has only {class_sizes.min()} of the "
            "rows, too few to learn or to score it well. Add rows, or merge rare classes."
        )
    cells = values.target_cells
    is_guessed_from_frame = not (spec.task or cells.declared or cells.reading.from_file)
    class_count = values.target.nunique()
    if is_guessed_from_frame and class_count > 2 and Number.recognises(cells):
        warnings.append(
            f"Warning: The target {shown(cells.name)} has {class_count} different numbers, so the "
            'task is classification. If they are amounts or counts, pass task="regression".'
        )
    return warnings


def _check_fingerprint(spec: DatasetSpec, dataset: Dataset) -> None:
    """A config may pin the fingerprint that reports print, or that of the bare table."""
    if not spec.fingerprint:
        return
    if spec.fingerprint in (dataset.summary.fingerprint, fingerprint(dataset.table)):
        return
    raise InputError(
        f"{spec.path} has the fingerprint {dataset.summary.fingerprint}, not the pinned "
        f"{spec.fingerprint}. If the file or the way it is read was meant to change, put the new "
        "one in the config."
    )
