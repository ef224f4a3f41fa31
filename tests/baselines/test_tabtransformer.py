"""TabTransformer's modules against stock torch, and the engine against those modules."""

import copy
import math
import shutil

import numpy as np
import pandas as pd
import pytest
import torch
from torch.nn import functional
from torch.nn.utils import parameters_to_vector

from benchmarks.plain import PlainTabTransformer
from tabtranselu import DivergenceError
from tabtranselu.baselines.neural import AdamWSteps, Batch
from tabtranselu.baselines.tabtransformer import (
    TABTRANSFORMER,
    Block,
    CompiledSteps,
    TabTransformer,
    TabTransformerClassifier,
    TabTransformerRegressor,
)
from tabtranselu.engine import admission
from tabtranselu.nn.parts import Dropout


@pytest.mark.parametrize(("keras", "head"), [(False, 4), (True, 16)])
def test_a_block_against_stock_operations(keras, head):
    torch.manual_seed(0)
    block, x = Block(16, heads=4, dropout=0.2, keras=keras).eval(), torch.randn(1, 9, 5, 16)
    for parameter in block.parameters():
        parameter.data.normal_(0, 0.5)

    def norm(layer, x):
        return functional.layer_norm(x, [16], layer.weight[0], layer.bias[0])

    parts = block.query_key_value(x).unflatten(-1, (3, 4, head)).permute(3, 0, 1, 4, 2, 5)
    read = functional.scaled_dot_product_attention(*parts).transpose(2, 3).flatten(3)
    middle = norm(block.first_norm, x + block.project(read))
    update = functional.gelu(block.feed_forward(norm(block.feed_forward_norm, middle)))
    torch.testing.assert_close(
        block(x), norm(block.second_norm, middle + update), atol=1e-4, rtol=0
    )


def test_the_network_equals_the_plain_one(churn, agree):
    torch.manual_seed(0)
    X = churn[["amount", "branch", "country", "code"]].assign(half=churn["amount"] % 2 / 2)
    model = TabTransformerClassifier(epochs=1, scaling="standard", random_state=0)
    ours = model.fit(X, churn["Churn"]).network_
    weights = {"categories.table.weight": ours.table[0]}
    layers = {"head.1.": ours.first_layer, "head.5.": ours.second_layer, "head.8.": ours.out}
    for i, block in enumerate(ours.blocks):
        layers[f"attention.{i}.in_proj_"] = block.query_key_value
        layers[f"attention.{i}.out_proj."] = block.project
        layers[f"feed_forward.{i}."] = block.feed_forward
        for j, norm in enumerate([block.first_norm, block.feed_forward_norm, block.second_norm]):
            layers[f"norms.{3 * i + j}."] = norm
    for prefix, layer in layers.items():
        weights |= {f"{prefix}weight": layer.weight[0].t(), f"{prefix}bias": layer.bias[0]}
    stock = {"number_norm": ours.number_norm, "head.0": ours.first_norm, "head.4": ours.second_norm}
    for name, layer in stock.items():
        weights |= layer.state_dict(prefix=f"{name}.", keep_vars=True)
    numbers, codes = map(torch.from_numpy, model.encode(X))
    plain = PlainTabTransformer(model.encoding_, 2).eval()
    theirs = torch.func.functional_call(plain, weights, (numbers, codes.long()), strict=True)
    agree(ours(numbers[None], codes[None].long())[0], theirs, list(ours.parameters()))


needs_compiler = pytest.mark.skipif(not shutil.which("cc"), reason="no C compiler")
CASES = {  # numeric columns, categorical columns, outputs, and settings
    "usual": (4, 5, 2, {}),
    "Keras's attention": (3, 3, 3, {"keras_attention": True}),
    "odd sizes": (2, 19, 1, {"width": 6, "heads": 2, "blocks": 1}),
    "no numbers": (0, 2, 2, {}),
    "no categories": (5, 0, 1, {}),
}


def untrained(case, **changes):
    """An estimator whose network has no zero or one that could hide a term, and its rows."""
    numeric, categorical, outputs, settings = CASES[case]
    random = np.random.default_rng(100)
    X = pd.DataFrame(random.normal(size=(70, numeric))).add_prefix("number")
    for column in range(categorical):
        X[f"category{column}"] = random.choice(list("abcde"), 70)
    model = TabTransformerClassifier()
    y = random.integers(outputs, size=70)
    if outputs == 1:
        model = TabTransformerRegressor()
        y = random.normal(size=70).astype(np.float32)
    model.set_params(epochs=0, random_state=100, **settings, **changes).fit(X, y)
    torch.manual_seed(0)
    for parameter in model.network_.parameters():
        parameter.data += 0.1 * torch.randn_like(parameter)
    numbers, codes = map(torch.from_numpy, model.encode(X))
    rows = Batch(numbers=numbers, codes=codes, targets=torch.from_numpy(y), weights=torch.rand(70))
    return model, rows


@needs_compiler
@pytest.mark.parametrize("case", CASES)
def test_the_engines_loss_gradients_and_outputs_equal_torchs(case):
    model, rows = untrained(case, dropout=0.0)
    ours = model.network_
    theirs = copy.deepcopy(ours).train()
    batch = [torch.randperm(70)[:53]]
    steps = CompiledSteps(model, ours, rows)
    expected_loss = AdamWSteps(model, theirs, rows).take(batch, 0.0)
    assert steps.take(batch, 0.0) == pytest.approx(float(expected_loss), rel=1e-5)
    for parameter, stock in zip(ours.parameters(), theirs.parameters(), strict=True):
        gradient = 10 * steps.trainer.means[parameter]  # Adam's first mean is a tenth of it
        if stock.grad is None:
            assert not gradient.any()
        else:
            rounding = 2e-4 * float(stock.grad.abs().max()) + 1e-5  # some are truly zero
            torch.testing.assert_close(gradient, stock.grad, rtol=0, atol=rounding)
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())  # batch norm's moments

    program = TABTRANSFORMER.lower(ours, rows.numbers, rows.codes)
    outputs = program.run(rows.numbers, rows.codes, torch.arange(70)[None]).heads[:, :, 0]
    expected = theirs.eval()(rows.numbers[None], rows.codes[None].long())
    torch.testing.assert_close(outputs, expected, rtol=1e-4, atol=1e-4)


@needs_compiler
def test_many_steps_equal_torchs_adamw():
    model, rows = untrained("usual", dropout=0.0, weight_decay=1.0)
    model.epsilon = 1e-3  # or Adam would make a whole step of the rounding in a zero gradient
    ours = model.network_
    theirs = copy.deepcopy(ours).train()
    start = parameters_to_vector(ours.parameters()).detach()
    batches = list(torch.arange(70).split(20))
    CompiledSteps(model, ours, rows).take(batches, 0.003)
    AdamWSteps(model, theirs, rows).take(batches, 0.003)
    expected = parameters_to_vector(theirs.parameters())
    gap = parameters_to_vector(ours.parameters()) - expected
    assert gap.norm() < 0.005 * (expected - start).norm()


@needs_compiler
@pytest.mark.parametrize("keras", [False, True])
def test_each_dropout_costs_what_torchs_does(keras):
    model, rows = untrained("no numbers", dropout=0.0, keras_attention=keras, blocks=1)
    for part in (model.network_.blocks[0], model.network_):
        part.dropout = Dropout(0.4)
        batches = [torch.arange(70).repeat(10)] * 30
        ours = CompiledSteps(model, model.network_, rows).take(batches, 0.0)
        theirs = AdamWSteps(model, model.network_.train(), rows).take(batches, 0.0)
        assert ours == pytest.approx(float(theirs), rel=0.02)
        part.dropout = Dropout(0.0)


def test_numbers_whose_squares_overflow(kernels):
    """Batch norm then mutes the column. Layer norm, from three numbers up, has no answer."""
    X = np.random.default_rng(100).normal(size=(40, 3)) * [1e22, 1, 1]
    model = TabTransformerClassifier(epochs=3)
    assert np.isfinite(model.fit(X[:, :2], X[:, 1] > 0).predict_proba(X[:, :2])).all()
    with pytest.raises(DivergenceError):
        model.fit(X, X[:, 1] > 0)


def silence_the_output(monkeypatch):
    stock = TabTransformer.forward
    monkeypatch.setattr(TabTransformer, "forward", lambda *inputs: 0 * stock(*inputs))
    return TabTransformerClassifier


def subclass_with_another_loss(monkeypatch):
    class Flat(TabTransformerClassifier):
        def _loss(self, network, batch):
            return 0 * super()._loss(network, batch) + math.log(2)

    return Flat


@needs_compiler
@pytest.mark.parametrize("change", [silence_the_output, subclass_with_another_loss])
def test_a_change_takes_effect_and_is_told_once(change, churn, monkeypatch):
    monkeypatch.setattr(admission, "reported", set())
    rows = (churn[["amount", "country"]], churn["Churn"])
    assert TabTransformerClassifier(epochs=1).fit(*rows).runtime_["kernels"] == "compiled"
    with pytest.warns(UserWarning, match="has been patched") as warnings:
        model = change(monkeypatch)(epochs=2).fit(*rows)
        model.predict(rows[0])
    assert len(warnings) == 1
    assert (model.runtime_["kernels"], model.runtime_["reproducible"]) == ("torch", "no")
    assert model.history_[-1]["train_loss"] == pytest.approx(math.log(2))


@needs_compiler
def test_a_hook_on_a_fitted_network_takes_effect(churn, monkeypatch):
    monkeypatch.setattr(admission, "reported", set())
    model = TabTransformerClassifier(epochs=1).fit(churn[["amount", "country"]], churn["Churn"])
    model.network_.second_norm.register_forward_hook(lambda module, inputs, output: 0 * output)
    with pytest.warns(UserWarning, match="second_norm has a hook"):
        assert np.ptp(model.predict_proba(churn), axis=0).max() < 1e-6
