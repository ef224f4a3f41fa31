"""The kinds of output that the commands write, and how each is recognised by its content.

Content decides only where no ledger lists a file, as in a folder that was copied without its
hidden files.
"""

import csv
import re
from pathlib import Path

import pyarrow
import pyarrow.parquet

from ...output import Kind, first_bytes

REPORT_FILES = (
    "answer.txt",
    "comparisons.csv",
    "provenance.json",
    "report.html",
    "summary.csv",
    "table.md",
    "table.tex",
    "trials.csv",
)
_OPTIONAL_REPORT_FILES = re.compile(r"(ratings|gaps)\.csv|figure[23]\.(png|svg)")
_SUMMARY_HEADER = b"dataset,model,metric,mean,std,n,published_mean,"
_PAGE_STYLE = b"#answer p:first-child"  # a rule in the style sheet of every page
_ANSWER_COLUMN = re.compile(
    r"probability_.*|lower|upper|explained|base_value|other_contributions"
    r"|(reason|value|contribution)_\d+"
)
_EVALUATION_HEADERS = {
    "scores.csv": b"metric,score,low,high,constant",
    "by.csv": b"value,rows,low,high,",
    "drift.csv": b"column,stability_index,p,",
}
_FIGURE_NAME = re.compile(r"attention|importance|learning|columns|categories-\d+-\w*")


def _is_page(path: Path) -> bool:
    return _PAGE_STYLE in first_bytes(path)


def _is_plot(path: Path) -> bool:
    """Our plots lie in `plots/` beside a page. Unlike matplotlib's usual PDF, they hold no date."""
    if path.suffix != ".pdf" or not _is_page(path.parent.parent / "report.html"):
        return False
    content = path.read_bytes()
    return b"/Creator (Matplotlib" in content and b"/CreationDate" not in content


def _is_report_file(path: Path) -> bool:
    if path.name in REPORT_FILES or _OPTIONAL_REPORT_FILES.fullmatch(path.name):
        return first_bytes(path.with_name("summary.csv")).startswith(_SUMMARY_HEADER)
    return _is_plot(path)


def _is_experiment(path: Path) -> bool:
    """Only the first bytes count, so that a file that was cut short can be written again."""
    start = b'{"format_version":'
    return start.startswith(first_bytes(path, len(start)))


def _is_evaluation_file(path: Path) -> bool:
    is_beside_scores = _has_evaluation_header(path.with_name("scores.csv"))
    if not is_beside_scores:
        return _is_plot(path)
    if path.name in _EVALUATION_HEADERS:
        return _has_evaluation_header(path)
    return path.name == "report.html" and _is_page(path)


def _has_evaluation_header(path: Path) -> bool:
    return first_bytes(path).startswith(_EVALUATION_HEADERS[path.name])


def _is_explanation_file(path: Path) -> bool:
    """A figure is three files: its numbers, a PNG, and an SVG that holds no date."""
    if not (_FIGURE_NAME.fullmatch(path.stem) and path.suffix in (".csv", ".png", ".svg")):
        return False
    svg = first_bytes(path.with_suffix(".svg"))
    numbers = first_bytes(path.with_suffix(".csv"))
    return b"Matplotlib" in svg and b"<dc:date>" not in svg and numbers.startswith(b",")


def _column_names(path: Path) -> list[str]:
    """The header of a Parquet, CSV or TSV file."""
    if first_bytes(path, 4) == b"PAR1":
        return pyarrow.parquet.read_schema(path).names
    line, _, _ = first_bytes(path, 65_536).decode(errors="replace").partition("\n")
    separator = ","
    if "\t" in line:
        separator = "\t"
    return next(csv.reader([line], delimiter=separator))


def _answer_columns(path: Path) -> list[str]:
    """A file's columns from "prediction" on, or none unless `predict` could have written each."""
    try:
        header = _column_names(path)
    except (csv.Error, pyarrow.ArrowException):
        return []
    if "prediction" not in header[:2]:  # after the column that --id carries, if any
        return []
    columns = header[header.index("prediction") :]
    if not all(map(_ANSWER_COLUMN.fullmatch, columns[1:])):
        return []
    return columns


def predictions(outputs: list[str], *, strictly: bool = True) -> Kind:
    """The kind of file that `predict` writes, for a model whose answers have these ``outputs``.

    Anyone's table may have the columns "id" and "prediction". So ``strictly``, a file needs more:
    a probability for each of the model's classes, or reasons.
    """

    def recognises(path: Path) -> bool:
        columns = _answer_columns(path)
        is_distinctive = len(outputs) > 1 or "other_contributions" in columns
        return columns[: len(outputs)] == outputs and (is_distinctive or not strictly)

    return Kind("a file of predictions", recognises)


EXPERIMENT = Kind("an experiment", _is_experiment, uses_ledger=False)
REPORT = Kind("part of a report", _is_report_file, patterns=("*", "plots/*"))
EVALUATION = Kind("part of an evaluation", _is_evaluation_file, patterns=("*", "plots/*"))
EXPLANATION = Kind("part of an explanation", _is_explanation_file, patterns=("*",))
