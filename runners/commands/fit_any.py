"""``fit --model``: any model by its name, or what a comparison finds best."""

import warnings
from argparse import Namespace
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...errors import InputError
from ...metrics import SAME_AS_LOSS
from ...recipes import DEFAULT_NAME
from ...table.target import check_weighted_classes
from .. import environment
from ..analysis.results import Results
from ..data.loading import splittable
from ..records.specs import Cell, Experiment
from ..records.store import Store
from ..trials import config, devices, models
from ..trials.final import Candidate, Final
from ..trials.planning import Tables
from . import compare, keeping, pipeline
from .flags import dataset_spec, table_flags

_DEFAULT = f"tabtranselu_{DEFAULT_NAME}"


def _requests(args: Namespace, **changes: Any) -> list[config.Request]:
    """As `compare` would make them, for one hold-out."""
    fixed = {"folds": None, "repeats": None, "seeds": "1", "margin": 0.02, "stop_on": None}
    fixed |= {"no_mlflow": True, "workers": None, "protocol": args.protocol or "bagged"}
    spec = dataset_spec(args)
    fixed |= {"name": f"fit-{spec.name}", "metric": args.metric or "log_loss"}
    return compare.requests(Namespace(**vars(args) | fixed | changes), spec, table_flags(args))


def _name(cell: Cell) -> str:
    return cell.model.partition(" ")[0]


def _wanted(experiment: Experiment, args: Namespace, final: Final) -> Experiment | None:
    """Its cells that were asked for, if it compared these rows in the way that the flags say."""
    asked = set(map(str.strip, (args.models or args.model).split(","))) - set(keeping.CHOSEN)
    cells = tuple(cell for cell in experiment.cells if not asked or _name(cell) in asked)
    if not (experiment.table_flags and len(cells) >= (len(asked) or 2)):
        return None
    cell = cells[0]
    protocol = "tuned" if args.tune and args.protocol == "bagged" else args.protocol
    metrics = {None if own in SAME_AS_LOSS[:2] else own for own in (args.metric, experiment.metric)}
    suits = (
        cell.data.fingerprint == final.table.dataset.summary.fingerprint
        and cell.split.column == final.split.column
        and (cell.split.kind == final.split.kind or not cell.split.column)
        and protocol in (None, cell.setup.protocol)
        and args.tune in (0, max(own.setup.tune for own in cells))
        and (not args.metric or len(metrics) == 1)
        and _configs_stand(cells, args.config_dir or experiment.config_dir)
    )
    return experiment.model_copy(update={"cells": cells, "blend": None}) if suits else None


def _configs_stand(cells: tuple[Cell, ...], folder: str | Path | None) -> bool:
    """Whether a user's own YAML files still say what they said."""
    if not folder:
        return True
    try:
        with config.composer(Path(folder).resolve()) as composer:
            for cell in cells:
                own, spec = cell.setup, composer.job([f"model={config.quoted(_name(cell))}"]).model
                asked = (own.tune, own.protocol, own.time_limit, own.stop_on)
                if models.resolve(spec, cell.data.task, *asked) != own:
                    return False
    except InputError:
        return False
    return True


def _finished(args: Namespace, final: Final) -> Results | None:
    """The latest that suits and has no trial left to run; one of `compare` before one of `fit`."""
    store, found = Store(environment.results_folder()), []
    for name in store.experiment_names():
        with suppress(InputError):  # a damaged one is no use here
            if experiment := _wanted(store.experiment(name), args, final):
                written = (store.folder / name / "experiment.json").stat().st_mtime
                found.append((not name.startswith("fit-"), written, experiment))
    for *_, experiment in sorted(found, key=lambda own: own[:2], reverse=True):
        results = Results(experiment, store)
        if not any("not run" in result.problems.values() for result in results.cells):
            return results
    return None


def _compared(args: Namespace, final: Final) -> Results:
    """With a time limit, the models share half of it."""
    single = args.protocol == "default"  # such a fit has no out-of-fold predictions of its own
    splits = {"seeds": None, "repeats": 1} if single else {}
    requests = _requests(args, **splits)
    if args.time_limit:
        trials = len(requests) * len(requests[0].settings.seeds)
        requests = _requests(args, time_limit=args.time_limit / 2 / trials, **splits)
    first, how = requests[0], "by cross-validation" if single else "on one hold-out"
    print(f"No finished comparison suits, so {len(requests)} models are compared {how}.")
    tables = Tables({first.dataset_label: splittable(final.table.dataset, first.settings.split)})
    folder = compare.config_folder(args)
    store = Store(environment.results_folder())
    requests = compare.with_own_name(requests, final.table.dataset, store)
    return pipeline.run(requests, tables, args.command_line, folder, shown=False)[0]


def _named(args: Namespace, final: Final, params: dict[str, Any]) -> Candidate:
    (request,) = _requests(args, models=args.model)
    model, own = request.model, request.settings
    if isinstance(weights := params.get("class_weight"), dict):  # a model gets classes by position
        places = {label: place for place, label in enumerate(final.table.dataset.classes)}
        by_label = {str(label): weight for label, weight in weights.items()}
        check_weighted_classes(by_label, places)
        by_place = {places[label]: by_label[label] for label in places if label in by_label}
        params = params | {"class_weight": by_place}
    search = {name: space for name, space in model.search.items() if name not in params}
    model = model.model_copy(update={"params": model.params | params, "search": search})
    task = final.table.dataset.task
    setup = models.resolve(model, task, own.tune, own.protocol, own.time_limit, own.stop_on)
    models.check(model, setup, task)
    return Candidate(request.model_label, setup)


def fit_any(args: Namespace, final: Final, params: dict[str, Any]) -> keeping.Kept:
    args.model = args.model or ("best" if args.models else _DEFAULT)
    chosen, seconds = args.model in keeping.CHOSEN, args.time_limit
    if params if chosen else args.models:
        raise InputError("--set goes with one model's name, and --models with best or blend.")
    keeping.check_limit(seconds)
    if final.table.weights is not None:
        warnings.warn("With --model, the rows' weights are not used.", stacklevel=1)
    final = replace(final, device=devices.resolved(final.device))
    if results := None if params else _finished(args, final):
        print(f"Using the finished comparison {results.experiment.name!r}.", flush=True)
    elif chosen:
        results, seconds = _compared(args, final), seconds and seconds / 2
    else:
        return keeping.trained(final, _named(args, final, params), seconds)
    named = args.models.split(",") if args.models else ()
    return keeping.from_results(final, results, args.model, seconds, named)
