"""``fit --model``: any model by its name, or what a comparison finds best."""

import warnings
from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...errors import InputError
from .. import environment
from ..analysis.results import Results
from ..data.loading import splittable
from ..records.specs import Experiment
from ..records.store import Store
from ..trials import config, devices, models
from ..trials.final import Candidate, Final
from ..trials.planning import Tables
from . import compare, keeping, pipeline
from .flags import dataset_spec, table_flags

_DEFAULT = "tabtranselu_plus"


def _requests(args: Namespace, **changes: Any) -> list[config.Request]:
    """As `compare` would make them, for one hold-out."""
    fixed = {"folds": None, "repeats": None, "seeds": "1", "margin": 0.02, "stop_on": None}
    fixed |= {"no_mlflow": True, "workers": None, "protocol": args.protocol or "bagged"}
    spec = dataset_spec(args)
    fixed |= {"name": f"fit-{spec.name}", "metric": args.metric or "log_loss"}
    return compare.requests(Namespace(**vars(args) | fixed | changes), spec, table_flags(args))


def _fits(experiment: Experiment, args: Namespace, final: Final) -> bool:
    """Whether it compared these rows, split in this way, as far as the flags say how."""
    if not (experiment.table_flags and experiment.cells):
        return False
    cell, names = experiment.cells[0], {own.model.partition(" ")[0] for own in experiment.cells}
    tries = max(own.setup.tune for own in experiment.cells)
    return (
        cell.data.fingerprint == final.table.dataset.summary.fingerprint
        and cell.split.column == final.split.column
        and (cell.split.kind == final.split.kind or not cell.split.column)
        and args.protocol in (None, cell.setup.protocol, "bagged" if args.tune else None)
        and args.tune in (0, tries)
        and args.metric in (None, experiment.metric)
        and (not args.models or names == set(map(str.strip, args.models.split(","))))
        and (len(names) > 1 if args.model in keeping.CHOSEN else args.model in names)
    )


def _finished(args: Namespace, final: Final) -> Results | None:
    """The latest comparison that suits, and has no trial left to run."""
    store = Store(environment.results_folder())
    latest = {
        n: (store.folder / n / "experiment.json").stat().st_mtime for n in store.experiment_names()
    }
    for name in sorted(latest, key=latest.__getitem__, reverse=True):
        try:
            experiment = store.experiment(name)
        except InputError:  # a damaged one is no use here
            continue
        if _fits(experiment, args, final):
            results = Results(experiment.model_copy(update={"blend": None}), store)
            if not any("not run" in result.problems.values() for result in results.cells):
                if experiment.config_dir:
                    config.use_config_dir(Path(experiment.config_dir))
                return results
    return None


def _compared(args: Namespace, final: Final) -> Results:
    """With a time limit, the models share half of it."""
    requests = _requests(args)
    if args.time_limit:
        requests = _requests(args, time_limit=args.time_limit / 2 / len(requests))
    first = requests[0]
    print(f"No finished comparison suits, so {len(requests)} models are compared on one hold-out.")
    tables = Tables({first.dataset_label: splittable(final.table.dataset, first.settings.split)})
    folder = compare.config_folder(args)
    return pipeline.run(requests, tables, args.command_line, folder, shown=False)[0]


def _named(args: Namespace, final: Final, params: dict[str, Any]) -> Candidate:
    (request,) = _requests(args, models=args.model)
    model, own = request.model, request.settings
    model = model.model_copy(update={"params": model.params | params})
    task = final.table.dataset.task
    setup = models.resolve(model, task, own.tune, own.protocol, own.time_limit, own.stop_on)
    models.check(model, setup, task)
    return Candidate(request.model_label, setup)


def fit_any(args: Namespace, final: Final, params: dict[str, Any]) -> keeping.Kept:
    args.model = args.model or ("best" if args.models else _DEFAULT)
    chosen, seconds = args.model in keeping.CHOSEN, args.time_limit
    if params if chosen else args.models:
        raise InputError("--set goes with one model's name, and --models with best or blend.")
    if seconds is not None and not 0 < seconds < float("inf"):
        raise InputError(f"--time-limit takes seconds above 0; got {seconds:g}.")
    if final.table.weights is not None:
        warnings.warn("With --model, the rows' weights are not used.", stacklevel=1)
    final = replace(final, device=devices.resolved(final.device))
    if results := None if params else _finished(args, final):
        print(f"Using the finished comparison {results.experiment.name!r}.", flush=True)
    elif chosen:
        results, seconds = _compared(args, final), seconds and seconds / 2
    else:
        return keeping.trained(final, _named(args, final, params), None)
    return keeping.from_results(final, results, args.model, seconds)
