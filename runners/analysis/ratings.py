"""Ratings across tables, by TabArena's rules. Each table counts once, whatever its splits."""

from dataclasses import dataclass

import choix
import numpy as np
import pandas as pd

SETS = ("all", "development", "confirmation")
_RESAMPLES, _FEWEST_TO_RESAMPLE = 500, 3
_PRIOR = 0.02  # wins each way for every pair, so that a model that always wins has a rating
_POINTS = 400 / np.log(10)


@dataclass(frozen=True)
class Ratings:
    table: pd.DataFrame  # by label, best first
    resampled: pd.DataFrame  # each model's Elo on each resample of the tables
    errors: pd.DataFrame  # datasets by labels: the mean over the splits; inf after a failure
    seconds: pd.DataFrame
    anchored: bool


@dataclass(frozen=True)
class Duel:
    """One model against another, on the tables where both have every split."""

    wins: int
    tables: int
    error_change: float  # the median of the first's error over the second's, less 1
    worst_change: float
    time_ratio: float  # the median
    lead: float  # in Elo
    interval: tuple[float, float] | None


def _elo(wins: np.ndarray) -> np.ndarray:
    """The Bradley-Terry fit to a matrix of wins, with a mean of 0."""
    return _POINTS * choix.ilsr_pairwise_dense(
        wins + _PRIOR * (1 - np.eye(len(wins))), max_iter=10_000
    )


def _wins(errors: np.ndarray) -> np.ndarray:
    """(splits, models) -> how often each model beats each other. A tie is half a win."""
    own, other = errors[:, :, None], errors[:, None, :]
    return ((own < other) + (own == other) / 2).mean(0) * (1 - np.eye(errors.shape[1]))


def _resample(wins: np.ndarray, elo: pd.Series) -> pd.DataFrame:
    """(tables, models, models) -> the ratings on each resample of the tables. A model has none
    where no table of its own was drawn, or if it ran on too few."""
    ran = (wins + wins.transpose(0, 2, 1)).any(2)
    tables = ran.sum(0)
    draws = np.random.RandomState(0).randint(len(wins), size=(_RESAMPLES, len(wins)))
    samples = [
        np.where(
            ran[draw].any(0) & (tables >= _FEWEST_TO_RESAMPLE), _elo(wins[draw].sum(0)), np.nan
        )
        for draw in draws
        if len(wins) >= _FEWEST_TO_RESAMPLE
    ]
    resampled = pd.DataFrame(samples, columns=elo.index, dtype=float)
    # A model on few tables swings widely, and in the centre it would widen every interval.
    centre = elo.index[tables == tables.max()]
    return resampled.sub((resampled[centre] - elo[centre]).mean(axis=1), axis=0)


def rate(rows: pd.DataFrame, anchor: str | None) -> Ratings | None:
    """``rows`` as in ``Scores``. A failed trial loses to every model that finished."""
    rows = rows.assign(error=rows["error"].astype(float).mask(rows["status"] == "failed", np.inf))
    errors, seconds = (
        rows.pivot(index=["dataset", "fold"], columns="label", values=name).astype(float)
        for name in ("error", "cpu_seconds")
    )
    errors = errors[errors.count(axis=1) > 1].dropna(axis=1, how="all")
    if errors.empty:
        return None
    wins = np.stack([_wins(own.to_numpy()) for _, own in errors.groupby("dataset")])
    total, elo = wins.sum(0), pd.Series(_elo(wins.sum(0)), errors.columns)
    shift = 1000 - elo.get(anchor, 0)
    resampled = _resample(wins, elo + shift)

    def by_table(frame: pd.DataFrame) -> pd.DataFrame:
        return frame.groupby("dataset").mean().mask(errors.isna().groupby("dataset").any())

    whole = errors.dropna(axis=1)  # ranks over different tables would not compare
    whole = whole if whole.shape[1] > 1 else whole.iloc[:, :0]
    distance = 1 - whole.rdiv(whole.min(axis=1), axis=0).fillna(1)
    seconds, first = by_table(seconds.reindex_like(errors)), rows.groupby("label").first()
    columns = {
        "model": first["model"],
        "protocol": first["protocol"],
        "elo": elo + shift,
        "low": resampled.quantile(0.025),
        "high": resampled.quantile(0.975),
        "win_rate": pd.Series(total.sum(1) / (total + total.T).sum(1), errors.columns),
        "mean_rank": whole.rank(axis=1).groupby("dataset").mean().mean(),
        "distance": distance.groupby("dataset").mean().mean(),
        "median_seconds": seconds.median(),
        "datasets": errors.notna().groupby("dataset").any().sum(),
        "timed_out": rows["status"].eq("timed out").groupby(rows["label"]).sum(),
        "failed": rows["status"].eq("failed").groupby(rows["label"]).sum(),
        "ours": first["ours"].eq(True),
        "times_from_elsewhere": rows["elsewhere"].eq(True).groupby(rows["label"]).any(),
    }
    table = pd.DataFrame({name: own.reindex(errors.columns) for name, own in columns.items()})
    table = table.sort_values("elo", ascending=False, kind="stable")
    return Ratings(table, resampled, by_table(errors), seconds, anchor in elo)


def by_set(rows: pd.DataFrame, anchor: str | None) -> dict[str, Ratings]:
    """For all tables, and for the development and the confirmation tables apart."""
    parts = {"all": rows} | {name: rows[rows["tables"] == name] for name in SETS[1:]}
    apart = all(len(own) for own in parts.values())
    rated = {name: rate(own, anchor) for name, own in parts.items() if apart or name == "all"}
    return {name: own for name, own in rated.items() if own}


def where_all_ran(rows: pd.DataFrame, anchor: str | None) -> Ratings | None:
    """If some models ran on only part of the tables: all the models, on that part."""
    shared = rows.groupby(["dataset", "fold"])["label"].transform("size") == rows["label"].nunique()
    return rate(rows[shared], anchor) if shared.any() and not shared.all() else None


def duel(ratings: Ratings, first: str, second: str) -> Duel | None:
    errors = ratings.errors.reindex(columns=[first, second]).dropna()
    if errors.empty:
        return None
    change = (errors[first] / errors[second] - 1).fillna(0)
    gaps, elo = ratings.resampled[first] - ratings.resampled[second], ratings.table["elo"]
    return Duel(
        wins=int((change < 0).sum()),
        tables=len(errors),
        error_change=change.median(),
        worst_change=change.max(),
        time_ratio=(ratings.seconds[first] / ratings.seconds[second]).median(),
        lead=elo[first] - elo[second],
        interval=tuple(gaps.quantile([0.025, 0.975])) if gaps.count() else None,
    )
