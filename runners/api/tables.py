"""A user's labelled table, as ``compare`` and ``fit`` are given it: a dataframe or a file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike, fspath
from pathlib import Path
from typing import Any, Literal, TypedDict

from ...errors import InputError
from ...quoting import flag_words
from ...table.frames import has_names
from ..data import openml
from ..data.labelled import OwnTable, own_frame, read_own
from ..data.own import FRAME
from ..data.specs import DatasetSpec, SplitSpec
from ..files.options import ReadOptions
from ..spec import parse

SplitKind = Literal["random", "stratified", "group", "time"]
_LONGEST_NAME = 80


class FileOptions(TypedDict, total=False):
    """How to read a file or its values. What is not given is worked out from the table."""

    encoding: str | None
    separator: str | None
    decimal: Literal[".", ","] | None
    header: bool | None
    skip_rows: int | None
    sheet: str | None
    member: str | None
    date_order: Literal["dmy", "mdy", "ymd"] | None
    missing: Sequence[str]
    unreadable_as_missing: bool


def read_options(
    file_options: FileOptions,
    *,
    column_types: Mapping[str, str] | None = None,
    keep_case: bool = False,
) -> ReadOptions:
    for name in file_options:
        if name not in FileOptions.__annotations__:
            raise TypeError(f"got an unexpected keyword argument {name!r}")
    values: dict[str, Any] = dict(file_options)
    if isinstance(values.get("missing"), str):
        values["missing"] = [values["missing"]]
    values["types"] = {str(name): kind for name, kind in (column_types or {}).items()}
    values["keep_case"] = keep_case
    return parse(ReadOptions, values, "")


def is_path(source: Any) -> bool:
    return isinstance(source, str | PathLike)


def path_of(source: Any) -> Path | None:
    """Return the file of a table or a model, or None if it was given as an object."""
    if is_path(source):
        return Path(source)
    return None


@dataclass(frozen=True, kw_only=True)
class TableRequest:
    """A table before it is read, with all that the user has said of it."""

    source: Any = field(repr=False)  # a dataframe, or a path as the user gave it
    spec: DatasetSpec
    split: SplitSpec

    @classmethod
    def of(
        cls,
        source: Any,
        target: str,
        *,
        name: str | None,
        task: str | None,
        weight_column: str | None,
        options: ReadOptions,
        split: SplitSpec,
    ) -> "TableRequest":
        if not (is_path(source) or has_names(source)) or not isinstance(target, str | int):
            raise InputError("Give a dataframe that holds the target, and that column's name.")
        if not isinstance(weight_column, str | int | None):
            raise InputError(
                "weight_column must be a column's name. Add the weights to the table as a column, "
                "and pass its name."
            )
        path = FRAME
        default_name = "table"
        if is_path(source):
            source = fspath(source)
            path = str(Path(source).expanduser().resolve())
            default_name = Path(source).stem[:_LONGEST_NAME]
            if source.startswith(openml.DATASET):
                path = source
                default_name = source.replace(":", "-")
        values = {
            "name": name or default_name,
            "path": path,
            "target": target,
            "task": task,
            "weight_column": weight_column,
            "read": options,
        }
        return cls(source=source, spec=parse(DatasetSpec, values, ""), split=split)

    @property
    def has_split(self) -> bool:
        """Whether the user has said how new rows will differ, if only that they will not."""
        return "kind" in self.split.model_fields_set

    def read(self) -> OwnTable:
        finds_entities = not self.has_split
        if is_path(self.source):
            return read_own(self.spec, self.split, finds_entities=finds_entities)
        return own_frame(self.source, self.spec, self.split, finds_entities=finds_entities)

    def flags(self) -> tuple[str, ...]:
        """The words that name this table in a suggested command. A dataframe has none."""
        if not is_path(self.source):
            return ()
        values: dict[str, Any] = {"target": self.spec.target, "task": self.spec.task}
        values |= self.spec.read.model_dump(exclude_defaults=True)
        values["type"] = [f"{name}={kind}" for name, kind in values.pop("types", {}).items()]
        values["weight_column"] = self.spec.weight_column
        if self.has_split:
            values["split"] = self.split.kind
            values["split_column"] = self.split.column

        words = [self.source]
        if self.source.startswith("-"):  # it would be taken for a flag
            words = [f"./{self.source}"]
        for name, value in values.items():
            words += _as_flag(name.replace("_", "-"), value)
        return tuple(words)


def _as_flag(name: str, value: Any) -> list[str]:
    if value is None:
        return []
    if value is True:
        return [f"--{name}"]
    if value is False:
        return [f"--no-{name}"]
    if isinstance(value, list | tuple):
        return [word for item in value for word in _as_flag(name, item)]
    return flag_words(f"--{name}", str(value))


def split_spec(
    kind: str | None, column: str | Sequence[str] | None, *, test_size: float | None = None
) -> SplitSpec:
    values: dict[str, Any] = {"column": column}
    if kind is not None:
        values["kind"] = kind
    if test_size is not None:
        values["test_size"] = test_size
    return parse(SplitSpec, values, "split")
