"""What a reader must know before the table, and what may wait until after it."""

from collections import Counter, defaultdict

import pandas as pd

from ...errors import RUNS_IN_TORCH
from ..analysis.answer import answer, resolution
from ..analysis.results import RANK_RULE, Results
from .names import Names

_TOO_COARSE, _MOST_LISTED = 0.05, 6


def listed(words: list[str], most: int = _MOST_LISTED) -> str:
    words = [*words[: most - 1], f"{len(words) - most + 1} more"] if len(words) > most else words
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def _of_trials(results: Results, trials: pd.DataFrame, names: Names) -> list[str]:
    problems = defaultdict(list)
    for result in results.cells:
        place = f"{names.dataset(result.cell.dataset)} / {names.model(result.cell.model)}"
        for reason in dict.fromkeys(result.problems.values()):
            seeds = [str(seed) for seed, why in result.problems.items() if why == reason]
            problems[reason].append(f"{place}, seed {', '.join(seeds)}")
    found = [
        f"{'; '.join(places[:3])}{f'; and {len(places) - 3} more cells' * (len(places) > 3)}: {why}"
        for why, places in problems.items()
    ]
    stopped = Counter(trials["label"][trials["status"] == "timed out"])
    if counts := [f"{count} of {names.model(model)}" for model, count in stopped.most_common()]:
        found.append(f"Trials that the time limit stopped at their best so far: {listed(counts)}.")
    return found


def _of_evidence(results: Results, names: Names) -> list[str]:
    found = []
    for dataset in results.by_dataset if len(results.by_dataset) <= 2 else ():
        if (one := answer(results, dataset)) and (gap := resolution(one) or 0) > _TOO_COARSE:
            unseen = f"a gap under {gap:.0%} of the error" if gap < 1 else "even a large gap"
            found.append(
                f"Too few rows to tell the best models apart on {names.dataset(dataset)}: with "
                f"{one.best.cell.data.rows:,}, {unseen} would not show."
            )
    cells = results.experiment.cells
    if any(cell.split.kind == "time" and not cell.split.folds for cell in cells):
        found.append(
            "This split by time has one test set for all seeds, so no gap can be tested. For a "
            "rolling backtest, give folds."
        )
    elif len(results.models) > 1 and all(len(result.values()) < 2 for result in results.cells):
        found.append("With one split, no gap can be tested. Run more seeds.")
    return found


def warnings(results: Results, trials: pd.DataFrame, names: Names) -> list[str]:
    """``trials`` is all that the report draws on, a reference's included: see ``Scores``."""
    experiment = results.experiment
    found = [
        f"{names.dataset(dataset)}: " * (len(results.by_dataset) > 1)
        + line.removeprefix("Warning: ")
        for dataset, lines in experiment.readings.items()
        for line in lines
        if line.startswith("Warning: ")
    ]
    found += [*experiment.unavailable.values(), *_of_trials(results, trials, names)]
    if "ratings" not in experiment.sections:  # which draw on all tables, not on one's splits
        found += _of_evidence(results, names)
    if experiment.metric not in ("accuracy", "log_loss", "error"):  # the defaults
        other = {r.cell.dataset: r.metric for r in results.cells if r.metric != experiment.metric}
        found += [
            f"{names.metric(experiment.metric)} does not apply to {names.dataset(dataset)}, which "
            f"is ranked by {names.metric(metric)}."
            for dataset, metric in other.items()
        ][:3]
    told = {text for result in results.cells for r in result.records for text in r.warnings}
    found += sorted(text for text in told if text.startswith(RUNS_IN_TORCH))
    if any(cell.swept for cell in experiment.cells):
        found.append(
            "Picking the best setting by its test score is optimistic. For a fair figure, let "
            "protocol=tuned choose on the training rows."
        )
    if experiment.blend is not None and not results.blends:
        found.append(
            "No blend: that needs two models with out-of-fold predictions, as bagged ones have."
        )
    return found


def notes(results: Results, names: Names) -> list[str]:
    found = list(results.experiment.notes)
    for result in results.cells:
        place = f"{names.dataset(result.cell.dataset)} / {names.model(result.cell.model)}"
        for name in ("processor", "device", "precision", "kernels"):
            kinds = sorted({record.runtime.get(name, "") for record in result.records} - {""})
            if len(kinds) > 1:
                found.append(f"{place} mixes trials that differ in {name}: {', '.join(kinds)}.")
    counts = ({len(r.values()) for r in results.ranked(name)} for name in results.by_dataset)
    return found + [RANK_RULE] * any(len(own) > 1 for own in counts)
