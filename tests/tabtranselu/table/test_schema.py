"""The gate in front of a model."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from tabtranselu import InputError, Schema, TableWarning, load_model, save_model
from tabtranselu import TabTranSELUClassifier as Classifier
from tabtranselu import TabTranSELURegressor as Regressor
from tabtranselu.table import asides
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
    settings = QUICK | {"generated_features": 0, "screening": False}
    expected = Classifier(**settings).fit(X, y).predict_proba(X)
    model = Classifier(**settings).fit(convert(X), pl.Series(y.tolist()))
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


@pytest.mark.usefixtures("one_further_fit")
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


@pytest.mark.parametrize("missing", ["-999", -999, ["-999"], (-999,)])
def test_a_spelling_of_a_gap_may_be_given_alone_or_as_a_number(missing):
    X = pd.DataFrame({"age": ["9", "-999"], "shop": ["9", "-999"]})
    schema = Schema.infer(X, types={"shop": "category"}, missing=missing)
    assert schema.apply(X).isna().to_numpy().tolist() == [[False, False], [True, True]]


@pytest.mark.parametrize("option", [{"date_order": "MDY"}, {"decimal": ";"}, {"types": ["day"]}])
def test_a_mistyped_reading_option_is_refused(option):
    with pytest.raises(InputError, match="must be"):
        Schema.infer(pd.DataFrame({"day": ["01/02/2024"]}), **option)


@pytest.mark.parametrize("odd_value", [b"\xff", "a\udc80"], ids=["bytes", "surrogate"])
def test_a_value_that_is_not_unicode_is_a_category_like_any_other(odd_value):
    X = pd.DataFrame({"c": pd.Series([odd_value, "b"] * 10, dtype=object), "x": np.sin(range(20))})
    assert asides.in_frame(X) == {}
    assert Schema.infer(X).apply(X)["c"].value_counts().tolist() == [10, 10]


def test_a_regressor_refuses_a_target_that_spells_nan():
    with pytest.raises(InputError, match="first in row 2"):
        Regressor(**QUICK).fit([[1.0], [2.0], [3.0]], ["1", "nan", "3"])
