import shutil

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

from tabtranselu import TabTranSELURegressor, load_model, save_model
from tabtranselu.runners.cli import main
from tabtranselu.runners.files import grid
from tests import tables


@pytest.fixture(scope="module")
def shared_model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fitted")
    tables.churn().to_csv(folder / "churn.csv", index=False)
    words = ["fit", str(folder / "churn.csv"), "--target", "Churn", "--out", str(folder / "m")]
    assert main([*words, "--set", "epochs=5", "--set", "members=2"]) == 0
    return folder / "m"


@pytest.fixture
def fitted(shared_model, tmp_path):
    return shutil.copy(shared_model, tmp_path / "m")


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


@pytest.mark.usefixtures("blank_figures")
def test_unknown_categories_are_counted(fitted, churn, cli, tmp_path, monkeypatch):
    new = tmp_path / "new.csv"
    predict = ["predict", fitted, new, "--out", tmp_path / "out.csv"]
    churn.assign(country=["na", None] + ["NA"] * (len(churn) - 2)).to_csv(new, index=False)
    assert "Warning" not in cli(*predict)
    churn.assign(country="Atlantis").to_csv(new, index=False)
    assert "'Atlantis'" in cli("explain", fitted, new)
    monkeypatch.setattr(grid, "CHUNK_CELLS", 1)
    pd.concat([churn] * 3).assign(country="Atlantis").to_csv(new, index=False)
    assert f"In {3 * len(churn):,} of the rows, 'country'" in cli(*predict)


def test_explain(fitted, own, cli, tmp_path):
    cli("explain", fitted, own / "churn.csv", "--out", tmp_path / "why")
    assert pd.read_csv(tmp_path / "why" / "importance.csv", index_col=0).index[0] == "amount"
    assert {"columns", "importance"} < {p.stem for p in tmp_path.glob("why/*.png")}


@pytest.mark.parametrize("cells", [1, 400_000], ids=["in chunks", "at once"])
def test_output_lines_up_with_the_input(cells, fitted, churn, cli, tmp_path, monkeypatch):
    monkeypatch.setattr(grid, "CHUNK_CELLS", cells)
    header, *rows = churn[:198].to_csv(index=False).splitlines()
    lines = [header, ",,,,,EUR,", *rows[:9], ",,,,,,", "", header, *rows[9:], "Total,,,,,9e5,"]
    (tmp_path / "new.csv").write_text("\n".join(lines))
    printed = cli(
        "predict", fitted, tmp_path / "new.csv", "--out", tmp_path / "out.parquet", "--id", "id"
    )
    for told in (
        "Line 2 is a row of units",
        "Line 204 is a 'Total'",
        "13 as empty",
        "14 as the header",
    ):
        assert told in printed
    out = pd.read_parquet(tmp_path / "out.parquet")
    assert out["id"].tolist() == ["", *churn["id"][:9], "", *churn["id"][9:198], "Total"]
    assert out.index[out["prediction"].isna()].tolist() == [0, 10, 200]
    expected = load_model(fitted).predict_proba(churn[:198])[:, 1]
    np.testing.assert_allclose(out["probability_Yes"].drop([0, 10, 200]), expected, atol=1e-6)


def test_in_a_table_of_one_column_an_empty_line_is_a_row(churn, cli, tmp_path):
    save_model(
        TabTranSELURegressor(epochs=1).fit(churn[["amount"]], churn["branch"]), tmp_path / "m"
    )
    (tmp_path / "new.csv").write_text("amount\n5\n\n7\n")
    assert "Wrote 3" in cli(
        "predict", tmp_path / "m", tmp_path / "new.csv", "--out", tmp_path / "o.csv"
    )


def test_ids_are_carried_unchanged(fitted, churn, cli, tmp_path):
    ids = [2**53 + 1, 2**53 + 3, None]
    table = pa.Table.from_pandas(churn[:3]).append_column("key", pa.array(ids))
    pyarrow.parquet.write_table(table, tmp_path / "new.parquet")
    for name in ("out.parquet", "out.csv"):
        cli("predict", fitted, tmp_path / "new.parquet", "--out", tmp_path / name, "--id", "key")
    assert pyarrow.parquet.read_table(tmp_path / "out.parquet")["key"].to_pylist() == ids
    assert f"\n{2**53 + 1}," in (tmp_path / "out.csv").read_text()
