"""The commands that follow from a comparison on a user's table."""

import re
import shlex

from ..analysis.answer import answer
from ..analysis.results import Results

_CONTENDERS = 3


def next_steps(results: Results) -> list[tuple[str, str]]:
    """Each is a reason and a command."""
    experiment, flags = results.experiment, results.experiment.table_flags
    if not (flags and (found := answer(results, *results.by_dataset))):
        return [("To run it again", experiment.command)] * bool(flags)
    steps, protocol = [], found.best.cell.setup.protocol
    chosen = [*filter(None, [found.ours]), *found.rivals[:_CONTENDERS]]
    models = ",".join(result.cell.model.partition(" ")[0] for result in chosen)
    again = ["compare", *flags, "--models", models]
    again += ["--config-dir", experiment.config_dir] if experiment.config_dir else []
    if protocol == "default" and len(chosen) > 1:
        why = "To bag the best models alike, and blend them"
        steps.append((why, [*again, "--protocol", "bagged"]))
    if found.ours and found.ours_will_do:
        estimator = found.ours.cell.setup.estimator
        recipe = estimator.get("recipe") or estimator["_target_"].rpartition(".")[2]
        out = re.sub(r"^\W+", "", found.ours.cell.dataset) + ".tts"
        steps.append(("To keep the model", ["fit", *flags, "--recipe", recipe, "--out", out]))
    elif protocol == "bagged":
        steps.append(("To tune the best models alike", [*again, "--protocol", "tuned"]))
    steps = steps or [("To browse the trials", ["ui", experiment.name])]
    return [(why, shlex.join(["tabtranselu", *words])) for why, words in steps]
