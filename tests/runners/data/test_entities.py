import numpy as np
import pandas as pd
import pytest

from tabtranselu.runners.data.labelled import own_frame
from tabtranselu.runners.data.own import FRAME
from tabtranselu.runners.data.specs import DatasetSpec, SplitSpec
from tabtranselu.runners.data.splits import split_of
from tests.entity_tables import orders, visits

VISITS = visits(100, rows_each=10)


def read(table, target="score", *, split=None, **types):
    spec = DatasetSpec(name="t", path=FRAME, target=target, read={"types": types})
    return own_frame(table, spec, split or SplitSpec(), finds_entities=split is None)


def columns_found(table, target="score", **types):
    entities = read(table, target, **types).entities
    return entities and entities.summary.columns


def test_an_id_is_found_even_if_the_model_does_not_get_it():
    assert columns_found(VISITS) == ("patient_id",)
    assert columns_found(VISITS, patient_id="ignore") == ("patient_id",)
    too_rare_to_store = visits(100, patients=150, rows_each=2)
    assert columns_found(too_rare_to_store) == ("patient_id",)
    numbers = VISITS["patient_id"].str[-2:].replace("07", "x7")
    assert columns_found(VISITS.assign(patient_id=numbers), patient_id="ignore") == ("patient_id",)


def test_columns_that_repeat_together_are_found():
    assert columns_found(VISITS.drop(columns="patient_id")) == ("age", "sex")
    born = pd.Timestamp("2020-01-01") - pd.to_timedelta(VISITS["age"] ** 2, "D")
    by_birthday = VISITS.drop(columns=["patient_id", "age"]).assign(born=born)
    assert columns_found(by_birthday) == ("sex", "born")
    assert columns_found(orders(100), "left") == ("age", "region", "plan", "months")


def test_one_exact_measurement_can_stand_for_an_entity():
    heights = VISITS.groupby("patient_id")["dose"].transform("first") * 10 + 170
    table = VISITS[["dose", "score"]].assign(height=heights)
    assert columns_found(table) == ("height",)


def _shifts():
    hours = np.arange(len(VISITS)) % 24
    levels = np.random.default_rng(100).normal(0, 9, 24)
    return VISITS[["dose"]].assign(hour=hours, is_night=hours < 8, score=levels[hours])


@pytest.mark.parametrize(
    "table",
    [
        visits(100, rows_each=10, patient_effect=0),
        VISITS.drop(columns="age").rename(columns={"patient_id": "city", "sex": "state"}),
        _shifts(),
        visits(100, patients=100, rows_each=1).iloc[np.arange(300) % 100],
    ],
    ids=["patients who say nothing", "cities", "hours", "exact copies"],
)
def test_no_alarm(table):
    assert columns_found(table) is None


def test_several_columns_make_groups_and_stay_features():
    split = SplitSpec(kind="group", column=["sex", "AGE"], folds=3)
    dataset = read(VISITS.drop(columns="patient_id"), split=split).dataset
    assert dataset.features == ["age", "sex", "dose"]
    train, test = split_of(dataset, split, seed=100)
    people = list(zip(VISITS["age"], VISITS["sex"], strict=True))
    assert not {people[row] for row in train} & {people[row] for row in test}
    assert set(VISITS["sex"][train]) == set(VISITS["sex"][test])
