"""What the training rows were like: a typical row, and how each column's values were spread."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from ..table.schema import Schema

_BINS, _CATEGORIES = 10, 20
DRIFTED = 0.1  # the population stability index from which a change is commonly held to matter


def _counts(column: pd.Series, cuts: list[Any]) -> np.ndarray:
    """Rows in each bin, or of each category and then of all others; and last, the gaps."""
    present = column.dropna()
    if column.dtype.kind == "f":
        places = np.searchsorted(cuts, present.to_numpy(np.float32))
    else:
        places = pd.Index(cuts, dtype=object).get_indexer(present.astype(object)) % (len(cuts) + 1)
    return np.r_[np.bincount(places, minlength=len(cuts) + 1), len(column) - len(present)]


def _cuts(column: pd.Series) -> list[Any]:
    if column.dtype.kind != "f":
        return list(column.value_counts().index[:_CATEGORIES])
    present = column.dropna().to_numpy(np.float32)
    if not len(present):
        return []
    # Each end has a bin of its own, for the values beyond all that training had.
    inner = np.quantile(present, np.linspace(0, 1, _BINS + 1), method="lower")
    return np.unique([np.nextafter(present.min(), np.float32("-inf")), *inner]).tolist()


@dataclass(frozen=True)
class Profile:
    typical: dict[str, Any]  # each feature's median or commonest value; None if mostly missing
    cuts: dict[str, list[Any]]  # by column, for the first of its features
    counts: dict[str, list[int]]
    categorical: list[str]  # of the features
    digest: int  # of the rows, in any order

    @classmethod
    def of(cls, features: pd.DataFrame, schema: Schema) -> "Profile":
        typical = {
            str(name): None
            if column.isna().mean() > 0.5
            else (column.median() if column.dtype.kind == "f" else column.value_counts().index[0])
            for name, column in features.items()
        }
        leading = {name: features[own[0]] for name, own in schema.groups(features).items()}
        cuts = {name: _cuts(column) for name, column in leading.items()}
        counts = {name: _counts(column, cuts[name]).tolist() for name, column in leading.items()}
        return cls(
            typical, cuts, counts, list(features.select_dtypes("category")), digest(features)
        )

    def sample(self, schema: Schema, rows: int = 300) -> pd.DataFrame:
        """Made-up features, from the values that it keeps."""
        generator, columns = np.random.RandomState(0), {}
        leading = {own[0]: name for name, own in schema.groups(self.typical).items()}
        for feature, usual in self.typical.items():
            name = leading.get(feature, "")
            known = self.cuts.get(name) or [usual]
            if feature in self.categorical:
                columns[feature] = pd.Categorical(generator.choice(np.array([*known, None]), rows))
            else:
                edges = np.array(known, float)
                values = np.interp(generator.rand(rows), np.linspace(0, 1, len(edges)), edges)
                gaps = bool(name and self.counts[name][-1]) & (generator.rand(rows) < 0.1)
                columns[feature] = np.where(gaps, np.nan, values)
        return pd.DataFrame(columns)

    def drift(self, features: pd.DataFrame, schema: Schema) -> pd.DataFrame:
        """For each column, most changed first: has it changed by much, and beyond chance?"""
        rows = {}
        for name, own in schema.groups(features).items():
            table = np.array([self.counts[name], _counts(features[own[0]], self.cuts[name])])
            gaps = table[:, -1] / table.sum(1)
            table = table[:, table.any(0)]
            then, now = (table + 0.5) / (table + 0.5).sum(1, keepdims=True)
            p = stats.chi2_contingency(table).pvalue
            rows[name] = ((now - then) @ np.log(now / then), min(1, p * len(self.counts)), *gaps)
        names = ["stability_index", "p", "missing_in_training", "missing"]
        found = pd.DataFrame.from_dict(rows, orient="index", columns=names)
        found["drifted"] = (found["stability_index"] >= DRIFTED) & (found["p"] < 0.01)
        return found.sort_values("stability_index", ascending=False)


def digest(features: pd.DataFrame) -> int:
    return int(pd.util.hash_pandas_object(features, index=False).to_numpy().sum())
