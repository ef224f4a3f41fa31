"""Files as people save them give what a clean file gives, at each entry, or a clear refusal."""

import re
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

import tabtranselu
from tabtranselu import InputError, Predictor, TableWarning, TabTranSELURegressor
from tabtranselu.runners.analysis import evaluation
from tabtranselu.runners.data.labelled import read_own
from tabtranselu.runners.data.specs import DatasetSpec, SplitSpec
from tabtranselu.runners.files import grid

QUICK = {"epochs": 2, "members": 1, "random_state": 100}


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(evaluation, "_RESAMPLES", 6)


def shops_table():
    random = np.random.default_rng(100)
    size = random.uniform(1, 9_000, 400).round(2)
    city = random.choice(["Oslo", "Rome", "Lyon"], 400)
    day = pd.Timestamp("2023-01-01") + pd.to_timedelta(random.integers(0, 360, 400), "D")
    sales = (size / 10 + 200 * (city == "Oslo") + day.day_of_year).to_numpy().round(2)
    days = day.strftime("%d/%m/%Y")
    return pd.DataFrame({"city": city, "size": size, "day": days, "sales": sales})


@pytest.fixture
def shops():
    return shops_table()


@pytest.fixture(scope="module")
def shared_model():
    shops = shops_table()
    return TabTranSELURegressor(**QUICK).fit(shops.drop(columns="sales"), shops["sales"])


@pytest.fixture
def model(shared_model):
    tabtranselu.save_model(shared_model, "m.tts")
    return shared_model


def read(path="t.csv", target="sales", split=SplitSpec(), **options):  # noqa: B008
    spec = DatasetSpec(name="t", path=path, target=target, read=options)
    return read_own(spec, split).dataset


@pytest.fixture
def clean(shops):
    shops.to_csv("clean.csv", index=False)
    return read("clean.csv")


@pytest.fixture
def predicted(cli, monkeypatch):
    """A file's predictions, which must be the same in one chunk as in many."""

    def run(text, status=0):
        Path("new.csv").write_text(text)
        outcomes = []
        for cells in (400_000, 1):
            monkeypatch.setattr(grid, "CHUNK_CELLS", cells)
            printed = cli("predict", "m.tts", "new.csv", "--out", "p.csv", status=status)
            answers = None if status else pd.read_csv("p.csv", skip_blank_lines=False)["prediction"]
            outcomes.append((answers, printed))
        if not status:
            np.testing.assert_allclose(outcomes[0][0], outcomes[1][0], rtol=1e-6)
        return outcomes[1]

    return run


@pytest.mark.parametrize(
    ("early", "late", "meant"),
    [
        ("Oslo;5;03/11/2023", "Oslo;5;03/13/2023", {"size": 5, "day": "2023-03-11"}),
        ("Oslo;4.500;2023-03-11", "Oslo;4.500,1;2023-03-11", {"size": 4500, "day": "2023-03-11"}),
        ("Oslo;4,500;2023-03-11", "Oslo;4,500.1;2023-03-11", {"size": 4500, "day": "2023-03-11"}),
        ("Oslo;4,500;03/11/2023", "Oslo;4,5;13/11/2023", {"size": 4.5, "day": "2023-11-03"}),
    ],
)
def test_the_last_row_settles_the_convention_for_the_first(early, late, meant, model, predicted):
    answers, _ = predicted("\n".join(["city;size;day", *[early] * 900, late]))
    expected = model.predict(pd.DataFrame([{"city": "Oslo"} | meant]))[0]
    np.testing.assert_allclose(answers[:900], expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("first", "last", "message"),
    [
        ("Oslo;5;13/03/2023", "Oslo;5;03/13/2023", "Line 2, column 'day'"),
        ("Oslo;5.5;2023-03-11", "Oslo;5,5;2023-03-11", "Line 2, column 'size'"),
        ("Oslo;4,500;2023-03-11", "Oslo;5;2023-03-11", "Line 2.*two ways.*--decimal"),
        ("Oslo;>120;2023-03-11", "Oslo;5;soon", "(?s)Line 2.*'>120'.*Line 903.*'soon'"),
    ],
)
def test_what_no_convention_explains_is_refused_in_one_go(first, last, message, model, predicted):
    lines = ["city;size;day", first, *["Oslo;5;2023-03-11"] * 900, last]
    _, printed = predicted("\n".join(lines), status=2)
    assert re.search(message, printed) and not Path("p.csv").exists()


def with_totals(shops):
    parts = [shops[:200], shops[200:], shops]
    labels = ["Subtotal", "Subtotal", "Total"]
    sums = [part[["size", "sales"]].sum().to_frame().T for part in parts]
    first, second, both = (row.assign(city=label) for row, label in zip(sums, labels, strict=True))
    return pd.concat([parts[0], first, parts[1], second, both], ignore_index=True)


def test_subtotals_are_left_out_of_files(shops, clean, model, predicted, cli):
    with_totals(shops).to_csv("t.csv", index=False)
    with_totals(shops).to_excel("t.xlsx", index=False)
    for path in ("t.csv", "t.xlsx"):
        dataset = read(path)
        assert dataset.summary == clean.summary
        assert "Each of lines 202, 403 is a 'Subtotal' row" in dataset.notes[1]
    answers, printed = predicted(Path("t.csv").read_text() + ",,,\nSource: CRM,,,\nPage 1 of 1\n")
    assert list(np.flatnonzero(answers.isna())) == [200, *range(401, 406)]
    assert "Line 405 is an empty row" in printed and "Line 406 is a note, 'Source: CRM'" in printed
    np.testing.assert_allclose(answers.dropna(), model.predict(shops), rtol=1e-6)
    assert "on 400 rows" in cli("evaluate", "m.tts", "t.csv", "--target", "sales")


def test_subtotals_are_left_out_of_frames(shops, model):
    frame = with_totals(shops).set_axis(["same"] * 403)
    named = "rows 201, 402 is a 'Subtotal' row|Row 403 is a 'Total' row"
    with pytest.warns(TableWarning, match=named):
        fitted = TabTranSELURegressor(**QUICK).fit(frame.drop(columns="sales"), frame["sales"])
    np.testing.assert_array_equal(fitted.predict(shops), model.predict(shops))
    with pytest.warns(TableWarning, match=named):
        answers = Predictor.of(model).predict(frame)["prediction"]
    assert list(np.flatnonzero(answers.isna())) == [200, 401, 402]
    assert answers.index.equals(frame.index)
    with pytest.warns(TableWarning, match=named):
        assert "on 400 rows" in tabtranselu.evaluate(model, frame, "sales").answer
    found = tabtranselu.compare(frame, "sales", models=["majority"], repeats=1)
    assert found.scores["rmse"]["majority"] == pytest.approx(shops["sales"].std(), rel=0.03)
    assert re.search(named, repr(found))


@pytest.mark.parametrize("title", ["2024,,,", "Report,Q3,by Ann,", "sales,,,\n1,2,3,4\n,,,"])
def test_the_header_is_found_below_any_title(title, shops, clean, model, predicted):
    Path("t.csv").write_text(f"{title}\n{shops.to_csv(index=False)}")
    assert read().summary == clean.summary
    answers, printed = predicted(Path("t.csv").read_text())
    np.testing.assert_allclose(answers, model.predict(shops), rtol=1e-6)
    assert "Skipped line 1 as a title" in printed


def test_a_title_is_skipped_where_the_target_is_the_last_column(shops, clean):
    Path("t.csv").write_text(f"2024,,,\n{shops.to_csv(index=False)}")
    assert read(target="last").summary == clean.summary


@pytest.mark.parametrize(
    "cover",
    [
        [["Quarterly report"]],
        [["city", "sales"], *[["Oslo", 5]] * 30],
        [["column", "meaning"], ["city", "where"], ["sales", "how much"]],
    ],
)
def test_the_table_is_found_on_a_later_sheet(cover, shops, clean, model, cli):
    book = openpyxl.Workbook()
    for row in cover:
        book.active.append(row)
    sheet = book.create_sheet("data")
    for row in [list(shops), *shops.to_numpy().tolist()]:
        sheet.append(row)
    book.save("t.xlsx")
    assert read("t.xlsx").summary == clean.summary
    assert "Wrote 400" in cli("predict", "m.tts", "t.xlsx", "--out", "p.csv")


def test_a_surveys_second_header_is_no_class(shops):
    survey = pd.DataFrame(
        {"city": shops["city"], "stay": np.where(shops["size"] > 4e3, "yes", "no")}
    )
    Path("t.csv").write_text(survey.to_csv(index=False).replace("\n", "\nResponse,Response\n", 1))
    assert read(target="stay").classes == ("no", "yes")
    frame = pd.read_csv("t.csv")
    with pytest.warns(TableWarning, match="Row 1 is a second header"):
        fitted = tabtranselu.TabTranSELUClassifier(**QUICK).fit(frame[["city"]], frame["stay"])
    assert list(fitted.classes_) == ["no", "yes"]


@pytest.mark.parametrize("filled", [15, 0, 397, 399])
@pytest.mark.parametrize("extra", [["remark"], ["remark", "bonus"]])
def test_rows_may_leave_off_their_empty_last_cells(filled, extra, shops):
    values = {"remark": "late", "bonus": "paid"}
    table = shops.assign(
        **{name: [None] * (400 - filled) + [values[name]] * filled for name in extra}
    )
    table.to_csv("clean.csv", index=False)
    Path("t.csv").write_text(re.sub(",+\n", "\n", table.to_csv(index=False)))
    assert read().summary == read("clean.csv").summary


@pytest.mark.parametrize("row", ["Oslo,01/02/2023,77", "Oslo,55"])
def test_a_row_that_lost_a_cell_or_its_end_is_refused(row, shops):
    Path("t.csv").write_text(shops.to_csv(index=False) + row)
    with pytest.raises(InputError, match="Line 402 has . cells"):
        read()


def test_several_rows_that_lost_a_cell_among_numbers_are_refused(shops):
    table = shops[["city", "size"]].assign(staff=np.arange(400) % 9, sales=shops["sales"])
    lines = table.to_csv(index=False).splitlines()
    for number in (9, 50, 90, 300):
        lines[number] = re.sub(",[^,]*", "", lines[number], count=1)
    Path("t.csv").write_text("\n".join(lines))
    with pytest.raises(InputError, match="Line 10 has 3 cells"):
        read()


def test_cells_that_are_no_numbers_are_all_named_with_one_flag(shops, cli):
    table = shops.assign(age=np.arange(400) % 90).astype(object)
    bad = [(3, "size", ">120"), (9, "size", "<5"), (20, "age", "ca. 40"), (30, "sales", "tbd")]
    for row, column, text in bad:
        table.loc[row, column] = text
    table.to_excel("t.xlsx", index=False)
    words = ["fit", "t.xlsx", "--target", "sales", "--set", "epochs=1", "--out", "m.tts"]
    refusal = cli(*words, status=2)
    for row, _, text in bad:
        assert re.search(rf"(?i)line {row + 2}\b[^\n]{{,20}}'{text}'", refusal)
    (flag,) = re.findall(r"--[a-z-]+", refusal)
    told = cli(*words, flag)
    assert re.search(r"size +number.*2 missing", told) and "1 rows without a target" in told
    assert "read as missing" in cli("predict", "m.tts", "t.xlsx", "--out", "p.csv")
    with pytest.raises(InputError, match=r"(?s)Row 4.*'>120'.*row 10.*Row 21.*to_numeric"):
        TabTranSELURegressor().fit(table.drop(columns="sales"), shops["sales"])


@pytest.mark.parametrize(
    ("byte", "encoding", "advice"),
    [
        (b"\x81", "cp1252", "latin-1"),
        (b"\x9d", "windows-1252", "latin-1"),
        (b"\xe9", None, "cp1252"),
    ],
)
def test_a_byte_that_the_encoding_lacks_is_named_by_its_line(byte, encoding, advice, shops):
    Path("t.csv").write_bytes(shops.to_csv(index=False).encode() + byte + b",1,01/01/2023,1\n")
    with pytest.raises(InputError, match=f"Line 402 .*{advice}"):
        read(encoding=encoding)


@pytest.mark.parametrize(
    "labels",
    [
        [2**53, 2**53 + 1, 2**53 + 2],
        [10**18 + 1, 10**18 + 2],
        [-(2**53) - 1, 7],
        [10**20 + 1, 10**21],
    ],
)
def test_long_labels_stay_as_spelt(labels, shops):
    table = shops.assign(sales=(labels * 400)[:400])
    table.to_csv("t.csv", index=False)
    assert set(read().classes) == set(map(str, labels))
    if table["sales"].dtype == np.int64:
        table.to_parquet("t.parquet")
        assert set(read("t.parquet").classes) == set(map(str, labels))


def test_ids_can_order_a_split_by_time(shops):
    shops.assign(order_id=5_000 + np.arange(400) // 8).to_csv("t.csv", index=False)
    dataset = read(split=SplitSpec(kind="time", column="order_id"))
    assert dataset.table["order_id"].max() == 5_049 and "order_id" not in dataset.features


def test_long_numbers_stay_apart_as_groups(shops):
    shops.assign(chain=2**60 + np.arange(400) % 10).to_csv("t.csv", index=False)
    assert read(split=SplitSpec(kind="group", column="chain")).table["chain"].nunique() == 10


@pytest.mark.parametrize("labels", [["AA", "Aa", "aa"], ["mW", "MW", "kW"], ["Polish", "polish"]])
def test_classes_that_differ_in_case_are_not_merged_unasked(labels, shops):
    table = shops.assign(sales=(labels * 400)[:400])
    table.to_csv("t.csv", index=False)
    with pytest.raises(InputError, match="letter case.*--keep-case"):
        read()
    assert set(read(keep_case=True).classes) == set(labels)
    with pytest.raises(InputError, match="keep_case=True"):
        tabtranselu.compare(table, "sales", models=["majority"])


@pytest.mark.parametrize("counts", [range(6), range(1, 4), range(-1, 9)])
def test_python_states_that_counts_are_taken_as_classes(counts, shops, capsys):
    table = shops.assign(sales=(list(counts) * 400)[:400])
    found = tabtranselu.compare(table, "sales", models=["majority"], folds=2, repeats=1)
    for text in (repr(found), capsys.readouterr().out):
        assert re.search('task is classification.*task="regression"', text)


@pytest.mark.parametrize(
    ("cell", "meant"),
    [
        (r'"15\" screen"', '15" screen'),
        (r'"the \"big\" one"', 'the "big" one'),
        (r'"15\", black"', '15", black'),
        (r'"15\""', '15"'),
        ('"C:\\data\\"', "C:\\data\\"),
        ('"15"" screen"', '15" screen'),
    ],
)
def test_quotes_inside_a_cell(cell, meant, shops):
    Path("t.csv").write_text(shops.to_csv(index=False).replace("Oslo", cell))
    assert set(read().table["city"]) == {meant, "Rome", "Lyon"}


def test_escapes_in_arff():
    values = [r"'caf\u00e9'", r"na\u00EFve", r"'\ud83d\ude00'", r"'\374ber'", r"'a\\u00e9'"]
    header = "@relation r\n@attribute city string\n@attribute sales {a,b}\n@data\n"
    rows = [f"{value},{label}" for value in values for label in "ab"]
    Path("t.arff").write_text(header + "\n".join(rows))
    assert set(read("t.arff").table["city"]) == {"café", "naïve", "😀", "über", r"a\u00e9"}


@pytest.mark.parametrize("codes", [[10115, 80331], [1.5, 2.5], [20240101, 20240102]])
def test_a_category_of_numbers_in_parquet(codes, shops, monkeypatch):
    monkeypatch.setattr(grid, "CHUNK_CELLS", 1)
    shops.assign(zip=pd.Categorical(np.repeat(codes, 200))).to_parquet("t.parquet")
    assert set(read("t.parquet").table["zip"].cat.categories) == set(map(str, codes))


def test_a_folder_of_parquet_files(shops, clean, model, cli):
    Path("t.parquet").mkdir()
    for number in range(20):
        part = shops[20 * number : 20 * number + 20]
        part.to_parquet(f"t.parquet/part-{number}.snappy.parquet", index=False)
    for name in ("_SUCCESS", ".part-00000.snappy.parquet.crc"):
        Path("t.parquet", name).write_text("x")
    assert read("t.parquet").summary == clean.summary
    assert "Wrote 400" in cli("predict", "m.tts", "t.parquet", "--out", "p.csv")

    shops.assign(zip=["01234", "09876"] * 200).to_parquet("parts", partition_cols=["city", "zip"])
    table = read("parts").table
    assert table["city"].value_counts().to_dict() == shops["city"].value_counts().to_dict()
    assert set(table["zip"]) == {"01234", "09876"}
    with pytest.raises(InputError, match="not one of Parquet files"):
        read(".")


@pytest.mark.usefixtures("blank_figures")
def test_explain_samples_the_whole_file(shops, model, cli, monkeypatch):
    monkeypatch.setattr(grid, "CHUNK_CELLS", 1)
    unlabelled = shops.assign(sales=None)
    pd.concat([unlabelled, shops]).to_csv("t.csv", index=False)
    assert "importance on 400 rows" in cli("explain", "m.tts", "t.csv", "--target", "sales")
