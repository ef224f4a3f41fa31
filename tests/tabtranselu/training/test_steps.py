"""The compiled network against the torch modules, which define it."""

import copy
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

from tabtranselu import TabTranSELUClassifier
from tabtranselu.inference import passes
from tabtranselu.nn import randomness
from tabtranselu.nn.compiled.program import Compiled
from tabtranselu.nn.kernels import building, native
from tabtranselu.nn.network import build
from tabtranselu.recipes import MEMORY, PAPER, PLUS
from tabtranselu.table.encoding import Encoding
from tabtranselu.training import loop
from tabtranselu.training.optimizer import orthogonalise
from tabtranselu.training.rows import Rows
from tabtranselu.training.schedule import Schedule
from tabtranselu.training.steps import CompiledSteps, TorchSteps

pytestmark = pytest.mark.skipif(not shutil.which("cc"), reason="no C compiler")
SMALL = replace(MEMORY, members=2, head_copies=2, head_layers=(20, 7))
CASES = {  # a recipe, its numeric and categorical columns, and its outputs
    "paper": (PAPER, 3, 4, 2),
    "plus": (PLUS, 3, 2, 5),
    "regression": (SMALL, 4, 1, 1),
    "one number": (SMALL, 1, 0, 1),
    "one category": (replace(PAPER, width=8), 0, 1, 2),
    "no numbers": (SMALL, 0, 3, 2),
    "no categories": (replace(PAPER, width=6, heads=2, waves="sine_cosine"), 3, 0, 1),
    "many tokens": (replace(SMALL, decoder=True, heads=2), 20, 17, 19),
    "shared tokens": (replace(SMALL, most_tokens=17), 20, 17, 2),
    "odd sizes": (replace(SMALL, width=21, heads=3, feed_forward=5, bins=(1, 3)), 2, 2, 3),
    "layer norm": (replace(PAPER, width=24, norm="layer_norm", activation="relu"), 2, 2, 2),
    "tutorial": (replace(PAPER, width=12, full_heads=True, embedding_gain=8.0), 2, 3, 2),
    "bare": (
        replace(SMALL, encoder=False, pooling="mean", column_embeddings=False, periodic_scale=0),
        *(2, 2, 2),
    ),
}


def setting(recipe, numeric, categorical, outputs, size=150):
    random = np.random.default_rng(100)
    table = pd.DataFrame(random.normal(size=(size, numeric)).round(1) * 3).add_prefix("number")
    table = table.mask(random.random(table.shape) < 0.1)
    for c in range(categorical):
        table[f"category{c}"] = pd.Categorical(random.choice(list("abcde"), size))
    targets = random.integers(outputs, size=size)
    if outputs == 1:
        targets = random.normal(size=size).astype(np.float32)
    encoding = Encoding.fit(table, targets)
    arrays = [*encoding.apply(table, recipe.scalings), targets, random.random(size, np.float32)]
    with randomness.seeded(100), torch.no_grad():
        network = build(recipe, encoding, outputs)
        for own in network.parameters():  # no zero or one that could hide a term
            own += 0.05 * randomness.normal(*own.shape)
        if hasattr(network, "grouping"):
            for order in network.grouping.order:
                order.copy_(randomness.permutation(len(order)))
        index = torch.stack([randomness.permutation(size) for _ in range(recipe.members)])
    rows = Rows.of(arrays, torch.device("cpu"))
    return network, rows, Schedule(recipe, size, size, validated=True), index


def close(ours, theirs, share=2e-4):
    largest = np.abs(theirs.numpy()).max(initial=0)
    torch.testing.assert_close(ours, theirs, rtol=0, atol=share * largest + 1e-7)


@pytest.fixture
def stock(monkeypatch):
    """Torch's side of a comparison uses none of our C."""
    monkeypatch.setattr(native, "handles", lambda tensor: False)


@pytest.mark.parametrize("case", CASES)
def test_outputs_and_gradients_equal_torchs(case, stock):
    recipe, *sizes = CASES[case]
    network, rows, schedule, index = setting(
        replace(recipe, noise=0, dropout=0, batch_size=150), *sizes
    )
    features, outputs = Compiled(network).run(rows.numbers, rows.codes, index, features=True)
    with torch.no_grad():
        close(features, network.features(*rows.inputs(index)))
        close(outputs, network(*rows.inputs(index)))
    theirs = TorchSteps(copy.deepcopy(network), rows, schedule)
    ours = CompiledSteps(network, rows, schedule)
    assert float(ours(index)) == pytest.approx(float(theirs(index)), rel=1e-5)
    lengths = [own.numel() for own in ours.optimizer.parameters]
    for pair in zip(*(own.optimizer.mean.split(lengths) for own in (ours, theirs)), strict=True):
        close(*pair)  # after one step, a tenth of the gradient


@pytest.mark.parametrize("case", ["paper", "regression"])
def test_many_steps_equal_torchs(case, stock):
    recipe, *sizes = CASES[case]
    # A wide epsilon: Adam would make a whole step of the rounding in a gradient that is zero.
    recipe = replace(recipe, noise=0, dropout=0, batch_size=17, epsilon=1e-3, averaging=True)
    network, rows, schedule, index = setting(replace(recipe, warmup_steps=3), *sizes)
    theirs = TorchSteps(copy.deepcopy(network), rows, schedule)
    ours, start = CompiledSteps(network, rows, schedule), theirs.average.clone()
    ours(index[:, :34]), ours(index[:, 34:]), theirs(index)
    assert ours.optimizer.steps == theirs.optimizer.steps == 9
    for mine, stock in (
        (ours.optimizer.weights, theirs.optimizer.weights),
        (ours.average, theirs.average),
    ):
        assert (mine - stock).norm() < 0.01 * (stock - start).norm()


@pytest.mark.parametrize("hidden", [(96, 48), (5, 33)])
def test_muon_moves_along_the_orthogonalised_gradient_of_a_small_batch(hidden):
    recipe = replace(SMALL, head_layers=hidden, weight_decay=0, warmup_steps=0)
    network, rows, schedule, index = setting(recipe, 10, 4, 2)
    steps = CompiledSteps(network, rows, schedule)
    before = [matrices.clone() for matrices, _, _ in steps.optimizer.matrices]
    steps(index[:, :32])
    for start, (end, mean, size) in zip(before, steps.optimizer.matrices, strict=True):
        close((start - end) / (size * schedule.rate(0)), orthogonalise(mean), 5e-3)


def test_gradients_follow_the_same_noise_and_dropout_as_the_loss():
    recipe = replace(SMALL, decoder=True, noise=0.1, dropout=0.3, layer_dropout=0.2, batch_size=150)
    network, rows, schedule, index = setting(replace(recipe, learning_rate=0), 10, 9, 3)
    with randomness.seeded(100):
        steps = CompiledSteps(network, rows, schedule)
    weights, start = steps.optimizer.weights, steps.optimizer.weights.clone()

    def loss(move):
        steps.optimizer.steps = 0
        weights.copy_(start + move)
        return float(steps(index)) / 150

    loss(0)
    gradient = steps.optimizer.mean * 10
    lengths = torch.tensor([own.numel() for own in steps.optimizer.parameters])
    owner = torch.arange(len(lengths)).repeat_interleave(lengths)
    for own in range(len(lengths)):
        size = float((direction := gradient * (owner == own)).norm())
        move = direction / size * 0.01
        assert (loss(move) - loss(-move)) / 0.02 == pytest.approx(size, rel=0.05, abs=2e-5)


@pytest.mark.parametrize(
    "changes", [{"dropout": 0.4}, {"layer_dropout": 0.3}, {"noise": 0.7, "tokens": "sinusoid"}]
)
def test_noise_and_dropout_cost_what_torchs_do(changes):
    recipe = replace(SMALL, members=1, head_copies=1, dropout=0, learning_rate=0, batch_size=6000)
    losses = []
    for kind in TorchSteps, CompiledSteps:
        network, rows, schedule, index = setting(replace(recipe, **changes), 3, 1, 1)
        row = index[:, :1]  # its target is the answer without noise, so the loss is the noise's
        rows.targets[row] = network.eval()(*rows.inputs(row)).detach().flatten()
        with randomness.seeded(100):
            losses.append(float(kind(network, rows, schedule)(row.expand(-1, 18_000))))
    assert losses[0] > 0.1 and losses[1] == pytest.approx(losses[0], rel=0.06)


@pytest.mark.parametrize("recipe", [PAPER, SMALL])
def test_a_code_beyond_the_embeddings_is_refused(recipe):
    network, rows, _, index = setting(recipe, 2, 1, 2)
    assert list(passes(network, rows.numbers, rows.codes, index))
    rows.codes[3, -1] = rows.codes[:, -1].max() + 1
    with pytest.raises(IndexError):
        list(passes(network, rows.numbers, rows.codes, index))


def test_sinusoids_of_any_size(stock):
    recipe = replace(PAPER, encoder=False, decoder=False, waves="sine_cosine")
    network, rows, _, index = setting(recipe, 1, 0, 2)
    rows.numbers[:150, 0, 0] = torch.logspace(-3, 30, 150) * torch.tensor([1, -1]).repeat(75)
    features, _ = Compiled(network).run(rows.numbers, rows.codes, index, features=True)
    close(features, network.eval().features(*rows.inputs(index)).detach(), 1e-6)


def test_neither_threads_nor_the_length_of_a_run_nor_other_rows_change_an_answer(
    churn, monkeypatch, request
):
    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    X, y, answers = churn[["amount", "branch", "country"]], churn["Churn"], []
    for threads, seconds in (1, 0.0), (3, 10.0):
        torch.set_num_threads(threads)
        monkeypatch.setattr(loop, "_RUN_SECONDS", seconds)
        model = TabTranSELUClassifier(epochs=2, neighbours=0, random_state=0).fit(X, y)
        answers.append(model.predict_proba(X))
        assert torch.get_num_threads() == threads
    np.testing.assert_array_equal(*answers)
    np.testing.assert_allclose(model.predict_proba(X[7:8]), answers[0][7:8], rtol=1e-12)


NARROWER = list(building.LEVELS)[list(building.LEVELS).index(native.level()) + 1 :]


@pytest.mark.parametrize("level", NARROWER)
def test_with_narrower_vectors(level):
    kernels = Path(__file__).parents[1] / "nn" / "test_kernels.py"
    command = [sys.executable, "-m", "pytest", "-q", __file__, kernels, "-k", "not narrower"]
    environment = os.environ | {"ATEN_CPU_CAPABILITY": level.lower()}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0 and "skipped" not in done.stdout, done.stdout[-3000:]
