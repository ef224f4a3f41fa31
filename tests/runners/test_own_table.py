import re
import sys

import numpy as np
import pandas as pd
import pytest
import requests

from tabtranselu import TabTranSELURegressor, load_model, save_model
from tabtranselu.runners.files import grid
from tabtranselu.runners.files.columns import Column
from tabtranselu.runners.files.options import ReadOptions
from tests.processes import free_port, serving


@pytest.fixture
def fitted(own, cli, tmp_path):
    options = ["--set", "epochs=5", "--set", "members=2"]
    cli("fit", own / "churn.csv", "--target", "Churn", "--out", tmp_path / "m", *options)
    return tmp_path / "m"


def test_compare_answers(own, cli, results):
    words = ["compare", own / "churn.csv", "--target", "churn", "--seeds", 2, "--no-mlflow"]
    printed = cli(*words, "--models", "tabtranselu_plus,linear,majority")
    assert "an identifier" in printed and "the best other model" in printed
    summary = pd.read_csv(results / "compare-churn" / "summary.csv", index_col=["metric", "model"])
    assert summary.loc[("accuracy", "tabtranselu_plus"), "mean"] > 0.75
    by_time = cli(
        *words, "--models", "linear,majority", "--split", "time", "--split-column", "Joined"
    )
    assert "one test set" in by_time


def test_documented_example(own, cli, results):
    cli(
        "run",
        "-m",
        "--config-dir",
        own,
        "dataset=my_churn",
        "model=bagged_neighbours,linear",
        "seeds=3",
        "mlflow=false",
    )
    assert len(pd.read_csv(results / "run" / "trials.csv")) == 6


@pytest.mark.parametrize("gap", [False, True])
def test_predict_reads_the_booleans_of_a_model_fitted_in_python(cli, tmp_path, gap):
    X = pd.DataFrame({"paid": pd.array([True, False, None if gap else True] * 20), "n": range(60)})
    model = TabTranSELURegressor(epochs=3, members=1, random_state=0).fit(X, [1, 0, 1] * 20)
    save_model(model, tmp_path / "m")
    X.to_csv(tmp_path / "new.csv", index=False)
    X.to_parquet(tmp_path / "new.parquet")
    for name in ("new.csv", "new.parquet"):
        cli("predict", tmp_path / "m", tmp_path / name, "--out", tmp_path / f"{name}.csv")
        out = pd.read_csv(tmp_path / f"{name}.csv")
        np.testing.assert_allclose(out["prediction"], model.predict(X), atol=1e-6)


def test_predict_streams_and_reads_as_fit_did(fitted, churn, cli, tmp_path, monkeypatch):
    monkeypatch.setattr(grid, "CHUNK_CELLS", 1)
    rows = pd.concat([churn] * 3).assign(code="105", country="NA")  # alone, these look like others
    saved = rows.drop(columns="Churn").iloc[:, ::-1].rename(columns=str.upper).assign(COUNTRY="na")
    saved.to_csv(tmp_path / "new.csv", index=False, sep=";", decimal=",")
    expected = load_model(fitted).predict_proba(rows)[:, 1]
    for name, reader in (("out.csv", pd.read_csv), ("out.parquet", pd.read_parquet)):
        cli("predict", fitted, tmp_path / "new.csv", "--out", tmp_path / name, "--id", "id")
        out = reader(tmp_path / name)
        assert list(out) == ["ID", "prediction", "probability_No", "probability_Yes"]
        assert out["ID"].tolist() == rows["id"].tolist()
        np.testing.assert_allclose(out["probability_Yes"], expected, atol=1e-6)


def test_predict_refuses_and_leaves_no_file(fitted, churn, cli, tmp_path):
    words = ["predict", fitted, tmp_path / "new.csv", "--out", tmp_path / "out.csv"]
    churn.drop(columns="amount").to_csv(tmp_path / "new.csv")
    assert "'amount'" in cli(*words, status=2)
    churn.assign(amount="lots").to_csv(tmp_path / "new.csv")
    assert "Line 2" in cli(*words, status=2)
    assert not list(tmp_path.glob("*out.csv"))
    assert "inputs" in cli(*words[:-1], tmp_path / "new.csv", status=2)


def test_unknown_categories_are_counted(fitted, churn, cli, tmp_path, monkeypatch):
    new = tmp_path / "new.csv"
    predict = ["predict", fitted, new, "--out", tmp_path / "out.csv"]
    churn.assign(country=["na", None] + ["NA"] * (len(churn) - 2)).to_csv(new, index=False)
    assert "Warning" not in cli(*predict)
    churn.assign(country="Atlantis").to_csv(new, index=False)
    assert "'Atlantis'" in cli("explain", fitted, new)
    monkeypatch.setattr(grid, "CHUNK_CELLS", 1)
    pd.concat([churn] * 3).assign(country="Atlantis").to_csv(new, index=False)
    assert f"in {3 * len(churn):,} of the rows, 'country'" in cli(*predict)


@pytest.mark.parametrize(
    ("known", "read"),
    [(["1", "2"], ["1", "2"]), (["1.0", "2.0"], ["1.0", "2.0"]), (["1", "1.0"], ["1.0", "2"])],
)
def test_codes_match_with_or_without_a_point(known, read):
    column = Column(pd.Series(["1.0", "2", "01", "1.5"]), ReadOptions())
    assert column.categories(known).tolist() == [*read, "01", "1.5"]


def test_explain(fitted, own, cli, tmp_path):
    cli("explain", fitted, own / "churn.csv", "--out", tmp_path / "why")
    assert pd.read_csv(tmp_path / "why" / "importance.csv", index_col=0).index[0] == "amount"
    assert {"attention", "columns", "importance"} < {p.stem for p in tmp_path.glob("why/*.png")}


def test_mlflow_serves_raw_rows(own, churn, cli, tmp_path, monkeypatch):
    words = ["--target", "Churn", "--out", tmp_path / "m", "--set", "epochs=2", "--mlflow"]
    uri = re.search(r"-m (\S+)", cli("fit", own / "churn.csv", *words))[1]
    monkeypatch.setenv("PATH", sys.executable.rpartition("/")[0], prepend=":")
    port = free_port()
    rows = churn[:3].drop(columns="Churn").astype({"joined": str, "amount": object})
    rows.loc[1, "amount"] = None
    with serving(
        ["mlflow", "models", "serve", "--env-manager", "local", "-m", uri, "-p", port], port
    ):
        body = {"dataframe_records": rows.to_dict("records")}
        reply = requests.post(f"http://127.0.0.1:{port}/invocations", json=body, timeout=60)
    assert reply.ok, reply.text
    served = [row["probability_Yes"] for row in reply.json()["predictions"]]
    np.testing.assert_allclose(
        served, load_model(tmp_path / "m").predict_proba(rows)[:, 1], atol=1e-6
    )
