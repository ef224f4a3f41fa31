import numpy as np
import pytest

from tabtranselu.metrics import score_all
from tabtranselu.runners.data.dataset import Dataset
from tabtranselu.runners.data.splits import split_of
from tabtranselu.runners.records.store import Store
from tabtranselu.runners.trials import config, grid, planning, tuning
from tabtranselu.runners.trials.recording import record_of
from tabtranselu.runners.trials.trial import run_trial


def test_tuning_sees_no_test_label_and_resumes(results, tmp_path, monkeypatch):
    with config.composer() as composer:
        requests = grid.requests(
            composer, [["dataset=breast_cancer", "model=lightgbm", "tune=5", "seeds=1"]]
        )
    planned = planning.plan(requests, planning.read_tables(requests), Store(results))
    cell, (data,) = planned.experiment.cells[0], planned.datasets.values()

    def study(dataset, progress=None):
        outcome = run_trial(cell, 0, dataset, study=progress)
        record = record_of(outcome, cell, seed=0, key="", experiment="")
        return record, [(step["params"], step["loss"]) for step in record.tuning["candidates"]]

    record, steps = study(data)
    table, test = data.table.copy(), split_of(data, cell.split, 0)[1]
    table.loc[test, "target"] = np.where(data.y[test], "0", "1")
    flipped, flipped_steps = study(Dataset(table, data.target, data.task, data.features))
    assert flipped_steps == steps and flipped.tuning["best"] == record.tuning["best"]
    assert flipped.metrics["accuracy"] == pytest.approx(1 - record.metrics["accuracy"])

    fits, real = [], tuning.fit

    def dying(*arguments):
        fits.append(1)
        if len(fits) == 4:
            raise KeyboardInterrupt
        return real(*arguments)

    monkeypatch.setattr(tuning, "fit", dying)
    with pytest.raises(KeyboardInterrupt):
        study(data, tmp_path / "study.json")
    assert study(data, tmp_path / "study.json")[1] == steps
    assert len(fits) == 4 + 2 + 1  # until it died, the tries that were left, and the refit


def test_the_tuned_protocol_keeps_its_best_bag_within_tries_and_seconds(own, cli, results):
    words = ["run", "-cd", own, "dataset=my_churn", "model=lightgbm", "protocol=tuned"]
    words += ["seeds=[100]", "model.params.n_estimators=20"]
    printed, store = cli(*words, "tune=3", "mlflow=false"), Store(results)
    (key,) = store.all_keys()
    steps, arrays = store.read(key).tuning["candidates"], store.arrays(key)
    kept = score_all(arrays["y_train"], arrays["out_of_fold"])["log_loss"]
    assert len(steps) == 3 and kept == min(step["loss"] for step in steps)
    assert "lightgbm (tuned)" in printed and "n_estimators" not in steps[1]["params"]
    printed = cli(*words, "time_limit=0.01", "mlflow=false")
    record = store.read(*set(store.all_keys()) - {key})
    assert len(record.tuning["candidates"]) == 1 and record.timed_out and "†" in printed
