"""What a column is, and what its values mean."""

import datetime
import decimal
import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from tabtranselu import InputError, Schema, TableWarning
from tabtranselu.table.reading import Reading

MANY = [str(number) for number in range(11, 25)]
HOUR = datetime.timedelta(hours=1)


def learned(cells, name="x", **options):
    """The column's kind and values. Each cell stands twice, so that none is an identifier."""
    frame = pd.DataFrame({name: pd.concat([pd.Series(cells)] * 2, ignore_index=True)})
    schema, values = Schema.learn(frame, Reading(**options))
    return schema, values[name]


def later(trained, given, **options):
    """The values of ``given`` for a model that saw ``trained``, and what the user is told."""
    schema, reading = learned(trained, **options)[0], Reading()
    values = schema.read(pd.DataFrame({"x": given}), reading)["x"]
    return values.tolist(), " ".join(reading.warnings())


def at(text):
    return pd.Timestamp(text)


@pytest.mark.parametrize(
    ("cells", "kind", "first"),
    [
        (["05", *MANY], "number", 5),
        (["012", "1.5", "2.25"], "number", 12),
        (["007", "012", "105"], "category", "007"),
        (["01234", "20095", "80331"], "category", "01234"),
        (["CHF 12.50", "CHF 1'200.00"], "number", 12.5),
        (["1.200,50 €", "3,00 €"], "number", 1200.5),
        (["($1,200.50)", "$3"], "number", -1200.5),
        (["−4.5", "1e3", "N/A"], "number", -4.5),
        (["45.50-", "3"], "number", -45.5),
        (["$-5", "$3"], "number", -5),
        (["12,34,567.5", "3"], "number", 1_234_567.5),
        (["12.5%", "7%"], "number", 0.125),
        (["12.5 kg", *(f"{n} kg" for n in MANY), "kg"], "number", 12.5),
        (["1st", "2nd", "3rd"], "category", "1st"),
        ([f"A{n}" for n in MANY], "category", "A11"),
        ([decimal.Decimal("1.234"), None], "number", 1.234),
        (["TRUE", "false", ""], "boolean", 1),
        (["NA", "DE"], "category", "NA"),
        (["08:30", "23:59:59"], "time", 8.5),
        (["12:15 AM", "1 pm"], "time", 0.25),
        (["1:30 pm", "9 am"], "time", 13.5),
        (["12:30 pm", "9 am"], "time", 12.5),
        ([datetime.time(8, 30)], "time", 8.5),
        (["08:30", "36:00"], "duration", 30_600),
        ([HOUR, None, -HOUR], "duration", 3_600),
        (pd.to_timedelta([90, 5], "s"), "duration", 90),
        (["-1 days +23:00:00", "3 days"], "duration", -3_600),
        (["1h 30m", "45 min", "PT2H"], "duration", 5_400),
        (["Mar-24", "Dec-23"], "date", at("2024-03-01")),
        (["Tuesday, 5th March 2024", "Mar 6, 2024"], "date", at("2024-03-05")),
        ([20240305, 20241231], "date", at("2024-03-05")),
        ([20240305, 20241399], "number", 20240305),
        (["20141013T000000"], "date", at("2014-10-13")),
        (["01/02/2024", "01/13/2024"], "date", at("2024-01-02")),
        (["2024-03-01 10:00 CET", "2024-07-01 10:00 CEST"], "datetime", at("2024-03-01 09:00")),
        (
            ["2024-03-01T10:00:00.5-03:30", "2024-03-01T10:00Z"],
            "datetime",
            at("2024-03-01 13:30:00.5"),
        ),
        (["1.2.10", "1.3.11", "2.0.1"], "category", "1.2.10"),
        (["1.2.10", "1.3.11"], "category", "1.2.10"),
        (["192.168.100.200", "192.168.100.201"] * 3, "private", "192.168.100.200"),
        (["05.2023", "11.2024"], "date", at("2023-05-01")),
        ([f"24-11-{day}" for day in range(30, 10, -1)], "date", at("2024-11-30")),
        (["59:30", "1:00:30"], "duration", 3_570),
        ([True, False, "1"], "boolean", 1),
        (["01.02.10", "13.03.11"], "date", at("2010-02-01")),
        ([f"Maruti Swift {n} VDI" for n in range(120)], "text", "Maruti Swift 0 VDI"),
        ([f"海が見える静かな家です{n}" for n in range(120)], "text", "海が見える静かな家です0"),
        (pd.Categorical([1, 2, None]), "category", "1"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_kinds(cells, kind, first):
    if list(cells[:1]) in (["05"], ["012"]):  # one slip, not one in each copy
        schema, values = Schema.learn(pd.DataFrame({"x": cells}), Reading(from_file=True))
        values = values["x"]
    else:
        schema, values = learned(cells, from_file=True)
    assert (schema.kinds["x"], values[0]) == (kind, first)


@pytest.mark.parametrize("gap", ["", " ", "?", "NA", "n/a", "NULL", "None", "-", "#DIV/0!", "\\N"])
def test_spellings_of_a_gap_among_numbers_and_dates(gap):
    frame = pd.DataFrame({"number": ["1.5", gap, "3"], "date": ["2024-03-01", gap, "2024-03-02"]})
    schema, values = Schema.learn(frame, Reading())
    assert schema.kinds == {"number": "number", "date": "date"}
    assert values.isna().sum(axis=1).tolist() == [0, 2, 0]


def test_among_categories_only_a_blank_or_a_question_mark_is_a_gap():
    _, values = learned(["red", "", "?", "NA", "None"])
    assert values.isna().tolist()[:5] == [False, True, True, False, False]


def test_two_digit_years_follow_the_data_and_the_rule_is_shown():
    schema, values = learned([f"13/02/{year}" for year in range(40, 99)])
    assert (values.min().year, values.max().year) == (1940, 1998)
    assert "two-digit years are 1919 to 2018" in schema.describe(values.to_frame())["x"]
    assert schema.read(pd.DataFrame({"x": ["01/02/05"]}), Reading())["x"][0] == at("2005-02-01")


def test_mixed_units_are_not_one_scale():
    schema, _ = learned([f"{n} {'kg' if int(n) % 2 else 'g'}" for n in MANY])
    features = schema.apply(pd.DataFrame({"x": ["3 kg", "3 g"]}))
    assert features.to_numpy().tolist() == [[3, "kg"], [3, "g"]]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([*map(str, range(60)), "12k"], "'12k' is not a number"),
        (["1,234", "5,678"], "two ways"),
        (["2024-03-01 10:00 IST"], "known zone"),
        (["01/02/2024"], "two ways"),
        (["2024-02-30", *(f"2024-01-{n}" for n in MANY)], "is not a date"),
    ],
)
@pytest.mark.parametrize("from_file", [True, False])
def test_what_cannot_be_read_is_refused(cells, message, from_file):
    with pytest.raises(InputError, match=message):
        learned(cells, from_file=from_file)


def test_a_frames_small_scale_with_a_word_is_a_category():
    with pytest.warns(TableWarning, match="taken as a category.*'>24' is not a number"):
        assert Schema.infer(pd.DataFrame({"x": [*MANY, ">24"] * 2})).kinds == {"x": "category"}


def test_identifiers_and_overrides():
    frame = pd.DataFrame({"row_id": range(30), "n": range(30), "key": [f"K{i}" for i in range(30)]})
    with pytest.warns(TableWarning, match="left out as an identifier"):
        assert list(Schema.infer(frame).used) == ["n"]
    types = {"row_id": "number", "N": "category", "key": "text"}
    assert list(Schema.infer(frame, types=types).kinds.values()) == list(types.values())
    for wrong, message in (({"m": "text"}, "Unknown column"), ({"n": "txet"}, "mean 'text'")):
        with pytest.raises(InputError, match=message):
            Schema.infer(frame, types=wrong)


def test_case_is_merged_aloud_or_kept():
    frame = pd.DataFrame({"gene": ["AA", "AA", "Aa", "aa"]})
    with pytest.warns(TableWarning, match="keep_case=True"):
        assert Schema.infer(frame).apply(frame)["gene"].nunique() == 1
    with warnings.catch_warnings(action="error"):
        for schema in (Schema.infer(frame, keep_case=True), Schema.infer(frame.astype("category"))):
            assert schema.apply(frame)["gene"].tolist() == frame["gene"].tolist()


TOKYO = pd.date_range("2024-01-01 09:00", periods=2, freq="h", tz="Asia/Tokyo")
UTC = list(TOKYO.tz_convert(None))


@pytest.mark.parametrize(
    ("trained", "given", "read", "told"),
    [
        (["01", "02", "03"], [1, 2], ["01", "02"], ""),
        (["01", "02"], np.float32([2]), ["02"], ""),
        (pd.Categorical([1, 2]), ["1.0", "2"], ["1", "2"], ""),
        (["01", "001", "02"], [1], ["1"], "does not know, such as '1'"),
        (pd.Categorical(["2.1", "2.10"]), [2.1], ["2.1"], "several categories"),
        (["red", "Blue"], [" RED", "blue."], ["red", "Blue"], ""),
        (["red", "blue"], ["rot", "red", "rot"], ["rot", "red", "rot"], "In 2 of the rows"),
        ([True, False], ["yes", "0"], [1, 0], ""),
        ([0, 1], ["True", "False"], [1, 0], ""),
        ([1.5, 2.5], ["1,5", "1,234"], [1.5, 1.234], "decimal mark of other values"),
        ([1.5, 2.5], ["1,234", *(f"1,{n}" for n in range(5))], [1.234, 1, 1.1, 1.2, 1.3, 1.4], ""),
        (
            ["13/02/2024"],
            ["03/04/2024", "04/13/2024"],
            [at("2024-03-04"), at("2024-04-13")],
            "'dmy'",
        ),
        ([0.1, 0.9], ["80%"], [0.8], ""),
        (["5%", "90%"], [0.5, 0.07], [0.5, 0.07], ""),
        ([5, 495], [True, False], [1, 0], "had other numbers in training"),
        (["2024-01-02"], ["1970-01-20"], [at("1970-01-20")], "far outside its training range"),
        ([HOUR, 2 * HOUR], pd.to_timedelta([3], "ms"), [0.003], "far outside its training range"),
        (["1,5", "2,5"], [1.234, "1,234"], [1.234, 1.234], ""),
        ([5, 9], [500, 700], [500, 700], "far outside its training range"),
        (1.7e9 + np.arange(60), np.float32([1.7e9]), [1.7e9], "lost digits as float32"),
        (TOKYO, TOKYO.tz_convert("America/Lima"), UTC, ""),
        (TOKYO, TOKYO.astype(str), UTC, ""),
        (TOKYO, TOKYO.tz_localize(None), UTC, "no time zone, and is taken to be in Asia/Tokyo"),
        (TOKYO.astype(str), TOKYO.tz_localize(None).astype(str), UTC, "taken to be in +09:00"),
        (TOKYO.tz_localize(None), TOKYO, list(TOKYO.tz_localize(None)), "had none in training"),
        (["13/02/2024"], ["01/03/2024"], [at("2024-03-01")], ""),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_later_value_means_the_same_or_the_user_is_told(trained, given, read, told):
    values, warned = later(trained, given)
    assert values == read and told in warned and bool(warned) == bool(told)


@pytest.mark.parametrize(
    ("trained", "given", "message"),
    [
        ([f"{n} kg" for n in MANY], ["3 lb"], "not in the unit 'kg'"),
        (["$3", "$4"], ["€3"], "not in the unit"),
        ([1, 2], TOKYO, "not a number"),
        ([0, 99], ["80%"], "training had bare numbers"),
        (["5%", "9000%"], ["45", "7%"], "no % sign"),
        (["5%", "90%"], [50, 70], "no % sign"),
        ([1.0, 9.0], pd.to_timedelta([5], "s"), "is a duration"),
        ([HOUR, 2 * HOUR], [90], "Add its unit"),
        ([1, 2], ["x" * 10**6], "not a number"),
        (TOKYO, [1_700_000_000], "not a date"),
        (["2024-01-02"], ["45415", "2024-01-03"], "'45415' is not a date. .* serial number"),
        (["2024-01-02"], ["01/02/2024"], "two ways"),
        (["08:30"], [8], "not a time of day"),
        ([True, False], [2], "not true or false"),
        (["a", "b"], [["a"]], "holds lists"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_later_value_that_cannot_mean_the_same_is_refused(trained, given, message):
    with pytest.raises(InputError, match=message) as refusal:
        later(trained, given)
    assert "'x'" in str(refusal.value) and len(str(refusal.value)) < 300


@pytest.mark.parametrize("trained", [[1.5, 2], ["a", "b"], [True], TOKYO, [HOUR], ["08:30"]])
@pytest.mark.parametrize("gap", [None, np.nan, "", pd.NaT])
def test_a_column_that_is_suddenly_all_missing(trained, gap):
    values, told = later(trained, [gap] * 12)
    assert pd.isna(values).all() and "'x' is missing, against 0%" in told


def test_gaps_that_training_did_not_have():
    assert "In 60 of the rows, 'x' is missing" in later([1, 2], [None] * 60 + [1] * 40)[1]
    assert "keep_default_na=False" in later(["None", "basic"], [np.nan, "basic"])[1]
    masked = np.ma.masked_equal([[-999.0], [2.0]], -999)
    assert Schema.infer(np.array([[1.0], [2.0]])).apply(masked)["x0"].isna().tolist() == [
        True,
        False,
    ]


def test_times_that_lost_their_hour():
    assert "no time of day" in later(["2024-01-01 09:30"], [f"2024-01-0{day}" for day in "123"])[1]


def test_one_column_keeps_its_convention_beside_another():
    schema = Schema.infer(pd.DataFrame({"a": ["13/02/2024"], "b": ["02/13/2024"]}))
    rows = pd.DataFrame({"a": ["25/03/2024"], "b": ["03/04/2024"]})
    assert schema.read(rows, reading := Reading())["b"][0] == at("2024-03-04")
    assert not reading.warnings()


@pytest.mark.parametrize(
    ("columns", "told"),
    [
        ({"x": ["1.057", "5.952"], "options": ["1,2", "2"]}, "'x' has '1.057'.*decimal mark"),
        ({"x": ["3.1", "3.10", "3.9"]}, "'3.10', whose last 0 is lost"),
        ({"x": [f"Nov-{day:02}" for day in range(1, 31)]}, "a month and a year"),
    ],
)
def test_training_rows_that_may_mean_something_else(columns, told):
    with pytest.warns(TableWarning, match=told):
        Schema.infer(pd.DataFrame(columns))


def test_gaps_as_in_training_are_no_news():
    assert later([1.5, None, None, 2], [None, None])[1] == ""


@pytest.mark.parametrize(
    ("cells", "meant"),
    [
        (["$872K", "$350M", "$1.1B", "$900"], [872e3, 350e6, 1.1e9, 900]),
        (["872k€", "1,5 Mio. €", "3 €"], [872e3, 1.5e6, 3]),
        (["USD 2 million", "$3bn"], [2e6, 3e9]),
        (["1.1K", "3M", "950"], [1_100, 3e6, 950]),
        (["1.2K", "45K", "950"], [1_200, 45_000, 950]),
        ([f"{n} m" for n in MANY], list(map(int, MANY))),
        ([f"{n}0K" for n in MANY] + ["235"], [10 * int(n) for n in MANY] + [235]),
        ([f"kr {n}" for n in MANY], list(map(int, MANY))),
    ],
)
def test_shortened_amounts_are_read_in_full_and_units_are_not(cells, meant):
    assert learned(cells)[1].tolist()[: len(cells)] == meant


def test_later_amounts_may_be_shortened_or_not():
    assert later(["$872,000", "$9,000,000"], ["$1.5M", "20K"]) == ([1.5e6, 20e3], "")
    assert later(["$872K", "$9M"], ["$1,500,000", "$0.01B"]) == ([1.5e6, 1e7], "")


@pytest.mark.parametrize(
    ("cells", "categories"),
    [
        (["AA", "Aa", "aa"], 3),
        (["AABb", "AaBb", "aabb"], 3),
        (["mW", "MW"], 2),
        (["Paris", "PARIS", "paris"], 1),
        (["Yes", "yes", "NO", "no"], 2),
    ],
)
def test_common_spellings_are_merged_only_if_they_are_one_word(cells, categories):
    assert learned(cells * 20)[1].nunique() == categories


@pytest.mark.parametrize(
    "make", [pd.Categorical, lambda texts: pa.array(texts).dictionary_encode()]
)
def test_sentences_are_text_whatever_their_dtype(make):
    texts = [f"the parcel number {n} came late" for n in range(60)]
    table = (
        pa.table({"x": make(texts)})
        if make is not pd.Categorical
        else pd.DataFrame({"x": make(texts)})
    )
    assert Schema.infer(table) == Schema.infer(pd.DataFrame({"x": texts}))
    assert Schema.infer(table).kinds == {"x": "text"}


def test_a_year_first_column_is_read_so_beside_any_other_dates():
    trained = [f"24-11-{day}" for day in range(30, 10, -1)]
    assert later(trained, ["24-12-01", "13/12/2024"])[0] == [at("2024-12-01"), at("2024-12-13")]
