"""Figures 2 and 3, and numbers for what they claim, from the embeddings in the records."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ...inspect.embeddings import nearest, plot_embeddings, project
from ..analysis.cells import CellResult
from ..analysis.statistics import Estimate, corrected
from ..records.store import Record, Store

# Adult's education levels, by their `education-num`.
EDUCATION = (
    *("Preschool", "1st-4th", "5th-6th", "7th-8th", "9th", "10th", "11th", "12th", "HS-grad"),
    *(
        "Some-college",
        "Assoc-voc",
        "Assoc-acdm",
        "Bachelors",
        "Masters",
        "Prof-school",
        "Doctorate",
    ),
)
ORDER = "rank correlation of education's first component with education-num (absolute)"
NEARNESS = "rank of education-num among education's 13 neighbours (1 is nearest)"
CLAIMS = {"The embeddings are ordered": ORDER, "education lies near education-num": NEARNESS}
_THRESHOLDS = {ORDER: (1, 0.5), NEARNESS: (-1, 3.0)}  # direction, and the mean to reach
RULE = (
    "An embedding claim holds if the trained model beats its untrained control and its mean "
    "reaches a correlation of 0.5, or the three nearest columns; it fails if its interval "
    "cannot reach that."
)


CAPTIONS = {
    "figure2": (
        "The embeddings of education.",
        "Their first two principal components. If they are ordered, the colour runs along an axis.",
    ),
    "figure3": (
        "The embeddings of the columns.",
        "Their first two principal components. Columns that it treats alike would lie close.",
    ),
}


@dataclass(frozen=True)
class Measure:
    name: str
    trained: Estimate
    control: Estimate
    gain: Estimate

    @property
    def condition(self) -> bool | None:
        sign, threshold = _THRESHOLDS[self.name]
        if self.trained.interval and all(
            sign * (end - threshold) < 0 for end in self.trained.interval
        ):
            return False
        better = self.gain.interval and all(sign * end > 0 for end in self.gain.interval)
        return True if better and sign * (self.trained.mean - threshold) >= 0 else None

    @property
    def evidence(self) -> str:
        ends = " to ".join(f"{end:.2f}" for end in self.trained.interval or ()) or "no interval"
        return (
            f"{self.name}: {self.trained.mean:.2f} ({ends}); untrained {self.control.mean:.2f}; "
            f"{self.trained.n} seeds"
        )


def _stored(store: Store, record: Record) -> tuple[pd.DataFrame, pd.DataFrame]:
    arrays = store.arrays(record.key)
    levels, columns = (
        pd.DataFrame(arrays[f"embeddings/{name}"], index=arrays[f"labels/{name}"])
        for name in ("categories/education", "columns")
    )
    return levels.loc[[level for level in EDUCATION if level in levels.index]], columns


def numbers(levels: pd.DataFrame, columns: pd.DataFrame) -> dict[str, float]:
    ranks = project(levels).iloc[:, 0].rank()
    neighbours = list(nearest(columns, "education", len(columns)).index)
    return {
        ORDER: abs(float(np.corrcoef(ranks, np.arange(len(ranks)))[0, 1])),
        NEARNESS: neighbours.index("education-num") + 1,
    }


def measure(cells: dict[tuple[str, str], CellResult], store: Store) -> dict[str, Measure]:
    trained, control = (cells.get(("adult", m)) for m in ("tabtranselu", "tabtranselu_untrained"))
    if not (trained and control):
        return {}
    ours, theirs = (
        {record.seed: numbers(*_stored(store, record)) for record in result.records}
        for result in (trained, control)
    )
    seeds = [seed for seed in ours if seed in theirs]
    measures = {}
    for name in _THRESHOLDS if seeds else ():
        a, b = (np.array([side[seed][name] for seed in seeds]) for side in (ours, theirs))
        estimates = (corrected(list(values), trained.test_to_train) for values in (a, b, a - b))
        measures[name] = Measure(name, *estimates)
    return measures


def figures(cells: dict[tuple[str, str], CellResult], store: Store) -> dict[str, Any]:
    """Always of the first seed, never of one picked for its looks."""
    trained = cells.get(("adult", "tabtranselu"))
    if not (trained and trained.records):
        return {}
    (levels, columns), seed = _stored(store, trained.records[0]), trained.records[0].seed
    order = pd.Series(range(1, 17), index=EDUCATION, name="education-num")
    return {
        "figure2": plot_embeddings(levels, f"Figure 2: education on Adult, seed {seed}", order),
        "figure3": plot_embeddings(columns, f"Figure 3: column names on Adult, seed {seed}"),
    }
