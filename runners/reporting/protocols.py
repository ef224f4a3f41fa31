"""Sentences on how an experiment split its tables, and how it trained its models."""

from collections.abc import Collection, Sequence

from ... import metrics
from ...losses import USUAL
from ..records.specs import Cell, Experiment, Setup
from .names import metric_name
from .wording import listed

_OTHER_MODELS = "Every other model"
_IN_A_REFERENCE = {
    "bagged": "a model marked (bagged) is the mean of 8 fits",
    "tuned": "a model marked (tuned) is the best of several bags",
    "default": "a model without a mark is fitted once",
}


def most_seeds(experiment: Experiment) -> int:
    return max((len(cell.seeds) for cell in experiment.cells), default=0)


def scores_text(experiment: Experiment) -> str:
    """Say which splits the main table's scores come from."""
    if most_seeds(experiment) == 1:
        return "Each score is from a single split."
    return f"Each score is the mean ± standard deviation over {_splits_text(experiment)}."


def _splits_text(experiment: Experiment) -> str:
    """Such as "10 splits, one for each seed"; or "10 seeds" if the cells are split differently."""
    seeds = max((cell.seeds for cell in experiment.cells), key=len, default=())
    schemes = {(cell.split.kind == "time", cell.split.folds) for cell in experiment.cells}
    if len(schemes) != 1:
        return f"{len(seeds)} seeds"
    is_by_time, folds = schemes.pop()
    if folds and is_by_time:
        return _backtest_text(seeds, windows=folds)
    if folds:
        return _cross_validation_text(seeds, folds=folds)
    if is_by_time:
        return f"{len(seeds)} seeds, which share one split by time"
    return f"{len(seeds)} splits, one for each seed"


def _cross_validation_text(seeds: Sequence[int], *, folds: int) -> str:
    """Seed s tests fold ``s % folds`` of repeat ``s // folds``."""
    repeats = len({seed // folds for seed in seeds})
    if repeats == 1 and len(seeds) == folds:
        return f"the {folds} folds of a cross-validation"
    if repeats == 1:
        return f"{len(seeds)} of the {folds} folds of a cross-validation"
    if len(seeds) == repeats * folds:
        return f"{len(seeds)} splits ({folds}-fold cross-validation, repeated {repeats} times)"
    return f"{len(seeds)} splits (some of the folds of a repeated {folds}-fold cross-validation)"


def _backtest_text(seeds: Sequence[int], *, windows: int) -> str:
    """Seed s tests window ``s % windows``, so further seeds fit the same windows again."""
    tested = len({seed % windows for seed in seeds})
    text = f"the {windows} windows of a rolling backtest"
    if tested < windows:
        text = f"{tested} of {text}"
    if len(seeds) > tested:
        text = f"{len(seeds)} trials on {text}"
    return text


def _stopping_text(experiment: Experiment, metric_titles: str) -> str:
    """Name the models that stop on the metric, if some others stop on their loss."""
    watching = [cell.bare_model for cell in experiment.cells if cell.setup.stop_on]
    others = [cell.setup for cell in experiment.cells if not cell.setup.stop_on]
    if not any(setup.bags or setup.stopping for setup in others):
        return f"Early stopping and tuning use {metric_titles}."
    models = listed(list(dict.fromkeys(watching)))
    return (
        f"For {models}, early stopping uses {metric_titles} on the tables that have such a score. "
        "In all other cases it uses the validation loss."
    )


def protocol_text(experiment: Experiment, *, reference_protocols: Collection[str] = ()) -> str:
    """Say how the models were trained, and within what limits.

    ``reference_protocols`` are those of any further models, whose scores come from a reference.
    """
    setups = [cell.setup for cell in experiment.cells]
    stopping_metrics = sorted({setup.stop_on for setup in setups if setup.stop_on})
    time_limits = sorted({setup.time_limit for setup in setups if setup.time_limit})

    ways = dict.fromkeys(_way_of_training(setup) for setup in setups)
    sentences = []
    for subject, predicate in sorted(ways, key=lambda way: way[0] == _OTHER_MODELS):
        if len(ways) == 1:
            subject = "Each model"
        if len(ways) == 1 and reference_protocols:
            subject = "Each model that was run here"
        sentences.append(f"{subject} {predicate}.")
    if any(_is_bag_among_single_fits(cell) for cell in experiment.cells):
        sentences.append(
            "One fit of a TabTranSELU recipe is itself the mean of several networks, which gives "
            "it an advantage over a single model."
        )
    if any(cell.split.kind == "time" for cell in experiment.cells):
        sentences.append(
            "A model that stops early on the latest training rows is then refitted on all of them."
        )
    if stopping_metrics:
        titles = " or ".join(metric_name(metric) for metric in stopping_metrics)
        sentences.append(_stopping_text(experiment, titles))
    if any(metrics.get(name).loss != USUAL for name in stopping_metrics):
        sentences.append("Models that offer that metric as a loss also train on it.")
    if time_limits:
        seconds = " or ".join(f"{limit:g}" for limit in time_limits)
        sentences.append(f"The time limit of a trial is {seconds} processor seconds.")
    clauses = [way for protocol, way in _IN_A_REFERENCE.items() if protocol in reference_protocols]
    if clauses:
        sentences.append(f"In the reference, {', and '.join(clauses)}.")
    return " ".join(sentences)


def _is_bag_among_single_fits(cell: Cell) -> bool:
    config = cell.setup.estimator
    has_members = config.get("recipe", "paper") != "paper" and config.get("members") != 1
    return cell.ours and has_members and cell.setup.protocol == "default"


def _way_of_training(setup: Setup) -> tuple[str, str]:
    """The subject and the predicate of a sentence on how such a model is trained."""
    if setup.protocol == "bagged":
        return (
            "A bagged model",
            "is the mean of 8 fits, each of which holds out one fold for early stopping",
        )
    if setup.protocol == "tuned":
        return (
            "A tuned model",
            f"is the best of up to {setup.tune} bags with different settings, chosen on the "
            "training rows",
        )
    if setup.tune:
        return (
            f"A model with {setup.tune} tries",
            f"is tuned: it keeps the best of up to {setup.tune} settings, chosen on the training "
            "rows",
        )
    return _OTHER_MODELS, "is trained with its configured settings, without tuning"
