"""Figures 2 and 3, and numbers for what they claim, from the embeddings in the records."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ...inspect.embeddings import nearest, plot_embeddings, project
from ..analysis.cells import CellResult
from ..analysis.statistics import Estimate, corrected
from ..records.store import Record, Store

Label = tuple[str, str]  # a cell's dataset and model
Cells = dict[Label, CellResult]

# Adult's education levels, in the order of their `education-num`.
EDUCATION = (
    "Preschool",
    "1st-4th",
    "5th-6th",
    "7th-8th",
    "9th",
    "10th",
    "11th",
    "12th",
    "HS-grad",
    "Some-college",
    "Assoc-voc",
    "Assoc-acdm",
    "Bachelors",
    "Masters",
    "Prof-school",
    "Doctorate",
)
# The two measures, as reports name them, and the claim that each one tests.
ORDER = (
    "absolute rank correlation between the level of education (education-num) and the first "
    "principal component of education's embeddings"
)
NEARNESS = (
    "rank of education-num among the 13 other columns (1 if its embedding is the nearest to "
    "education's)"
)
CLAIMS = {"The embeddings are ordered": ORDER, "education lies near education-num": NEARNESS}
RULE = (
    "A claim about the embeddings is supported if the trained model clearly beats an untrained "
    "one, and its mean reaches the goal: a correlation of 0.5, or a rank among the three nearest "
    "columns. It is contradicted if the whole 95% interval, in brackets, falls short of the goal."
)
CAPTIONS = {
    "figure2": (
        "The embeddings of education.",
        "Their first two principal components. If they are ordered, the colour runs along an axis.",
    ),
    "figure3": (
        "The embeddings of the columns.",
        "Their first two principal components. Columns that are used alike should lie close.",
    ),
}
TRAINED = ("adult", "tabtranselu")
UNTRAINED = ("adult", "tabtranselu_untrained")


@dataclass(frozen=True, kw_only=True)
class _Goal:
    """The value that a measure must reach for its claim to hold."""

    threshold: float
    greater_is_better: bool

    def is_reached_by(self, value: float) -> bool:
        if self.greater_is_better:
            return value >= self.threshold
        return value <= self.threshold

    def is_improvement(self, change: float) -> bool:
        if self.greater_is_better:
            return change > 0
        return change < 0


_GOALS = {
    ORDER: _Goal(threshold=0.5, greater_is_better=True),
    NEARNESS: _Goal(threshold=3, greater_is_better=False),
}


@dataclass(frozen=True, kw_only=True)
class Measure:
    """One measure over the seeds, for the trained model and for its untrained control."""

    name: str
    trained: Estimate
    control: Estimate
    gain: Estimate  # trained minus control, seed by seed

    @property
    def status(self) -> str:
        """The status of the claim that this measure tests."""
        goal = _GOALS[self.name]
        interval = self.trained.interval
        if interval is not None and not any(goal.is_reached_by(end) for end in interval):
            return "contradicted"
        if self.gain.interval is None:
            return "cannot tell"
        beats_control = all(goal.is_improvement(end) for end in self.gain.interval)
        if beats_control and goal.is_reached_by(self.trained.mean):
            return "supported"
        return "not supported"

    @property
    def evidence(self) -> str:
        interval = "no interval"
        if self.trained.interval is not None:
            low, high = self.trained.interval
            interval = f"{low:.2f} to {high:.2f}"
        return (
            f"The {self.name} is {self.trained.mean:.2f} ({interval}) over {self.trained.n} seeds. "
            f"Without training, it is {self.control.mean:.2f}."
        )


def numbers(levels: pd.DataFrame, columns: pd.DataFrame) -> dict[str, float]:
    """Return both measures, from the embeddings of education's levels, in order, and of columns."""
    ranks = project(levels).iloc[:, 0].rank()
    correlation = np.corrcoef(ranks, np.arange(len(ranks)))[0, 1]
    neighbours = list(nearest(columns, "education", len(columns)).index)
    return {ORDER: abs(float(correlation)), NEARNESS: neighbours.index("education-num") + 1}


def measure(cells: Cells, store: Store) -> dict[str, Measure]:
    """Return each measure by its name, or none if no seed has both the model and its control."""
    if TRAINED not in cells or UNTRAINED not in cells:
        return {}
    trained_by_seed = _numbers_by_seed(cells[TRAINED], store)
    control_by_seed = _numbers_by_seed(cells[UNTRAINED], store)
    seeds = [seed for seed in trained_by_seed if seed in control_by_seed]
    if not seeds:
        return {}

    test_to_train = cells[TRAINED].test_to_train
    measures = {}
    for name in _GOALS:
        trained = [trained_by_seed[seed][name] for seed in seeds]
        control = [control_by_seed[seed][name] for seed in seeds]
        gains = list(np.subtract(trained, control))
        measures[name] = Measure(
            name=name,
            trained=corrected(trained, test_to_train),
            control=corrected(control, test_to_train),
            gain=corrected(gains, test_to_train),
        )
    return measures


def figures(cells: Cells, store: Store) -> dict[str, Any]:
    """Draw both figures from the first seed, so that no seed is picked for its looks."""
    if TRAINED not in cells or not cells[TRAINED].records:
        return {}
    record = cells[TRAINED].records[0]
    levels, columns = _stored_embeddings(record, store)
    order = pd.Series(range(1, len(EDUCATION) + 1), index=EDUCATION, name="education-num")
    source = f"on Adult, seed {record.seed}"
    return {
        "figure2": plot_embeddings(levels, f"Figure 2: education {source}", order),
        "figure3": plot_embeddings(columns, f"Figure 3: column names {source}"),
    }


def _numbers_by_seed(result: CellResult, store: Store) -> dict[int, dict[str, float]]:
    numbers_by_seed = {}
    for record in result.records:
        levels, columns = _stored_embeddings(record, store)
        numbers_by_seed[record.seed] = numbers(levels, columns)
    return numbers_by_seed


def _stored_embeddings(record: Record, store: Store) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the embeddings of education's levels, in order, and those of the columns."""
    arrays = store.arrays(record.key)
    levels = pd.DataFrame(
        arrays["embeddings/categories/education"], index=arrays["labels/categories/education"]
    )
    columns = pd.DataFrame(arrays["embeddings/columns"], index=arrays["labels/columns"])
    ordered_levels = [level for level in EDUCATION if level in levels.index]
    return levels.loc[ordered_levels], columns
