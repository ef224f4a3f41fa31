from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr
from sklearn.decomposition import PCA

from tabtranselu.runners.analysis.statistics import Estimate
from tabtranselu.runners.paper.embeddings import (
    EDUCATION,
    NEARNESS,
    ORDER,
    Measure,
    measure,
    numbers,
)

NAMES = ["education", "education-num", *"abcdefghijkl"]


def planted(seed, noise, neighbour):
    """Levels along one line, blurred; and columns at known angles from ``education``."""
    random = np.random.default_rng(seed)
    levels = np.outer(np.arange(16), random.normal(size=6)) + noise * random.normal(size=(16, 6))
    angles = np.r_[0, neighbour, np.delete(np.arange(1, 14), neighbour - 1)] / 5
    columns = np.c_[np.cos(angles), np.sin(angles)] * random.uniform(0.1, 9, (14, 1))
    return pd.DataFrame(levels, EDUCATION), pd.DataFrame(columns, NAMES)


@pytest.mark.parametrize(("noise", "neighbour"), [(0, 1), (4, 5), (100, 13)])
def test_measures_equal_scipys_and_the_planted_rank(noise, neighbour):
    levels, columns = planted(100, noise, neighbour)
    expected = abs(spearmanr(PCA(1).fit_transform(levels)[:, 0], range(16)).statistic)
    assert numbers(levels, columns) == pytest.approx({ORDER: expected, NEARNESS: neighbour})


@pytest.mark.parametrize(
    ("trained", "untrained", "status"),
    [
        ((1, 1), (100, 9), "supported"),
        ((1, 1), (1, 1), "not supported"),
        ((1000, 9), (1000, 9), "contradicted"),
    ],
    ids=["learned", "there before training", "absent"],
)
def test_a_claim_needs_its_threshold_and_a_gain_over_the_control(cell, trained, untrained, status):
    settings = {"tabtranselu": trained, "tabtranselu_untrained": untrained}

    def arrays(key):
        (noise, neighbour), seed = settings[key[0]], key[1]
        wobble = seed % 2 if key[0] == "tabtranselu" else seed % 3 == 0
        levels, columns = planted(100 + seed + 50 * len(key[0]), noise, neighbour + wobble)
        frames = {"categories/education": levels.sort_index(), "columns": columns}  # as stored
        found = {f"embeddings/{name}": frame.to_numpy() for name, frame in frames.items()}
        return found | {f"labels/{name}": frame.index for name, frame in frames.items()}

    cells = {("adult", model): cell("adult", model, [0.8] * 30) for model in settings}
    measured = measure(cells, SimpleNamespace(arrays=arrays))
    assert [measured[name].status for name in (ORDER, NEARNESS)] == [status, status]


@pytest.mark.parametrize(
    ("name", "mean", "gain", "status"),
    [
        (ORDER, 0.51, 1, "supported"),
        (ORDER, 0.49, 1, "not supported"),  # its interval still reaches 0.5
        (ORDER, 0.47, 1, "contradicted"),
        (NEARNESS, 2.99, -1, "supported"),
        (NEARNESS, 3.01, -1, "not supported"),
        (NEARNESS, 3.03, -1, "contradicted"),
        (NEARNESS, 2.99, 1, "not supported"),  # training moved it away
    ],
)
def test_the_thresholds_by_hand(name, mean, gain, status):
    trained = Estimate(mean, 10, 0.01)  # its interval is 0.023 either way
    control = Estimate(mean - gain, 10, 0.01)
    measured = Measure(name=name, trained=trained, control=control, gain=Estimate(gain, 10, 0.01))
    assert measured.status == status
