"""What a dataset's config says, and how its rows are split."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import Field, StrictInt, ValidationInfo, field_validator, model_validator

from ...errors import shown
from ..files.options import ReadOptions
from ..spec import STORED, Spec

Task = Literal["classification", "regression"]
Share = Annotated[float, Field(gt=0, lt=1)]

_DEFAULT_TEST_SIZE = 0.2
_KEYS_OF_PINNED_TABLES = (
    "files",
    "columns",
    "rows",
    "sort_rows",
    "drop_repeats",
    "least_class_rows",
)


class Source(Spec):
    """One place from which a pinned table can be had. Each kind uses only its own fields.

    Attributes
    ----------
    kind : str
    id : int
        For "openml", the dataset's number.
    urls : tuple of str
        For "url", an address for each of the dataset's files, or that of one archive.
    members : tuple of str
        For "url" and "wheel", the dataset's files inside the archive.
    requirement, sha256 : str
        For "wheel", what pip is asked for, and the checksum that it must have.
    loader : str
        For "sklearn", a function of ``sklearn.datasets``.
    """

    kind: Literal["folder", "cache", "openml", "url", "wheel", "sklearn"]
    id: int | None = None
    urls: tuple[str, ...] = ()
    members: tuple[str, ...] = ()
    requirement: str | None = None
    sha256: str | None = None
    loader: str | None = None


class DataFile(Spec):
    """One of the files that are joined to make a pinned table."""

    name: str
    csv: dict[str, Any] = {}  # arguments of pandas.read_csv
    skip_lines: tuple[int, ...] = ()  # counted from 1


class DatasetSpec(Spec):
    """Either a user's file, which has a ``path``, or a pinned table, which has ``sources``.

    Attributes
    ----------
    name, title, credit : str
        The name for configs and records, the one for reports, and the table's authors.
    target, weight_column : str
    task : "classification" or "regression", optional
        Without it, the target's values decide.
    path : str, optional
    read : ReadOptions
    sources : tuple of Source
        They are tried in turn.
    files : tuple of DataFile
    columns : tuple of str
        The columns' names by position, whatever the source calls them.
    labels : dict
        Other spellings of the classes, each with the class that it means.
    drop : tuple of str
        The columns to leave out.
    sort_rows : bool
        Whether to sort the rows, for a table whose sources have them in different orders.
    fingerprint : str, optional
        A table that has another is refused.
    rows : str, optional
        A file with the numbers of the rows to keep, once the fingerprint has been checked.
    drop_repeats : bool
        Whether to leave out each row that repeats an earlier one.
    least_class_rows : int
        The rows of a smaller class are left out.
    confirmation : bool
        Whether no model is developed on this table. Ratings show such tables apart.
    split : dict
        Defaults for the config's ``split``.
    """

    name: str
    target: str
    task: Task | None = None
    weight_column: str | None = None
    title: str = ""
    credit: str = ""
    path: str | None = None
    read: ReadOptions = ReadOptions()
    sources: tuple[Source, ...] = ()
    files: tuple[DataFile, ...] = ()
    columns: tuple[str, ...] = ()
    labels: dict[str, str] = {}
    drop: tuple[str, ...] = ()
    sort_rows: bool = False
    fingerprint: str | None = None
    rows: str | None = None
    drop_repeats: bool = False
    least_class_rows: int = 0
    confirmation: bool = False
    split: dict[str, Any] = {}

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if bool(self.path) == bool(self.sources):
            raise ValueError("give either `path` (your own file) or `sources`")
        if self.sources and not (self.task and self.fingerprint):
            raise ValueError("a dataset with `sources` needs `task` and `fingerprint`")
        return self

    @model_validator(mode="after")
    def _has_no_idle_keys(self, info: ValidationInfo) -> Self:
        """Refuse a key that would be ignored. A stored spec can no longer be corrected."""
        if info.context == STORED:
            return self
        if self.sources and self.read != ReadOptions(types=self.read.types):
            raise ValueError("with `sources`, `read` may only set `types`; remove its other keys")
        for key in _KEYS_OF_PINNED_TABLES:
            is_set = getattr(self, key) != type(self).model_fields[key].default
            if self.path and is_set:
                raise ValueError(f"`{key}` has no effect on a dataset with `path`; remove it")
        return self


class SplitSpec(Spec):
    """How a dataset's rows are split into training rows and test rows.

    Attributes
    ----------
    kind : str
        "given" uses the splits that come with the dataset, as an OpenML task's do.
    test_size : float
        The share of the rows that are held out.
    column : str or tuple of str, optional
        For "group" and "time", the column that holds each row's group or time. With several
        columns, the rows that agree in all of them are a group.
    folds : int, optional
        For cross-validation: seed s tests fold s % folds of repeat s // folds. In a split by
        time, the folds make a backtest.
    """

    kind: Literal["random", "stratified", "group", "time", "given"] = "random"
    test_size: Share = _DEFAULT_TEST_SIZE
    column: str | tuple[str, ...] | None = None
    folds: Annotated[StrictInt, Field(ge=2, le=100)] | None = None

    @property
    def columns(self) -> tuple[str, ...]:
        if self.column is None:
            return ()
        if isinstance(self.column, str):
            return (self.column,)
        return self.column

    @field_validator("column")
    @classmethod
    def _one_spelling(cls, column: str | tuple[str, ...] | None) -> str | tuple[str, ...] | None:
        """The same columns give the same trials, in whichever order or form they are named."""
        if not isinstance(column, tuple):
            return column
        names = sorted(set(column))
        if len(names) == 1:
            return names[0]
        return tuple(names) or None

    @property
    def draws_single_rows(self) -> bool:
        return self.kind in ("random", "stratified")

    @model_validator(mode="after")
    def _column_fits_kind(self) -> Self:
        needs_column = self.kind in ("group", "time")
        has_column = self.column is not None
        if needs_column != has_column:
            raise ValueError(
                "a split by group or time needs a `column`, and other splits take none"
            )
        if self.kind == "time" and len(self.columns) > 1:
            raise ValueError("a split by time takes one column")
        if self.folds and self.test_size != _DEFAULT_TEST_SIZE:
            raise ValueError("`folds` decides the test size: give only one of the two")
        return self


class EntitySummary(Spec):
    """The entities that were found in a user's table, such as patients with several rows each."""

    columns: tuple[str, ...]  # the rows that agree in all of them are of one entity
    count: int
    noun: str = "entity"

    @property
    def plural(self) -> str:
        if re.search("[^aeiou]y$", self.noun):
            return f"{self.noun[:-1]}ies"
        if re.search("(s|x|ch|sh)$", self.noun):
            return f"{self.noun}es"
        return f"{self.noun}s"

    @property
    def description(self) -> str:
        """Such as "30 patients (by 'patient_id')"."""
        return f"{self.count:,} {self.plural} (by {', '.join(map(shown, self.columns))})"

    @property
    def split(self) -> SplitSpec:
        """The split that keeps each entity's rows on one side."""
        return SplitSpec(kind="group", column=self.columns)


class DataSummary(Spec):
    """What records and reports keep of a dataset."""

    task: Task
    fingerprint: str
    rows: int
    features: int
    classes: tuple[str, ...] = ()
    majority_rate: float | None = None  # the share of the commonest class
    weighted: bool = False  # its rows have weights, which training and scores both use
