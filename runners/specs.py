"""Typed, frozen values for what the configs say. ``DictConfig`` goes no further in than this."""

from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from ..errors import InputError, unknown

Task = Literal["classification", "regression"]
ColumnType = Literal["number", "category", "date", "ignore"]
Share = Annotated[float, Field(gt=0, lt=1)]


class Spec(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        for key in values if isinstance(values, dict) else ():
            if key not in cls.model_fields:
                raise unknown("key", key, cls.model_fields)
        return values


S = TypeVar("S", bound=BaseModel)


def parse(kind: type[S], values: Any, where: str) -> S:
    """Validate config values, naming the first bad key in the error."""
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(part for part in [where, *map(str, first["loc"])] if part)
        got = "" if isinstance(first["input"], dict) else f"; got {first['input']!r}"
        raise InputError(f"{key}: {first['msg'].removeprefix('Value error, ')}{got}") from None


class ReadOptions(Spec):
    """How to read a user's file. None means: work it out from the file."""

    encoding: str | None = None
    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    header: bool | None = None
    skip_rows: Annotated[int, Field(ge=0)] | None = None
    sheet: str | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    missing: tuple[str, ...] = ()
    types: dict[str, ColumnType] = {}


class Source(Spec):
    kind: Literal["folder", "cache", "openml", "url", "wheel", "sklearn"]
    id: int | None = None  # openml
    urls: tuple[str, ...] = ()  # url: one for each file, or one archive
    members: tuple[str, ...] = ()  # url, wheel: the files inside the archive
    requirement: str | None = None  # wheel
    sha256: str | None = None  # wheel
    loader: str | None = None  # sklearn


class DataFile(Spec):
    name: str
    csv: dict[str, Any] = {}  # for pandas.read_csv


class DatasetSpec(Spec):
    """Either a user's file (``path``), or a pinned table with ``sources``."""

    name: str
    target: str
    task: Task | None = None
    title: str = ""
    credit: str = ""
    path: str | None = None
    read: ReadOptions = ReadOptions()
    sources: tuple[Source, ...] = ()
    files: tuple[DataFile, ...] = ()
    columns: tuple[str, ...] = ()  # names by position, whatever the source calls them
    labels: dict[str, str] = {}  # other spellings of the classes
    drop: tuple[str, ...] = ()
    sort_rows: bool = False
    fingerprint: str | None = None
    rows: str | None = None  # a file of row numbers, applied after the fingerprint's check
    split: dict[str, Any] = {}  # defaults for the config's `split`

    @model_validator(mode="after")
    def _has_origin(self) -> Self:
        if bool(self.path) == bool(self.sources):
            raise ValueError("give either `path` (your own file) or `sources`")
        if self.sources and not (self.task and self.fingerprint):
            raise ValueError("a dataset with `sources` needs `task` and `fingerprint`")
        return self


class SplitSpec(Spec):
    kind: Literal["random", "stratified", "group", "time"] = "random"
    test_size: Share = 0.2
    column: str | None = None

    @model_validator(mode="after")
    def _column_fits_kind(self) -> Self:
        if (self.kind in ("group", "time")) != (self.column is not None):
            raise ValueError("`column` goes with kind group or time, and those need it")
        return self


class Range(Spec):
    """One searched parameter: ``choices``, or ``low`` to ``high`` (whole if both are whole)."""

    low: int | float | None = None
    high: int | float | None = None
    log: bool = False
    choices: tuple[Any, ...] = ()

    @model_validator(mode="after")
    def _is_usable(self) -> Self:
        if not self.choices and (self.low is None or self.high is None or self.low >= self.high):
            raise ValueError("give `choices`, or `low` below `high`")
        if self.log and (self.low or 0) <= 0:
            raise ValueError("`log` needs `low` above 0")
        return self


class ModelSpec(Spec):
    name: str
    classifier: dict[str, Any] | None = None
    regressor: dict[str, Any] | None = None
    params: dict[str, Any] = {}
    input: Literal["raw", "label_encoded", "one_hot", "native"] = "one_hot"
    scale_target: bool = False
    search: dict[str, Range] = {}
    extra: str | None = None  # the package extra that installs its library
    also_takes: tuple[str, ...] = ()  # parameters that the estimator takes through **kwargs
    dry_run: str | None = None  # the parameter that counts rounds, if only `fit` checks the others
    cost: Annotated[float, Field(gt=0)] = 1.0  # rough seconds for 10,000 rows: orders the trials


class Setup(Spec):
    """A model, resolved for one task: all of its config that can change a result."""

    estimator: dict[str, Any]
    input: dict[str, Any] | None = None
    scale_target: bool = False
    tune: int = 0
    search: dict[str, Range] = {}


class Code(Spec):
    """The code behind a result."""

    source: str  # a digest of the project's or the user's modules that the model imports
    libraries: dict[str, str]


class DataSummary(Spec):
    task: Task
    fingerprint: str
    rows: int
    features: int
    classes: tuple[str, ...] = ()
    majority_rate: float | None = None


class Cell(Spec):
    """One dataset and one model; with a seed, a trial. ``dataset`` and ``model`` are labels."""

    dataset: str
    model: str
    spec: DatasetSpec
    data: DataSummary
    split: SplitSpec
    setup: Setup
    code: Code
    seeds: tuple[int, ...] = ()
    published: tuple[float, float] | None = None  # accuracy: mean and std
    swept: dict[str, str] = {}  # the settings that a sweep varied
    cost: float = 1.0


class Experiment(Spec):
    """A named grid of cells, as one command asked for it."""

    format_version: int = 1
    name: str
    title: str = ""
    command: str = ""
    metric: str = "accuracy"
    sections: tuple[str, ...] = ()
    against: str | None = None
    config_dir: str | None = None
    cells: tuple[Cell, ...] = ()
    unavailable: dict[str, str] = {}  # dataset -> why
    notes: tuple[str, ...] = ()
    readings: dict[str, tuple[str, ...]] = {}  # dataset -> how its file was read
