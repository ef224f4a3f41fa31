import json
import re

import pandas as pd
import pytest

from tabtranselu.runners.analysis.ranks import ScoreMatrix, rank_test
from tabtranselu.runners.analysis.results import Results
from tabtranselu.runners.records.store import Store
from tabtranselu.runners.tracking.runs import cell_run


def test_ranks_use_only_shared_trials(cli, results):
    grid = "models=[linear,majority,{model:knn,datasets:[wine_cultivars],max_seeds:1}]"
    words = ["datasets=[wine_cultivars,breast_cancer]", "sections=[ranking]", "seeds=2"]
    printed = cli("run", grid, *words, "mlflow=false")
    assert re.search(r"2 models on 2 datasets\n.*\n.*\nlinear +1.00 +best +100%", printed)
    assert re.search(r"majority +3.00 +untested +0%", printed)
    assert "ran on the same 1 split of wine_cultivars." in printed
    for path in results.glob("trials/*/record.json"):
        record = json.loads(path.read_text())
        record["times"]["cpu_seconds"] = 5 + 100 * record["seed"]
        path.write_text(json.dumps(record))
    assert re.search(r"majority +3.00 +untested +0% +0 +5.0\n", cli("report"))


def test_the_head_to_head_is_with_the_best_ranked_other_model(cli, results):
    words = ["datasets=[wine_cultivars,breast_cancer]", "sections=[ranking]", "seeds=2"]
    printed = cli("run", "models=[majority,knn,linear]", *words, "metric=log_loss", "mlflow=false")
    assert "majority against linear, the best-ranked other model" in printed
    assert "majority is ahead on 0 of 2 datasets" in printed
    trials = pd.read_csv(results / "run" / "trials.csv").query("dataset == 'breast_cancer'")
    ours, theirs = trials.groupby("model")["log_loss"].mean()[["majority", "linear"]]
    row = rf"{ours:.4f} / {theirs:.4f} +\{ours / theirs - 1:+.1%} +0 of 2"
    assert re.search(rf"breast_cancer log_loss +{row}", printed)


def test_a_model_with_a_failed_seed_ranks_by_the_seeds_that_it_has(own, cli, results, monkeypatch):
    monkeypatch.setenv("MOODY", "raise")
    words = ["run", "-cd", own, "dataset=breast_cancer", "models=[majority,moody,linear]"]
    printed = cli(*words, "seeds=3", "mlflow=false", status=1)
    assert "(n=2)" in printed
    assert "below the models that beat it on the seeds that it has" in printed
    found = Results(Store(results).experiment("run"), Store(results))
    ranked = found.ranked("breast_cancer")
    assert [result.cell.model for result in ranked] == ["linear", "moody", "majority"]
    run = cell_run(ranked[1], found)
    assert ("rank", 2, 0) in run.metrics and run.tags["rank_rule"] == "on its own 2 seeds"


def test_the_critical_difference_by_hand():
    # Three models in the same order on six datasets. Friedman's statistic is 12 on 2 degrees of
    # freedom, so p = exp(-6). Nemenyi's q for three models is 2.343, times sqrt(3 * 4 / (6 * 6)).
    losses = pd.DataFrame([[1, 2, 3]] * 6)
    test = rank_test(ScoreMatrix(losses=losses, seconds=losses, seeds={}))
    assert test.p == pytest.approx(0.002479, abs=1e-6)
    assert test.critical_difference == pytest.approx(1.353, abs=1e-3)


def test_models_that_tie_everywhere_have_a_p_value_of_one():
    losses = pd.DataFrame(1.0, index=list("abc"), columns=list("xyz"))
    assert rank_test(ScoreMatrix(losses=losses, seconds=losses, seeds={})).p == 1
