"""Find the experiments that a command is about."""

from collections.abc import Sequence
from pathlib import Path

from ...errors import InputError, unknown
from ..records.specs import Experiment
from ..records.store import Store
from ..trials import config


def chosen(store: Store, names: Sequence[str], *, allow_none: bool = False) -> list[Experiment]:
    """Return the named experiments, or all of them, and make their own models importable.

    With ``allow_none``, a store that has only records is no error. They may be another machine's.
    """
    stored_names = store.experiment_names()
    is_empty = not stored_names
    if is_empty and allow_none:
        is_empty = not store.all_keys()
    if is_empty:
        raise InputError(
            f"There are no results in {store.folder}. Run `make demo` or `tabtranselu reproduce "
            "table2` first, or set TABTRANSELU_RESULTS to another output folder."
        )
    for name in names:
        if name not in stored_names:
            raise unknown("experiment", name, stored_names)

    experiments = [store.experiment(name) for name in names or stored_names]
    for experiment in experiments:
        if experiment.config_dir and Path(experiment.config_dir).is_dir():
            config.use_config_dir(Path(experiment.config_dir))
    return experiments
