"""What a trial is: its model, its code, its cell and its experiment."""

from collections.abc import Collection
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationInfo, model_validator

from ...errors import unknown
from ...losses import LossName
from ..data.specs import DatasetSpec, DataSummary, EntitySummary, SplitSpec
from ..spec import STORED, Spec

FORMAT_VERSION = 2  # of records and experiment files
Protocol = Literal["default", "bagged", "tuned"]
# For each dataset's label and each seed, a digest of the rows on both sides of the split.
SplitDigests = dict[str, dict[int, str]]


class Range(Spec):
    """The values that tuning tries: ``choices``, or ``low`` to ``high`` (integers if both are)."""

    low: int | float | None = None
    high: int | float | None = None
    log: bool = False
    choices: tuple[Any, ...] = ()

    @model_validator(mode="after")
    def _is_usable(self) -> Self:
        has_bounds = self.low is not None and self.high is not None and self.low < self.high
        if not (self.choices or has_bounds):
            raise ValueError("give `choices`, or `low` below `high`")
        if self.log and (self.low is None or self.low <= 0):
            raise ValueError("`log` needs `low` above 0")
        return self


class ModelSpec(Spec):
    """A model, as its YAML file in ``conf/model/`` describes it."""

    name: str
    title: str = ""  # in pages, plots and LaTeX. Neither this nor `look` is inherited
    look: tuple[str, str] | None = None  # its colour and its marker, as matplotlib spells them
    classifier: dict[str, Any] | None = None
    regressor: dict[str, Any] | None = None
    params: dict[str, Any] = {}
    input: Literal["raw", "label_encoded", "one_hot", "native"] = "one_hot"
    scale_target: bool = False
    # For each loss, the regressor's parameters to train on it. LEVEL stands for the quantile.
    losses: dict[LossName, dict[str, Any]] = {}
    search: dict[str, Range] = {}
    bagged: dict[str, Any] = {}  # parameters for a fit that stops on held-out rows
    stopping: str | None = None  # the function that stops it, if its `fit` takes no `X_val`
    bags: bool = False  # it trains a member on each fold of its `cv` by itself
    extra: str | None = None  # the package extra that installs its library
    also_takes: tuple[str, ...] = ()  # parameters that the estimator takes through **kwargs
    dry_run: str | None = None  # the parameter that counts rounds, if only `fit` checks the others
    ours: bool = False  # the model on trial, in any of its forms; the others are rivals
    cost: Annotated[float, Field(gt=0)] = 1.0  # rough seconds for 10,000 rows: orders the trials


class Setup(Spec):
    """A model, resolved for one task: all of its config that can change a result."""

    estimator: dict[str, Any]
    input: dict[str, Any] | None = None
    scale_target: bool = False
    tune: int = 0
    search: dict[str, Range] = {}
    protocol: Protocol = "default"
    time_limit: float | None = None  # processor seconds
    stopping: str | None = None
    bags: bool = False
    stop_on: str | None = None  # a metric that stops and tunes it, in place of its loss
    # An estimator object, which ``estimator`` then only describes. It is never stored.
    pickled: bytes | None = Field(default=None, exclude=True, repr=False)

    @property
    def is_object(self) -> bool:
        """Whether it was given as an estimator object, and not by a YAML file."""
        return "_target_" not in self.estimator

    def with_params(self, params: dict[str, Any]) -> Self:
        return self.model_copy(update={"estimator": self.estimator | params})

    def with_time_limit(self, seconds: float | None) -> Self:
        return self.model_copy(update={"time_limit": seconds})

    @model_validator(mode="after")
    def _has_no_stored_pickle(self, info: ValidationInfo) -> Self:
        if self.pickled and info.context == STORED:  # unpickling it could run any code
            raise ValueError("a record cannot hold a pickle")
        return self


class Code(Spec):
    """The code behind a result."""

    source: str  # a digest of the project's or the user's code that the trial runs
    libraries: dict[str, str]
    device: str = "cpu"  # "cpu" or "cuda", without a number


def protocol_mark(protocol: str) -> str:
    """Return the suffix by which a model's label names its protocol, such as " (bagged)"."""
    if protocol == "default":
        return ""
    return f" ({protocol})"


def label(model: str, protocol: str) -> str:
    """Label a model as its cell is labelled: the protocol stands before any changed settings."""
    words = model.split(" ")
    name_length = 1
    while name_length < len(words) and "=" not in words[name_length]:
        name_length += 1
    name = " ".join(words[:name_length])
    return " ".join([name + protocol_mark(protocol), *words[name_length:]])


def find_label(name: str, labels: Collection[str]) -> str | None:
    """Return the label that a user means: the same one, or else the first that starts so.

    A whole name comes before a part of one, so "mlp" finds "mlp (bagged)" before "mlp_scaled".
    """
    if name in labels:
        return name
    for start in (f"{name} ", name):
        for candidate in labels:
            if candidate.startswith(start):
                return candidate
    return None


class Cell(Spec):
    """One model on one dataset. Each of its seeds is a trial.

    ``dataset`` and ``model`` are labels for reports, and play no part in a trial's key.
    """

    dataset: str
    model: str
    spec: DatasetSpec
    data: DataSummary
    split: SplitSpec
    setup: Setup
    code: Code
    seeds: tuple[int, ...] = ()
    published: tuple[float, float] | None = None  # the mean and std of the paper's accuracy
    swept: dict[str, str] = {}  # the settings that a sweep varied
    cost: float = 1.0
    id: str = ""  # its trials' key, without the seed
    ours: bool = False
    stopping: str | None = None  # the model's, even if this setup has no use for it
    tabarena_table: str | None = None  # TabArena's name, if this is its table on its splits

    @property
    def bare_model(self) -> str:
        """The model's label without its protocol."""
        return self.model.replace(protocol_mark(self.setup.protocol), "")


class Experiment(Spec):
    """A named grid of cells, as one command asked for it."""

    format_version: int = FORMAT_VERSION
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
    splits: SplitDigests = {}
    margin: float = 0.02  # within this share of the best's error, a model is as good
    table_flags: tuple[str, ...] = ()  # the flags that read the table, for suggested commands
    # With entities, the first dataset is the table split at random, and the second by entity.
    entities: EntitySummary | None = None
    blend: tuple[str, ...] | None = None  # the models to blend; empty for all
    reference: str | None = None  # a folder with more trials to report on
    fills_reference: bool = False  # it runs only the trials that the reference lacks

    def of_first_dataset(self) -> Self:
        cells = tuple(cell for cell in self.cells if cell.dataset == self.cells[0].dataset)
        return self.model_copy(update={"cells": cells, "entities": None})

    def check_blend(self) -> None:
        """Refuse a blend that names a model which the experiment does not have."""
        labels: list[str] = []
        for cell in self.cells:
            labels += [cell.bare_model, cell.model]
        for name in self.blend or ():
            if name not in labels:
                raise unknown("model to blend", name, dict.fromkeys(labels))
