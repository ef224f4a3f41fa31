import gzip

import pandas as pd
import pytest

from tabtranselu import InputError
from tabtranselu.runners.data.labelled import read_own
from tabtranselu.runners.data.specs import DatasetSpec, SplitSpec


def read(path, target="Churn", task=None, **options):
    spec = DatasetSpec(name="t", path=str(path), target=target, task=task, read=options)
    return read_own(spec, SplitSpec()).dataset


def csv(table, encoding="utf-8", **options):
    return table.to_csv(index=False, **options).encode(encoding)


def spelled(table, column, form):
    return csv(table.assign(**{column: table[column].map(form.format)}))


SAVED_AS = {
    "semicolons": lambda t: csv(t, sep=";", decimal=","),
    "tabs in UTF-16": lambda t: csv(t, "utf-16", sep="\t"),
    "byte-order mark and CRLF": lambda t: csv(t, "utf-8-sig", lineterminator="\r\n"),
    "title and empty rows": lambda t: (
        b"Customers,,,,,,\n\n" + csv(t).replace(b"\n", b"\n,,,,,,\n", 9)
    ),
    "padding": lambda t: csv(t).replace(b",", b" , "),
    "thousands": lambda t: spelled(t, "amount", "${:,.2f}"),
    "day first": lambda t: spelled(t, "joined", "{:%d.%m.%Y}"),
    "month first": lambda t: spelled(t, "joined", "{:%m/%d/%y}"),
    "month names": lambda t: spelled(t, "joined", "{:%d %b %Y}"),
    "letter case": lambda t: csv(t).replace(b",Yes", b",YES", 5).replace(b",DE,", b",de,", 5),
    "total row": lambda t: csv(t) + b"Total,,,,,99999,\n",
}


@pytest.fixture
def clean(churn, tmp_path):
    (tmp_path / "clean.csv").write_bytes(csv(churn))
    return read(tmp_path / "clean.csv")


def test_clean_file(clean, churn):
    assert clean.features == ["joined", "country", "code", "branch", "amount"]
    for name in clean.features:
        assert clean.table[name].tolist() == churn[name].tolist()
    assert "left out: an identifier" in clean.notes[1]


@pytest.mark.parametrize("way", SAVED_AS)
def test_as_people_save_it(way, churn, clean, tmp_path):
    (tmp_path / "t.csv").write_bytes(SAVED_AS[way](churn))
    assert read(tmp_path / "t.csv", "churn").summary == clean.summary


def test_other_formats(churn, clean, tmp_path):
    churn.to_parquet(tmp_path / "t.parquet")
    churn.to_excel(tmp_path / "t.xlsx", index=False, startrow=2)
    for suffix in ("gz", "bz2", "xz", "zip"):
        churn.to_csv(tmp_path / f"t.csv.{suffix}", index=False)
    for path in tmp_path.glob("t.*"):
        assert read(path).summary == clean.summary, path.name
    (tmp_path / "w.csv").write_bytes(csv(churn, "cp1252"))
    assert read(tmp_path / "w.csv", encoding="cp1252").summary == clean.summary
    (tmp_path / "n.csv").write_bytes(csv(churn, header=False))
    assert read(tmp_path / "n.csv", "last").X.to_numpy().tolist() == clean.X.to_numpy().tolist()


def test_arff(tmp_path):
    header = "@relation r\n@attribute d date\n@attribute n {1,2}\n@attribute Churn {a,b}\n@data\n"
    (tmp_path / "t.arff").write_text(header + "2024-01-31,1,a\n2024-02-01,?,b\n")
    table = read(tmp_path / "t.arff").table
    assert (table["d"][0], table["n"][0]) == (pd.Timestamp("2024-01-31"), "1")


def test_notices_and_overrides(churn, tmp_path):
    table = churn.astype({"amount": object}).assign(
        left=churn["Churn"].map({"Yes": "gone", "No": "here"}),
        remark=[f"called us about bill {i}" for i in range(200)],
    )
    table.loc[:2, "Churn"], table.loc[5:7, "amount"] = "?", ["?", "", "N/A"]
    (tmp_path / "t.csv").write_bytes(csv(table))
    notes = "\n".join(read(tmp_path / "t.csv").notes)
    for text in ("3 rows without a target", "free text", "'left' alone gives", "3 missing"):
        assert text in notes
    assert notes.count("Warning") == 1
    dataset = read(tmp_path / "t.csv", "branch", "classification", types={"code": "number"})
    assert len(dataset.classes) == 11 and dataset.table["code"].min() == 7


@pytest.mark.parametrize("copies", [0, 50])
def test_copies_are_kept_and_named(copies, churn, tmp_path):
    table = pd.concat([churn, churn[:copies]], ignore_index=True)
    table[table.columns[0]] = [f"C{i:05}" for i in table.index]  # an identifier hides no copy
    (tmp_path / "t.csv").write_bytes(csv(table))
    dataset = read(tmp_path / "t.csv")
    notes = "\n".join(dataset.notes)
    assert ("50 of the 250 rows are copies of others" in notes) == (copies > 0)
    assert len(dataset.y) == 200 + copies


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"a,Churn\n", "no rows"),
        (b"a,Churn\n1,x\n2,x\n", "only one class"),
        (b"a,Chrun\n1,x\n2,y\n", "Did you mean 'Chrun'"),
        (b"a,b,Churn\n1,2,x\n\n3,y\n4,5,y\n", "Line 4 has 2 cells"),
        (b'a,Churn\n1,x\n2,"y\n3,y\n4,x\n', "Line 3.*quotes"),
        (b"a,a,Churn\n1,2,x\n", "called 'a'"),
        (b"a,Churn\n\xe9,x\nb,y\n", "--encoding cp1252"),
        (b"a;Churn\n1.234;x\n2.500;y\n", "Line 2.*--decimal"),
        (b"a,Churn\n01/02/2024,x\n03/04/2024,y\n", "Line 2.*--date-order"),
        (b"a,Churn\n1,x\ninf,y\n", "Line 3.*infinite"),
        (
            b"a,Churn\n" + b"".join(b"%d.5,x\n" % i for i in range(15)) + b"ten,y\n",
            "Line 17.*'ten'",
        ),
        (b",".join(b"c%d" % i for i in range(2002)) + b"\n" + b"1," * 2001 + b"1\n", "limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(content, message, tmp_path):
    (tmp_path / "t.csv").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read(tmp_path / "t.csv")


@pytest.mark.parametrize("name", ["t.csv.gz", "t.xlsx", "t.parquet", "t.csv.zip"])
def test_damaged_files(name, tmp_path):
    (tmp_path / name).write_bytes(gzip.compress(b"a,Churn\n" * 99)[:20])
    with pytest.raises(InputError, match="cannot be read"):
        read(tmp_path / name)


def labelled(churn, tmp_path, labels, **options):
    (tmp_path / "t.csv").write_bytes(csv(churn.assign(Churn=(labels * 200)[:200])))
    dataset = read(tmp_path / "t.csv", **options)
    return dataset.classes, "\n".join(note for note in dataset.notes if "Warning" in note)


def test_labels(churn, tmp_path):
    assert labelled(churn, tmp_path, ["2.1", "2.10", "2.2"]) == (("2.1", "2.10", "2.2"), "")
    assert labelled(churn, tmp_path, ["1", "1.0", "0"]) == (("0", "1"), "")
    assert labelled(churn, tmp_path, ["1-", "1", "2-"])[0] == ("1", "1-", "2-")
    assert labelled(churn, tmp_path, ["0.5", "0.50", "3", "3.0", "4"])[0] == ()
    assert "classification" in labelled(churn, tmp_path, [f"2.{n}" for n in range(1, 14)])[1]
    assert "'rare' has only 1 of" in labelled(churn, tmp_path, ["a", "b"] * 99 + ["a", "rare"])[1]
    assert len(labelled(churn, tmp_path, ["AA", "Aa", "aa"], keep_case=True)[0]) == 3
    assert "--missing NA" in labelled(churn, tmp_path, ["yes", "no", "NA"])[1]
    assert labelled(churn, tmp_path, ["yes", "no", "NA"], missing=["NA"]) == (("no", "yes"), "")


@pytest.mark.parametrize("name", [None, "position"])
def test_a_frames_index_is_no_feature(name, churn, clean, tmp_path):
    churn[churn["branch"] > 2].rename_axis(name).to_parquet(tmp_path / "t.parquet")
    assert read(tmp_path / "t.parquet").features == clean.features


@pytest.mark.parametrize(
    "rows",
    ["Totals (200),,,,,{sum},", "Total,,,,,1,\nMean,,,,,2,\nSource: us,,,,,,", "All,,,,,{sum},"],
)
def test_figures_under_the_table_are_left_out(rows, churn, clean, tmp_path):
    (tmp_path / "t.csv").write_bytes(csv(churn) + rows.format(sum=churn["amount"].sum()).encode())
    dataset = read(tmp_path / "t.csv")
    assert dataset.summary == clean.summary and "Line 202 is a" in dataset.notes[1]


def test_stray_quotes_over_ragged_rows_are_told(tmp_path):
    rows = ['1,2,x,"', *["3,4,y"] * 8, '5,6,x,"', *["7,8,y,", "9,1,x,"] * 9]
    (tmp_path / "t.csv").write_text("\n".join(["a,b,Churn,", *rows]))
    assert "Line 2: a quote opens a cell that runs to line 11" in read(tmp_path / "t.csv").notes[1]


def test_a_row_of_units_is_left_out(churn, clean, tmp_path):
    (tmp_path / "t.csv").write_bytes(csv(churn).replace(b"\n", b"\n,date,,,,EUR,\n", 1))
    dataset = read(tmp_path / "t.csv")
    assert dataset.summary == clean.summary and "Line 2 is a row of units" in dataset.notes[1]
