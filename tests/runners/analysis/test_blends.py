import numpy as np
import pandas as pd
import pytest

from tabtranselu.rows import Rows
from tabtranselu.runners.analysis.blends import blend_of, greedy_weights
from tabtranselu.runners.analysis.results import Results
from tabtranselu.runners.records.specs import Setup
from tabtranselu.runners.records.store import Store
from tests.made_up import stored_experiment


def test_weights_cancel_opposite_errors_and_pass_over_gaps():
    random = np.random.default_rng(100)
    y, error = random.normal(size=(2, 200))
    answers = np.stack([y + error, y - 3 * error, random.normal(size=200)])
    answers[0, :20] = np.nan
    rows = Rows(features=None, target=y)
    assert greedy_weights(rows, answers) == pytest.approx([0.75, 0.25, 0], abs=0.03)


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_a_blend_follows_the_rows_weights_in_any_unit(unit):
    """Between the constants 0 and 1, the best blend is the target's weighted mean."""
    rows = Rows(features=None, target=np.array([0.0, 1.0]), weights=unit * np.array([1.0, 3.0]))
    assert list(greedy_weights(rows, np.array([[0.0, 0.0], [1.0, 1.0]]))) == [0.25, 0.75]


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
    rows = Rows(features=None, target=parts[0]["y_train"])
    weights = greedy_weights(rows, np.stack([own["out_of_fold"] for own in parts]))
    blended = sum(weight * own["predictions"] for weight, own in zip(weights, parts, strict=True))
    loss = -np.log(blended[np.arange(len(blended)), parts[0]["y_true"]]).mean()
    assert trials.loc["blend", "log_loss"] == pytest.approx(loss) and store.all_keys() == before


@pytest.mark.parametrize(
    ("protocols", "seconds"),
    [(["tuned", "tuned"], 9 + 9), (["bagged", "tuned"], 1 + 9), (["default", "tuned"], 10 + 9)],
)
def test_a_blend_takes_as_long_as_its_members_together(results, protocols, seconds):
    """Each fit takes 1 second and each search 9. A tuned bag is one of its search's candidates."""
    store = Store(results)
    target = np.arange(8.0)
    experiment = stored_experiment(store, target, {"high": target + 1, "low": target - 1})
    cells = [
        cell.model_copy(update={"setup": Setup(estimator={}, protocol=protocol)})
        for cell, protocol in zip(experiment.cells, protocols, strict=True)
    ]
    members = Results(experiment.model_copy(update={"cells": tuple(cells)}), store).cells
    for member in members:
        if member.cell.setup.protocol != "bagged":
            for record in member.records:
                record.times["tuning_seconds"] = 9
    assert blend_of(members, [], store).result.total_seconds == seconds
