"""The commands that follow from a comparison on a user's table."""

import re

from ... import metrics
from ...quoting import shell_command
from ..analysis.answer import Answer, answer, may_be_guessing
from ..analysis.cells import CellResult
from ..analysis.results import Results
from ..records.specs import Experiment
from .page import Step

_MOST_RIVALS = 3  # that go on to the next comparison


def next_steps(results: Results) -> list[Step]:
    """Suggest a stronger protocol for the best models, and how to keep the best."""
    experiment = results.experiment
    if not experiment.table_flags:  # it was not a comparison on a file
        return []
    (dataset,) = results.by_dataset
    outcome = answer(results, dataset)
    if outcome is None:
        return [Step("To run it again", experiment.command)]

    steps = _comparing_steps(experiment, outcome)
    if not all(may_be_guessing(result) for result in outcome.ranked):
        steps.append(_keeping_step(experiment, outcome))
    return steps


def _comparing_steps(experiment: Experiment, outcome: Answer) -> list[Step]:
    contenders = outcome.rivals[:_MOST_RIVALS]
    if outcome.ours is not None:
        contenders.insert(0, outcome.ours)
    models = ",".join(_config_name(result) for result in contenders)
    compare = ["tabtranselu", "compare", *experiment.table_flags, "--models", models]
    compare += _shared_flags(experiment, outcome)

    protocol = outcome.best.cell.setup.protocol
    if protocol == "default" and len(contenders) > 1:
        command = shell_command([*compare, "--protocol", "bagged"])
        return [Step("To bag the best models alike, and blend them", command)]
    if protocol == "bagged" and not outcome.ours_will_do:
        command = shell_command([*compare, "--protocol", "tuned"])
        return [Step("To tune the best models alike", command)]
    return []


def _keeping_step(experiment: Experiment, outcome: Answer) -> Step:
    model = _config_name(outcome.best)
    if outcome.blend_is_better:
        model = "blend"
    fit = ["tabtranselu", "fit", *experiment.table_flags, "--model", model]
    fit += _shared_flags(experiment, outcome)
    fit += ["--protocol", outcome.best.cell.setup.protocol]
    tries = max(cell.setup.tune for cell in experiment.cells)
    if tries:
        fit += ["--tune", str(tries)]
    stem = re.sub(r"^\W+", "", outcome.best.cell.dataset)  # so that it is no flag or hidden file
    fit += ["--out", f"{stem}.tts"]
    return Step("To keep the best model", shell_command(fit))


def _shared_flags(experiment: Experiment, outcome: Answer) -> list[str]:
    flags = []
    if experiment.config_dir:
        flags += ["--config-dir", experiment.config_dir]
    is_default = experiment.metric == metrics.usual_loss("classification").name
    is_scorer = outcome.best.custom_metric is not None  # no flag can name one
    if outcome.best.metric == experiment.metric and not is_default and not is_scorer:
        flags += ["--metric", experiment.metric]
    return flags


def _config_name(result: CellResult) -> str:
    """The model's label without its protocol and settings."""
    return result.cell.model.partition(" ")[0]
