"""The gate in front of a model."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from tabtranselu import InputError, TableWarning, load_model, save_model
from tabtranselu import TabTranSELUClassifier as Classifier
from tabtranselu import TabTranSELURegressor as Regressor
from tests.tables import listings

QUICK = {"epochs": 3, "members": 1, "random_state": 0}
LIBRARIES = {
    "pandas": lambda frame: frame,
    "polars": pl.from_pandas,
    "lazy polars": lambda frame: pl.from_pandas(frame).lazy(),
    "arrow": pa.Table.from_pandas,
    "numpy records": lambda frame: np.asarray(frame.to_records(index=False)),
}


@pytest.mark.parametrize("library", LIBRARIES)
def test_columns_go_by_name_in_any_library(library, churn):
    X, y, convert = (
        churn[["amount", "branch", "country", "joined"]],
        churn["Churn"],
        LIBRARIES[library],
    )
    X, y = X[X["branch"] > 1], y[X["branch"] > 1]  # which leaves pandas an index to store
    expected = Classifier(**QUICK).fit(X, y).predict_proba(X)
    model = Classifier(**QUICK).fit(convert(X), pl.Series(y.tolist()))
    assert list(model.feature_names_in_) == list(X)
    assert (model.predict_proba(convert(X.iloc[:, ::-1])) == expected).all()
    assert (model.predict_proba(X.to_numpy()) == expected).all()


@pytest.mark.parametrize("fitted", [np.float64, np.float32])
def test_a_price_is_the_same_in_float32(fitted):
    cents = np.random.default_rng(100).integers(0, 60, 3000)
    X, y = pd.DataFrame({"price": cents + 0.99}), cents % 2
    model = Classifier(**QUICK).fit(X.astype(fitted), y)
    assert model.score(X, y) == model.score(X.astype(np.float32), y) == 1


def test_overrides_and_unknown_categories(churn):
    X = churn[["branch", "amount"]]
    for rows, types in ((X, {"branch": "category"}), (X.to_numpy(), {0: "category"})):
        model = Classifier(column_types=types, **QUICK).fit(rows, churn["Churn"])
        assert list(model.schema_.kinds.values()) == ["category", "number"]
        with pytest.warns(TableWarning, match="does not know, such as '99'"):
            model.predict([[99, 5.0]])
    with pytest.raises(InputError, match="column_types must map"):
        Classifier(column_types=["branch"]).fit(X, churn["Churn"])


def test_a_word_for_no_label_is_told(churn):
    with pytest.warns(TableWarning, match="class 'NA'"):
        Classifier(**QUICK).fit(churn[["amount"]], churn["Churn"].mask(churn.index < 5, "NA"))


def test_text_is_learned_from_and_saved_without_pickle(tmp_path):
    train, test = listings(100, 800), listings(101, 300)
    X, y, settings = train[["area", "description"]], train["price"], QUICK | {"epochs": 25}
    read, blind = (
        Regressor(column_types=types, **settings).fit(X, y)
        for types in ({}, {"description": "ignore"})
    )
    errors = [np.std(model.predict(test) - test["price"]) for model in (read, blind)]
    assert errors[0] < errors[1] / 2
    save_model(read, tmp_path / "m")
    test.loc[0, "description"] = None
    assert (load_model(tmp_path / "m").predict(test) == read.predict(test)).all()
