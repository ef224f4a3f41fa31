"""Say how a run differs from a reference run, on the trials that both have."""

from collections.abc import Hashable
from pathlib import Path
from typing import Any

import pandas as pd

from ... import metrics
from ...errors import InputError
from ..records import migrations
from ..records.reference import provenance
from ..records.specs import label
from .formats import as_text, wrapped
from .tables import Table, number
from .wording import counted, listed

_TRIAL_COLUMNS: dict[Hashable, Any] = {"dataset": str, "model": str, "seed": int}


def differences(run: Path, reference: Path) -> str:
    """Compare two report folders: the scores of their shared trials, and then their provenance."""
    ours = _scores(run)
    theirs = _scores(reference)
    shared = ours.index.intersection(theirs.index)
    if shared.empty:
        return wrapped(
            f"Nothing can be compared with the reference in {reference}: the two runs share no "
            "trial of the same model, dataset and seed."
        )

    metric_names = [name for name in ours.columns if name in theirs.columns]
    shared_ours = ours.loc[shared, metric_names]
    shared_theirs = theirs.loc[shared, metric_names]
    is_in_neither = shared_ours.isna() & shared_theirs.isna()
    is_same = (shared_ours == shared_theirs) | is_in_neither
    identical_count = is_same.all(axis="columns").sum()

    seeds = [str(seed) for seed in sorted(shared.unique("seed"))]
    seed_noun = "seeds"
    if len(seeds) == 1:
        seed_noun = "seed"
    sentences = [
        f"This run shares {counted(len(shared), 'trial')} with the reference in {reference}, on "
        f"the {seed_noun} {listed(seeds, most=10)}.",
        f"The scores are identical in {identical_count} of them.",
    ]
    for owner, scores in {"this run": ours, "the reference": theirs}.items():
        other_count = len(scores) - len(shared)
        if other_count:
            sentences.append(
                f"Not compared: {counted(other_count, 'trial')} that only {owner} has."
            )
    sentences += _provenance_differences(run, reference)

    blocks = [wrapped(sentence) for sentence in sentences]
    if identical_count < len(shared):
        table = _differences_table(shared_ours, shared_theirs, is_same)
        blocks.insert(0, as_text(table))
    return "\n".join(blocks)


def _scores(folder: Path) -> pd.DataFrame:
    """Read trials.csv: a column for each metric, and a row for each dataset, model and seed."""
    path = folder / "trials.csv"
    fix = "Give --reference the folder of a report."
    if not path.exists():
        raise InputError(f"{folder} has no trials.csv. {fix}")
    types = _TRIAL_COLUMNS | dict.fromkeys(metrics.names(), float)
    blanks = {name: [""] for name in metrics.names()}
    try:
        trials = pd.read_csv(path, dtype=types, keep_default_na=False, na_values=blanks)
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read ({error}). {fix}") from None
    for column in _TRIAL_COLUMNS:
        if column not in trials:
            raise InputError(f"{path} has no column {column!r}. {fix}")

    trials = migrations.trials(trials)
    trials["model"] = list(map(label, trials["model"], trials["protocol"]))
    trials = trials.set_index(list(_TRIAL_COLUMNS))
    if trials.index.has_duplicates:
        raise InputError(f"{path} lists a trial twice. {fix}")
    metric_names = [name for name in metrics.names() if name in trials]
    if not metric_names and not trials.index.empty:
        raise InputError(f"{path} has no column of scores. {fix}")
    return trials[metric_names].dropna(how="all")


def _differences_table(ours: pd.DataFrame, theirs: pd.DataFrame, is_same: pd.DataFrame) -> Table:
    """A row for each metric of each cell in which some trial differs."""
    rows = []
    for (dataset, model), cell_is_same in is_same.groupby(["dataset", "model"], sort=False):
        trials = cell_is_same.index
        for metric in is_same.columns:
            differing_count = (~cell_is_same[metric]).sum()
            if differing_count == 0:
                continue
            our_mean = ours.loc[trials, metric].mean()
            their_mean = theirs.loc[trials, metric].mean()
            row = [str(dataset), str(model), metric, f"{differing_count} of {len(trials)}"]
            rows.append(row + _mean_texts(our_mean, their_mean))
    header = [
        "dataset",
        "model",
        "metric",
        "seeds differing",
        "this run",
        "reference",
        "difference",
    ]
    caption = "Each score is the mean over the seeds that both runs have."
    return Table("Differences from the reference", header, rows, caption)


def _mean_texts(our_mean: float, their_mean: float) -> list[str]:
    if pd.isna(our_mean):
        return ["n/a", number(their_mean), ""]
    if pd.isna(their_mean):
        return [number(our_mean), "n/a", ""]
    return [number(our_mean), number(their_mean), f"{our_mean - their_mean:+.2g}"]


def _provenance_differences(run: Path, reference: Path) -> list[str]:
    here = provenance(str(run))
    there = provenance(str(reference))
    sentences = []

    datasets = _differing(here, there, "datasets")
    if datasets:
        sentences.append(f"The data or the split differ for {listed(list(datasets))}.")

    with_other_settings = []
    with_other_code = []
    for name, (our_text, their_text) in _differing(here, there, "models").items():
        model = name.removesuffix(" (classification)").removesuffix(" (regression)")
        our_settings, our_source = _settings_and_source(our_text)
        their_settings, their_source = _settings_and_source(their_text)
        if our_settings != their_settings:
            with_other_settings.append(model)
        if our_source != their_source:
            with_other_code.append(model)
    for part, models in {
        "settings differ": with_other_settings,
        "code differs": with_other_code,
    }.items():
        if models:
            sentences.append(f"The {part} for {listed(list(dict.fromkeys(models)))}.")

    for name, (our_value, their_value) in _differing(here, there, "environment").items():
        sentences.append(f"{name}: {our_value} here, and {their_value} in the reference.")
    return sentences


def _differing(
    here: dict[str, Any], there: dict[str, Any], part: str
) -> dict[str, tuple[str, str]]:
    """Return both values of each entry that two provenances have in this part, and differ on."""
    reference_values = there.get(part, {})
    differing = {}
    for name, value in here.get(part, {}).items():
        if name in reference_values and reference_values[name] != value:
            differing[name] = (str(value), str(reference_values[name]))
    return differing


def _settings_and_source(model_text: str) -> tuple[str, str]:
    """Split a model's provenance, which reads "SETTINGS; source DIGEST; seeds [0, 1]"."""
    without_seeds, _, _ = model_text.partition("; seeds ")
    settings, _, source = without_seeds.partition("; source ")
    return settings, source
