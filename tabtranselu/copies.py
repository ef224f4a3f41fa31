"""Tell copies of a row from separate cases that happen to be equal.

A copy in a held-out fold rewards a model for remembering, which does nothing for new rows. But
in a table of a few coarse columns, equal rows are natural, and new rows will repeat them too.

Near misses tell the two apart. If rows are equal by chance, many more are equal in all columns but
one. A copied row has its exact copies, and no such neighbours. Unlike a product of the columns'
frequencies, this estimate of chance holds when the columns depend on each other.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

# A table has copies if this many times more of its distinct rows repeat than chance explains.
_TIMES_CHANCE = 2.0
_LIKELY = 0.5  # a row with this chance of an equal one is taken to repeat naturally
_LARGEST_SHARE = 0.1  # of the table; a commoner row will recur, and would fill a fold alone
# A target may follow from the features if fewer distinct rows than this share contradict another.
_CONTRADICTING_SHARE = 0.25
_NEARLY_CERTAIN = 0.9
# Rows may be drawn from a short list if they occur so often on average, and so few occur once.
_COMMON_COUNT = 8
_MOST_LONE_SHARE = 0.05
# A table is aggregated if no row repeats, though chance would repeat this share of its weight.
_AGGREGATED_SHARE = 0.1
# It is divided into this many rows at most, or so many times its own if that is more.
_MOST_PARTS = 50_000
_MOST_PARTS_PER_ROW = 4
_MOST_PARTS_OF_LIGHTEST_ROW = 8


@dataclass(frozen=True, kw_only=True)
class Parts:
    """The rows of an aggregated table, divided into parts of about the same weight."""

    positions: np.ndarray  # each part's row
    weights: np.ndarray  # a row's parts add up to its weight


def find_copies(features: pd.DataFrame, target: np.ndarray) -> np.ndarray | None:
    """For each row, the position of the first row that it is a copy of, or else its own.

    It gives None for a table without copies, even if some of its rows are equal by chance.

    >>> sizes = pd.DataFrame({"size": [*np.linspace(0, 1, 19), 0.0]})
    >>> find_copies(sizes, np.zeros(20))[-3:].tolist()
    [17, 18, 0]
    """
    firsts, labels = distinct_rows(row_hashes(features, target))
    if len(firsts) == len(target):
        return None
    sizes = np.bincount(labels)
    if _are_drawn_from_a_short_list(sizes):
        return None
    chances = _chances_of_repeating(features.iloc[firsts], target[firsts])
    is_repeated = sizes > 1
    if is_repeated.sum() <= _TIMES_CHANCE * chances.sum():
        return None
    is_copied = is_repeated & (chances < _LIKELY) & (sizes <= _LARGEST_SHARE * len(target))
    if not is_copied.any():
        return None
    return np.where(is_copied[labels], firsts[labels], np.arange(len(target)))


def describe_copies(copies: np.ndarray) -> str:
    """The sentence that tells the user what was done."""
    return (
        f"{count_copies(copies):,} of the {len(copies):,} rows are copies of others. Each stays in "
        "the same fold as its original, so that no model is tested on a row that it was trained on."
    )


def count_copies(copies: np.ndarray) -> int:
    """How many rows there are beside the originals."""
    return len(copies) - len(np.unique(copies))


def parts_if_aggregated(
    features: pd.DataFrame, target: np.ndarray, weights: np.ndarray
) -> Parts | None:
    """If each row stands for many cases, divide it into parts, which take folds one by one.

    Whole rows would mislead. A fold would hold out all of a segment's buyers, and train on all of
    its other customers, so the more a model learned, the worse it would seem.
    """
    if np.ptp(weights) == 0 or not is_aggregated(features, target, weights):
        return None
    most_parts = max(_MOST_PARTS, _MOST_PARTS_PER_ROW * len(weights))
    smallest_step = np.diff(np.unique(weights), prepend=0).min()  # one case, if they are counts
    part_weight = max(
        smallest_step, weights.min() / _MOST_PARTS_OF_LIGHTEST_ROW, weights.sum() / most_parts
    )
    part_counts = np.maximum((weights / part_weight).round(), 1).astype(int)
    positions = np.repeat(np.arange(len(weights)), part_counts)
    return Parts(positions=positions, weights=(weights / part_counts)[positions])


def is_aggregated(features: pd.DataFrame, target: np.ndarray, weights: np.ndarray) -> bool:
    """Whether equal cases have been merged, as ``value_counts`` merges them.

    Such a table has the same coarse features under several targets, and yet no row twice.
    """
    feature_hashes = row_hashes(features)
    first_of_features, labels = distinct_rows(feature_hashes)
    if len(first_of_features) == len(target):
        return False
    firsts, _ = distinct_rows(row_hashes(features, target))
    if len(firsts) < len(target):
        return False
    by_target = _chances_by_column(pd.Series(target), feature_hashes)
    by_features = _chances_by_any_column(features.iloc[first_of_features])[labels]
    return bool(np.average(by_target * by_features, weights=weights) >= _AGGREGATED_SHARE)


def row_hashes(features: pd.DataFrame, target: np.ndarray | None = None) -> np.ndarray:
    """A number for each row, which equal rows share: the sum of its cells' hashes."""
    hashes = np.zeros(len(features), dtype=np.uint64)
    for position, (_, column) in enumerate(features.items()):
        hashes += _cell_hashes(column, position)
    if target is not None:
        hashes += _cell_hashes(pd.Series(target), features.shape[1])
    return hashes


def distinct_rows(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The position of the first row with each key, and each row's number among those."""
    labels, _ = pd.factorize(keys)
    _, firsts = np.unique(labels, return_index=True)
    return firsts, labels


def _cell_hashes(column: pd.Series, position: int) -> np.ndarray:
    codes, _ = pd.factorize(column, use_na_sentinel=False)
    return pd.util.hash_array(codes.astype(np.int64) + (position << 32))


def _are_drawn_from_a_short_list(sizes: np.ndarray) -> bool:
    """Whether a few distinct rows come up again and again, as the sales of a price list do.

    New rows will repeat them too: the share of the rows that occur once estimates the chance of an
    unseen one (Good 1953). Counts from chance vary by their mean or more, as a Poisson count does,
    while a table that was pasted under itself has equal counts.
    """
    lone_share = np.sum(sizes == 1) / sizes.sum()
    varies_by_chance = sizes.var() >= sizes.mean() / 2
    are_common = sizes.mean() >= _COMMON_COUNT and lone_share <= _MOST_LONE_SHARE
    return bool(are_common and varies_by_chance)


def _chances_of_repeating(features: pd.DataFrame, target: np.ndarray) -> np.ndarray:
    """For each of these distinct rows, the chance that a separate case equals it."""
    feature_hashes = row_hashes(features)
    # A price list has one target for each combination of its features. Where new rows are all but
    # sure to repeat a combination, they repeat its target too.
    if (_sizes(feature_hashes) > 1).mean() < _CONTRADICTING_SHARE:
        by_features = _chances_by_any_column(features)
        if by_features.mean() >= _NEARLY_CERTAIN:
            return by_features
    by_target = _chances_by_column(pd.Series(target), feature_hashes)
    return np.maximum(by_target, _chances_by_any_column(features, target))


def _chances_by_any_column(features: pd.DataFrame, target: np.ndarray | None = None) -> np.ndarray:
    hashes = row_hashes(features, target)
    chances = np.zeros(len(features))
    for position, (_, column) in enumerate(features.items()):
        other_columns = hashes - _cell_hashes(column, position)
        chances = np.maximum(chances, _chances_by_column(column, other_columns))
    return chances


def _chances_by_column(column: pd.Series, other_columns: np.ndarray) -> np.ndarray:
    """Each row's near misses in this column, times the odds that a row has its value there."""
    codes, _ = pd.factorize(column, use_na_sentinel=False)
    # The sum is hashed again, or it could not tell this column's code from another's.
    whole_rows = pd.util.hash_array(other_columns) + codes.astype(np.uint64)
    near_misses = _sizes(other_columns) - _sizes(whole_rows)
    rows_with_value = _sizes(codes)
    rows_without_value = np.maximum(len(column) - rows_with_value, 1)
    if column.dtype.kind in "fM":  # a measurement that no other row has will not come again
        rows_with_value = np.where(rows_with_value > 1, rows_with_value, 0)
    return np.minimum(near_misses * rows_with_value / rows_without_value, 1)


def _sizes(keys: np.ndarray) -> np.ndarray:
    """For each row, how many rows have its key."""
    labels, _ = pd.factorize(keys)
    return np.bincount(labels)[labels]
