"""Recognise a model's training rows among new ones, without keeping any of them.

Each training row's features set one bit of a fixed number: a Bloom filter with one hash. The
target has no part in it. Further bits are set at random, so that one in eight of all possible rows
lands on a set bit, and a list of guesses cannot be narrowed down to the real rows.
"""

import base64
import hashlib
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

_BITS = 2**18
_LEAST_SHARE_SET = 1 / 8
_SIGNIFICANCE = 1e-4
_LEAST_OVERLAP = 0.02
_SIGNIFICANCE_OF_A_SHARE = 0.02  # two rows that both match are enough


@dataclass(frozen=True)
class Sketch:
    """32 kB that stand for the training rows, however many they were.

    Attributes
    ----------
    bits : str
        The filter, in base 64.
    repeated_share : float
        The share of the training rows whose features another one has too. As many new rows will
        equal a training row by nature, as in a table of a few categorical columns.
    """

    bits: str
    repeated_share: float

    @classmethod
    def of(cls, features: pd.DataFrame) -> "Sketch":
        hashes = _row_hashes(features)
        is_set = np.zeros(_BITS, dtype=bool)
        is_set[hashes % _BITS] = True

        # The seed needs every row, so the same table gives the same file, and a reader of that
        # file cannot tell which bits were added.
        digest = hashlib.sha256(np.sort(hashes).astype("<u8").tobytes()).digest()
        generator = np.random.RandomState(np.frombuffer(digest, dtype="<u4"))
        lacking = int(_LEAST_SHARE_SET * _BITS) - int(is_set.sum())
        if lacking > 0:
            is_set[generator.choice(np.flatnonzero(~is_set), lacking, replace=False)] = True

        return cls(
            bits=base64.b64encode(np.packbits(is_set).tobytes()).decode(),
            repeated_share=float(pd.Series(hashes).duplicated(keep=False).mean()),
        )

    def overlap(self, features: pd.DataFrame) -> "Overlap | None":
        """Find training rows among these. It gives None if no more match than chance explains."""
        is_set = self._is_set()
        hashes = _row_hashes(features)
        chance = self.repeated_share + (1 - self.repeated_share) * is_set.mean()
        if chance >= 1:
            return None

        # Copies of a row match or miss together, so they count once.
        matches = is_set[np.unique(hashes) % _BITS]
        p_value = stats.binom.sf(matches.sum() - 1, len(matches), chance)
        share = (matches.mean() - chance) / (1 - chance)
        # Where rows repeat by nature, a shift towards the common ones also adds matches.
        if p_value >= _SIGNIFICANCE or share < _LEAST_OVERLAP + self.repeated_share:
            return None
        return Overlap(share=float(share), is_suspect=is_set[hashes % _BITS])

    def unseen_share(self, features: pd.DataFrame, weights: np.ndarray | None) -> float:
        """Estimate the share of these rows, by weight, that equal no training row.

        It is exactly 1 if no more of them match than chance explains, and 0 if all of them do.
        """
        is_set = self._is_set()
        chance = is_set.mean()
        hashes = _row_hashes(features)
        matches = is_set[np.unique(hashes) % _BITS]
        p_value = stats.binom.sf(matches.sum() - 1, len(matches), chance)
        if p_value >= _SIGNIFICANCE_OF_A_SHARE:
            return 1.0
        missing_share = np.average(~is_set[hashes % _BITS], weights=weights)
        return min(float(missing_share / (1 - chance)), 1.0)

    def _is_set(self) -> np.ndarray:
        packed = np.frombuffer(base64.b64decode(self.bits), dtype=np.uint8)
        return np.unpackbits(packed).astype(bool)


@dataclass(frozen=True, kw_only=True)
class Overlap:
    """The training rows in a table.

    Attributes
    ----------
    share : float
        An estimate of their share of it.
    is_suspect : ndarray
        It marks every one of them, and some new rows at random.
    """

    share: float
    is_suspect: np.ndarray


def _row_hashes(features: pd.DataFrame) -> np.ndarray:
    """Numbers count in float32, so that a row is still the same after it was written to a file."""
    columns = {}
    for name, column in features.items():
        if column.dtype.kind == "f":
            with np.errstate(over="ignore"):
                numbers = column.to_numpy(np.float32) + np.float32(0)  # -0.0 becomes 0.0
            columns[name] = pd.Series(np.where(np.isnan(numbers), np.float32("nan"), numbers))
        else:
            columns[name] = column.reset_index(drop=True)
    return pd.util.hash_pandas_object(pd.DataFrame(columns), index=False).to_numpy()
