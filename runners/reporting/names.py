"""What a report calls each model, dataset and metric; and each model's colour and marker."""

import functools
import re
import zlib
from collections import Counter
from pathlib import Path
from typing import Any

import yaml
from matplotlib import colormaps
from matplotlib.colors import is_color_like
from matplotlib.markers import MarkerStyle

from ... import metrics
from ..environment import CONF
from ..records.specs import Experiment

_MARKERS = "osD^vPXph"
_COLOURS = colormaps["tab10"]
# A model's label, such as "catboost (bagged) depth=4". One that a user has made up may not match.
_LABEL = re.compile(
    r"(?P<config>[\w.-]+)"
    r"( \[reference\])?"
    r"(?P<protocol> \((bagged|tuned)\))?"
    r"(?P<changes> \S+=.*| \(older.*)?",
    re.DOTALL,
)
_TRIES = re.compile(r" tune=([2-9]|\d\d+)(?!\S)")


def metric_name(metric: str) -> str:
    """The title of a metric in the registry, or any other score's name with spaces."""
    if metrics.find(metric):
        return metrics.get(metric).title
    return metric.replace("_", " ")


@functools.cache
def _model_yaml(name: str, config_dir: str | Path | None) -> dict[str, Any]:
    """Read a model's YAML without what it inherits, so that a variant has no parent's title."""
    for folder in (CONF, Path(config_dir or CONF)):
        path = folder / "model" / f"{name}.yaml"
        if path.is_file():
            return yaml.safe_load(path.read_bytes()) or {}
    return {}


def model_title(name: str, config_dir: str | Path | None) -> str:
    """The title in a model's YAML, or its name if it has none."""
    return _model_yaml(name, config_dir).get("title") or name


def _dataset_titles(experiment: Experiment) -> dict[str, str]:
    """By label, the title of each dataset that has one which no other shares."""
    titles = {}
    for cell in experiment.cells:
        if cell.spec.title and cell.dataset.startswith(cell.spec.name):
            titles[cell.dataset] = cell.spec.title + cell.dataset.removeprefix(cell.spec.name)
    uses = Counter(titles.values())
    return {label: title for label, title in titles.items() if uses[title] == 1}


class Names:
    """Turns labels into names.

    The page, the plots and LaTeX have ``readable`` names. The terminal, Markdown and CSV have the
    names that commands take.
    """

    def __init__(self, experiment: Experiment, *, readable: bool) -> None:
        self.readable = readable
        self._config_dir = experiment.config_dir
        self._dataset_titles = _dataset_titles(experiment)
        self._style_numbers: dict[str, int] = {}  # of the models that have no look of their own

    def model(self, label: str) -> str:
        parts = _LABEL.fullmatch(label)
        if not self.readable or parts is None:
            return label
        title = model_title(parts["config"], self._config_dir)
        return title + _TRIES.sub(r" (\1 tries)", label.removeprefix(parts["config"]))

    def dataset(self, label: str) -> str:
        if not self.readable:
            return label
        return self._dataset_titles.get(label, label)

    def metric(self, metric: str) -> str:
        if not self.readable:
            return metric
        return metric_name(metric)

    def score_on(self, dataset: str, metric: str) -> str:
        separator = ": " if self.readable else " "
        return self.dataset(dataset) + separator + self.metric(metric)

    def look(self, label: str) -> dict[str, Any]:
        """A model's colour and marker, as matplotlib's arguments. A bag's has a black edge.

        They are the same in every plot. If its YAML gives a ``look``, they are in every report.
        """
        look = self._configured_look(label) or self._assigned_look(label)
        parts = _LABEL.fullmatch(label)
        if parts is not None and parts["protocol"]:
            look["markeredgecolor"] = "black"
        return look

    def _configured_look(self, label: str) -> dict[str, Any] | None:
        parts = _LABEL.fullmatch(label)
        if parts is None or parts["changes"]:
            return None
        configured = _model_yaml(parts["config"], self._config_dir).get("look")
        if not configured:
            return None
        colour, marker = configured
        if not is_color_like(colour) or marker not in MarkerStyle.markers:
            return None
        return {"color": colour, "marker": marker}

    def _assigned_look(self, label: str) -> dict[str, Any]:
        """Pick a style by a hash of the label, or the next one that no other model has."""
        if label not in self._style_numbers:
            number = zlib.crc32(label.encode()) % _COLOURS.N
            while number in self._style_numbers.values():
                number += 1
            self._style_numbers[label] = number
        number = self._style_numbers[label]
        return {"color": _COLOURS(number % _COLOURS.N), "marker": _MARKERS[number % len(_MARKERS)]}
