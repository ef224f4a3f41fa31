"""The commands that follow from a comparison on a user's table."""

import math
import re
from dataclasses import replace

from ... import metrics
from ...quoting import flag_words, shell_command
from ..analysis import remedies
from ..analysis.answer import Answer, answer
from ..analysis.cells import CellResult
from ..analysis.results import Results
from ..environment import conf_file
from ..records.specs import Cell, Experiment
from .names import Names
from .page import Step
from .wording import listed

_MOST_RIVALS = 3  # that go on to the next comparison


def next_steps(results: Results, names: Names) -> list[Step]:
    """Suggest what would settle an open gap, a stronger protocol, and how to keep the best."""
    experiment = results.experiment
    if not experiment.table_flags:  # it was not a comparison on a file
        return []
    *others, dataset = results.by_dataset  # with entities, the last is that of new ones
    outcome = answer(results, dataset)
    if outcome is None:
        return [Step("To run it again", experiment.command)]

    steps = _settling_steps(results, outcome, names) + _comparing_steps(experiment, outcome)
    if not outcome.all_may_be_guessing:
        steps.append(_keeping_step(experiment, outcome))
    if experiment.entities is None:
        return steps

    plural = experiment.entities.plural
    steps = [replace(step, reason=f"{step.reason} (new {plural})") for step in steps]
    known = answer(results, others[0])
    if known is not None and not known.all_may_be_guessing:
        step = _keeping_step(experiment, known)
        steps.append(replace(step, reason=f"{step.reason} (known {plural})"))
    return steps


def _table_flags(experiment: Experiment, outcome: Answer) -> list[str]:
    """The user's flags; and those of the split by entity, if this answer is for new ones."""
    flags = list(experiment.table_flags)
    columns = outcome.best.cell.split.columns
    if experiment.entities and columns:
        flags += ["--split", "group"]
        for name in columns:
            flags += flag_words("--split-column", name)
    return flags


def _settling_steps(results: Results, outcome: Answer, names: Names) -> list[Step]:
    """Compare all of the real rivals again: to drop the losers would flatter the next test."""
    experiment = results.experiment
    rivals = [result for result in outcome.ranked if result.is_rival]
    if len(rivals) < 2:
        return []
    compare = _compare_words(experiment, outcome, rivals)
    cell = outcome.best.cell
    if cell.setup.protocol != "bagged" or experiment.blend is not None:  # a flag had asked for it
        compare += _protocol_flags(experiment, outcome)
    command = shell_command([*compare, *_fuller_split_flags(cell)])

    has_one_test_set = cell.split.kind == "time" and not cell.split.folds
    if has_one_test_set or len(cell.seeds) < 2:
        return [Step("To test the gaps, on more than one test set", command)]
    remedy = remedies.remedy(results, cell.dataset)
    if remedy is None:
        return []
    comparisons = [
        standing.comparison for standing in remedy.settles if standing.comparison is not None
    ]
    others = listed([names.model(comparison.second.cell.model) for comparison in comparisons])
    question = f"To settle {names.model(comparisons[0].first.cell.model)} against {others}"
    if remedy.row_factor == 1:
        return [Step(f"{question}, run more splits", command)]
    units = "groups" if cell.split.kind == "group" else "rows"
    return [
        Step(f"{question}, get about {remedy.row_factor:g} times as many {units}, and run", command)
    ]


def _folds_flags(cell: Cell) -> list[str]:
    if cell.split.folds in (None, remedies.FOLDS):
        return []
    return ["--folds", str(cell.split.folds)]


def _fuller_split_flags(cell: Cell) -> list[str]:
    """Ask for as many splits as a remedy assumes, in the user's folds, whose trials are reused."""
    folds = cell.split.folds or remedies.FOLDS
    if cell.split.kind == "time":
        return ["--folds", str(max(folds, remedies.WINDOWS))]
    split_count = max(remedies.FOLDS * remedies.REPEATS, len(cell.seeds))
    return [*_folds_flags(cell), "--repeats", str(math.ceil(split_count / folds))]


def _compare_words(experiment: Experiment, outcome: Answer, models: list[CellResult]) -> list[str]:
    names = ",".join(_config_name(result) for result in models)
    words = ["tabtranselu", "compare", *_table_flags(experiment, outcome), "--models", names]
    words += _shared_flags(experiment, outcome)
    if experiment.margin != Experiment.model_fields["margin"].default:
        words += ["--margin", f"{experiment.margin:g}"]
    time_limit = outcome.best.cell.setup.time_limit
    if time_limit:
        words += ["--time-limit", f"{time_limit:g}"]
    return words


def _protocol_flags(experiment: Experiment, outcome: Answer) -> list[str]:
    flags = ["--protocol", outcome.best.cell.setup.protocol]
    tries = max(cell.setup.tune for cell in experiment.cells)
    if tries:
        flags += ["--tune", str(tries)]
    return flags


def _comparing_steps(experiment: Experiment, outcome: Answer) -> list[Step]:
    contenders = [result for result in outcome.rivals if result.is_rival][:_MOST_RIVALS]
    if outcome.ours is not None:
        contenders.insert(0, outcome.ours)
    compare = _compare_words(experiment, outcome, contenders)
    compare += _folds_flags(outcome.best.cell)

    protocol = outcome.best.cell.setup.protocol
    if protocol == "default" and len(contenders) > 1:
        command = shell_command([*compare, "--protocol", "bagged"])
        return [Step("To bag the best models alike, and blend them", command)]
    steps = []
    if protocol == "bagged" and experiment.blend is None and len(contenders) > 1:
        command = shell_command(["tabtranselu", "report", experiment.name, "--blend"])
        steps.append(Step("To test a blend of the models, with no more training", command))
    if protocol == "bagged" and contenders and not outcome.ours_is_as_good:
        command = shell_command([*compare, "--protocol", "tuned"])
        steps.append(Step("To tune the best models alike", command))
    return steps


def _keeping_step(experiment: Experiment, outcome: Answer) -> Step:
    fit = ["tabtranselu", "fit", *_table_flags(experiment, outcome), *_model_flags(outcome)]
    fit += _shared_flags(experiment, outcome)
    fit += _protocol_flags(experiment, outcome)
    stem = re.sub(r"^\W+", "", outcome.best.cell.spec.name)  # so that it is no flag or hidden file
    fit += ["--out", f"{stem}.tts"]
    return Step("To keep the best model", shell_command(fit))


def _model_flags(outcome: Answer) -> list[str]:
    """Let ``fit`` make the choice, so that its expected score allows for a winner's luck."""
    winner = _config_name(outcome.best)
    if outcome.blend_is_better:
        return ["--model", "blend"]
    if len(outcome.ranked) == 1:
        return ["--model", winner]
    if winner in conf_file("compare")["models"]:
        return ["--model", "best"]
    # Any other model may store training rows, and "best" skips such a model unless it is named.
    names = ",".join(_config_name(result) for result in outcome.ranked if result.is_rival)
    return ["--model", "best", "--models", names or winner]


def _shared_flags(experiment: Experiment, outcome: Answer) -> list[str]:
    flags = []
    if experiment.config_dir:
        flags += ["--config-dir", experiment.config_dir]
    is_default = experiment.metric == metrics.usual_loss("classification").name
    is_scorer = metrics.find(outcome.best.metric) is None  # no flag can name one
    if outcome.best.metric == experiment.metric and not is_default and not is_scorer:
        flags += ["--metric", experiment.metric]
    return flags


def _config_name(result: CellResult) -> str:
    """The model's label without its protocol and settings."""
    return result.cell.model.partition(" ")[0]
