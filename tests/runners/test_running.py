import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tabtranselu.runners.data.dataset import Dataset
from tabtranselu.runners.records import keys
from tabtranselu.runners.records.store import Store
from tabtranselu.runners.trials import config, planning, tuning
from tabtranselu.runners.trials.trial import run_trial, split_of
from tests.processes import TABTRANSELU, forget_code, predictions

SMALL = ["run", "-m", "dataset=wine_cultivars", "seeds=2", "mlflow=false"]


def test_every_experiment_composes():
    with config.composer() as composer:
        grids = {
            n: composer.requests([[f"experiment={n}"]]) for n in composer.options("experiment")
        }
    assert len(grids["table2"]) == 21 and all(grids.values())
    assert all(request.as_published for request in grids["table3"])
    assert sum(request.as_published for request in grids["sensitivity"]) == 2


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("model=xgbost", "Did you mean 'xgboost'"),
        ("dataset=adlt", "bank_balanced"),
        ("seed=3", "Did you mean 'seeds'"),
        ("seeds=0", "count from 1"),
        ("split.test_size=2", "less than 1"),
        ("split.kind=group", "column"),
        ("name=../x", "plain folder name"),
        ("model.params.epoch=2", "Did you mean 'epochs'"),
        ("model.params.pooling=max", "'flatten' or 'mean'"),
        ("model=logreg model.params.C=-1", "'C' parameter"),
        ("model=xgboost model.params.max_depth=-4", "max_depth"),
        ("model=majority tune=3", "search"),
        ("model=[", "Error"),
    ],
)
def test_refused_before_training(cli, results, override, message):
    assert message in cli(*SMALL, *override.split(), status=2)
    assert not Store(results).all_keys()


def test_built_in_name_cannot_be_shadowed(own, cli):
    (own / "model" / "mlp.yaml").write_text("{}")
    assert "Rename it" in cli(*SMALL, "--config-dir", own, status=2)


def test_missing_library_names_the_install_command(own, cli):
    (own / "model" / "gone.yaml").write_text("classifier: {_target_: absent.Model}\nextra: field")
    assert 'pip install ".[field]"' in cli(*SMALL, "--config-dir", own, "model=gone", status=2)


def test_workers_do_not_change_predictions(cli, results):
    words = [*SMALL, "model=tabtranselu,tabtranselu_plus,tabtransformer", "model.params.epochs=2"]
    cli(*words, "workers=1")
    alone = predictions(results)
    shutil.rmtree(results)
    cli(*words, "workers=2")
    assert predictions(results) == alone and len(alone) == 6


def test_only_what_changed_is_retrained(own, cli):
    words = [*SMALL, "--config-dir", own, "model=moody,majority"]
    cli(*words)
    assert "4 finished, 2 to run" in cli(*words, "seeds=3")
    for addition, expected in (("# a comment\n", "0 stale"), ("LIMIT = 2\n", "3 stale")):
        (own / "moody.py").write_text((own / "moody.py").read_text() + addition)
        forget_code()
        assert expected in cli("status")
    assert "have changed since these were run: moody" in cli("report")
    assert "2 finished, 2 to run" in cli(*words)
    assert "moody (older:" in cli("report", "--all")


def test_key_covers_the_models_own_code_and_libraries():
    with config.composer() as composer:
        models = [composer.job([f"model={name}"]).model for name in ("tabtranselu", "xgboost")]
    ours, theirs = (keys.current_code(planning.resolve(m, "regression", 0)) for m in models)
    assert "torch" in set(ours.libraries) - set(theirs.libraries)
    assert "xgboost" in set(theirs.libraries) - set(ours.libraries)


def test_sweep_over_a_setting(cli, results):
    printed = cli(*SMALL, "model=xgboost", "model.params.max_depth=1,2")
    assert "xgboost max_depth=1" in printed and "xgboost max_depth=2" in printed
    assert "optimistic" in printed
    assert "accuracy by max_depth" in (results / "run" / "report.html").read_text()


def test_joblib_launcher_equals_a_local_run_and_folders_merge(cli, results, tmp_path, monkeypatch):
    words = [*SMALL, "model=random_forest,linear", "model.params.random_state=1"]
    cli(*words)
    monkeypatch.setenv("TABTRANSELU_RESULTS", str(tmp_path / "other"))
    done = subprocess.run([*TABTRANSELU, *words, "seeds=3", "hydra/launcher=parallel"])
    assert done.returncode == 0
    assert predictions(results).items() < predictions(tmp_path / "other").items()
    shutil.copytree(results, tmp_path / "other", dirs_exist_ok=True)
    assert "6 finished, 0 to run" in cli(*words, "seeds=3")


def test_verify_finds_a_changed_metric(cli, results):
    cli(*SMALL, "model=random_forest")
    assert "2 retrained, 0 with faults" in cli("verify", "--retrain", 2)
    path = next(results.glob("trials/*/record.json"))
    record = json.loads(path.read_text())
    record["metrics"]["accuracy"] = 0.123
    path.write_text(json.dumps(record))
    assert "accuracy is stored as 0.123" in cli("verify", status=1)
    path.write_text(json.dumps(record | {"format_version": 2}))
    assert "Upgrade" in cli("status", status=2)


def test_format_1_still_opens(cli, results):
    shutil.copytree(Path(__file__).parents[1] / "samples" / "results-v1", results)
    assert "2 records checked, 0 retrained, 0 with faults" in cli("verify")
    cli("report")
    assert len(pd.read_csv(results / "run" / "trials.csv")) == 2


def test_tuning_sees_no_test_label_and_resumes(results, tmp_path, monkeypatch):
    with config.composer() as composer:
        requests = composer.requests(
            [["dataset=breast_cancer", "model=lightgbm", "tune=5", "seeds=1"]]
        )
    planned = planning.plan(requests, Store(results), "")
    cell, (data,) = planned.experiment.cells[0], planned.datasets.values()

    def study(dataset, progress=None):
        record, _ = run_trial(cell, 0, "", dataset, "", progress)
        return record, [(step["params"], step["loss"]) for step in record.tuning["candidates"]]

    record, steps = study(data)
    table, test = data.table.copy(), split_of(cell, data, 0)[1]
    table.loc[test, "target"] = np.where(data.y[test], "0", "1")
    flipped, flipped_steps = study(Dataset(table, data.target, data.task, data.features))
    assert flipped_steps == steps and flipped.tuning["best"] == record.tuning["best"]
    assert flipped.metrics["accuracy"] == pytest.approx(1 - record.metrics["accuracy"])

    fits, real = [], tuning.fit_and_predict

    def dying(*arguments):
        fits.append(1)
        if len(fits) == 4:
            raise KeyboardInterrupt
        return real(*arguments)

    monkeypatch.setattr(tuning, "fit_and_predict", dying)
    with pytest.raises(KeyboardInterrupt):
        study(data, tmp_path / "study.json")
    assert study(data, tmp_path / "study.json")[1] == steps
    assert len(fits) == 6
