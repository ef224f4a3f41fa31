"""``run``, ``reproduce`` and ``rank``: trials from Hydra's overrides, here or by a launcher."""

import functools
import os
import sys
from argparse import Namespace
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import hydra
from hydra.core.hydra_config import HydraConfig

from ..api.running import run_experiment, train
from ..api.workspace import Workspace
from ..reporting import reproduction
from ..reporting.names import Names, model_title
from ..trials import config, grid
from ..trials.planning import plan, read_tables


def run(args: Namespace) -> int:
    if args.cfg or args.info or args.hydra_help:  # Hydra prints these, and runs no job
        _hydra_main(lambda _: None, sys.argv[2:])
        return 0
    return _run(args.overrides, config_dir=args.config_dir, multirun=args.multirun)


def reproduce(args: Namespace) -> int:
    overrides = [f"experiment={config.quoted(args.experiment)}", *args.overrides]
    return _run(overrides, config_dir=args.config_dir, multirun=True)


def rank(args: Namespace) -> int:
    """Train one model on TabArena's splits, and rate it among the published methods."""
    settings = {
        "experiment": "arena",
        "model": args.model,
        "name": f"rank-{args.model}",
        "title": f"{model_title(args.model, args.config_dir)} on TabArena",
    }
    if args.reference:
        settings["reference"] = str(args.reference.resolve())
    overrides = [f"{name}={config.quoted(value)}" for name, value in settings.items()]
    overrides += args.overrides
    return _run(overrides, config_dir=args.config_dir, multirun=True, keeps_earlier_report=True)


def _run(
    given_overrides: list[str],
    *,
    config_dir: Path | None,
    multirun: bool,
    keeps_earlier_report: bool = False,
) -> int:
    workspace = Workspace.at(config_dir=config_dir)
    overrides = config.with_suites_listed(given_overrides)
    multirun = multirun or overrides != given_overrides  # a suite is a sweep
    with config.composer(workspace.config_dir) as composer:
        jobs = composer.sweep(overrides, multirun=multirun)
        requests = grid.requests(composer, jobs)
        uses_launcher = multirun and composer.job(jobs[0]).uses_launcher

    tables = read_tables(requests)
    for dataset in tables.loaded.values():
        workspace.show_notes(dataset.notes)
    for reason in tables.unavailable.values():
        print(reason, file=sys.stderr)

    launch = None
    if uses_launcher:
        launch = functools.partial(_launch, overrides, workspace)
    finished = run_experiment(
        requests, tables, workspace, launch=launch, keeps_earlier_report=keeps_earlier_report
    )
    print(f"\n{finished.text}")
    names = Names(finished.results.experiment, readable=False)
    for line in reproduction.against_reference(finished.results, names):
        print(line)
    if finished.results.complete:
        return 0
    return 1


def _launch(overrides: list[str], workspace: Workspace) -> None:
    arguments = ["-m"]
    if workspace.config_dir:
        arguments += ["--config-dir", str(workspace.config_dir)]
    job = functools.partial(_launched_job, workspace.store.folder, workspace.config_dir)
    _hydra_main(job, [*arguments, *overrides])


def _hydra_main(job: Callable[[Any], None], arguments: Sequence[str]) -> None:
    """Hand over to Hydra's own command line."""

    def task(cfg: Any) -> None:
        job(cfg)

    task.__module__ = __name__
    os.environ["HYDRA_FULL_ERROR"] = "1"  # raise, so that the table is still printed
    sys.argv[1:] = [config.open_ended(word) for word in arguments]
    hydra.main(f"pkg://{config.MODULE}", "config", version_base="1.3")(task)()


def _launched_job(folder: Path, config_dir: Path | None, cfg: Any) -> None:
    """One job of a launcher, perhaps on another machine. It writes records and nothing else."""
    workspace = Workspace.at(folder, config_dir=config_dir)
    overrides = list(HydraConfig.get().overrides.task)
    with config.composer(config_dir) as composer:
        requests = grid.requests(composer, [overrides])
    planned = plan(requests, read_tables(requests), workspace.store, config_dir=config_dir)
    train(planned, workspace, workers=planned.settings.workers or 1)
