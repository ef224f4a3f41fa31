"""Properties: a generated table is the same table at every entry, and no input breaks a reader."""

import datetime
import warnings

import mlflow.pyfunc
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tabtranselu import Schema, TabTranSELUClassifier, load_model, save_model
from tabtranselu.runners.data.labelled import read_own
from tabtranselu.runners.data.own import from_file
from tabtranselu.runners.data.specs import DatasetSpec, SplitSpec
from tabtranselu.runners.files.formats import TableFile
from tabtranselu.runners.files.options import ReadOptions
from tabtranselu.runners.tracking.serving import log_model
from tests import fuzzing

ROWS = 40
START = pd.Timestamp("2024-03-20")
WORDS = ["quiet", "garden", "flat", "with", "sea", "view", "Ökostrom", "a, b", 'the "old"']
# Each gives a column, and the dtypes that hold the same values.
COLUMNS = {
    "amount": (
        lambda r: r.normal(0, 1e3, ROWS).round(3),
        ["Float64", object, pd.ArrowDtype(pa.float64())],
    ),
    "count": (lambda r: r.integers(-3, 9, ROWS), ["Int8", "float32", object, "category"]),
    "weight": (lambda r: [f"{v:.1f} kg" for v in r.uniform(1, 99, ROWS)], [object, "string"]),
    "country": (lambda r: r.choice(["NA", "DE", "Côte d'Ivoire"], ROWS), ["category", "string"]),
    "code": (lambda r: r.choice(["007", "012", "105"], ROWS), ["category", object]),
    "paid": (lambda r: r.random(ROWS) < 0.5, ["boolean", object, "Int8"]),
    "day": (lambda r: START + pd.to_timedelta(r.integers(0, 99, ROWS), "D"), ["M8[s]", object]),
    "seen": (
        lambda r: (
            START.tz_localize("Europe/Berlin") + pd.to_timedelta(r.integers(0, 999, ROWS), "h")
        ),
        ["datetime64[ms, UTC]", object],
    ),
    "opens": (lambda r: [datetime.time(h, 30) for h in r.integers(0, 24, ROWS)], [object]),
    "wait": (lambda r: pd.to_timedelta(r.integers(0, 9999, ROWS), "min"), ["m8[s]", object]),
    "remark": (lambda r: [" ".join(r.choice(WORDS, 6)) for _ in range(ROWS)], [object, "category"]),
}


def generated(names, seed):
    random = np.random.default_rng(seed)
    X = pd.DataFrame({name: pd.Series(COLUMNS[name][0](random)).convert_dtypes() for name in names})
    X = X.mask((random.random(X.shape) < 0.1) & (X.index > 0)[:, None])
    return X, pd.Series(random.choice(["yes", "no"], ROWS), name="y")


def as_files(table, folder):
    table.to_csv(folder / "t.csv", index=False)
    table.to_parquet(folder / "t.parquet")
    # A workbook holds no zone, and pandas would write a duration to one as a number of days.
    texts = {name: table[name].astype("string") for name in ("seen", "wait") if name in table}
    table.assign(**texts).to_excel(folder / "t.xlsx", index=False)
    return [folder / f"t.{suffix}" for suffix in ("csv", "parquet", "xlsx")]


@settings(derandomize=True, max_examples=6, deadline=None, database=None)
@given(st.lists(st.sampled_from(list(COLUMNS)), min_size=2, unique=True), st.integers(100, 999))
def test_the_same_schema_and_features(tmp_path_factory, names, seed):
    X, y = generated(names, seed)
    schema = Schema.infer(X)
    assert Schema.infer(pl.from_pandas(X)) == Schema.infer(X.iloc[:, ::-1]) == schema
    assert Schema.infer(X.astype(object)) == schema
    whole = schema.apply(X)
    for place, row in enumerate(X.astype(object)[:3].to_dict("records")):  # by the short cut
        with warnings.catch_warnings(action="ignore"):
            alone = schema.apply(pd.DataFrame([row], [place]))
        pd.testing.assert_frame_equal(alone.astype(object), whole.loc[[place]].astype(object))
    for path in as_files(X.join(y), tmp_path_factory.mktemp("files")):
        own = read_own(DatasetSpec(name="t", path=str(path), target="y"), SplitSpec())
        assert own.schema.fitted(own.dataset.table) == schema, path.name
        cells = from_file(TableFile(path, ReadOptions())).cells
        pd.testing.assert_frame_equal(schema.apply(cells).reset_index(drop=True), schema.apply(X))


@pytest.mark.usefixtures("one_further_fit")
@pytest.mark.slow
def test_the_same_predictions(cli, tmp_path, results):
    seed = 100
    X, y = generated(COLUMNS, seed)
    model = TabTranSELUClassifier(epochs=2, members=1, random_state=0).fit(X, y)
    expected, random = model.predict_proba(X)[:, 1], np.random.default_rng(seed)
    save_model(model, tmp_path / "m")
    served, loaded = mlflow.pyfunc.load_model(log_model(model, results)), load_model(tmp_path / "m")
    for turn in range(4):
        rows = X.astype({name: own[turn % len(own)] for name, (_, own) in COLUMNS.items()})
        rows = rows[random.permutation(list(X))]
        with warnings.catch_warnings(action="error", category=UserWarning):
            assert (loaded.predict_proba(rows)[:, 1] == expected).all()
            assert (served.predict(rows)["probability_yes"] == expected).all()
    assert (loaded.predict_proba(pl.from_pandas(X).select(sorted(X)))[:, 1] == expected).all()
    for path in as_files(X.join(y), tmp_path):
        cli(
            "fit",
            path,
            "--target",
            "y",
            "--out",
            tmp_path / "own",
            "--set",
            "epochs=2",
            "--set",
            "members=1",
        )
        for name in ("m", "own"):
            assert "Warning" not in cli(
                "predict", tmp_path / name, path, "--out", tmp_path / "o.parquet"
            )
            assert (pd.read_parquet(tmp_path / "o.parquet")["probability_yes"] == expected).all()


@pytest.mark.parametrize("seed", range(100, 160, 20))
def test_any_bytes_get_a_result_or_a_refusal(seed, tmp_path):
    outcomes = [fuzzing.attempt(case, tmp_path) for case in range(seed, seed + 20)]
    assert set(outcomes) == {"read", "refused"}
