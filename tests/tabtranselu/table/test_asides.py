"""Rows that are no data, and rows that only look so."""

import numpy as np
import pandas as pd
import pytest

from tabtranselu.table import asides

NAMES = ["customer", "city", "units", "spend"]


def sales(size=40, seed=100):
    random = np.random.default_rng(seed)
    return [
        [f"C{i:04}", random.choice(["Oslo", "Rome"]), random.integers(1, 9), random.uniform(5, 500)]
        for i in range(size)
    ]


def total(rows, label, city=""):
    return [label, city, sum(row[2] for row in rows), sum(round(row[3], 2) for row in rows)]


def found(rows, form="{:.2f}".format, size=None):
    """The asides' positions, in a table of text as a file gives it."""
    cells = [[form(c) if isinstance(c, float) else str(c) for c in row] for row in rows]
    frame = pd.DataFrame(cells, columns=NAMES[: len(rows[0])], dtype="string")
    if size is None:
        return list(asides.in_frame(frame))
    finder = asides.Finder()
    positions = []
    for start in range(0, len(frame), size):
        chunk = frame[start : start + size]
        rows_after = len(frame) - start - len(chunk)
        positions += [start + place for place in finder.find(chunk, rows_after)]
    return positions


FORMS = [
    "{:.2f}".format,
    "${:,.2f}".format,
    lambda value: f"{value:,.2f} €".translate(str.maketrans(",.", ".,")),
]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("size", [None, 50])
@pytest.mark.parametrize(
    ("label", "city"),
    [("Subtotal", ""), ("North Total", ""), ("Zwischensumme", "all"), ("", ""), ("North", "Oslo")],
)
def test_subtotals_and_their_total(label, city, size, form):
    first, second = sales(60, 100), sales(70, 101)
    rows = [*first, total(first, label, city), *second, total(second, label, city)]
    rows.append(total(first + second, "Total", city))
    assert found(rows, form, size) == [60, 131, 132]


def test_totals_of_small_groups_on_three_levels():
    rows, everything, expected = [], [], []
    for region in range(3):
        in_region = []
        for size in (1, 2, 4):
            in_region += (group := sales(size, 100 + 10 * region + size))
            rows += [*group, total(group, "Subtotal", "x")]
            expected.append(len(rows) - 1)
        rows.append(total(in_region, f"Total region {region}", "x"))
        expected.append(len(rows) - 1)
        everything += in_region
    assert found([*rows, total(everything, "Grand Total", "x")]) == [*expected, len(rows)]


@pytest.mark.parametrize("name", ["Total", "Sum", "Total Wine & More", "Max", "Average", "Notes"])
@pytest.mark.parametrize("place", [0, 1, 20, 40])
@pytest.mark.parametrize("spend", [77.5, 5_000.0])
def test_a_customer_with_such_a_name_is_data(name, place, spend):
    rows = sales()
    rows.insert(place, [name, "Oslo", 8, spend])
    assert found(rows) == []


@pytest.mark.parametrize(("spend", "expected"), [(300.1, [22]), (310.0, [])])
def test_a_labelled_total_may_be_rounded_but_not_wrong(spend, expected):
    above = sales(19)
    group = [["C1", "Oslo", 2, 100.0], ["C2", "Oslo", 3, 200.0]]
    subtotal = ["Subtotal", "all", 5, spend]
    rows = [*above, total(above, "Total", "x"), *group, subtotal, *sales(seed=101)]
    assert found(rows) == [19, *expected]


def test_such_a_customer_beside_a_real_total():
    rows = [["Total", *row[1:]] if i % 4 == 0 else row for i, row in enumerate(sales())]
    assert found([*rows, total(rows, "Total")]) == [40]


def test_a_category_with_such_a_name_is_data_even_where_cells_are_missing():
    rows = [[["Total", "Average", "Partial"][i % 3], *row[1:]] for i, row in enumerate(sales(90))]
    for row in rows[::7]:
        row[1:3] = ["", ""]
    assert found(rows) == []


@pytest.mark.parametrize(
    "footer",
    [
        ["Source: CRM", "", "", ""],
        ["Generated", "2024-05-01", "", ""],
        ["All figures are provisional", "", "", ""],
        ["(40 rows affected)", "", "", ""],
        ["-----", "---", "---", "---"],
        ["Mean", "", "", 250.0],
        ["", "", "", ""],
        ["", "", "", "0"],
        ["#N/A"] * 4,
        ["", "Source: CRM export", "", ""],
        ["Run date:", "2024-03-01", "", ""],
        ["Sales report", "", "", "Page 2"],
        ["END", "", "", ""],
        ["\ufeffCustomer", "City", "Units", "Spend"],
    ],
)
def test_other_rows_that_are_no_data(footer):
    assert found([*sales(), footer]) == [40]
    assert found([*sales(), footer, *sales(seed=101)]) == [40]


@pytest.mark.parametrize(
    "row",
    [
        ["C0099", "", "", ""],
        ["", "Oslo", "", ""],
        ["", "", "", 5.0],
        ["Note 20", "", "", 70.0],
        ["Total", "", 4, 510.0],
        ["Colgate Total", "", "", 600.0],
    ],
)
def test_a_row_with_many_gaps_is_data(row):
    assert found([*sales(), row]) == [] and found([row, *sales()]) == []


@pytest.mark.parametrize(
    "headers",
    [
        [["Response", "Response", "Response"]],
        [["", "", "Open-Ended Response"]],
        [["Your plan?", "2. Your town", "Would you stay?"], ['{"ImportId":"QID1"}'] * 3],
        [["Tarif", "Stadt", "Bleibt"]],
    ],
)
def test_a_surveys_further_headers(headers):
    random = np.random.default_rng(100)
    answers = [["basic", "pro"], ["Oslo", "Rome"], ["yes", "no"]]
    rows = [[random.choice(options) for options in answers] for _ in range(60)]
    assert found(headers + rows) == list(range(len(headers)))
    assert found([["gold", "Oslo", "no"], *rows]) == []


@pytest.mark.parametrize("seed", range(100, 110))
def test_chance_makes_no_total(seed):
    random = np.random.default_rng(seed)
    columns = [
        random.integers(0, 2, 500),
        random.integers(-30, 30, 500),
        random.pareto(0.7, 500).round(),
        np.arange(500),
    ]
    for chosen in ([0], [1], [2], [0, 3], [1, 2], [0, 1, 2, 3]):
        frame = pd.DataFrame({f"x{i}": columns[i] for i in chosen}).assign(city="Oslo")
        assert asides.in_frame(frame) == {}


def test_nor_do_columns_that_are_multiples_of_each_other():
    quantities = [4, 1, 3, 2, 1, 11, 10, 2, 3, 4]
    rows = [["C1", "Oslo", 19.99 * count, 23.988 * count] for count in quantities * 3]
    assert found(rows) == []


@pytest.mark.parametrize("size", [None, 150])
@pytest.mark.parametrize("label", ["Total", "Overall"])
def test_a_total_above_its_rows(label, size):
    rows = sales(400)
    assert found([total(rows, label, "All"), *rows], size=size) == [0]


def test_a_pivot_table_with_each_total_above_its_group():
    first, second = sales(20, 100), sales(30, 101)
    rows = [total(first + second, "All cities")]
    for group in (first, second):
        rows += [total(group, "Bath", "Total"), *group]
    assert found(rows) == [0, 1, 22]


@pytest.mark.parametrize("row", [["Bath Average", "", 4, 250.0], ["Bath Count", "", "", 20]])
def test_a_statistic_of_a_group(row):
    rows = [["Bath", *row[1:]] for row in sales(20)]
    assert found([*rows, row, *sales(20, 101)]) == [20]


def test_a_summary_below_the_table():
    summary = [[""] * 4, ["Oslo", 17, "", ""], ["Rome", 23, "", ""]]
    assert found([*sales(), *summary]) == [40, 41, 42]


@pytest.mark.parametrize("answer", ["Prefer not to say", "Often"])
def test_a_first_row_of_rare_answers_is_data(answer):
    frame = pd.DataFrame([[answer] * 4] + [["Never"] * 4, ["Always"] * 4] * 20, columns=NAMES)
    assert asides.in_frame(frame, known_values=lambda: {"Never", "Always", "Often"}) == {}
