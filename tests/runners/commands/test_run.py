import shutil
import subprocess

import pandas as pd
import pytest

from tests.processes import TABTRANSELU, predictions

SMALL = ["run", "-m", "dataset=wine_cultivars", "seeds=2", "mlflow=false"]


def test_workers_do_not_change_predictions(cli, results):
    words = [*SMALL, "model=tabtranselu,tabtranselu_plus,tabtransformer", "model.params.epochs=2"]
    cli(*words, "workers=1")
    alone = predictions(results)
    shutil.rmtree(results)
    cli(*words, "workers=2")
    assert predictions(results) == alone and len(alone) == 6


@pytest.mark.plots
def test_sweep_over_a_setting(cli, results):
    printed = cli(*SMALL, "model=xgboost", "model.params.max_depth=1,2")
    assert "xgboost max_depth=1" in printed and "xgboost max_depth=2" in printed
    summary = pd.read_csv(results / "run" / "summary.csv").query("metric == 'accuracy'")
    best = summary.loc[summary["standing"] == "best", "max_depth"]
    (sentence,) = [line for line in printed.splitlines() if "swept settings:" in line]
    assert "optimistic" in printed and sentence.count("max_depth=") == len(best)
    assert all(f"max_depth={depth}" in sentence for depth in best)
    assert "accuracy by max_depth" in (results / "run" / "report.html").read_text()


@pytest.mark.slow
def test_joblib_launcher_equals_a_local_run_and_folders_merge(cli, results, tmp_path, monkeypatch):
    words = [*SMALL, "model=random_forest,linear", "model.params.random_state=1"]
    cli(*words)
    monkeypatch.setenv("TABTRANSELU_RESULTS", str(tmp_path / "other"))
    done = subprocess.run([*TABTRANSELU, *words, "seeds=3", "hydra/launcher=parallel"])
    assert done.returncode == 0
    assert predictions(results).items() < predictions(tmp_path / "other").items()
    shutil.copytree(results, tmp_path / "other", dirs_exist_ok=True)
    assert "6 finished, 0 to run" in cli(*words, "seeds=3")
