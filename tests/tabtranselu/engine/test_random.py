"""The engine's noise and dropout, seen through the gradients of a layer that reads them."""

import shutil
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from scipy import stats

from tabtranselu.engine.graph import Graph
from tabtranselu.engine.program import Program
from tabtranselu.engine.trainer import Adam, Trainer, Treatment
from tabtranselu.nn.parts import Dense, Dropout

pytestmark = pytest.mark.skipif(not shutil.which("cc"), reason="no C compiler")
COLUMNS = 4_000


def draws(*, noise=0.0, dropout=0.0, rows=(0, 5, 21), steps=2):
    """A row of ones after noise and dropout, at several places in a batch and in several steps.

    The output is 0 and the target is not, so the weights' gradient is the one weighted row's input.
    """
    table = SimpleNamespace(
        numbers=torch.ones(32, COLUMNS, 1),
        codes=torch.zeros(32, COLUMNS, dtype=torch.int16),
        targets=torch.full((32,), -16.0),
    )
    layer = Dense(1, COLUMNS, 1)
    layer.weight.data.zero_()
    graph = Graph(1, table.numbers, table.codes)
    features = graph.dropout(Dropout(dropout), graph.flatten([graph.numbers(noise=noise)]))
    program = Program(graph, features=features, heads=[graph.dense(layer, features)], width=1)
    seen = []
    for row in rows:
        table.weights = torch.eye(32)[row]
        treatments = dict.fromkeys(layer.parameters(), Treatment())
        trainer = Trainer(program, treatments, adam=Adam(beta1=0, beta2=0, epsilon=1), seed=100)
        for _ in range(steps):
            trainer.train(table, torch.arange(32)[None], batch_size=32, rates=[0.0])
            seen.append(trainer.means[layer.weight].flatten().numpy().copy())
    return np.array(seen)


def assert_independent(samples):
    """Between rows, between steps, and between neighbouring columns."""
    correlations = np.corrcoef([*samples, np.roll(samples[0], 1)])
    assert np.abs(correlations - np.eye(len(correlations))).max() < 4 / np.sqrt(COLUMNS)


def test_noise_is_normal():
    noise = (draws(noise=0.5) - 1) / 0.5
    assert stats.kstest(noise.ravel(), "norm").pvalue > 0.01
    assert_independent(noise)


def test_dropout_drops_its_share_and_keeps_the_mean():
    kept = draws(dropout=0.2)
    assert (kept < 1e-6).mean() == pytest.approx(0.2, abs=0.01)
    assert kept.max() == pytest.approx(1.25, abs=1e-4)
    assert_independent(kept)
