"""Which columns are stored by name, and which as hashes."""

import json
import warnings

import pandas as pd
import pytest

from tabtranselu import Schema
from tabtranselu.table.storing import stored


def schema_of(name, values, repeats=6, **options):
    frame = pd.DataFrame({name: list(values) * repeats}).assign(n=1.5)
    with warnings.catch_warnings(action="ignore"):
        return Schema.infer(frame, **options)


def words(count):
    return [f"{chr(97 + i % 26)}{chr(97 + i // 26)}ville" for i in range(count)]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("patient_id", ["P1", "P2", "P3"]),
        ("customerID", range(700, 730)),
        ("userid", [4711, 4712]),
        ("phone", [5550100123, 5550100456]),
        ("Name", ["Ann", "Bob", "Cy"]),
        ("doctor", ["Ann Lee", "Bob de Wit"]),
        ("x", ["ann@example.org", "bob@example.org"]),
        ("x", [f"K-{number}" for number in range(1000, 1012)]),
        ("x", [f"Ann {word.title()}" for word in words(12)]),
        ("x", [f"was told off in {word}" for word in words(12)]),
        ("x", words(120)),
        ("created_by", words(40)),
        ("team", [f"{name} {word}" for name in ("anna", "Omar") for word in words(3)]),
        ("x", [f"{word}.{word}" for word in words(12)]),
        ("x", [f"@{word}" for word in words(3)]),
        ("x", [f"{number} Mill Lane" for number in range(12)]),
        ("x", [f"10.0.0.{number}" for number in range(4)]),
        ("x", [f"AB{number} CDE" for number in range(10, 40)]),
        ("x", range(4_857_773_451, 4_857_773_481)),
    ],
)
def test_ids_names_and_notes_are_hashed_and_still_told_apart(name, values):
    schema = schema_of(name, values)
    assert schema.kinds[name] == "private"
    text = json.dumps(stored(schema))
    assert not any(f'"{value}"' in text for value in values)
    features = schema.apply(pd.DataFrame({name: list(values)}).assign(n=1.5))[name]
    assert features.nunique() == len(values) and not set(features) & set(map(str, values))


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("city", words(150)),
        ("country_name", ["New Zealand", "South Africa"]),
        ("x", words(60)),
        ("owner", ["First Owner", "Second Owner"]),
        ("customer", ["new", "returning"]),
        ("phone", ["yes", "no"]),
        ("account", ["Current Account", "Savings Account"]),
        ("store_id", ["north", "south"]),
        ("job_title", [f"{word.title()} {word.upper()}" for word in words(60)]),
        ("x", [f"{word.title()} Terrier" for word in words(15)]),
        ("zip code", [f"0{number}" for number in range(1000, 1150)]),
        ("opinion", ["I do not agree at all", "I agree with most of it"]),
    ],
)
def test_ordinary_categories_keep_their_names(name, values):
    assert set(schema_of(name, values).columns[name].known) == set(values)


@pytest.mark.parametrize("name", ["user", "x"])
@pytest.mark.parametrize("distinct", [270, 140])
def test_a_column_whose_values_are_all_rare_is_left_out(name, distinct):
    assert schema_of(name, (words(distinct) * 3)[:300], repeats=1).kinds[name] == "ignore"


def test_rare_and_new_values_are_one_and_spellings_are_matched():
    schema = schema_of("user_id", ["007"] * 5 + ["Ann"] * 5 + ["bob", "cy"], repeats=1)
    rows = pd.DataFrame({"user_id": ["007", 7, "Ann", " ann", "bob", "new", None], "n": 1.5})
    assert list(pd.factorize(schema.apply(rows)["user_id"])[0]) == [0, 0, 1, 1, 2, 2, -1]
    assert len(schema.columns["user_id"].known) == 2


def test_ids_that_differ_only_in_case_stay_apart():
    assert len(schema_of("id", ["a0X", "a0x"]).columns["id"].known) == 2


def test_the_user_decides():
    assert schema_of("id", "AB", types={"id": "category"}).columns["id"].known == ("A", "B")
    assert "Mars" not in repr(schema_of("city", ["Mars", "Venus"], types={"city": "private"}))


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("created", range(1_700_000_001, 1_700_000_031)),
        ("revenue", range(400_000_000, 400_030_000, 1_000)),
        ("room number", range(30)),
        ("store_id", range(5)),
    ],
)
def test_ordinary_numbers_stay_numbers(name, values):
    assert schema_of(name, values).kinds[name] == "number"
