from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from tabtranselu import Predictor, Schema
from tabtranselu.rows import Rows

TABLE = pd.DataFrame({"contract": ["monthly", "monthly", "yearly"] * 20, "fee": ["$5", "$6"] * 30})


def risk(features):
    return (6 * (features["contract"] == "monthly") + features["fee"]).to_numpy()[:, None]


def predictor_of(weights=None):
    schema = Schema.infer(TABLE)
    features = schema.apply(TABLE)
    rows = Rows(features=features, target=risk(features)[:, 0], weights=weights)
    model = SimpleNamespace(schema_=schema, answer=risk)
    return Predictor(model=model).with_calibration(rows, None)


def test_the_commonest_value_can_be_a_reason_and_is_quoted_as_it_was_given():
    new = pd.DataFrame({"Fee": ["$6", "$1"], "contract": ["monthly", "yearly"]}, index=[7, 7])
    answers = predictor_of().predict(new, reasons=2)
    # Two contracts in three are monthly, so the mean is 4 for the contract, and 5.5 for the fee.
    assert answers["base_value"].tolist() == pytest.approx([9.5, 9.5])
    assert answers["reason_1"].tolist() == ["contract", "fee"]
    assert answers["value_1"].tolist() == ["monthly", "$1"]
    assert answers["contribution_1"].tolist() == pytest.approx([2, -4.5])
    assert answers["contribution_2"].tolist() == pytest.approx([0.5, -4])


def test_the_baseline_follows_the_weights():
    weights = np.where(TABLE["contract"] == "yearly", 10.0, 1.0)
    assert (
        sorted(predictor_of(weights).profile.baseline["contract"]) == ["monthly"] + ["yearly"] * 5
    )
