"""A report's main table: a row for each model, best first, with its scores and their marks."""

from collections.abc import Callable
from dataclasses import dataclass

from ..analysis.cells import CellResult
from ..analysis.results import Results
from ..records.specs import Experiment
from .names import Names
from .tables import Table, number
from .wording import counted

_SIGNS = {"as good": " ≈", "cannot tell": " ?"}
_PROTOCOL_MEANINGS = {
    "default": "default, one fit as each library ships it",
    "bagged": "bagged, a fit on each of 8 shared folds, stopped early on it",
    "tuned": "tuned, the bag with the lowest out-of-fold loss",
}

Cells = list[CellResult | None]  # one dataset's, in the order of the rows; None if it has none


@dataclass(frozen=True)
class _Column:
    header: str
    texts: list[str]
    bold_rows: tuple[int, ...] = ()


def main_table(results: Results, names: Names) -> Table:
    """Its columns are the datasets or, for a single dataset, the metrics."""
    columns = [_Column("model", [names.model(model) for model in results.order])]
    for dataset in results.by_dataset:
        columns += _dataset_columns(results, dataset, names)
    for dataset in results.experiment.unavailable:
        columns.append(_Column(dataset, ["unavailable"] * len(results.order)))

    header = [column.header for column in columns]
    rows = [[column.texts[row] for column in columns] for row in range(len(results.order))]
    bold = {(row, position) for position, column in enumerate(columns) for row in column.bold_rows}
    return Table(_title(results, names), header, rows, _caption(results), bold=bold)


def _dataset_columns(results: Results, dataset: str, names: Names) -> list[_Column]:
    cells = [results.by_label.get((dataset, model)) for model in results.order]
    present = results.by_dataset[dataset]
    is_only_dataset = len(results.by_dataset) == 1

    header = names.metric(present[0].metric)
    if not is_only_dataset:
        separator = ": " if names.readable else " "
        header = names.dataset(dataset) + separator + header
    marks = [_mark(results, result) for result in cells]
    best_rows = tuple(row for row, mark in enumerate(marks) if mark == "best")
    columns = [_Column(header, [_marked_score(results, result) for result in cells], best_rows)]

    if is_only_dataset and len(cells) > 1:
        columns.append(_Column("standing", marks))
    if any(result.published for result in present):
        columns.append(_column("paper", cells, _published_text))
        columns.append(_column("verdict", cells, lambda result: result.verdict))
    if is_only_dataset:
        columns.append(_column("seconds", cells, _seconds_text))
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


def _marked_score(results: Results, result: CellResult | None) -> str:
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
    if seed_count != _most_seeds(results.experiment):
        text += f" (n={seed_count})"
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
    title = results.experiment.title or results.experiment.name
    if len(results.by_dataset) != 1:
        return title
    (dataset,) = results.by_dataset
    if names.dataset(dataset) in title:
        return title
    return f"{title}: {names.dataset(dataset)}"


def _caption(results: Results) -> str:
    experiment = results.experiment
    caption = f"Mean ± sample standard deviation over {_splits_text(experiment)}. "
    if any(results.lacks_seeds(result) for result in results.standings):
        caption += "Bold: the best mean, of those with the most splits. "
    else:
        caption += "Bold: the best mean. "
    caption += (
        f"≈: shown to be as good, within {100 * experiment.margin:g}% of the best's error. "
        "?: cannot tell. No mark: shown to be worse. "
    )
    if any(result.timed_out for result in results.cells):
        caption += "†: stopped by the time limit. "
    return caption + protocol_text(experiment)


def _most_seeds(experiment: Experiment) -> int:
    return max((len(cell.seeds) for cell in experiment.cells), default=0)


def _splits_text(experiment: Experiment) -> str:
    """Such as "10 seeds", or "15 splits of 5-fold cross-validation" if all cells split alike."""
    count = _most_seeds(experiment)
    schemes = {(cell.split.kind == "time", cell.split.folds) for cell in experiment.cells}
    if len(schemes) != 1:
        return counted(count, "seed")
    is_by_time, folds = schemes.pop()
    if not folds:
        return counted(count, "seed")
    if is_by_time:
        return f"{counted(count, 'split')} of a rolling backtest in {folds} windows"
    return f"{counted(count, 'split')} of {folds}-fold cross-validation"


def protocol_text(experiment: Experiment) -> str:
    """Say how the models were trained, and within what limits."""
    setups = [cell.setup for cell in experiment.cells]
    protocols = {setup.protocol for setup in setups}
    meanings = [meaning for name, meaning in _PROTOCOL_MEANINGS.items() if name in protocols]
    stopping_metrics = sorted({setup.stop_on for setup in setups if setup.stop_on})
    tries = sorted({setup.tune for setup in setups if setup.tune})
    time_limits = sorted({setup.time_limit for setup in setups if setup.time_limit})

    sentences = []
    if meanings:
        sentences.append(f"Protocol: {'; or '.join(meanings)}.")
    if stopping_metrics:
        sentences.append(f"Early stopping and tuning watch {' or '.join(stopping_metrics)}.")
    if tries:
        sentences.append(f"Tries: at most {' or '.join(map(str, tries))}.")
    if time_limits:
        seconds = " or ".join(f"{limit:g}" for limit in time_limits)
        sentences.append(f"Processor seconds a trial: at most {seconds}.")
    return " ".join(sentences)
