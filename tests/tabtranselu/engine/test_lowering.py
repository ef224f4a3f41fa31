"""TabTranSELU in the engine, against the torch modules and steps, which define it."""

import copy
import shutil
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch

from tabtranselu import TabTranSELUClassifier
from tabtranselu.engine.lowering import lower
from tabtranselu.inference import passes
from tabtranselu.nn import randomness
from tabtranselu.nn.network import build
from tabtranselu.recipes import MEMORY, PAPER, PLUS
from tabtranselu.table.encoding import Encoding
from tabtranselu.training import loop
from tabtranselu.training.optimizer import orthogonalise, views_of
from tabtranselu.training.rows import EncodedRows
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


def setting(recipe, numeric, categorical, outputs, *, size=150):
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
    with randomness.seeded(101), torch.no_grad():
        network = build(recipe, encoding, outputs)
        for parameter in network.parameters():  # no zero or one that could hide a term
            parameter += 0.05 * randomness.normal(*parameter.shape)
        if network.grouping is not None:
            for order in network.grouping.order:
                order.copy_(randomness.permutation(len(order)))
        index = torch.stack([randomness.permutation(size) for _ in range(recipe.members)])
    rows = EncodedRows.of(arrays, torch.device("cpu"))
    return network, rows, Schedule(recipe, size, size, validated=True), index


def close(ours, theirs, share=2e-4):
    largest = np.abs(theirs.numpy()).max(initial=0)
    torch.testing.assert_close(ours, theirs, rtol=0, atol=share * largest + 1e-7)


def run_in_engine(network, rows, index):
    program = lower(network, rows.numbers, rows.codes)
    return program.run(rows.numbers, rows.codes, index, features=True)


def in_order_of(network, by_parameter):
    return torch.cat([by_parameter[p].detach().flatten() for p in network.parameters()])


@pytest.mark.parametrize("case", CASES)
def test_outputs_and_gradients_equal_torchs(case):
    recipe, *sizes = CASES[case]
    network, rows, schedule, index = setting(
        replace(recipe, noise=0, dropout=0, batch_size=150), *sizes
    )
    features, outputs = run_in_engine(network, rows, index)
    with torch.no_grad():
        close(features, network.features(*rows.inputs(index)))
        close(outputs, network(*rows.inputs(index)))
    twin = copy.deepcopy(network)
    theirs = TorchSteps(twin, rows, schedule)
    ours = CompiledSteps(network, rows, schedule)
    assert ours(index) == pytest.approx(theirs(index), rel=1e-5)
    their_means = views_of(theirs.optimizer.mean, theirs.optimizer.parameters)
    for parameter, their_parameter in zip(network.parameters(), twin.parameters(), strict=True):
        # After one step, each is a tenth of the gradient.
        close(ours.trainer.means[parameter], their_means[their_parameter])


@pytest.mark.parametrize("loss", ["absolute_error", "quantile", "poisson"])
def test_each_loss_and_its_gradient_equal_torchs(loss):
    recipe = replace(SMALL, noise=0, dropout=0, batch_size=150, loss=loss, quantile=0.8)
    network, rows, schedule, index = setting(recipe, 2, 2, 1)
    rows.targets.mul_(10).clamp_(min=0)  # half of them are 0
    with torch.no_grad():  # the heads lie on both sides of the bend in the Poisson rate
        biases = network.head.layers[-1].bias.view(-1)
        biases.copy_(torch.linspace(-4, 8, len(biases)))
    twin = copy.deepcopy(network)
    theirs = TorchSteps(twin, rows, schedule)
    ours = CompiledSteps(network, rows, schedule)
    assert ours(index) == pytest.approx(theirs(index), rel=1e-5)
    their_means = views_of(theirs.optimizer.mean, theirs.optimizer.parameters)
    close(in_order_of(network, ours.trainer.means), in_order_of(twin, their_means))


@pytest.mark.parametrize("case", ["paper", "regression"])
def test_many_steps_equal_torchs(case):
    recipe, *sizes = CASES[case]
    # A wide epsilon: Adam would make a whole step of the rounding in a gradient that is zero.
    recipe = replace(recipe, noise=0, dropout=0, batch_size=17, epsilon=1e-3, averaging=True)
    recipe = replace(recipe, warmup_steps=3, weight_decay=2.0)
    network, rows, schedule, index = setting(recipe, *sizes)
    twin = copy.deepcopy(network)
    theirs = TorchSteps(twin, rows, schedule)
    ours = CompiledSteps(network, rows, schedule)
    start = ours.weights.clone()
    ours(index[:, :34])
    ours(index[:, 34:])
    theirs(index)
    assert ours.trainer.steps_taken == theirs.optimizer.steps == 9
    for name in ("weights", "average"):
        expected = in_order_of(twin, views_of(getattr(theirs, name), theirs.optimizer.parameters))
        assert (getattr(ours, name) - expected).norm() < 0.01 * (expected - start).norm()


@pytest.mark.parametrize("hidden", [(96, 48), (5, 33), (130, 21)])
def test_muon_moves_along_the_orthogonalised_gradient_of_a_small_batch(hidden):
    recipe = replace(SMALL, head_layers=hidden, weight_decay=0, warmup_steps=0)
    network, rows, schedule, index = setting(recipe, 10, 4, 2)
    steps = CompiledSteps(network, rows, schedule)
    before = {layer.weight: layer.weight.detach().clone() for layer in network.head.layers[:2]}
    steps(index[:, :32])
    for weight, start in before.items():
        size = recipe.learning_rate * recipe.muon_rate * max(weight.shape[1:]) ** 0.5
        close((start - weight.detach()) / size, orthogonalise(steps.trainer.means[weight]), 5e-3)


def test_gradients_follow_the_same_noise_and_dropout_as_the_loss():
    recipe = replace(SMALL, decoder=True, noise=0.1, dropout=0.3, layer_dropout=0.2, batch_size=150)
    network, rows, schedule, index = setting(replace(recipe, learning_rate=0), 10, 9, 3)
    with randomness.seeded(100):
        steps = CompiledSteps(network, rows, schedule)
    start = steps.weights.clone()

    def loss(move):
        steps.trainer.steps_taken = 0
        steps.weights.copy_(start + move)
        return steps(index) / 150

    loss(0)
    gradient = 10 * in_order_of(network, steps.trainer.means)
    lengths = torch.tensor([parameter.numel() for parameter in network.parameters()])
    owner = torch.arange(len(lengths)).repeat_interleave(lengths)
    for parameter in range(len(lengths)):
        direction = gradient * (owner == parameter)
        size = float(direction.norm())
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
        rows.weights[row] = 1
        rows.targets[row] = network.eval()(*rows.inputs(row)).detach().flatten()
        with randomness.seeded(100):
            losses.append(kind(network, rows, schedule)(row.expand(-1, 18_000)))
    assert losses[0] > 0.1 and losses[1] == pytest.approx(losses[0], rel=0.06)


@pytest.mark.parametrize("recipe", [PAPER, SMALL])
def test_a_code_beyond_the_embeddings_is_refused(recipe):
    network, rows, _, index = setting(recipe, 2, 1, 2)
    assert list(passes(network, rows.numbers, rows.codes, index))
    rows.codes[3, -1] = rows.codes[:, -1].max() + 1
    with pytest.raises(IndexError):
        list(passes(network, rows.numbers, rows.codes, index))


def test_sinusoids_of_any_size():
    recipe = replace(PAPER, encoder=False, decoder=False, waves="sine_cosine")
    network, rows, _, index = setting(recipe, 1, 0, 2)
    rows.numbers[:150, 0, 0] = torch.logspace(-3, 30, 150) * torch.tensor([1, -1]).repeat(75)
    features, _ = run_in_engine(network, rows, index)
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
