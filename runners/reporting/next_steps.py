"""The commands that follow from a comparison on a user's table."""

import re

from ...quoting import shell_command
from ..analysis.answer import answer, guesses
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
    setups = [cell.setup for cell in experiment.cells]
    options = ["--config-dir", experiment.config_dir] if experiment.config_dir else []
    options += ["--metric", experiment.metric] * (
        found.best.metric == experiment.metric != "log_loss"
    )
    again = ["compare", *flags, "--models", models, *options]
    if protocol == "default" and len(chosen) > 1:
        why = "To bag the best models alike, and blend them"
        steps.append((why, [*again, "--protocol", "bagged"]))
    elif protocol == "bagged" and not found.ours_will_do:
        steps.append(("To tune the best models alike", [*again, "--protocol", "tuned"]))
    duel = found.blend.duel if found.blend and found.blend.mark == "worse" else None
    blend_wins = duel and duel.first is not found.best
    kept = "blend" if blend_wins else found.best.cell.model.partition(" ")[0]
    options += ["--protocol", protocol]
    options += ["--tune", str(tries)] if (tries := max(own.tune for own in setups)) else []
    out = re.sub(r"^\W+", "", found.best.cell.dataset) + ".tts"
    keep = ["fit", *flags, "--model", kept, *options, "--out", out]
    steps += [("To keep the best model", keep)] * (not all(map(guesses, found.ranked)))
    return [(why, shell_command(["tabtranselu", *words])) for why, words in steps]
