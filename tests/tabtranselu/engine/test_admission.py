"""The torch modules are the model: any change to one changes the answers, and is told once."""

import shutil
import warnings
from pathlib import Path

import numpy as np
import pytest
import torch

import tabtranselu
from scripts import engine_definitions
from tabtranselu import TabTranSELUClassifier
from tabtranselu.engine import admission, definitions
from tabtranselu.nn import layers, network, parts, tokens
from tabtranselu.training import stages, steps
from tests.processes import run_on_copy

pytestmark = pytest.mark.skipif(not shutil.which("cc"), reason="no C compiler")


@pytest.fixture(autouse=True)
def nothing_told_yet(monkeypatch):
    monkeypatch.setattr(admission, "reported", set())


@pytest.fixture
def rows(churn):
    return churn[["country", "amount", "branch"]], churn["Churn"]


def fitted(rows):
    model = TabTranSELUClassifier.from_recipe("compact", epochs=3, members=2, random_state=100)
    return model.fit(*rows)


class Silent(layers.FeedForward):
    def forward(self, x):
        return 0 * x


def patch_the_class(model, patch):
    patch.setattr(layers.FeedForward, "forward", lambda self, x: 0 * x)


def patch_one_module(model, patch):
    model.feed_forward.forward = lambda x: 0 * x


def patch_the_whole_network(model, patch):
    stock = model.forward
    model.forward = lambda *inputs: 0 * stock(*inputs)


def patch_a_function(model, patch):
    patch.setattr(tokens, "lookup", lambda table, index: torch.zeros(*index.shape, 8))
    model.values.slopes.data.zero_()  # the views of a number that need no lookup
    model.values.amplitudes.data.zero_()


def subclass(model, patch):
    model.feed_forward.__class__ = Silent


def hook(model, patch):
    model.head.register_forward_hook(lambda module, inputs, outputs: 0 * outputs)


def pre_hook(model, patch):
    model.head.register_forward_pre_hook(lambda module, inputs: 0 * inputs[0])


def replace_by_a_stock_module(model, patch):
    model.feed_forward = torch.nn.Threshold(1e9, 0.0)


CHANGES = {
    patch_the_class: "FeedForward.forward has been patched",
    patch_one_module: "feed_forward has its own forward",
    patch_the_whole_network: "the network has its own forward",
    patch_a_function: "lookup has been patched",
    subclass: "feed_forward is a Silent",
    hook: "head has a hook",
    pre_hook: "head has a hook",
    replace_by_a_stock_module: "feed_forward is a Threshold",
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_to_a_fitted_network_takes_effect(change, rows, monkeypatch):
    model = fitted(rows)
    assert model.runtime_["kernels"] == "compiled" and model.predict_proba(rows[0]).std(0)[0] > 0.1
    change(model.network_, monkeypatch)
    with pytest.warns(UserWarning, match=CHANGES[change]) as caught:
        answers = [model.predict_proba(rows[0]) for _ in range(2)]
    assert len(caught) == 1 and np.ptp(answers[1], axis=0).max() < 1e-6  # nothing gets through


@pytest.mark.parametrize("change", [patch_the_class, subclass, pre_hook])
def test_a_change_takes_effect_in_training(change, rows, monkeypatch):
    def build(*arguments):
        built = network.build(*arguments)
        change(built, monkeypatch)
        return built

    monkeypatch.setattr(stages, "build", build)
    with pytest.warns(UserWarning, match=CHANGES[change]) as caught:
        model = fitted(rows)
    assert len(caught) == 1 and model.runtime_["kernels"] == "torch"
    assert model.history_[-1]["train_loss"] > 0.68  # of a coin: it has seen no column


def test_so_does_another_loss(rows, monkeypatch):
    stock = steps.row_losses
    monkeypatch.setattr(steps, "row_losses", lambda *inputs: 100 + stock(*inputs))
    with pytest.warns(UserWarning, match="row_losses has been patched"):
        assert fitted(rows).history_[0]["train_loss"] > 100


def test_a_frozen_weight_stays_as_it_is(rows, monkeypatch):
    def build(*arguments):
        built = network.build(*arguments)
        built.values.gate.requires_grad = False
        return built

    monkeypatch.setattr(stages, "build", build)
    with pytest.warns(UserWarning, match="values.gate is frozen"):
        assert (fitted(rows).network_.values.gate == 1).all()


def test_so_does_a_function_that_only_another_function_calls(rows, monkeypatch):
    stock = parts.split_heads
    monkeypatch.setattr(parts, "split_heads", lambda x, heads: stock(x, heads))
    with pytest.warns(UserWarning, match="split_heads has been patched"):
        assert fitted(rows).runtime_["reproducible"] == "no"


def tie_two_layers(built):
    built.decoder.feed_forward = built.feed_forward


def add_an_idle_layer(built):
    built.spare = parts.Dense(1, 8, 8)


def swap_in_another_known_module(built):
    built.feed_forward = built.self_attention


REARRANGEMENTS = {
    tie_two_layers: "share their weights",
    add_an_idle_layer: "no place for spare.weight",
    swap_in_another_known_module: "not arranged as the engine expects",
}


@pytest.mark.parametrize("change", REARRANGEMENTS)
def test_known_modules_in_an_unknown_arrangement_run_in_torch(change, rows, monkeypatch):
    def build(*arguments):
        built = network.build(*arguments)
        change(built)
        return built

    monkeypatch.setattr(stages, "build", build)
    with pytest.warns(UserWarning, match=REARRANGEMENTS[change]):
        model = TabTranSELUClassifier.paper(width=8, epochs=1).fit(*rows)
    assert model.runtime_["kernels"] == "torch"


def test_a_change_that_only_the_outputs_show(rows, monkeypatch):
    monkeypatch.setattr(torch.Tensor, "relu", torch.Tensor.tanh)
    with pytest.warns(UserWarning, match="other outputs than torch"):
        assert fitted(rows).runtime_["kernels"] == "torch"


def test_a_hook_for_all_modules_takes_effect(rows):
    model = fitted(rows)

    def silence_the_head(module, inputs, outputs):
        if isinstance(module, network.Head):
            return 0 * outputs
        return outputs

    with (
        torch.nn.modules.module.register_module_forward_hook(silence_the_head),
        pytest.warns(UserWarning, match="a hook is registered for all modules"),
    ):
        assert (model.predict_proba(rows[0]) == 0.5).all()


def test_a_hook_that_is_removed_leaves_no_trace(rows):
    model = fitted(rows)
    before = model.predict_proba(rows[0])
    model.network_.head.register_forward_hook(lambda *_: None).remove()
    with warnings.catch_warnings(action="error"):
        np.testing.assert_array_equal(model.predict_proba(rows[0]), before)


PROGRAM = """
import numpy
from tabtranselu import TabTranSELUClassifier
X = numpy.random.default_rng(100).normal(size=(400, 3))
model = TabTranSELUClassifier.paper(width=8, random_state=100).fit(X, X[:, 0] > 0)
print(model.runtime_["kernels"], model.score(X, X[:, 0] > 0) > 0.8)
"""


def run_edited(file_name, edits, program, folder):
    """Run a program on a copy of the package, in which one file of nn/ has been edited."""
    package = shutil.copytree(Path(tabtranselu.__file__).parent, folder / "tabtranselu")
    source = package / "nn" / file_name
    for old, new in edits.items():
        assert old in source.read_text()
        source.write_text(source.read_text().replace(old, new))
    return run_on_copy(program, folder)


@pytest.mark.parametrize(
    ("new", "printed"),
    [
        ("return self.out(self.hidden(x), x)  # a remark", "compiled True"),
        # Only training sees this one, so no comparison of outputs would.
        ("return self.out(self.hidden(x), x) * (not self.training)", "torch False"),
    ],
)
def test_an_edit_of_the_source(new, printed, tmp_path):
    process = run_edited(
        "layers.py", {"return self.out(self.hidden(x), x)": new}, PROGRAM, tmp_path
    )
    assert process.stdout.strip() == printed, process.stderr
    told_of_the_edit = process.stderr.count("FeedForward.forward has been edited")
    assert told_of_the_edit == printed.startswith("torch")


ADDED_LAYER = {
    "        self.decoder: Decoder | None = None\n": "        self.extra = FeedForward(recipe)\n",
    "        if self.decoder is not None:\n": "        x = self.extra(x)\n",
}
TRAINS_THE_LAYER = "print(bool(model.network_.extra.expand.bias.any()))"


def test_a_layer_is_added_in_two_lines(tmp_path):
    edits = {line: added + line for line, added in ADDED_LAYER.items()}
    process = run_edited("network.py", edits, PROGRAM + TRAINS_THE_LAYER, tmp_path)
    assert process.stdout.split() == ["torch", "True", "True"], process.stderr
    assert process.stderr.count("has been edited") == 1


def test_a_report_says_that_a_network_ran_in_torch(cli, monkeypatch):
    patch_the_class(None, monkeypatch)
    words = ["dataset=wine_cultivars", "model=tabtranselu", "seeds=2", "mlflow=false"]
    assert cli("run", *words).count("FeedForward.forward has been patched") == 1


def test_the_recorded_definitions_are_todays():
    advice = "Change the C alike, then run python scripts/engine_definitions.py"
    assert definitions.DIGESTS.read_text() == engine_definitions.text(), advice
    assert "null" not in engine_definitions.text()
