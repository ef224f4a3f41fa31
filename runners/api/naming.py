"""The default name of a comparison's experiment, which never replaces that of another table."""

import re

from ...errors import InputError
from ..data.dataset import Dataset
from ..data.own import FRAME
from ..data.specs import DatasetSpec
from ..records.store import Store


def free_name(stem: str, spec: DatasetSpec, dataset: Dataset, store: Store) -> str:
    """The name of this table's earlier experiment, or else the first of stem, stem-2 and so on."""
    taken = store.experiment_names()
    for name in taken:
        has_stem = re.fullmatch(rf"{re.escape(stem)}(-\d+)?", name)
        if has_stem and _is_about(store, name, spec, dataset):
            return name
    name = stem
    number = 1
    while name in taken:
        number += 1
        name = f"{stem}-{number}"
    return name


def _is_about(store: Store, name: str, spec: DatasetSpec, dataset: Dataset) -> bool:
    """Whether an experiment is of these rows, or of this file and target as they were then."""
    try:
        experiment = store.experiment(name)
    except InputError:  # damaged: its command writes it again
        return True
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
