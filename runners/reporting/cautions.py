"""Warnings, which a reader must see before the table; and notes, which follow it."""

from collections import Counter, defaultdict

import numpy as np
import pandas as pd

from ... import metrics
from ...errors import RUNS_IN_TORCH, TAKES_NO_WEIGHTS, shown
from ..analysis.cells import ARENA_ERROR, PUBLISHED_METRIC, CellResult
from ..analysis.remedies import open_standings, remedy
from ..analysis.results import RANK_RULE, Results
from ..analysis.statistics import PUBLISHED_REPEATS
from ..records.specs import Experiment
from .names import Names
from .reproduction import portability_notes
from .wording import counted, gap_needed_text, gap_text, listed

_WARNING_PREFIX = "Warning: "
_COARSEST_USEFUL_GAP = 0.05  # a share of the best model's error
_MOST_DATASETS_CHECKED_FOR_SIZE = 2
_MOST_NAMED = 3  # cells with the same problem, or datasets that the metric does not suit
_FEWEST_FOR_A_RANGE = 5  # seeds
_RUNTIME_KINDS = ("processor", "device", "precision", "kernels")


def warnings(results: Results, trials: pd.DataFrame, names: Names) -> list[str]:
    """Every warning, in order. ``trials`` includes those of a reference: see ``Scores``."""
    experiment = results.experiment
    messages = _about_reading(results, names)
    messages += experiment.unavailable.values()
    messages += _about_missing_trials(results, names)
    messages += _about_time_limits(trials, names)
    if not experiment.sections:  # the others do not ask which model is best on one table
        messages += _about_few_rows(results, names)
    # Ratings and agreement draw on all tables, not on one's splits.
    if not {"ratings", "agreement"} & set(experiment.sections):
        messages += _about_few_test_sets(results)
    messages += _about_the_metric(results, names)
    messages += _from_the_trials(results)
    if any(cell.swept for cell in experiment.cells):
        messages.append(
            "Picking the best setting by its test score is optimistic. For a fair figure, let "
            "protocol=tuned choose on the training rows."
        )
    if experiment.blend is not None and not results.blends:
        messages.append(
            "No blend was made: it needs two models with out-of-fold predictions. Run them with "
            "the protocol 'bagged'."
        )
    return messages


def _cell_name(result: CellResult, names: Names) -> str:
    dataset = names.dataset(result.cell.dataset)
    model = names.model(result.cell.model)
    if names.readable:
        return f"{model} on {dataset}"
    return f"{dataset} / {model}"


def _about_reading(results: Results, names: Names) -> list[str]:
    messages = []
    for dataset, lines in results.experiment.readings.items():
        prefix = ""
        if len(results.by_dataset) > 1 and not results.experiment.entities:
            prefix = f"{names.dataset(dataset)}: "
        for line in lines:
            if line.startswith(_WARNING_PREFIX):
                messages.append(prefix + line.removeprefix(_WARNING_PREFIX))
    return messages


def _about_missing_trials(results: Results, names: Names) -> list[str]:
    """One warning for each reason, with the cells and seeds that it applies to."""
    places_by_reason = defaultdict(list)
    for result in results.cells:
        seeds_by_reason = defaultdict(list)
        for seed, reason in result.problems.items():
            seeds_by_reason[reason].append(str(seed))
        for reason, seeds in seeds_by_reason.items():
            places_by_reason[reason].append(f"{_cell_name(result, names)}, seed {', '.join(seeds)}")

    messages = []
    for reason, places in places_by_reason.items():
        named = places[:_MOST_NAMED]
        if len(places) > _MOST_NAMED:
            named.append(f"and {counted(len(places) - _MOST_NAMED, 'more cell')}")
        messages.append(f"{'; '.join(named)}: {reason}")
    return messages


def _about_time_limits(trials: pd.DataFrame, names: Names) -> list[str]:
    stopped = Counter(trials.loc[trials["status"] == "timed out", "label"])
    if not stopped:
        return []
    counts = [f"{count} of {names.model(model)}" for model, count in stopped.most_common()]
    return [f"The time limit stopped some trials, which kept their best so far: {listed(counts)}."]


def _about_few_rows(results: Results, names: Names) -> list[str]:
    if len(results.by_dataset) > _MOST_DATASETS_CHECKED_FOR_SIZE:
        return []
    messages = []
    for dataset in results.by_dataset:
        standings = open_standings(results, dataset)
        if not standings:
            continue
        comparison = standings[0].comparison
        needed = standings[0].gap_needed
        assert comparison is not None and needed is not None
        if needed <= _COARSEST_USEFUL_GAP * comparison.first.error:
            continue
        first = names.model(comparison.first.cell.model)
        second = names.model(comparison.second.cell.model)
        gap = gap_text(comparison)
        gap_needed = gap_needed_text(comparison, needed)
        message = (
            f"These splits cannot tell {first} from {second} on {names.dataset(dataset)}: the gap "
            f"is {gap}, and it would have to be {gap_needed} for the test to detect it."
        )
        suggestion = remedy(results, dataset)
        if (
            suggestion is not None
            and standings[0] in suggestion.settles
            and suggestion.row_factor == 1
        ):
            message += " More splits should settle it."
        elif comparison.gap is not None:
            message += " More splits alone are unlikely to settle it."
        messages.append(message)
    return messages


def _about_few_test_sets(results: Results) -> list[str]:
    splits = [cell.split for cell in results.experiment.cells]
    if any(split.kind == "time" and not split.folds for split in splits):
        return [
            "This split by time has one test set for all seeds, so no gap can be tested. Set a "
            "number of folds to get a rolling backtest."
        ]
    if len(results.models) > 1 and all(len(result.values()) < 2 for result in results.cells):
        return ["With one split, no gap can be tested. Run more seeds."]
    return []


def _about_the_metric(results: Results, names: Names) -> list[str]:
    """Name the datasets that are ranked by another metric than the one that the user chose."""
    requested = results.requested_metric
    default_of_run = Experiment.model_fields["metric"].default
    default_of_compare = metrics.usual_loss("classification").name
    if requested in (default_of_run, default_of_compare, ARENA_ERROR):
        return []

    messages = []
    for dataset, cells in results.by_dataset.items():
        if cells[0].metric == requested:
            continue
        metric = names.metric(requested)
        table = names.dataset(dataset)
        used = names.metric(cells[0].metric)
        if requested in results.metric_names:
            messages.append(f"{metric} does not apply to {table}, which is ranked by {used}.")
        else:
            messages.append(
                f"{table} is ranked by {used}: the scorer {metric} is not stored with the records. "
                "To rank by it, call compare with it again; nothing is retrained."
            )
    return messages[:_MOST_NAMED]


def _from_the_trials(results: Results) -> list[str]:
    recorded = set()
    for result in results.cells:
        for record in result.records:
            recorded.update(record.warnings)
    repeated = (RUNS_IN_TORCH, TAKES_NO_WEIGHTS)
    return sorted(warning for warning in recorded if warning.startswith(repeated))


def notes(results: Results, names: Names) -> list[str]:
    messages = _about_weights(results, names)
    messages += _about_verdicts_on_few_seeds(results)
    messages += _about_unstable_cells(results, names)
    messages += results.experiment.notes
    for result in results.cells:
        for kind in _RUNTIME_KINDS:
            values = {record.runtime.get(kind, "") for record in result.records} - {""}
            if len(values) > 1:
                messages.append(
                    f"{_cell_name(result, names)} mixes trials that differ in {kind}: "
                    f"{', '.join(sorted(values))}."
                )
    if any(results.lacks_seeds(result) for result in results.standings):
        messages.append(RANK_RULE)
    return messages + portability_notes(results, names)


def _about_verdicts_on_few_seeds(results: Results) -> list[str]:
    seed_counts = [
        len(result.values()) for result in results.cells if result.published and result.verdict
    ]
    if not seed_counts or max(seed_counts) >= PUBLISHED_REPEATS:
        return []
    return [
        f"These verdicts rest on {max(seed_counts)} seeds, and those of the full Table 2 on "
        f"{PUBLISHED_REPEATS}. Fewer seeds give a wider interval, so a score can be “matches” or "
        "“cannot tell” here, and “higher” or “lower” there."
    ]


def _about_unstable_cells(results: Results, names: Names) -> list[str]:
    """Give the median and the range of each cell that varies too much for a verdict."""
    messages = []
    for result in results.cells:
        scores = list(result.values(PUBLISHED_METRIC).values())
        if result.verdict == "cannot tell" and len(scores) >= _FEWEST_FOR_A_RANGE:
            model = names.model(result.cell.model)
            dataset = names.dataset(result.cell.dataset)
            messages.append(
                f"On {dataset}, {model} varies too much to compare with the paper: its median "
                f"accuracy is {np.median(scores):.3f}, and its splits range from "
                f"{min(scores):.3f} to {max(scores):.3f}."
            )
    return messages


def _about_weights(results: Results, names: Names) -> list[str]:
    messages = []
    for dataset, cells in results.by_dataset.items():
        cell = cells[0].cell
        if not cell.data.weighted:
            continue
        subject = "Scores and plots"
        if len(results.by_dataset) > 1:
            subject += f" for {names.dataset(dataset)}"
        if cell.spec.weight_column:
            messages.append(f"{subject} are weighted by {shown(cell.spec.weight_column)}.")
        else:
            messages.append(f"{subject} are weighted.")
    return messages
