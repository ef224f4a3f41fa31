"""What a report calls each model, dataset and metric; and each model's colour and marker."""

import functools
import re
import zlib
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
_LABEL = re.compile(r"(?s)([\w.-]+)( \[reference\])?( \((?:bagged|tuned)\))?( \S+=.*| \(older.*)?")


def metric_name(metric: str) -> str:
    if metric in metrics.names():
        return metrics.get(metric).title
    return metric.replace("_", " ")


@functools.cache
def _own_keys(name: str, config_dir: str | None) -> dict[str, Any]:
    """A model's own YAML, without what it inherits: a variant must not pass for its parent."""
    for folder in (CONF, Path(config_dir or CONF)):
        if (path := folder / "model" / f"{name}.yaml").is_file():
            return yaml.safe_load(path.read_bytes()) or {}
    return {}


class Names:
    """The terminal, Markdown and CSV have the names that commands take; the rest are readable."""

    def __init__(self, experiment: Experiment, readable: bool) -> None:
        self.readable, self._config_dir = readable, experiment.config_dir
        specs = {cell.dataset: cell.spec for cell in experiment.cells}
        titles = {
            label: spec.title + label.removeprefix(spec.name)
            for label, spec in specs.items()
            if spec.title and label.startswith(spec.name)
        }
        self._datasets = {k: v for k, v in titles.items() if list(titles.values()).count(v) == 1}
        self._variants: dict[str, int] = {}

    def model(self, label: str) -> str:
        found = _LABEL.fullmatch(label) if self.readable else None
        title = found and _own_keys(found[1], self._config_dir).get("title")
        return f"{title}{label[found.end(1) :]}" if found and title else label

    def dataset(self, label: str) -> str:
        return self._datasets.get(label, label) if self.readable else label

    def metric(self, metric: str) -> str:
        return metric_name(metric) if self.readable else metric

    def look(self, label: str) -> dict[str, Any]:
        """The same in every plot; with a ``look``, in every report. Bags have a black edge."""
        found = _LABEL.fullmatch(label)
        own = _own_keys(found[1], self._config_dir).get("look") if found and not found[4] else None
        if not (own and is_color_like(own[0]) and own[1] in MarkerStyle.markers):
            place = self._variants.get(label, zlib.crc32(label.encode()) % 10)
            while label not in self._variants and place in self._variants.values():
                place += 1
            self._variants[label] = place
            own = colormaps["tab10"](place % 10), _MARKERS[place % len(_MARKERS)]
        ring = {"markeredgecolor": "black"} if found and found[3] else {}
        return {"color": own[0], "marker": own[1], **ring}
