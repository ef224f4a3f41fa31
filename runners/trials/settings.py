"""What a run asks for, as typed values: its settings, and a request for each cell."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, Self

from pydantic import Field, StrictInt, field_validator

from ... import metrics
from ..data.specs import DatasetSpec, EntitySummary, SplitSpec
from ..environment import conf_file
from ..records.specs import ModelSpec, Protocol
from ..records.store import RESERVED
from ..spec import Spec, parse
from .models import Budget

# The budget of protocol=tuned, unless one is given.
TUNED_TRIES = 100
TUNED_SECONDS = 120.0
_MOST_SEEDS = 10**6
_LONGEST_NAME = 100

Count = Annotated[StrictInt, Field(ge=1)]
Section = Literal["claims", "units", "embeddings", "ranking", "ratings", "changes", "agreement"]


class Entry(Spec):
    """An item of an experiment's ``models``: a model, perhaps changed or on part of the grid."""

    model: str
    name: str | None = None
    params: dict[str, Any] = {}
    protocol: Protocol | None = None
    tune: Annotated[int, Field(ge=0)] | None = None
    datasets: tuple[str, ...] | None = None
    max_seeds: Annotated[int, Field(ge=1)] | None = None


class Note(Spec):
    """An item of an experiment's ``notes``: a paragraph for the report, perhaps on some cells."""

    text: str
    models: tuple[str, ...] | None = None
    datasets: tuple[str, ...] | None = None

    def is_about(self, *, model: str, dataset: str) -> bool:
        has_model = self.models is None or model in self.models
        has_dataset = self.datasets is None or dataset in self.datasets
        return has_model and has_dataset


class Settings(Spec):
    """The keys of conf/config.yaml, which explains them and holds their defaults."""

    name: str
    title: str
    seeds: tuple[int, ...]
    split: SplitSpec
    fewer_seeds: dict[int, Count] | None
    protocol: Protocol
    tune: Annotated[StrictInt, Field(ge=0)]
    margin: Annotated[float, Field(gt=0, lt=1)]
    blend: bool | tuple[str, ...]
    metric: str
    stop_on: str | None
    rivals_stop_on: str | None
    against: str | None
    workers: Count | None
    time_limit: Annotated[float, Field(gt=0)] | None
    device: Annotated[str, Field(pattern=r"^(cpu|auto|cuda(:\d+)?)$")]
    mlflow: bool
    datasets: tuple[str, ...] | None
    models: tuple[Entry, ...] | None
    sections: tuple[Section, ...]
    notes: tuple[Note, ...]
    reference: str | None
    fill_reference: bool
    table_flags: tuple[str, ...] = ()  # of a user's file, for the commands that a report suggests
    entities: EntitySummary | None = None  # that were found in it

    @classmethod
    def with_defaults(cls, *, split: SplitSpec, **values: Any) -> Self:
        """Check these values, and take the others from conf/config.yaml."""
        config = conf_file("config")
        defaults = {name: value for name, value in config.items() if name in cls.model_fields}
        return parse(cls, defaults | values | {"split": split}, "")

    @property
    def budget(self) -> Budget:
        return Budget(
            protocol=self.protocol, tune=self.tune, time_limit=self.time_limit, stop_on=self.stop_on
        )

    def for_entry(self, entry: Entry) -> Self:
        """With the entry's protocol, tries and seeds."""
        protocol = entry.protocol or self.protocol
        if entry.tune is not None:
            tune = entry.tune
        elif protocol == self.protocol:
            tune = self.tune
        else:
            tune = 0
        changes = {"protocol": protocol, "tune": tune, "seeds": self.seeds[: entry.max_seeds]}
        return self.model_copy(update=changes).with_tuning_budget()

    def with_tuning_budget(self) -> Self:
        """To tune a bag is the protocol ``tuned``, which always has tries and a time limit."""
        if self.protocol == "default" or (self.protocol == "bagged" and not self.tune):
            return self
        changes = {
            "protocol": "tuned",
            "tune": self.tune or TUNED_TRIES,
            "time_limit": self.time_limit or TUNED_SECONDS,
        }
        return self.model_copy(update=changes)

    @field_validator("seeds", mode="before")
    @classmethod
    def _listed_seeds(cls, seeds: Any) -> tuple[int, ...]:
        if type(seeds) is int:
            seeds = range(min(seeds, _MOST_SEEDS))
        is_list = isinstance(seeds, list | tuple | range) and len(seeds) > 0
        if not (is_list and all(type(seed) is int and 0 <= seed < 2**31 for seed in seeds)):
            raise ValueError("give a count from 1 up, or a list of whole numbers from 0 up")
        return tuple(sorted(set(seeds)))

    @field_validator("models", mode="before")
    @classmethod
    def _names_as_entries(cls, models: Any) -> Any:
        if not isinstance(models, list):
            return models
        return [{"model": model} if isinstance(model, str) else model for model in models]

    @field_validator("notes", mode="before")
    @classmethod
    def _texts_as_notes(cls, notes: Any) -> Any:
        if not isinstance(notes, list | tuple):
            return notes
        return [note if isinstance(note, dict | Note) else {"text": note} for note in notes]

    @field_validator("metric")
    @classmethod
    def _known_metric(cls, metric: str) -> str:
        _check_metric(metric)
        return metric

    @field_validator("stop_on", "rivals_stop_on")
    @classmethod
    def _known_stopping_metric(cls, metric: str | None) -> str | None:
        if metric is not None:
            _check_metric(metric)
        return metric

    @field_validator("name")
    @classmethod
    def _folder_name(cls, name: str) -> str:
        is_plain = 0 < len(name) <= _LONGEST_NAME and not name.startswith(".") and "/" not in name
        if name in RESERVED or not is_plain:
            raise ValueError(f"give a plain folder name other than {', '.join(RESERVED)}")
        return name


def _check_metric(name: str) -> None:
    if name != "error" and not metrics.find(name):
        raise ValueError(f"choose from {', '.join(metrics.choices())}, error")


@dataclass(frozen=True, kw_only=True)
class Request:
    """A cell as it is asked for, before any data is read."""

    dataset: DatasetSpec
    model: ModelSpec
    settings: Settings
    dataset_label: str
    model_label: str
    as_published: bool = False  # the model's and the dataset's configs are unchanged
    swept: dict[str, str] = field(default_factory=dict)  # the settings that a sweep varies


def label(name: str, changes: dict[str, str]) -> str:
    """How a table's row names a changed model or dataset: ``xgboost max_depth=2``."""
    return " ".join([name, *(f"{key}={value}" for key, value in changes.items())])


def name_in(model_label: str) -> str:
    """The model's name, without its protocol and its changes."""
    return model_label.partition(" ")[0]
