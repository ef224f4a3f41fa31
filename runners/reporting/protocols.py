"""Sentences on how an experiment split its tables, and how it trained its models."""

from ... import metrics
from ...losses import USUAL
from ..records.specs import Cell, Experiment, Setup
from .names import metric_name
from .wording import counted, listed

_OTHER_MODELS = "Every other model"


def most_seeds(experiment: Experiment) -> int:
    return max((len(cell.seeds) for cell in experiment.cells), default=0)


def splits_text(experiment: Experiment) -> str:
    """Such as "15 splits of 5-fold cross-validation"; or "10 seeds" if the cells split unalike."""
    count = most_seeds(experiment)
    schemes = {(cell.split.kind == "time", cell.split.folds) for cell in experiment.cells}
    if len(schemes) != 1:
        return counted(count, "seed")
    is_by_time, folds = schemes.pop()
    if is_by_time and not folds:
        return f"{counted(count, 'seed')}, which share one split by time"
    if not folds:
        return f"{counted(count, 'split')}, one for each seed"
    if is_by_time:
        return f"{counted(count, 'split')} of a rolling backtest in {folds} windows"
    return f"{counted(count, 'split')} of {folds}-fold cross-validation"


def _stopping_text(experiment: Experiment, metric_titles: str) -> str:
    """Name the models that watch the metric, if others that stop early do not."""
    watching = [cell.bare_model for cell in experiment.cells if cell.setup.stop_on]
    others = [cell.setup for cell in experiment.cells if not cell.setup.stop_on]
    if not any(setup.bags or setup.stopping for setup in others):
        return f"Early stopping and tuning use {metric_titles}."
    models = listed(list(dict.fromkeys(watching)))
    return (
        f"For {models}, early stopping uses {metric_titles} where that applies. Otherwise it uses "
        "the loss."
    )


def protocol_text(experiment: Experiment) -> str:
    """Say how the models were trained, and within what limits."""
    setups = [cell.setup for cell in experiment.cells]
    stopping_metrics = sorted({setup.stop_on for setup in setups if setup.stop_on})
    time_limits = sorted({setup.time_limit for setup in setups if setup.time_limit})

    ways = dict.fromkeys(_way_of_training(setup) for setup in setups)
    sentences = []
    for subject, predicate in sorted(ways, key=lambda way: way[0] == _OTHER_MODELS):
        if len(ways) == 1:
            subject = "Each model"
        sentences.append(f"{subject} {predicate}.")
    if any(_is_bag_among_single_fits(cell) for cell in experiment.cells):
        sentences.append(
            "TabTranSELU's recipes still average several networks, which favours them over single "
            "fits."
        )
    if any(cell.split.kind == "time" for cell in experiment.cells):
        sentences.append("A fit that holds out the latest rows is then repeated on all rows.")
    if stopping_metrics:
        titles = " or ".join(metric_name(metric) for metric in stopping_metrics)
        sentences.append(_stopping_text(experiment, titles))
    if any(metrics.get(name).loss != USUAL for name in stopping_metrics):
        sentences.append("Models that offer that metric as a loss also train on it.")
    if time_limits:
        seconds = " or ".join(f"{limit:g}" for limit in time_limits)
        sentences.append(f"The time limit of a trial is {seconds} processor seconds.")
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
            f"is bagged with up to {setup.tune} settings, and keeps the best on its training rows",
        )
    if setup.tune:
        return (
            f"A model with {setup.tune} tries",
            f"is tuned: it keeps the best of up to {setup.tune} settings on its training rows",
        )
    return _OTHER_MODELS, "is trained with its configured settings, without tuning"
