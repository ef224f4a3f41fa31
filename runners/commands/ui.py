"""``ui``: open the results in MLflow."""

import sys
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ...errors import InputError
from .. import environment
from ..records.specs import Experiment
from ..records.store import Store
from ..tracking import connection, dashboard, view
from ..tracking.experiment import find_experiment
from .selection import chosen
from .sync import catch_up


def ui(args: Namespace) -> int:
    store = Store(environment.results_folder())
    running_address = dashboard.running_address(store.folder)
    if running_address is None:
        dashboard.check_port(args.port)
    address = running_address or dashboard.local_address(args.port)
    links = find_links(store, args.experiments)
    for link in links:
        if link.is_out_of_date:
            print(
                f"MLflow's page for {link.title} is not of its latest run here. "
                "Run `tabtranselu sync` to update it.",
                file=sys.stderr,
            )
    lines = "\n".join(f"{link.title}: {address}/{link.path}" for link in links)
    if running_address is not None:
        print(f"The dashboard is running.\n{lines}")
        return 0

    print("Starting MLflow...", flush=True)
    dashboard.serve(
        store.folder,
        port=args.port,
        on_ready=lambda: print(f"{lines}\nCtrl-C stops the server.", flush=True),
    )
    return 0


@dataclass(frozen=True, kw_only=True)
class Link:
    title: str
    path: str  # from the dashboard's root
    is_out_of_date: bool = False  # the view is not of the experiment's latest command


def find_links(store: Store, names: Sequence[str] = ()) -> list[Link]:
    """Return a link to each named experiment. Without names, link to all, and to fitted models.

    In the local store, a view that is out of date is first brought up to date.
    """
    has_mlflow_store = connection.server_uri() or connection.database_file(store.folder).exists()
    includes_models = has_mlflow_store and not names
    experiments = []
    if store.experiment_names() or not includes_models:
        experiments = chosen(store, names)
    mlflow_names = [experiment.name for experiment in experiments]
    if includes_models:
        mlflow_names.append(view.MODELS)
    logged_by_name = _active_experiments(store, mlflow_names)

    links = []
    for experiment in experiments:
        if experiment.name in logged_by_name:
            links.append(_results_link(experiment, logged_by_name[experiment.name], store))
    models = logged_by_name.get(view.MODELS)
    if models is not None and view.tag(view.MODELS) in models.tags:
        links.append(Link(title="fitted models", path=view.link(models.experiment_id, view.MODELS)))
    if not links:
        raise InputError("MLflow holds none of these results yet. Run `tabtranselu sync`.")
    return links


def _active_experiments(store: Store, names: list[str]) -> dict[str, Any]:
    """Return those of the named experiments that MLflow has, and that no user has deleted."""
    active = {}
    try:
        with connection.lock(store.folder):
            client = connection.connect(store.folder)
            for name in names:
                logged = find_experiment(client, name)
                if logged is not None and logged.lifecycle_stage == "active":
                    active[name] = logged
    except Exception as error:  # MLflow wraps some faults and lets others through
        reason = connection.short_reason(error)
        raise InputError(
            f"The MLflow store cannot be read ({reason}). If it is on a server, check that the "
            "server is running."
        ) from None
    return active


def _results_link(experiment: Experiment, logged: Any, store: Store) -> Link:
    is_out_of_date = logged.tags.get(view.STAMP) != view.stamp(experiment)
    path = view.results_link(logged)
    needs_logging = is_out_of_date or view.LINK not in logged.tags
    if needs_logging and not connection.server_uri():  # a team's view may be a colleague's
        synced = catch_up(experiment, store)
        is_out_of_date = synced.failed
        path = synced.link or path
    return Link(title=experiment.name, path=path, is_out_of_date=is_out_of_date)
