"""How much held-out rows can show, when they have weights or are not independent."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from ..predicted import PredictedRows
from ..rows import Rows
from .quantiles import effective_rows

_STRETCHES = 25  # of time. Rows in different stretches are taken to be independent


def clusters_of(rows: Rows) -> np.ndarray:
    """Number the rows from 0 up, so that those which may share their luck have the same number.

    A cluster is a group, a stretch of time, or else a row with its copies.
    """
    if rows.groups is not None:
        return pd.factorize(rows.groups, use_na_sentinel=False)[0]
    if rows.times is not None and len(rows) > _STRETCHES:
        places = np.argsort(np.argsort(rows.times, kind="stable"))
        return places * _STRETCHES // len(rows)
    if rows.copies is not None:
        return pd.factorize(rows.copies)[0]
    return np.arange(len(rows))


def design_effect(values: np.ndarray, *, weights: np.ndarray, clusters: np.ndarray) -> float:
    """Return how many times the clusters multiply the variance of the values' weighted mean.

    It is 1 for independent rows, and a cluster's size if all of its rows have the same value.
    """
    cluster_weights = np.bincount(clusters, weights)
    cluster_count = np.count_nonzero(cluster_weights)
    if cluster_count <= 1 or cluster_count == np.count_nonzero(weights):
        return 1.0
    largest = np.square(cluster_weights).sum() / np.square(weights).sum()
    if np.ptp(values[weights > 0]) == 0:  # such rows cannot show that they are independent
        return float(largest)
    deviations = weights * (values - np.average(values, weights=weights))
    effect = np.square(np.bincount(clusters, deviations)).sum() / np.square(deviations).sum()
    effect *= cluster_count / (cluster_count - 1)
    return float(np.clip(effect, 1, largest))


@dataclass(frozen=True, kw_only=True)
class ShareBound:
    """A lower confidence bound on the weighted share of hits, such as a recall or a precision.

    For independent rows of equal weight, it is Clopper and Pearson's exact bound. Otherwise hits
    and misses are each counted in units of their usual weight, so that a heavy miss is allowed for
    even where none was seen. Clusters make both units larger, by their design effect.

    Attributes
    ----------
    hit_unit, miss_unit : float
        The weight that counts as one independent hit, and as one independent miss.
    degrees : float
        The degrees of freedom of the design effect. They are infinite for independent rows.
    """

    hit_unit: float
    miss_unit: float
    degrees: float

    @classmethod
    def of(
        cls,
        held_out: PredictedRows,
        *,
        is_hit: np.ndarray,
        is_counted: np.ndarray,
        hit_weights: np.ndarray,
        miss_weights: np.ndarray,
    ) -> "ShareBound":
        """``is_counted`` marks the rows of a typical share, to measure the design effect on.

        ``hit_weights`` and ``miss_weights`` are those of all rows that could be one or the other.
        """
        weights = np.where(is_counted, held_out.weights, 0)
        clusters = clusters_of(held_out.rows)
        effect = design_effect(is_hit.astype(float), weights=weights, clusters=clusters)
        degrees = math.inf
        if clusters.max() + 1 < len(clusters):
            degrees = max(effective_rows(np.bincount(clusters, weights)) - 1, 2)
        return cls(
            hit_unit=effect * np.average(hit_weights, weights=hit_weights),
            miss_unit=effect * np.average(miss_weights, weights=miss_weights),
            degrees=degrees,
        )

    def lower(self, hits: np.ndarray, misses: np.ndarray, *, risk: float) -> np.ndarray:
        """The true share is below this with probability ``risk``. The arrays are sums of weight."""
        # A design effect from few clusters is uncertain, as the variance in Student's t is.
        widening = (stats.t.ppf(risk, self.degrees) / stats.norm.ppf(risk)) ** 2
        hit_counts = hits / (widening * self.hit_unit)
        miss_counts = misses / (widening * self.miss_unit)
        share_of_counts = stats.beta.ppf(risk, hit_counts, miss_counts + 1)
        share_of_counts = np.where(hits > 0, share_of_counts, 0)
        hit_weight = share_of_counts * self.hit_unit
        return hit_weight / (hit_weight + (1 - share_of_counts) * self.miss_unit)
