"""``compare``: the benchmark on a user's table."""

import re
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from ...errors import InputError
from .. import environment
from ..data.dataset import Dataset
from ..data.own import FRAME
from ..data.specs import DatasetSpec, SplitSpec
from ..environment import conf_file
from ..records import keys
from ..records.store import Store
from ..spec import parse
from ..trials import config
from ..trials.planning import read_tables
from . import pipeline
from .flags import dataset_spec, split_spec, table_flags

_FOLDS, _REPEATS, _HOLD_OUTS = 5, 3, 10
_FEWER_REPEATS = {5_000: 2, 20_000: 1}  # from so many rows, a gap shows with these


def _usual(requests: list[config.Request], tuned: bool) -> list[config.Request]:
    """Of the usual models, those that can run here."""
    kept, absent = [], []
    for request in requests:
        if keys.model_reach(request.model.classifier, request.model.regressor).missing:
            absent.append(request.model)
        elif request.model.search or not tuned:
            kept.append(request)
    if absent:
        extras = ",".join(sorted({model.extra for model in absent if model.extra}))
        names = " and ".join(model.name for model in absent)
        print(f"Without {names}." + f' To add them: pip install ".[{extras}]"' * bool(extras))
    return kept


def splitting(args: Namespace) -> tuple[SplitSpec, str]:
    """The split, and its seeds. Hold-outs if their number or size is given, or else folds."""
    split = split_spec(args)
    if args.folds is None and args.repeats is None and (args.seeds or args.test_size):
        return split, args.seeds or str(_HOLD_OUTS)
    by_time = split.kind == "time"
    if args.repeats is not None and (
        args.seeds or args.repeats < 1 or (by_time and args.repeats > 1)
    ):
        raise InputError(
            "--repeats takes a count from 1 up, and goes with neither --seeds nor --split time."
        )
    folds = _FOLDS if args.folds is None else args.folds
    split = parse(SplitSpec, split.model_dump() | {"folds": folds}, "--split")
    return split, args.seeds or str(folds * (args.repeats or (1 if by_time else _REPEATS)))


def compare(args: Namespace) -> int:
    asked = requests(args, dataset_spec(args), table_flags(args))
    tables = read_tables(asked)
    if not args.name:
        for dataset in tables.loaded.values():
            asked = with_own_name(asked, dataset, Store(environment.results_folder()))
    results, _ = pipeline.run(asked, tables, args.command_line, config_folder(args))
    return 0 if results.complete else 1


def with_own_name(
    requests: list[config.Request], dataset: Dataset, store: Store
) -> list[config.Request]:
    """Number the experiment's name if another table has it, as `2024/sales.csv` would."""
    first = requests[0]
    name = _name_for(first.settings.name, first.dataset, dataset, store)
    settings = first.settings.model_copy(update={"name": name})
    return [replace(request, settings=settings) for request in requests]


def _name_for(stem: str, spec: DatasetSpec, dataset: Dataset, store: Store) -> str:
    """The name of this table's earlier experiment, or else the first that is free."""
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
        cells = store.experiment(name).cells
    except InputError:  # damaged: its command writes it again
        return True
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


def config_folder(args: Namespace) -> Path | None:
    return Path(args.config_dir).resolve() if args.config_dir else None


def requests(args: Namespace, dataset: DatasetSpec, flags: list[str]) -> list[config.Request]:
    """``flags`` describe the table, for the commands that a report suggests."""
    split, seeds = splitting(args)
    models = args.models.split(",") if args.models else conf_file("compare")["models"]
    given = {name: getattr(args, name) for name in ("tune", "workers", "time_limit", "margin")}
    given |= {name: config.quoted(getattr(args, name)) for name in ("metric", "device", "protocol")}
    watched = args.stop_on or args.metric
    given |= {"stop_on": None if watched == "error" else config.quoted(watched)}
    given |= {"seeds": seeds, "mlflow": not args.no_mlflow, "blend": args.protocol != "default"}
    shared = [f"{name}={'null' if value is None else value}" for name, value in given.items()]
    with config.composer(config_folder(args)) as composer:
        found = composer.requests([[*shared, f"model={config.quoted(m.strip())}"] for m in models])
    # The user's names never pass through Hydra, which would read ${...} in them.
    name, protocol = dataset.name, found[0].settings.protocol
    labels = {
        "name": args.name or f"compare-{name}" + f"-{protocol}" * (protocol != "default"),
        "title": f"{name}: predicting {dataset.target}",
        "table_flags": flags,
    }
    values = found[0].settings.model_dump() | labels | {"split": split}
    if split.folds and not (args.repeats or args.seeds):
        values["fewer_seeds"] = {rows: n * split.folds for rows, n in _FEWER_REPEATS.items()}
    settings = parse(config.Settings, values, "")
    found = found if args.models else _usual(found, bool(args.tune) and protocol == "default")
    return [
        replace(request, settings=settings, dataset=dataset, dataset_label=name, as_published=False)
        for request in found
    ]
