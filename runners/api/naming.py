"""Name a comparison, so that it never replaces the report on another table or split."""

import re
from collections.abc import Iterable, Sequence

from ...errors import InputError
from ..data.dataset import Dataset
from ..data.own import FRAME
from ..data.specs import DatasetSpec, SplitSpec
from ..records.specs import Experiment
from ..records.store import Store


def free_name(
    stem: str, spec: DatasetSpec, dataset: Dataset, store: Store, *, splits: Sequence[SplitSpec]
) -> str:
    """Return the name of the earlier experiment that this one renews, or else an unused name.

    The names are ``stem``, ``stem-2`` and so on. ``splits`` are those of the new experiment.
    """
    taken = store.experiment_names()
    for name in taken:
        if not re.fullmatch(rf"{re.escape(stem)}(-\d+)?", name):
            continue
        try:
            earlier = store.experiment(name)
        except InputError:  # damaged: its command writes it again
            return name
        earlier_splits = [cell.split for cell in earlier.cells]
        has_same_splits = _held_out_by(earlier_splits) == _held_out_by(splits)
        if has_same_splits and _is_about(earlier, spec, dataset):
            return name
    name = stem
    number = 1
    while name in taken:
        number += 1
        name = f"{stem}-{number}"
    return name


def _held_out_by(splits: Iterable[SplitSpec]) -> set[tuple[str, ...]]:
    """Return each split's kind with its columns. Random and stratified splits count as the same."""
    kinds: set[tuple[str, ...]] = set()
    for split in splits:
        if split.draws_single_rows:
            kinds.add(("random",))
        else:
            kinds.add((split.kind, *split.columns))
    return kinds


def _is_about(experiment: Experiment, spec: DatasetSpec, dataset: Dataset) -> bool:
    """Whether an experiment is of these rows, or of this file and target as they were then."""
    cells = experiment.cells
    if experiment.entities:  # its two datasets are one table
        cells = experiment.of_first_dataset().cells
    if len({cell.data.fingerprint for cell in cells}) != 1:
        return False
    earlier = cells[0].spec
    if cells[0].data.fingerprint == dataset.summary.fingerprint:
        return earlier.name == spec.name
    return (
        spec.path != FRAME
        and (earlier.path, earlier.target) == (spec.path, spec.target)
        and (earlier.read.sheet, earlier.read.member) == (spec.read.sheet, spec.read.member)
    )
