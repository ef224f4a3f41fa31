"""What the training rows were like: how each column's values were spread."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from ..copies import find_copies
from ..rows import Rows
from ..table.kinds import Category
from ..table.schema import Schema
from . import quantiles
from .confidence import design_effect
from .sketch import Overlap, Sketch

DRIFTED = 0.1  # the population stability index from which a change is commonly held to matter
_SIGNIFICANCE = 0.01
_BINS = 10
_MOST_CATEGORIES = 20
_BASELINE_ROWS = 6  # the time that reasons take grows in step with these
_SHARE_OF_MADE_UP_GAPS = 0.1
# A rare category gets a bin of its own if it has this share of the new rows, and so many of them.
_RISEN_SHARE = 0.05
_RISEN_ROWS = 10


@dataclass(frozen=True)
class Profile:
    """A summary of the training rows, to explain predictions against and to detect drift.

    Attributes
    ----------
    typical : dict
        Each feature's median or commonest value, or None if it is mostly missing.
    baseline : dict
        Each feature's values in the made-up rows that reasons are measured against. They are
        evenly spaced quantiles of the feature, in a random order. None is a missing value.
    cuts : dict
        By column, the edges of the bins of its first feature, or its commonest categories.
    counts : dict
        By column, the training rows in each bin. The last bin holds the missing values.
    categorical : list of str
        The features that are categories.
    digest : int
        A hash of the rows, which does not depend on their order.
    rare_counts : dict
        By column, the training rows of each further category that the schema knows.
    target : dict or None
        The rows of each class, as ``counts``; or the target's ``mean`` and ``std``.
    sketch : dict or None
        The fields of a ``Sketch`` of the rows.
    """

    typical: dict[str, Any]
    baseline: dict[str, list[Any]]
    cuts: dict[str, list[Any]]
    counts: dict[str, list[int]]
    categorical: list[str]
    digest: int
    rare_counts: dict[str, dict[str, int]]
    target: dict[str, Any] | None
    sketch: dict[str, Any] | None

    @property
    def row_count(self) -> int:
        """The number of training rows."""
        return max(map(sum, self.counts.values()), default=0)

    @classmethod
    def of(cls, rows: Rows, schema: Schema, *, class_count: int) -> "Profile":
        """The counts are not weighted, because the test for drift compares numbers of rows."""
        features = rows.features
        weights = rows.weights
        if weights is None:
            weights = np.ones(len(features))
        cuts = {}
        counts = {}
        rare_counts = {}
        for name, feature_names in schema.groups(features).items():
            column = features[feature_names[0]]
            cuts[name] = _cuts(column)
            counts[name] = _counts(column, cuts[name]).tolist()
            if column.dtype.kind != "f":
                rare_counts[name] = _rare_counts(column, cuts[name], schema.columns[name])
        return cls(
            typical={str(name): _typical(column, weights) for name, column in features.items()},
            baseline=_baseline(features, weights, schema),
            cuts=cuts,
            counts=counts,
            categorical=list(features.select_dtypes("category")),
            digest=digest(features),
            rare_counts=rare_counts,
            target=_target_summary(rows.target, class_count),
            sketch=asdict(Sketch.of(_features_without_copies(rows))),
        )

    def overlap(self, features: pd.DataFrame) -> Overlap | None:
        """Find the training rows among these, if there is evidence of any."""
        if digest(features) == self.digest:
            return Overlap(share=1.0, is_suspect=np.ones(len(features), dtype=bool))
        if self.sketch is None:
            return None
        return Sketch(**self.sketch).overlap(features)

    def sample(self, schema: Schema, row_count: int = 300) -> pd.DataFrame:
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
                features[feature] = pd.Categorical(generator.choice(choices, row_count))
                continue
            edges = np.array(known_values, float)
            values = np.interp(generator.rand(row_count), np.linspace(0, 1, len(edges)), edges)
            is_gap = generator.rand(row_count) < _SHARE_OF_MADE_UP_GAPS
            if column and self.counts[column][-1] > 0:
                values[is_gap] = np.nan
            features[feature] = values
        return pd.DataFrame(features)

    def drift(self, rows: Rows, schema: Schema, *, id_column: str | None = None) -> pd.DataFrame:
        """Compare new rows with the training rows, column by column, the most changed first.

        A column has ``drifted`` if it has changed by much, and by more than chance. The rows of
        a group count for less where they agree, except in the ``id_column`` that names the groups.
        """
        changes = {}
        for name, feature_names in schema.groups(rows.features).items():
            column = rows.features[feature_names[0]]
            effect = 1.0
            if rows.groups is not None and name != id_column:
                effect = _mean_design_effect(_bins(column, self.cuts[name]), rows.groups)
            if name in self.rare_counts:
                changes[name] = self._change_of_categories(name, column, effect=effect)
            else:
                new_counts = _counts(column, self.cuts[name])
                changes[name] = self._change(np.array(self.counts[name]), new_counts, effect=effect)
        table = pd.DataFrame.from_dict(changes, orient="index")
        table["drifted"] = (table["stability_index"] >= DRIFTED) & (table["p"] < _SIGNIFICANCE)
        return table.sort_values("stability_index", ascending=False)

    def _change_of_categories(
        self, name: str, column: pd.Series, *, effect: float
    ) -> dict[str, float]:
        """The bins: each common category, each rare one that has risen, the rest, the unseen."""
        rare = pd.Series(self.rare_counts[name], dtype=int)
        new_rare = column.astype(object).value_counts().reindex(rare.index, fill_value=0)
        has_risen = new_rare >= max(_RISEN_ROWS, _RISEN_SHARE * len(column))
        # As many new rows will have an unseen category as training rows had one to themselves.
        is_single = (rare == 1) & ~has_risen
        is_rest = ~has_risen & ~is_single

        *common, others, gaps = self.counts[name]
        training_unseen = others - rare[~is_single].sum()
        training_counts = [*common, *rare[has_risen], rare[is_rest].sum(), training_unseen, gaps]
        *common, others, gaps = _counts(column, self.cuts[name])
        unseen = others - new_rare.sum()
        new_counts = [*common, *new_rare[has_risen], new_rare[~has_risen].sum(), unseen, gaps]
        change = self._change(np.array(training_counts), np.array(new_counts), effect=effect)
        return change | {"unseen": unseen / len(column)}

    def _change(
        self, training_counts: np.ndarray, new_counts: np.ndarray, *, effect: float
    ) -> dict[str, float]:
        """``effect`` is the number of rows that show as much as one independent row."""
        counts = np.array([training_counts, new_counts])
        counts = counts[:, counts.any(axis=0)]
        smoothed = counts + 0.5  # so that an empty bin has a logarithm
        training_shares, new_shares = smoothed / smoothed.sum(axis=1, keepdims=True)
        stability_index = (new_shares - training_shares) @ np.log(new_shares / training_shares)
        p_value = stats.chi2_contingency(counts / effect).pvalue
        return {
            "stability_index": stability_index,
            "p": min(1.0, p_value * len(self.counts)),  # Bonferroni's correction, over the columns
            "missing_in_training": training_counts[-1] / training_counts.sum(),
            "missing": new_counts[-1] / new_counts.sum(),
            "unseen": np.nan,
        }


def digest(features: pd.DataFrame) -> int:
    """Hash the rows, whatever their order."""
    return int(pd.util.hash_pandas_object(features, index=False).to_numpy().sum())


def _target_summary(target: np.ndarray, class_count: int) -> dict[str, Any]:
    if class_count:
        return {"counts": np.bincount(target, minlength=class_count).tolist()}
    return {"mean": float(target.mean()), "std": float(target.std())}


def _rare_counts(column: pd.Series, common: list[Any], kind: object) -> dict[str, int]:
    """It names no category that the schema does not name too."""
    counts = column.value_counts().drop(common)
    counts = counts[counts > 0]
    if isinstance(kind, Category):
        counts = counts[counts.index.isin(kind.known)]
    return {str(category): int(count) for category, count in counts.items()}


def _typical(column: pd.Series, weights: np.ndarray) -> Any:
    is_missing = column.isna().to_numpy()
    if np.average(is_missing, weights=weights) > 0.5:
        return None
    if column.dtype.kind == "f":
        return quantiles.median(column.to_numpy()[~is_missing], weights[~is_missing])
    codes = column.cat.codes.to_numpy()[~is_missing]
    return column.cat.categories[np.bincount(codes, weights[~is_missing]).argmax()]


def _baseline(features: pd.DataFrame, weights: np.ndarray, schema: Schema) -> dict[str, list[Any]]:
    """Each feature is shuffled apart from the others, so no training row is given away."""
    generator = np.random.RandomState(0)
    shares = (np.arange(_BASELINE_ROWS) + 0.5) / _BASELINE_ROWS
    baseline = {}
    for name, column in features.items():
        values = _values_at(column, weights, generator.permutation(shares))
        is_kept = values.notna()
        kind = schema.columns.get(str(name))
        if isinstance(kind, Category):  # it names no category that the schema does not name too
            is_kept &= values.isin(kind.known)
        baseline[str(name)] = values.astype(object).where(is_kept, None).tolist()
    return baseline


def _values_at(column: pd.Series, weights: np.ndarray, shares: np.ndarray) -> pd.Series:
    """Return the column's quantiles. Categories are taken in the order of their codes."""
    if column.dtype.kind == "f":
        return pd.Series(quantiles.stepped(column.to_numpy(), weights, shares))
    codes = quantiles.stepped(column.cat.codes.to_numpy(), weights, shares)
    return pd.Series(pd.Categorical.from_codes(codes, dtype=column.dtype))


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
    return np.bincount(_bins(column, cuts), minlength=len(cuts) + 2)


def _bins(column: pd.Series, cuts: list[Any]) -> np.ndarray:
    """Each row's bin, numbered as ``_counts`` lists them."""
    if column.dtype.kind == "f":
        bins = np.searchsorted(cuts, column.to_numpy(np.float32))
    else:
        bins = pd.Index(cuts, dtype=object).get_indexer(column.astype(object))
        bins[bins < 0] = len(cuts)
    return np.where(column.isna(), len(cuts) + 1, bins)


def _mean_design_effect(bins: np.ndarray, groups: np.ndarray) -> float:
    """Rao and Scott's correction of a chi-squared test, for rows that come in groups."""
    weights = np.ones(len(bins))
    effects = [
        design_effect((bins == number).astype(float), weights=weights, clusters=groups)
        for number in np.unique(bins)
    ]
    return float(np.mean(effects))


def _features_without_copies(rows: Rows) -> pd.DataFrame:
    """A sketch takes repeated rows to recur by nature, and would not notice them later."""
    copies = find_copies(rows.features, rows.target)
    if copies is None:
        return rows.features
    return rows.features.iloc[np.unique(copies)]
