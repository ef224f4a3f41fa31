"""Elo ratings for a pool of methods that all have an error on the same splits.

As in TabArena, they are a Bradley-Terry fit to the wins on each split, in which every table weighs
the same. Since every pair meets equally often, the fit needs only each method's total of wins.
"""

import numpy as np
import pandas as pd

# With fewer, one of two equal methods wins them all over 5% of the time, and would seem ahead.
FEWEST_TABLES_TO_RESAMPLE = 6
ANCHOR_ELO = 1000
_RESAMPLES = 500
_PRIOR_WINS = 0.02  # each way for every pair, so that a method that always wins has a rating
_ELO_PER_LOG_ODDS = 400 / np.log(10)
_MOST_STEPS = 100
_LAST_STEP = 1e-2  # in log odds. Newton's method then leaves an error of about its square


def wins_by_table(errors: pd.DataFrame) -> pd.DataFrame:
    """How many others each method beats, as a mean over each table's splits. A tie is half a win.

    ``errors`` has a row for each table and split, and a column for each method.
    """
    wins = errors.rank(axis="columns", ascending=False) - 1
    return wins.groupby("table").mean()


def rate(wins: pd.DataFrame, *, anchor: str) -> pd.Series:
    """Each method's Elo, from ``wins_by_table``. The anchor's is 1000."""
    total_wins = wins.to_numpy().sum(axis=0, keepdims=True)
    elo = pd.Series(_fit(total_wins, table_count=len(wins))[0], index=wins.columns)
    return elo - elo[anchor] + ANCHOR_ELO


def resample(wins: pd.DataFrame, *, mean_elo: float) -> pd.DataFrame:
    """Each method's Elo on each resample of the tables. With too few tables, there are no rows.

    Each resample keeps the pool's mean Elo. To keep the anchor's instead would add its luck to
    every other interval. Pools on the same tables get the same resamples, so they can be paired.
    """
    table_count = len(wins)
    if table_count < FEWEST_TABLES_TO_RESAMPLE:
        return pd.DataFrame(columns=wins.columns, dtype=float)
    draws = np.random.RandomState(0).randint(table_count, size=(_RESAMPLES, table_count))
    total_wins = wins.to_numpy()[draws].sum(axis=1)
    return pd.DataFrame(_fit(total_wins, table_count=table_count) + mean_elo, columns=wins.columns)


def _fit(total_wins: np.ndarray, *, table_count: int) -> np.ndarray:
    """Find the ratings, with a mean of 0, under which these totals are the expected ones.

    (samples, methods) -> (samples, methods)
    """
    method_count = total_wins.shape[1]
    games_per_pair = table_count + 2 * _PRIOR_WINS
    # A method also draws with itself, which spares the sums below a special case.
    observed = (total_wins + _PRIOR_WINS * (method_count - 1)) / games_per_pair + 0.5
    log_odds = np.log(observed / (method_count - observed))
    diagonal = np.arange(method_count)
    for _ in range(_MOST_STEPS):
        strengths = np.exp(log_odds)
        chances = strengths[:, :, None] / (strengths[:, :, None] + strengths[:, None, :])
        variances = chances * (1 - chances)  # (samples, methods, methods)
        hessian = 1 - variances  # the 1 holds the mean of the ratings, which the wins leave open
        hessian[:, diagonal, diagonal] += variances.sum(axis=2)
        surplus = observed - chances.sum(axis=2)
        step = np.linalg.solve(hessian, surplus[:, :, None])[:, :, 0]
        log_odds += step
        if np.abs(step).max() < _LAST_STEP:
            break
    return _ELO_PER_LOG_ODDS * (log_odds - log_odds.mean(axis=1, keepdims=True))
