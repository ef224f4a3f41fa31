"""What all neural rivals share: they learn, stop on given rows, and keep to a time limit."""

import pickle
from functools import partial

import numpy as np
import pytest
from rtdl_revisiting_models import ResNet
from sklearn.metrics import log_loss, mean_squared_error
from torch.nn.modules.module import register_module_forward_pre_hook

from tabtranselu import InputError
from tabtranselu.baselines.excelformer import ExcelFormerClassifier, ExcelFormerRegressor
from tabtranselu.baselines.mlp import StoppedMLPClassifier, StoppedMLPRegressor
from tabtranselu.baselines.rtdl import RtdlClassifier, RtdlRegressor
from tabtranselu.baselines.saint import SaintClassifier, SaintRegressor
from tabtranselu.baselines.transtab import TransTabClassifier, TransTabRegressor
from tabtranselu.deadline import Deadline

SMALL = {"width": 16, "blocks": 1, "heads": 2}
MODELS = {
    "saint": partial(SaintClassifier, width=8, dropout=0.1),
    "saint regressor": partial(SaintRegressor, width=8, dropout=0.1),
    "excelformer": partial(ExcelFormerClassifier, **SMALL),
    "excelformer regressor": partial(ExcelFormerRegressor, mixup="feature", **SMALL),
    "transtab": partial(TransTabClassifier, **SMALL),
    "transtab regressor": partial(TransTabRegressor, **SMALL),
}


def time_is_up_at(check, monkeypatch):
    answers = iter([False] * (check - 1))

    def passed(deadline):
        return np.isfinite(deadline.left) and next(answers, True)

    monkeypatch.setattr(Deadline, "passed", property(passed))


@pytest.mark.parametrize("name", MODELS)
def test_learns_a_planted_signal_and_answers_each_row_by_itself(name, planted):
    X, y = planted
    y = y if "regressor" in name else np.where(y > 0, "high", "low")
    model = MODELS[name](epochs=16, batch_size=32, learning_rate=0.01, random_state=0)
    model.fit(X[:160], y[:160])
    assert model.score(X[160:], y[160:]) > 0.87  # either column alone gives 0.8 at most
    again = pickle.loads(pickle.dumps(model))
    answer = getattr(again, "predict_proba", again.predict)
    np.testing.assert_allclose(answer(X[160:])[:2], answer(X[160:162]), atol=1e-5)


def test_trains_on_all_rows_and_keeps_the_best_epoch_on_x_val(planted):
    X, y = planted
    seen = []

    def count_training_rows(module, inputs):
        if isinstance(module, ResNet) and module.training:
            seen.append(len(inputs[0]))

    wrong = y[200:] < 0  # so the more that it learns, the worse
    model = RtdlClassifier(patience=3, random_state=0)
    with register_module_forward_pre_hook(count_training_rows):
        model.fit(X[:200], y[:200] > 0, X_val=X[200:], y_val=wrong)
    assert seen == [200] * 4 and not model.timed_out_
    losses = [epoch["validation_loss"] for epoch in model.history_]
    assert log_loss(wrong, model.predict_proba(X[200:])) == pytest.approx(min(losses))


@pytest.mark.parametrize("sign, best", [(1, -1), (-1, 0)])
def test_at_its_limit_it_validates_mid_epoch_and_keeps_its_best(sign, best, planted, monkeypatch):
    X, y = planted
    time_is_up_at(9, monkeypatch)  # the first batch of the third epoch
    model = RtdlRegressor(batch_size=50, time_limit=60, learning_rate=1e-4, random_state=0)
    model.fit(X[:200], y[:200], X_val=X[200:], y_val=sign * y[200:])
    assert model.timed_out_ and len(model.history_) == 3
    error = mean_squared_error(sign * y[200:], model.predict(X[200:])) / y[:200].var()
    assert error == pytest.approx(model.history_[best]["validation_loss"], rel=1e-4)


@pytest.mark.parametrize("maker", [RtdlRegressor, StoppedMLPRegressor])
def test_no_time_at_all_still_gives_a_model(maker, planted):
    X, y = planted[0][["size"]].to_numpy(), planted[1]
    model = maker().set_params(time_limit=0).fit(X[:200], y[:200], X_val=X[200:], y_val=y[200:])
    assert model.timed_out_ and np.isfinite(model.predict(X)).all()


def test_training_ends_where_classes_are_separable():
    y = np.arange(40) % 2
    model = RtdlClassifier(learning_rate=0.01, random_state=0).fit(y[:, None] + 0.5, y)
    assert len(model.history_) < 100


def test_mlp_trains_on_all_rows_and_keeps_the_best_epoch_on_x_val(planted):
    X, y = planted[0][["size"]].to_numpy(), planted[1] > 0
    stopped, first = (
        StoppedMLPClassifier(max_iter=epochs, n_iter_no_change=2, random_state=0).fit(
            X[:200], y[:200], X_val=X[200:], y_val=~y[200:]
        )
        for epochs in (100, 1)
    )
    assert first.t_ == 200 and len(stopped.loss_curve_) == 4 and not stopped.timed_out_
    np.testing.assert_array_equal(stopped.predict_proba(X), first.predict_proba(X))


@pytest.mark.parametrize("maker", [RtdlClassifier, StoppedMLPClassifier])
def test_bad_validation_rows_and_limits_are_refused(maker):
    X, y = np.arange(8.0)[:, None], np.arange(8) % 2
    with pytest.raises(InputError, match="together"):
        maker().fit(X, y, X_val=X)
    with pytest.raises(InputError, match="no class 2"):
        maker().fit(X, y, X_val=X, y_val=y + 1)
    with pytest.raises(InputError, match="time_limit must be"):
        maker(time_limit=-1).fit(X, y)
