"""``run``, ``reproduce`` and ``rank``: Hydra's overrides to requests, here or by a launcher."""

import contextlib
import functools
import os
import sys
from argparse import Namespace
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import hydra
from hydra.core.hydra_config import HydraConfig

from .. import environment
from ..records.store import Store
from ..trials import config
from ..trials.planning import plan, read_tables
from .pipeline import execute, train


def run(args: Namespace) -> int:
    config_dir = args.config_dir.resolve() if args.config_dir else None
    if args.cfg or args.info or args.hydra_help:
        _hydra(lambda _: None, sys.argv[2:])
        return 0
    listed = config.with_suites_listed(args.overrides)
    args.multirun, args.overrides = args.multirun or listed != args.overrides, listed
    with config.composer(config_dir) as composer:
        jobs = composer.sweep(args.overrides, args.multirun)
        requests = composer.requests(jobs)
        launched = args.multirun and composer.job(jobs[0]).uses_launcher
    if not launched:
        return execute(requests, args.command_line, config_dir)
    folder_flag = ["--config-dir", str(config_dir)] if config_dir else []
    job = functools.partial(_launched_job, environment.results_folder(), config_dir)
    launch = functools.partial(_hydra, job, ["-m", *folder_flag, *args.overrides])
    return execute(requests, args.command_line, config_dir, launch)


def reproduce(args: Namespace) -> int:
    args.overrides = [f"experiment={config.quoted(args.experiment)}", *args.overrides]
    args.multirun, args.cfg, args.info, args.hydra_help = True, None, None, False
    return run(args)


def rank(args: Namespace) -> int:
    """The arena for one model, rated beside the reference's scores."""
    folder = args.reference or environment.reference_folder() / "arena"
    given = {"model": args.model, "name": f"rank-{args.model}", "reference": str(folder.resolve())}
    given |= {"title": f"{args.model} in the arena"}
    args.overrides = [*(f"{k}={config.quoted(v)}" for k, v in given.items()), *args.overrides]
    args.experiment = "arena"
    return reproduce(args)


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
        planned = plan(requests, read_tables(requests), store, "", config_dir)
    train(planned, store, planned.settings.workers or 1)
