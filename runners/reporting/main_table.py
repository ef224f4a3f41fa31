"""A report's main table: a row for each model, best first, with its scores and their marks."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, replace

from ..analysis.cells import CellResult
from ..analysis.results import Results
from .names import Names
from .protocols import most_seeds, protocol_text, scores_text
from .tables import Table, number
from .wording import listed

_SIGNS = {"as good": " ≈", "cannot tell": " ?"}
_MOST_DECIDING = 3  # columns, which is as many as fit on a phone
_VERDICTS = {
    "matches": "our mean differs from the paper's by no more than chance, and by under 2 points",
    "higher": "our mean is clearly above the paper's",
    "lower": "our mean is clearly below the paper's",
    "cannot tell": "our splits vary too much to say whether we match the paper",
}
_MISSING_SCORES = {
    "-": "the model is not run on this dataset",
    "n/a": "the test rows do not define this metric",
}

Cells = list[CellResult | None]  # one dataset's, in the order of the rows; None if it has none


@dataclass(frozen=True)
class _Column:
    header: str
    texts: list[str]
    bold_rows: tuple[int, ...] = ()
    decides: bool = False


def main_table(results: Results, names: Names, *, with_marks: bool = True) -> Table:
    """Its columns are the datasets or, for a single dataset, the metrics.

    A report that judges the models against a baseline leaves out the marks against the best.
    """
    models = _Column("model", [names.model(model) for model in results.order])
    groups = [
        _dataset_columns(results, dataset, names, with_marks=with_marks)
        for dataset in results.by_dataset
    ]
    for dataset in results.experiment.unavailable:
        groups.append([_Column(dataset, ["unavailable"] * len(results.order), decides=True)])

    parts: tuple[Table, ...] = ()
    has_verdicts = any(result.published for result in results.cells)
    if has_verdicts and len(groups) > 1:
        parts = tuple(_table_of([models, *group]) for group in groups)
    table = _table_of([models, *itertools.chain(*groups)])
    key = _marks_key(results, table, with_marks=with_marks) | _columns_key(results, table)
    sentences = [scores_text(results.experiment), protocol_text(results.experiment)]
    if with_marks:
        sentences = _about_ties(results, names) + sentences
    caption = " ".join(sentences)
    return replace(table, title=_title(results, names), caption=caption, key=key, parts=parts)


def _table_of(columns: list[_Column]) -> Table:
    header = [column.header for column in columns]
    rows = [list(row) for row in zip(*(column.texts for column in columns), strict=True)]
    bold = {(row, position) for position, column in enumerate(columns) for row in column.bold_rows}
    deciding = [position for position, column in enumerate(columns) if column.decides]
    return Table("", header, rows, bold=bold, deciding=tuple(deciding[:_MOST_DECIDING]))


def _dataset_columns(
    results: Results, dataset: str, names: Names, *, with_marks: bool
) -> list[_Column]:
    cells = [results.by_label.get((dataset, model)) for model in results.order]
    present = results.by_dataset[dataset]
    is_only_dataset = len(results.by_dataset) == 1
    has_verdicts = any(result.published for result in present)

    header = names.score_on(dataset, present[0].metric)
    if is_only_dataset:
        header = names.metric(present[0].metric)
    marks = [_mark(results, result) for result in cells]
    best_rows = tuple(row for row, mark in enumerate(marks) if mark == "best")
    scores = [_marked_score(results, result, with_mark=with_marks) for result in cells]
    columns = [_Column(header, scores, best_rows, decides=True)]

    is_one_table = is_only_dataset or results.experiment.entities is not None
    if is_one_table and len(cells) > 1 and with_marks:
        columns.append(_Column("standing", marks, decides=is_only_dataset))
    if has_verdicts:
        paper = _column("paper", cells, _published_text)
        verdict = _column("verdict", cells, lambda result: result.verdict)
        columns += [replace(paper, decides=not is_only_dataset), replace(verdict, decides=True)]
    if is_one_table:
        columns.append(replace(_column("seconds", cells, _seconds_text), decides=is_only_dataset))
    if is_only_dataset:
        columns += _other_metric_columns(present, names, order=results.order)
    return columns


def _column(header: str, cells: Cells, text_of: Callable[[CellResult], str]) -> _Column:
    return _Column(header, ["" if result is None else text_of(result) for result in cells])


def _other_metric_columns(
    cells: list[CellResult], names: Names, *, order: list[str]
) -> list[_Column]:
    in_order = sorted(cells, key=lambda result: order.index(result.cell.model))
    columns = []
    for metric in cells[0].reported_metrics:
        if metric.name == cells[0].metric or not metric.has_column:
            continue
        if any(result.values(metric.name) for result in cells):
            means = [number(result.mean(metric.name)) for result in in_order]
            columns.append(_Column(names.metric(metric.name), means))
    return columns


def _mark(results: Results, result: CellResult | None) -> str:
    if result is None or result not in results.standings:
        return ""
    return results.standings[result].mark


def _marked_score(results: Results, result: CellResult | None, *, with_mark: bool) -> str:
    """Such as "0.8512 ± 0.0031 (n=8) ≈ †"; or why there is no score."""
    if result is None:
        return "-"
    mean = result.mean()
    if mean is None:
        return _why_no_score(result)

    text = number(mean)
    if result.std() is not None:
        text += f" ± {number(result.std(), like=mean)}"
    seed_count = len(result.values())
    if seed_count != most_seeds(results.experiment):
        text += f" (n={seed_count})"
    if with_mark:
        text += _SIGNS.get(_mark(results, result), "")
    if result.timed_out:
        text += " †"
    return text


def _why_no_score(result: CellResult) -> str:
    if result.records:
        return "n/a"  # its test rows do not define the metric
    if result.failed:
        return "failed"
    return "not run"


def _published_text(result: CellResult) -> str:
    if result.published is None:
        return ""
    mean, std = result.published
    return f"{mean:.3f} ± {std:.3f}"


def _seconds_text(result: CellResult) -> str:
    if not result.records:
        return ""
    return f"{result.total_seconds:.1f}"


def _title(results: Results, names: Names) -> str:
    """On a page it stands under the experiment's title. Elsewhere it has to include that."""
    datasets = [names.dataset(dataset) for dataset in results.by_dataset]
    if names.readable and len(datasets) == 1:
        return f"Scores on {datasets[0]}"
    if names.readable:
        return "Scores on each dataset"
    title = results.experiment.title or results.experiment.name
    if len(datasets) != 1 or datasets[0] in title:
        return title
    return f"{title}: {datasets[0]}"


def _about_ties(results: Results, names: Names) -> list[str]:
    """Name the datasets on which the best is not shown to be ahead of the second."""
    if len(results.by_dataset) == 1 or results.experiment.entities:  # the opening says so
        return []
    tied = []
    for dataset in results.by_dataset:
        ranked = results.ranked(dataset)
        if len(ranked) < 2:
            continue
        second = results.standings[ranked[1]]
        is_tested = (
            second.comparison is not None and second.comparison.estimate.interval is not None
        )
        if second.is_good or (is_tested and second.mark == "cannot tell"):
            leaders = " and ".join(names.model(result.cell.model) for result in ranked[:2])
            tied.append(f"{names.dataset(dataset)} ({leaders})")
    if not tied:
        return []
    return [f"First place is in effect a tie on {listed(tied, most=len(tied))}."]


def _marks_key(results: Results, table: Table, *, with_marks: bool) -> dict[str, str]:
    """Define the marks that the table has, with the words of its "standing" column if any."""
    key = {"Bold": "the best mean"}
    if any(results.lacks_seeds(result) for result in results.standings):
        key["Bold"] += ", of the models with the most splits"
    if with_marks:
        key |= _standings_key(results, in_words="standing" in table.header)

    texts = set(itertools.chain(*(row[1:] for row in table.rows)))
    if any("(n=" in text for text in texts):
        key["(n=...)"] = (
            "the number of splits on which the model has a score, where some are missing"
        )
    if any(result.timed_out for result in results.cells):
        key["†"] = "the time limit stopped a trial, which kept its best model so far"
    return key | {text: meaning for text, meaning in _MISSING_SCORES.items() if text in texts}


def standing_meanings(results: Results) -> dict[str, str]:
    """Define each standing, other than "best", that some cell has."""
    margin = f"{100 * results.experiment.margin:g}%"
    meanings = {
        "as good": f"its gap to the best is shown to be under {margin} of the best model's error",
        "cannot tell": "it is not shown to be worse than the best, nor to be as good",
        "worse": "it is clearly behind the best",
    }
    marks = {standing.mark for standing in results.standings.values()}
    return {mark: meaning for mark, meaning in meanings.items() if mark in marks}


def _standings_key(results: Results, *, in_words: bool) -> dict[str, str]:
    key = {}
    for mark, meaning in standing_meanings(results).items():
        if mark in _SIGNS:
            term = f"{_SIGNS[mark].strip()} ({mark})"
        elif in_words:
            term = mark
        else:
            term = "No mark"
        key[term] = meaning
    return key


def _columns_key(results: Results, table: Table) -> dict[str, str]:
    key = {}
    if "paper" in table.header:
        key["paper"] = "the mean ± standard deviation that the TabTranSELU paper reports"
        verdicts = {result.verdict for result in results.cells if result.published}
        for verdict, meaning in _VERDICTS.items():
            if verdict in verdicts:
                key[f"Verdict “{verdict}”"] = meaning
    if "seconds" in table.header:
        key["seconds"] = "the processor time to fit and predict on one split, with any tuning"
    if results.blends:
        key["blend"] = "a weighted mean of the other models' predictions"
    return key
