"""A report as a value, and what becomes of users' text in it."""

import numpy as np
import pandas as pd
import pytest

from tabtranselu import metrics
from tabtranselu.runners.analysis import evaluation
from tabtranselu.runners.analysis.results import Results
from tabtranselu.runners.records.store import Store
from tabtranselu.runners.reporting import report
from tests.made_up import stored_experiment

TARGET = np.arange(8.0)


def ranked(folder, predictions):
    store = Store(folder)
    return Results(stored_experiment(store, TARGET, predictions), store)


def test_a_report_is_built_without_files_and_published_without_printing(results, capsys):
    experiment = ranked(results, {"near": TARGET + 1, "far": TARGET + 2})
    before = set(results.rglob("*"))
    built = report.build(experiment)
    assert built.folder is None and set(results.rglob("*")) == before
    assert built.answer.startswith("near is best, with RMSE 1.0000; its lead over far, 50.0%")

    published = report.publish(experiment)
    page = results / "made-up" / "report.html"
    assert published.text == f"{built.text}\n\nReport: {page}"
    assert published.html == built.html == page.read_text()
    assert report.publish(experiment, keep_unchanged=True) == published
    assert capsys.readouterr() == ("", "")


def test_the_table_marks_each_standing(results):
    by_seed = np.tile([1.0, -1.0], 4)
    errors = {
        "top": 1,
        "close": 1.005 + 0.001 * by_seed,
        "noisy": 1.5 + 0.4 * by_seed,
        "poor": 3 + 0.001 * by_seed,
    }
    built = report.build(ranked(results, {name: TARGET + error for name, error in errors.items()}))
    page = built.html.replace("\N{NO-BREAK SPACE}", " ")
    assert "<td><strong>1.0000 ± 0.0000</strong></td><td>best</td>" in page
    assert "<td>1.0050 ± 0.0014 ≈</td><td>as good</td>" in page
    assert "<td>1.5000 ± 0.5657 ?</td><td>cannot tell</td>" in page
    assert "<td>3.0000 ± 0.0014</td><td>worse</td>" in page


def test_a_models_name_is_escaped_in_each_format(results):
    folder = report.publish(ranked(results, {"<i>R&D_5% \\x|表": TARGET + 1})).folder
    page = (folder / "report.html").read_text()
    assert "&lt;i&gt;R&amp;D_5% \\x|表" in page and "<i>" not in page
    latex = r"\textless{}i\textgreater{}R\&D\_5\% \textbackslash{}x\textbar{}U+8868 &"
    assert latex in (folder / "table.tex").read_text()
    assert r"| \<i\>R\&D_5% \\x\|表 |" in (folder / "table.md").read_text()


def test_a_metric_in_the_registry_is_in_every_report(churn, cli, results, tmp_path, monkeypatch):
    worst_miss = metrics.Metric(
        name="worst_miss",
        title="worst miss",
        task="regression",
        function=lambda predictions: np.abs(predictions.values - predictions.target).max(),
        greater_is_better=False,
    )
    monkeypatch.setattr(metrics, "METRICS", [*metrics.METRICS, worst_miss])
    compared = report.publish(ranked(results, {"a": TARGET + 7 * (TARGET < 2)}))
    assert ">worst miss</th>" in compared.html and ">7.0000</td>" in compared.html
    summary = pd.read_csv(compared.folder / "summary.csv", index_col="metric")
    assert summary.loc["worst_miss", "mean"] == 7

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(evaluation, "_RESAMPLES", 6)
    monkeypatch.setattr("tabtranselu.runners.reporting.evaluation._plots", lambda _: ())
    churn[["country", "amount"]].to_csv("t.csv", index=False)
    cli("fit", "t.csv", "--target", "amount", "--model", "majority", "--out", "m")
    churn[["country", "amount"]][1:].to_csv("t.csv", index=False)  # as if they were new rows
    printed = cli("evaluate", "m", "t.csv", "--by", "country")
    assert printed.count("worst miss") == 2  # a row of the scores, and a column of the segments
    score = pd.read_csv("m-evaluated/scores.csv", index_col="metric").loc["worst_miss", "constant"]
    assert score == pytest.approx((churn["amount"][1:] - churn["amount"][1:].mean()).abs().max())
    assert "has worst miss" in cli("evaluate", "m", "t.csv", "--metric", "worst_miss")
