"""Rate each of an experiment's models in a pool of its own, with TabArena's published methods."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..data import tabarena
from ..records.store import with_tuning
from . import elo
from .statistics import LOWER_QUANTILE, UPPER_QUANTILE

OURS = "ours"  # in a pool, the name of the one model that is not published
RANDOM_FOREST = "RF (default)"
TIERS = ("development", "confirmation")
_ANCHOR_OF_LATER_SPLITS = "(Prep)LightGBM (default)"  # the forest is published on split 0 only
_SPLIT = ["table", "split"]

Splits = frozenset[tuple[str, int]]  # each is the name of a table, and the number of its split


@dataclass(frozen=True, kw_only=True)
class Rating:
    """One model among the published methods, all rated on the same splits.

    Attributes
    ----------
    trials : DataFrame
        The model's rows of ``Scores.rows``, for these splits.
    anchor : str
        The method whose Elo is 1000.
    pool : DataFrame
        A row for ``OURS`` and for each published method, best first: see ``_pool_table``.
    resampled : DataFrame
        A row for each resample of the tables, with each method's Elo.
    errors : DataFrame
        A row for each table, with each method's mean error over the splits. A trial that has no
        score makes it infinite.
    """

    trials: pd.DataFrame
    anchor: str
    pool: pd.DataFrame
    resampled: pd.DataFrame
    errors: pd.DataFrame

    @property
    def ours(self) -> pd.Series:
        """The model's row of ``pool``."""
        return self.pool.iloc[self.pool.index.get_loc(OURS)]


@dataclass(frozen=True, kw_only=True)
class Coverage:
    """A set of TabArena's splits, with the rating of every model that was run on all of them.

    Attributes
    ----------
    splits : frozenset of (table, split)
    models : list of str
        Their labels. The first is the one that the report is about.
    rated_again : list of str
        Those of the models that were run on further splits too, and so have a wider coverage.
    by_tier : dict
        Each model's rating on "all" of the tables, and on each of ``TIERS`` that is only a part
        of them.
    """

    splits: Splits
    models: list[str]
    rated_again: list[str]
    by_tier: dict[str, dict[str, Rating]]

    @property
    def tables(self) -> list[str]:
        return sorted({table for table, _ in self.splits}, key=str.casefold)

    @property
    def split_numbers(self) -> list[int]:
        return sorted({split for _, split in self.splits})

    @property
    def exact_models(self) -> list[str]:
        """The models that were run on just these splits, and are the reason for this coverage."""
        return [model for model in self.models if model not in self.rated_again]

    @property
    def first_rating(self) -> Rating:
        """The first model's, on all of the tables."""
        return self.by_tier["all"][self.models[0]]


def on_published_splits(trials: pd.DataFrame) -> pd.DataFrame:
    """Keep the trials on TabArena's splits. OpenML's task for a large table has further ones."""
    split_counts = {name: table.split_count for name, table in tabarena.tables().items()}
    return trials[trials["fold"] < trials["tabarena_table"].map(split_counts).astype(float)]


def coverages(trials: pd.DataFrame, *, first_model: str) -> list[Coverage]:
    """Rate the models of ``Scores.rows`` on their trials that are on TabArena's splits.

    There is a coverage for each set of splits that some model was run on, so ratings on different
    tables never meet. Split 0 has another pool than the later splits, and is rated apart from
    them. The coverages that include ``first_model`` come first. Among them split 0 comes before
    the later splits, and more tables before fewer.
    """
    trials = on_published_splits(trials)
    trials = trials.drop_duplicates(["label", "tabarena_table", "fold"])
    trials = trials.set_index(["tabarena_table", "fold"]).rename_axis(_SPLIT)
    models = sorted(trials["label"].unique(), key=lambda model: model != first_model)
    by_model = {model: trials[trials["label"] == model] for model in models}

    models_by_splits: dict[Splits, list[str]] = defaultdict(list)
    for model, model_trials in by_model.items():
        reported = frozenset(split for split in model_trials.index if split[1] == 0)
        later = frozenset(model_trials.index) - reported
        for splits in (reported, later):
            if splits:
                models_by_splits[splits].append(model)
    if not models_by_splits:
        return []

    published = tabarena.published().set_index(_SPLIT).sort_index()
    rated = [
        _coverage(splits, by_model, published, exact_models=exact_models)
        for splits, exact_models in models_by_splits.items()
    ]

    def position(coverage: Coverage) -> tuple[bool, bool, int]:
        lacks_first_model = first_model not in coverage.models
        return lacks_first_model, coverage.split_numbers != [0], -len(coverage.splits)

    return sorted(rated, key=position)


def _coverage(
    splits: Splits,
    by_model: dict[str, pd.DataFrame],
    published: pd.DataFrame,
    *,
    exact_models: list[str],
) -> Coverage:
    """Rate every model that has these splits. ``exact_models`` have no more than these."""
    models = [model for model, trials in by_model.items() if splits <= set(trials.index)]
    tiers = {"all": sorted(splits)}
    for tier in TIERS:
        tier_splits = [split for split in tiers["all"] if tabarena.tables()[split[0]].tier == tier]
        if 0 < len(tier_splits) < len(splits):
            tiers[tier] = tier_splits
    by_tier = {}
    for tier, tier_splits in tiers.items():
        by_tier[tier] = {
            model: _rating(by_model[model].loc[tier_splits], published) for model in models
        }
    rated_again = [model for model in models if model not in exact_models]
    return Coverage(splits=splits, models=models, rated_again=rated_again, by_tier=by_tier)


def _rating(trials: pd.DataFrame, published: pd.DataFrame) -> Rating:
    """Rate one model's trials. Both frames are indexed by table and split."""
    split_numbers = trials.index.get_level_values("split")
    methods = published.loc[published.index.isin(split_numbers, level="split"), "method"].unique()
    scores = published[published.index.isin(trials.index)]
    scores = scores.assign(seconds=scores["fit_seconds"] + scores["predict_seconds"])
    errors = scores.pivot(columns="method", values="error").reindex(columns=methods)
    seconds = scores.pivot(columns="method", values="seconds").reindex(columns=methods)

    is_filled = errors.isna()
    anchor = _ANCHOR_OF_LATER_SPLITS
    if RANDOM_FOREST in errors:
        anchor = RANDOM_FOREST
        errors = errors.mask(is_filled, errors[RANDOM_FOREST], axis="index")
    # The forest's score would reward a weaker model for failing, so ours takes the last place.
    errors[OURS] = trials["error"].astype(float).fillna(np.inf)
    seconds[OURS] = _total_seconds(trials)

    wins = elo.wins_by_table(errors)
    ratings = elo.rate(wins, anchor=anchor)
    resampled = elo.resample(wins, mean_elo=ratings.mean())
    pool = _pool_table(ratings, resampled, wins=wins, errors=errors, seconds=seconds)
    filled_counts = is_filled.groupby("table").any().sum()
    return Rating(
        trials=trials,
        anchor=anchor,
        pool=pool.assign(filled=filled_counts.reindex(pool.index, fill_value=0)),
        resampled=resampled,
        errors=errors.groupby("table").mean(),
    )


def _total_seconds(trials: pd.DataFrame) -> pd.Series:
    """Return each trial's processor time with any tuning, which the published times include."""
    cpu_seconds = trials["cpu_seconds"].astype(float)
    if "tuning_seconds" not in trials:
        return cpu_seconds
    tuning_seconds = trials["tuning_seconds"].astype(float).fillna(0)
    totals = []
    for seconds, tuning, protocol in zip(
        cpu_seconds, tuning_seconds, trials["protocol"], strict=True
    ):
        totals.append(with_tuning(seconds, tuning_seconds=tuning, protocol=protocol))
    return pd.Series(totals, index=trials.index)


def _pool_table(
    ratings: pd.Series,
    resampled: pd.DataFrame,
    *,
    wins: pd.DataFrame,
    errors: pd.DataFrame,
    seconds: pd.DataFrame,
) -> pd.DataFrame:
    """Return the figures of ratings.csv. A method that lacks a table gets no median time."""
    best_error_ratios = errors.rdiv(errors.min(axis="columns"), axis="index").fillna(1)
    columns = {
        "place": ratings.round(6).rank(ascending=False, method="min").astype(int),
        "elo": ratings,
        "low": resampled.quantile(LOWER_QUANTILE),
        "high": resampled.quantile(UPPER_QUANTILE),
        "win_rate": wins.mean() / (len(ratings) - 1),
        "mean_rank": len(ratings) - wins.mean(),
        "distance": (1 - best_error_ratios).groupby("table").mean().mean(),
        "median_seconds": seconds.groupby("table").mean().median().where(seconds.notna().all()),
    }
    return pd.DataFrame(columns).sort_values("place", kind="stable")


@dataclass(frozen=True, kw_only=True)
class Lead:
    """How far a model is ahead of another, on the same splits and the same resamples."""

    elo: float
    interval: tuple[float, float] | None
    wins: int  # the tables on which it has the lower error
    tables: int
    error_change: float  # the median of its error over the other's, less 1
    worst_change: float


def lead_over_method(rating: Rating, method: str) -> Lead:
    """The model's lead over a published method in its pool."""
    return _lead(rating, rating, other=method)


def lead_over_model(rating: Rating, other_rating: Rating) -> Lead:
    """The model's lead over another of the same coverage, each in a pool of its own."""
    return _lead(rating, other_rating, other=OURS)


def _lead(rating: Rating, other_rating: Rating, *, other: str) -> Lead:
    changes = rating.errors[OURS] / other_rating.errors[other] - 1
    changes = changes.fillna(0)  # both errors are 0, or both trials failed
    resampled_leads = rating.resampled[OURS] - other_rating.resampled[other]
    interval = None
    if len(resampled_leads):
        low, high = resampled_leads.quantile([LOWER_QUANTILE, UPPER_QUANTILE])
        interval = (low, high)
    return Lead(
        elo=rating.ours["elo"] - other_rating.pool["elo"][other],
        interval=interval,
        wins=int((changes < 0).sum()),
        tables=len(changes),
        error_change=changes.median(),
        worst_change=changes.max(),
    )
