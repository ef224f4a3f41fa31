"""How the rivals' inputs encode categories, worked out by hand."""

import pandas as pd
import pytest

from tabtranselu.baselines.inputs import MAX_ONE_HOT_CATEGORIES, LabelEncoded, Native, OneHot

pytestmark = pytest.mark.filterwarnings("ignore::tabtranselu.errors.TableWarning")


def column(*values):
    return pd.DataFrame({"c": pd.Categorical(values)})


def test_labels_start_at_1_where_0_means_missing():
    encoded = LabelEncoded().fit_transform(column("b", None, "a", "b", "a"))
    assert encoded[:, 0].tolist() == [2, 0, 1, 2, 1]


def test_one_hot_gives_columns_to_the_commonest_categories():
    common = [f"shop {number}" for number in range(MAX_ONE_HOT_CATEGORIES)]
    encoder = OneHot().fit(column(*common * 10, *["a rare one"] * 6))
    encoded = encoder.transform(column(*common, "a rare one"))
    assert encoded.sum(axis=1).tolist() == [1] * len(common) + [0]


def test_a_native_category_has_the_same_code_whatever_rows_come_with_it():
    encoder = Native().fit(column("a", "b", "c", "a", "b", "c"))
    together = encoder.transform(column("a", "b", "c"))["f0"].cat.codes
    alone = encoder.transform(column("c"))["f0"].cat.codes
    assert together.nunique() == 3
    assert alone.tolist() == [together[2]]
