"""Whatever holds rows out inside a trial holds out rows like its test rows."""

import numpy as np
import pytest

from tabtranselu import Validation
from tabtranselu.runners.records.store import Store
from tabtranselu.runners.trials import config, grid, planning
from tabtranselu.runners.trials.trial import run_trial
from tests.tables import customers

MODELS = {
    "tabtranselu_plus": ["model.params.epochs=1"],
    "resnet": ["model.params.epochs=1"],
    "mlp_scaled": ["model.params.max_iter=1"],
    "svm": [],
    "lightgbm": ["tune=2"],
}


@pytest.mark.parametrize("kind", ["group", "time"])
@pytest.mark.parametrize("model", MODELS)
def test_early_stopping_calibration_and_tuning(model, kind, own, results, monkeypatch):
    table = customers(100, 40).rename(columns={"left": "Churn", "customer": "branch"})
    table.assign(day=table["branch"].str[1:].astype(int)).to_csv(own / "churn.csv", index=False)
    split = [f"split.kind={kind}", *["split.column=day"] * (kind == "time")]
    with config.composer(own) as composer:
        requests = grid.requests(
            composer, [["dataset=my_churn", f"model={model}", *split, *MODELS[model]]]
        )
    planned = planning.plan(requests, planning.read_tables(requests), Store(results))
    (dataset,), drawn, real = planned.datasets.values(), [], Validation.folds

    def watched(rule, *arguments, **options):
        folds = real(rule, *arguments, **options)
        if not rule.given:  # those only part X from X_val again
            drawn.extend(folds)
        return folds

    monkeypatch.setattr(Validation, "folds", watched)
    outcome = run_trial(planned.experiment.cells[0], 100, dataset)
    days = np.delete(dataset.table["day"].to_numpy(), outcome.arrays["test_rows"])
    assert drawn
    for train, held_out in drawn:
        assert len(held_out) and not set(days[train]) & set(days[held_out])
        assert kind == "group" or days[train].max() < days[held_out].min()
