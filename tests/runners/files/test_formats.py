import io
import re
import zipfile

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from openpyxl.chart import BarChart

from tabtranselu import InputError
from tabtranselu.runners.files.formats import TableFile
from tabtranselu.runners.files.options import ReadOptions

LINES = ["a,b,c", *(f"{i},x{i % 3},{i % 2}" for i in range(300))]


def cells(path, **options):
    return pd.concat(TableFile(path, ReadOptions(**options)).chunks())


@pytest.fixture
def csv(tmp_path):
    def write(lines):
        (tmp_path / "t.csv").write_text("\n".join(lines) + "\n")
        return tmp_path / "t.csv"

    return write


NUMBERS = ["1,20.5", "2,31.5", "3,12.5"]
WORDS = ["red,Oslo", "blue,Rome", "red,Rome", "blue,Oslo"]


@pytest.mark.parametrize(
    ("lines", "names", "rows"),
    [
        (["id,price", *NUMBERS], ["id", "price"], 3),
        (["id,2024", *NUMBERS], ["id", "2024"], 3),
        (["7,44.5", *NUMBERS], ["column_1", "column_2"], 4),
        (["colour,city", *WORDS], ["colour", "city"], 4),
        (WORDS, ["column_1", "column_2"], 4),
        (["Sales in May", "", "id,price", *NUMBERS], ["id", "price"], 3),
    ],
)
def test_whether_the_first_row_is_a_header(lines, names, rows, csv):
    table = cells(csv(lines))
    assert table.columns.tolist() == names
    assert len(table) == rows


@pytest.mark.parametrize("stray", ['"', '"x'])
def test_stray_quotes_swallow_no_rows(stray, csv):
    lines = [*LINES[:20], f"1,{stray},0", *LINES[21:70], f"1,{stray},0", *LINES[71:]]
    with pytest.raises(InputError, match="Line 21.*quote"):
        cells(csv(lines))


def test_a_cell_may_hold_lines_and_commas(csv):
    file = TableFile(csv([*LINES, '1,"Dear all,\nit is, I hope, well.\nYours",0']), ReadOptions())
    assert len(pd.concat(file.chunks())) == 301 and not file.notes
    file = TableFile(csv([*LINES, '1,",0', '2,",1']), ReadOptions())
    assert len(pd.concat(file.chunks())) == 301 and "Warning: Line 302" in file.notes[0]


@pytest.mark.parametrize("size", [10**6, 2 * 10**7])
@pytest.mark.parametrize("line", [0, 5, 250])
def test_a_huge_cell_is_refused_in_a_line(size, line, csv):
    with pytest.raises(
        InputError, match=f"^Line {line + 1}: a cell has over 200,000 characters.{{,60}}$"
    ):
        cells(csv([*LINES[:line], f"1,{'x' * size},0", *LINES[line:]]))


def test_workbook_with_a_stale_dimension_behind_a_chart(tmp_path):
    book = openpyxl.Workbook()
    for row in [list("abcd"), *([i, i / 8, "x", True] for i in range(200))]:
        book.active.append(row)
    book.create_sheet("blank", 0)
    book.create_chartsheet("chart", 0).add_chart(BarChart())
    book.save(buffer := io.BytesIO())
    with zipfile.ZipFile(buffer) as whole, zipfile.ZipFile(tmp_path / "t.xlsx", "w") as stale:
        for name in whole.namelist():
            stale.writestr(name, whole.read(name).replace(b"A1:D201", b"A1:C101"))
    table = cells(tmp_path / "t.xlsx")
    assert table.shape == (200, 4) and table.loc[3].tolist() == [1, 0.125, "x", True]


def test_zips(tmp_path):
    def packed(*names):
        with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
            archive.mkdir("data")
            for size, name in enumerate(names, 3):
                archive.writestr(name, "\n".join(LINES[: size + 1]))
        return tmp_path / "t.zip"

    assert len(cells(packed("data/t.csv", "__MACOSX/data/._t.csv", "README.md"))) == 3
    with pytest.raises(InputError, match="'test.csv', 'data/train.csv'. Pick one with --member"):
        cells(packed("test.csv", "data/train.csv"))
    assert len(cells(tmp_path / "t.zip", member="train.csv")) == 4


def test_a_very_wide_parquet_is_refused_in_a_line(tmp_path):
    pd.DataFrame([range(5000)]).add_prefix("c").to_parquet(tmp_path / "t.parquet")
    with pytest.raises(InputError, match="^The file has 5,000 columns.{,80}$"):
        cells(tmp_path / "t.parquet")


ARFF = """% a comment
@RELATION 'r r'
@attribute\tn\tINTEGER % another
@attribute 'the day' date "dd/MM/yyyy 'at' HH:mm"
@attribute c {no, 'it\\'s 5%'}
@data
1.7\t"01/02/2024 at 10:30"\tno % and another
?, ?, 'it\\'s 5%', {2.5}
{1 '02/02/2024 at 00:00'}
{0 4, 2 'it\\'s 5%'}, {3}
"""


def test_arff_as_weka_reads_it(tmp_path):
    (tmp_path / "t.arff").write_text(ARFF)
    file = TableFile(tmp_path / "t.arff", ReadOptions())
    assert pd.concat(file.chunks()).astype(object).fillna("?").to_numpy().tolist() == [
        [1.7, "2024-02-01T10:30:00", "no"],
        ["?", "?", "it's 5%"],
        [0, "2024-02-02T00:00:00", "no"],
        [4, "?", "it's 5%"],
    ]
    assert file.weights.tolist() == [1, 2.5, 1, 3]
    for line, problem in (
        ("1,?,maybe", "not a declared value"),
        ("1,?", "2 values"),
        ("1,'", "quote"),
    ):
        (tmp_path / "t.arff").write_text(ARFF + line)
        with pytest.raises(InputError, match=f"Line 11.*{re.escape(problem)}"):
            cells(tmp_path / "t.arff")


@pytest.mark.parametrize("name", ["t.parquet.gzip", "part-00000"])
def test_parquet_is_recognised_under_any_name(tmp_path, name):
    pd.DataFrame({"a": [1, 7], "b": [b"\xff", b"x"]}).to_parquet(tmp_path / name)
    assert cells(tmp_path / name)["a"].tolist() == [1, 7]


@pytest.mark.parametrize(
    "table",
    [
        pa.table({"a": pa.array([b"\xff", b"x"]).view(pa.string())}),
        pa.table({"a": pa.array([2**30, 1], pa.date32())}),
        pa.table({"a": [1, 2]}, metadata={"pandas": "{"}),
    ],
    ids=["not UTF-8", "far date", "damaged metadata"],
)
def test_parquet_that_cannot_be_converted_is_refused(tmp_path, table):
    pq.write_table(table, tmp_path / "t.parquet")
    for path in (tmp_path / "t.parquet", tmp_path):
        with pytest.raises(InputError, match="cannot be read"):
            cells(path)


@pytest.mark.parametrize(
    ("options", "advice"),
    [({"encoding": "utf-16"}, "leave --encoding out"), ({"skip_rows": 500}, "Lower --skip-rows")],
)
def test_an_option_that_does_not_fit_the_file_is_named(csv, options, advice):
    with pytest.raises(InputError, match=advice):
        cells(csv(LINES), **options)
