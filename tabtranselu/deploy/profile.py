"""What the training rows were like: a typical row, and how each column's values were spread."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from ..table.schema import Schema
from . import quantiles

DRIFTED = 0.1  # the population stability index from which a change is commonly held to matter
_SIGNIFICANCE = 0.01
_BINS = 10
_MOST_CATEGORIES = 20
_SHARE_OF_MADE_UP_GAPS = 0.1


@dataclass(frozen=True)
class Profile:
    """A summary of the training rows, to explain predictions against and to detect drift.

    Attributes
    ----------
    typical : dict
        Each feature's median or commonest value, or None if it is mostly missing.
    cuts : dict
        By column, the edges of the bins of its first feature, or its commonest categories.
    counts : dict
        By column, the training rows in each bin. The last bin holds the missing values.
    categorical : list of str
        The features that are categories.
    digest : int
        A hash of the rows, which does not depend on their order.
    """

    typical: dict[str, Any]
    cuts: dict[str, list[Any]]
    counts: dict[str, list[int]]
    categorical: list[str]
    digest: int

    @classmethod
    def of(
        cls, features: pd.DataFrame, schema: Schema, weights: np.ndarray | None = None
    ) -> "Profile":
        """Only the typical row is weighted: the test for drift compares counts of rows."""
        if weights is None:
            weights = np.ones(len(features))
        cuts = {}
        counts = {}
        for name, feature_names in schema.groups(features).items():
            column = features[feature_names[0]]
            cuts[name] = _cuts(column)
            counts[name] = _counts(column, cuts[name]).tolist()
        return cls(
            typical={str(name): _typical(column, weights) for name, column in features.items()},
            cuts=cuts,
            counts=counts,
            categorical=list(features.select_dtypes("category")),
            digest=digest(features),
        )

    def sample(self, schema: Schema, rows: int = 300) -> pd.DataFrame:
        """Make up rows of features from the values that the profile keeps."""
        generator = np.random.RandomState(0)
        column_of = {names[0]: column for column, names in schema.groups(self.typical).items()}
        features: dict[str, Any] = {}
        for feature, typical in self.typical.items():
            column = column_of.get(feature, "")
            known_values = self.cuts.get(column)
            if not known_values:
                known_values = [typical]
            if feature in self.categorical:
                choices = np.array([*known_values, None])
                features[feature] = pd.Categorical(generator.choice(choices, rows))
                continue
            edges = np.array(known_values, float)
            values = np.interp(generator.rand(rows), np.linspace(0, 1, len(edges)), edges)
            is_gap = generator.rand(rows) < _SHARE_OF_MADE_UP_GAPS
            if column and self.counts[column][-1] > 0:
                values[is_gap] = np.nan
            features[feature] = values
        return pd.DataFrame(features)

    def drift(self, features: pd.DataFrame, schema: Schema) -> pd.DataFrame:
        """Compare new rows with the training rows, column by column, the most changed first.

        A column has ``drifted`` if it has changed by much, and by more than chance.
        """
        changes = {}
        for name, feature_names in schema.groups(features).items():
            new_counts = _counts(features[feature_names[0]], self.cuts[name])
            changes[name] = self._change(np.array(self.counts[name]), new_counts)
        table = pd.DataFrame.from_dict(changes, orient="index")
        table["drifted"] = (table["stability_index"] >= DRIFTED) & (table["p"] < _SIGNIFICANCE)
        return table.sort_values("stability_index", ascending=False)

    def _change(self, training_counts: np.ndarray, new_counts: np.ndarray) -> dict[str, float]:
        counts = np.array([training_counts, new_counts])
        counts = counts[:, counts.any(axis=0)]
        smoothed = counts + 0.5  # so that an empty bin has a logarithm
        training_shares, new_shares = smoothed / smoothed.sum(axis=1, keepdims=True)
        p_value = stats.chi2_contingency(counts).pvalue
        return {
            "stability_index": (new_shares - training_shares)
            @ np.log(new_shares / training_shares),
            "p": min(1.0, p_value * len(self.counts)),  # Bonferroni's correction, over the columns
            "missing_in_training": training_counts[-1] / training_counts.sum(),
            "missing": new_counts[-1] / new_counts.sum(),
        }


def digest(features: pd.DataFrame) -> int:
    """Hash the rows, whatever their order."""
    return int(pd.util.hash_pandas_object(features, index=False).to_numpy().sum())


def _typical(column: pd.Series, weights: np.ndarray) -> Any:
    is_missing = column.isna().to_numpy()
    if np.average(is_missing, weights=weights) > 0.5:
        return None
    if column.dtype.kind == "f":
        return quantiles.median(column.to_numpy()[~is_missing], weights[~is_missing])
    codes = column.cat.codes.to_numpy()[~is_missing]
    return column.cat.categories[np.bincount(codes, weights[~is_missing]).argmax()]


def _cuts(column: pd.Series) -> list[Any]:
    if column.dtype.kind != "f":
        return list(column.value_counts().index[:_MOST_CATEGORIES])
    present = column.dropna().to_numpy(np.float32)
    if len(present) == 0:
        return []
    edges = np.quantile(present, np.linspace(0, 1, _BINS + 1), method="lower")
    # Each end has a bin of its own, for the values beyond all that training had.
    below_all = np.nextafter(present.min(), np.float32("-inf"))
    return np.unique([below_all, *edges]).tolist()


def _counts(column: pd.Series, cuts: list[Any]) -> np.ndarray:
    """Count the rows in each bin, or in each category and then in all others; and last the gaps."""
    present = column.dropna()
    if column.dtype.kind == "f":
        bins = np.searchsorted(cuts, present.to_numpy(np.float32))
    else:
        bins = pd.Index(cuts, dtype=object).get_indexer(present.astype(object))
        bins[bins < 0] = len(cuts)
    gaps = len(column) - len(present)
    return np.append(np.bincount(bins, minlength=len(cuts) + 1), gaps)
