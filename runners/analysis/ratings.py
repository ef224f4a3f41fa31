"""Ratings across tables, by TabArena's rules. Each table counts once, whatever its splits."""

from dataclasses import dataclass

import choix
import numpy as np
import pandas as pd

from .statistics import LOWER_QUANTILE, UPPER_QUANTILE

_RESAMPLES = 500
_FEWEST_TABLES_TO_RESAMPLE = 3
_PRIOR_WINS = 0.02  # each way for every pair, so that a model that always wins has a rating
_ELO_PER_LOG_ODDS = 400 / np.log(10)
_ANCHOR_ELO = 1000


@dataclass(frozen=True, kw_only=True)
class Ratings:
    """The models' ratings on one set of tables. Models go by their labels.

    Attributes
    ----------
    table : DataFrame
        A row for each model, best first, with the columns of ratings.csv.
    resampled : DataFrame
        A row for each resample of the tables, with each model's Elo.
    errors, seconds : DataFrame
        A row for each table, with each model's mean over the splits. A failed trial makes the
        error infinite, and a missing one makes both NaN.
    anchored : bool
        Whether the anchor is at 1000. Otherwise the mean is.
    """

    table: pd.DataFrame
    resampled: pd.DataFrame
    errors: pd.DataFrame
    seconds: pd.DataFrame
    anchored: bool


def rate(trials: pd.DataFrame, anchor: str | None) -> Ratings | None:
    """Rate the models of ``Scores.rows``. It gives None if no two of them share a split.

    A failed trial loses to every model that finished.
    """
    has_failed = trials["status"] == "failed"
    trials = trials.assign(error=trials["error"].astype(float).mask(has_failed, np.inf))
    errors = _by_split(trials, "error")
    is_contested = errors.count(axis=1) > 1
    errors = errors[is_contested].dropna(axis=1, how="all")
    if errors.empty:
        return None

    wins_by_table = np.stack([_wins(splits.to_numpy()) for _, splits in errors.groupby("dataset")])
    wins = wins_by_table.sum(axis=0)
    elo = pd.Series(_elo(wins), index=errors.columns)
    elo += _ANCHOR_ELO - elo.get(anchor, 0)
    resampled = _resampled_elo(wins_by_table, elo)

    seconds = _by_split(trials, "cpu_seconds").reindex_like(errors)
    lacks_a_split = errors.isna().groupby("dataset").any()
    mean_errors = errors.groupby("dataset").mean().mask(lacks_a_split)
    mean_seconds = seconds.groupby("dataset").mean().mask(lacks_a_split)

    by_model = trials.groupby("label")
    first_trials = by_model.first()
    games = (wins + wins.T).sum(axis=1)
    columns = {
        "model": first_trials["model"],
        "protocol": first_trials["protocol"],
        "elo": elo,
        "low": resampled.quantile(LOWER_QUANTILE),
        "high": resampled.quantile(UPPER_QUANTILE),
        "win_rate": pd.Series(wins.sum(axis=1) / games, index=errors.columns),
        **_ranks_and_distances(errors),
        "median_seconds": mean_seconds.median(),
        "datasets": errors.notna().groupby("dataset").any().sum(),
        "timed_out": trials["status"].eq("timed out").groupby(trials["label"]).sum(),
        "failed": has_failed.groupby(trials["label"]).sum(),
        "ours": first_trials["ours"].isin([True]),  # a reference may lack the column
        "times_from_elsewhere": trials["elsewhere"].isin([True]).groupby(trials["label"]).any(),
    }
    table = pd.DataFrame({name: column.reindex(errors.columns) for name, column in columns.items()})
    return Ratings(
        table=table.sort_values("elo", ascending=False, kind="stable"),
        resampled=resampled,
        errors=mean_errors,
        seconds=mean_seconds,
        anchored=anchor in elo.index,
    )


def _by_split(trials: pd.DataFrame, column: str) -> pd.DataFrame:
    """A row for each split of each table, and a column for each model."""
    return trials.pivot(index=["dataset", "fold"], columns="label", values=column).astype(float)


def _wins(errors: np.ndarray) -> np.ndarray:
    """The share of one table's splits on which each model beats each other. A tie is half a win.

    (splits, models) -> (models, models)
    """
    row_errors = errors[:, :, None]
    column_errors = errors[:, None, :]
    outcomes = (row_errors < column_errors) + (row_errors == column_errors) / 2
    wins = outcomes.mean(axis=0)
    np.fill_diagonal(wins, 0)
    return wins


def _elo(wins: np.ndarray) -> np.ndarray:
    """Fit a Bradley-Terry model to a matrix of wins. The ratings have a mean of 0."""
    prior = _PRIOR_WINS * (1 - np.eye(len(wins)))
    try:
        log_odds = choix.ilsr_pairwise_dense(wins + prior, max_iter=10_000)
    except ValueError as error:
        if isinstance(error.__context__, KeyboardInterrupt):  # choix catches even that
            raise error.__context__ from None
        raise
    return _ELO_PER_LOG_ODDS * log_odds


def _resampled_elo(wins_by_table: np.ndarray, elo: pd.Series) -> pd.DataFrame:
    """Rate the models on each resample of the tables: (tables, models, models).

    A model has no rating where none of its tables was drawn, and none at all if it ran on too few.
    """
    table_count = len(wins_by_table)
    games = wins_by_table + wins_by_table.transpose(0, 2, 1)
    has_run = games.any(axis=2)  # (tables, models)
    tables_run = has_run.sum(axis=0)

    samples = []
    if table_count >= _FEWEST_TABLES_TO_RESAMPLE:
        for draw in np.random.RandomState(0).randint(table_count, size=(_RESAMPLES, table_count)):
            is_rated = has_run[draw].any(axis=0) & (tables_run >= _FEWEST_TABLES_TO_RESAMPLE)
            sample = _elo(wins_by_table[draw].sum(axis=0))
            samples.append(np.where(is_rated, sample, np.nan))
    resampled = pd.DataFrame(samples, columns=elo.index, dtype=float)

    # Centre each resample on the models that ran on the most tables. One that ran on few swings
    # widely, and would widen every interval.
    steady_models = elo.index[tables_run == tables_run.max()]
    offsets = (resampled[steady_models] - elo[steady_models]).mean(axis=1)
    return resampled.sub(offsets, axis=0)


def _ranks_and_distances(errors: pd.DataFrame) -> dict[str, pd.Series]:
    """Only models that ran on every split get these, since means over others would not compare.

    The distance is the share of a model's error that the best model on the split would save.
    """
    complete = errors.dropna(axis=1)
    if len(complete.columns) < 2:
        complete = complete.iloc[:, :0]
    best_over_each = complete.rdiv(complete.min(axis=1), axis=0).fillna(1)
    return {
        "mean_rank": complete.rank(axis=1).groupby("dataset").mean().mean(),
        "distance": (1 - best_over_each).groupby("dataset").mean().mean(),
    }


def by_set(trials: pd.DataFrame, anchor: str | None) -> dict[str, Ratings]:
    """Rate on all tables and, if there are both, on development and confirmation tables apart."""
    sets = {"all": trials}
    development = trials[trials["tables"] == "development"]
    confirmation = trials[trials["tables"] == "confirmation"]
    if len(development) and len(confirmation):
        sets |= {"development": development, "confirmation": confirmation}
    rated = {name: rate(set_trials, anchor) for name, set_trials in sets.items()}
    return {name: ratings for name, ratings in rated.items() if ratings is not None}


def where_all_ran(trials: pd.DataFrame, anchor: str | None) -> Ratings | None:
    """Rate on the splits that every model ran, if those are only some of the splits."""
    models_on_split = trials.groupby(["dataset", "fold"])["label"].transform("size")
    is_shared = models_on_split == trials["label"].nunique()
    if is_shared.all() or not is_shared.any():
        return None
    return rate(trials[is_shared], anchor)


@dataclass(frozen=True, kw_only=True)
class Duel:
    """One model against another, on the tables where both have every split."""

    wins: int
    tables: int
    error_change: float  # the median of the first's error over the second's, less 1
    worst_change: float
    time_ratio: float  # the median
    lead: float  # in Elo
    interval: tuple[float, float] | None  # of the lead

    @property
    def is_clear(self) -> bool:
        """Whether the interval excludes zero."""
        if self.interval is None:
            return False
        low, high = self.interval
        return low > 0 or high < 0


def duel(ratings: Ratings, first: str, second: str) -> Duel | None:
    errors = ratings.errors.reindex(columns=[first, second]).dropna()
    if errors.empty:
        return None
    changes = (errors[first] / errors[second] - 1).fillna(0)  # both are 0, or both failed
    resampled_leads = (ratings.resampled[first] - ratings.resampled[second]).dropna()
    interval = None
    if len(resampled_leads):
        interval = tuple(resampled_leads.quantile([LOWER_QUANTILE, UPPER_QUANTILE]))
    elo = ratings.table["elo"]
    return Duel(
        wins=int((changes < 0).sum()),
        tables=len(errors),
        error_change=changes.median(),
        worst_change=changes.max(),
        time_ratio=(ratings.seconds[first] / ratings.seconds[second]).median(),
        lead=elo[first] - elo[second],
        interval=interval,
    )
