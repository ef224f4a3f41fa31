import numpy as np
import pandas as pd
import pytest

from tabtranselu.runners.analysis.blends import greedy_weights
from tabtranselu.runners.records.store import Store


def test_weights_cancel_opposite_errors_and_pass_over_gaps():
    random = np.random.default_rng(100)
    y, error = random.normal(size=(2, 200))
    answers = np.stack([y + error, y - 3 * error, random.normal(size=200)])
    answers[0, :20] = np.nan
    assert greedy_weights(answers, y) == pytest.approx([0.75, 0.25, 0], abs=0.03)


def test_a_blend_comes_from_records_and_sees_no_test_label(cli, results):
    words = ["dataset=breast_cancer", "models=[linear,knn,majority]", "seeds=[100]", "mlflow=false"]
    assert "No blend" in cli("run", *words, "blend=true")
    cli("run", *words, "protocol=bagged")
    store, before = Store(results), Store(results).all_keys()
    assert "Did you mean 'knn'" in cli("report", "--blend", "linear,kn", status=2)
    cli("report", "--blend", "linear,knn")
    trials = pd.read_csv(results / "run" / "trials.csv", index_col="model")
    parts = [store.arrays(trials.loc[model, "key"]) for model in ("linear", "knn")]
    assert not set(parts[0]["train_rows"]) & set(parts[0]["test_rows"])
    weights = greedy_weights(np.stack([own["out_of_fold"] for own in parts]), parts[0]["y_train"])
    blended = sum(weight * own["predictions"] for weight, own in zip(weights, parts, strict=True))
    loss = -np.log(blended[np.arange(len(blended)), parts[0]["y_true"]]).mean()
    assert trials.loc["blend", "log_loss"] == pytest.approx(loss) and store.all_keys() == before
