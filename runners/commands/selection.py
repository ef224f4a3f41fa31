"""Find the experiments that a command is about."""

from pathlib import Path

from ...errors import InputError, unknown
from .. import environment
from ..records.specs import Experiment
from ..records.store import Store
from ..trials import config


def chosen(names: list[str], allow_none: bool = False) -> tuple[Store, list[Experiment]]:
    """The named experiments; without names, all of them."""
    store = Store(environment.results_folder())
    present = store.experiment_names()
    if not (present or (allow_none and store.all_keys())):
        raise InputError(
            f"There are no results in {store.folder}. Run `make demo` or `tabtranselu reproduce "
            "table2` first, or set TABTRANSELU_RESULTS to another output folder."
        )
    for name in names:
        if name not in present:
            raise unknown("experiment", name, present)
    experiments = [store.experiment(name) for name in names or present]
    for experiment in experiments:
        if experiment.config_dir and Path(experiment.config_dir).is_dir():
            config.use_config_dir(Path(experiment.config_dir))
    return store, experiments
