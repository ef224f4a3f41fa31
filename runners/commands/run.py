"""``run`` and ``reproduce``: plan, train what is missing, report, and log to MLflow."""

import contextlib
import functools
import os
import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import hydra
from hydra.core.hydra_config import HydraConfig

from .. import environment
from ..analysis.results import Results, cell_result
from ..records import keys
from ..records.store import Store
from ..reporting import report
from ..tracking.tracker import Tracker
from ..trials import config
from ..trials.planning import Plan, plan
from ..trials.pool import Trial, run_trials


def run(args: Namespace) -> int:
    config_dir = args.config_dir.resolve() if args.config_dir else None
    if args.cfg or args.info or args.hydra_help:
        _hydra(lambda _: None, sys.argv[2:])
        return 0
    with config.composer(config_dir) as composer:
        jobs = composer.sweep(args.overrides, args.multirun)
        requests = composer.requests(jobs)
        launched = args.multirun and composer.job(jobs[0]).uses_launcher
    store = Store(environment.results_folder())
    planned = plan(requests, store, args.command_line, config_dir)
    if not launched:
        return execute(planned, store)
    folder_flag = ["--config-dir", str(config_dir)] if config_dir else []
    job = functools.partial(_launched_job, store.folder, config_dir)
    return execute(planned, store, lambda: _hydra(job, ["-m", *folder_flag, *args.overrides]))


def reproduce(args: Namespace) -> int:
    args.overrides = [f"experiment={config.quoted(args.experiment)}", *args.overrides]
    args.multirun, args.cfg, args.info, args.hydra_help = True, None, None, False
    return run(args)


def execute(planned: Plan, store: Store, launch: Callable[[], None] | None = None) -> int:
    experiment, settings = planned.experiment, planned.settings
    store.write_experiment(experiment)
    tracker = Tracker(store.folder, experiment.name) if settings.mlflow else None
    total = len(keys.experiment_keys(experiment))
    print(
        f"{total} trials: {total - len(planned.pending)} finished, {len(planned.pending)} to run."
    )
    left = Counter(id(trial.cell) for trial in planned.pending)

    def on_end(trial: Trial) -> None:
        left[id(trial.cell)] -= 1
        if tracker and not left[id(trial.cell)] and left.total():
            tracker.log_cell(cell_result(trial.cell, experiment.metric, store))

    if planned.pending and launch:
        try:
            launch()
        except Exception as error:  # a lost job must not cost the table
            print(f"The launcher reported: {str(error).strip()[:300]}", file=sys.stderr)
    elif planned.pending:
        _train(planned, store, settings.workers or environment.cores(), on_end)
    results = Results(experiment, store)
    print(f"\n{report.write(results)}", flush=True)
    if tracker:
        tracker.log(results)
    return 0 if results.complete else 1


def _train(planned: Plan, store: Store, workers: int, on_end: Callable[[Trial], None]) -> None:
    name, limit = planned.experiment.name, planned.settings.time_limit
    run_trials(planned.pending, store, planned.datasets, name, workers, limit, on_end)


def _hydra(job: Callable[[Any], None], arguments: Sequence[str]) -> None:
    """Hand over to Hydra's own command line."""

    def task(cfg: Any) -> None:
        job(cfg)

    task.__module__ = __name__
    os.environ["HYDRA_FULL_ERROR"] = "1"  # raise, so that the table is still printed
    sys.argv[1:] = [config.open_ended(word) for word in arguments]
    hydra.main(f"pkg://{config.MODULE}", "config", version_base="1.3")(task)()


def _launched_job(folder: Path, config_dir: Path | None, cfg: Any) -> None:
    """One job of a launcher, perhaps on another machine. It writes records and nothing else."""
    overrides = list(HydraConfig.get().overrides.task)
    with config.composer(config_dir) as composer:
        requests = composer.requests([overrides])
    store = Store(folder)
    with contextlib.redirect_stdout(sys.stderr):
        planned = plan(requests, store, "", config_dir)
    _train(planned, store, planned.settings.workers or 1, lambda trial: None)
