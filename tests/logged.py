"""What MLflow holds of an experiment, for the tests of tracking."""

import json
from collections import Counter
from pathlib import Path

import pytest
from mlflow import MlflowClient

from tabtranselu.runners.tracking import connection


class Logged:
    """An experiment, as MLflow holds it now."""

    def __init__(self, place, name="run"):
        self.client = MlflowClient(place if isinstance(place, str) else connection.local_uri(place))
        experiment = self.client.get_experiment_by_name(name)
        self.runs = self.client.search_runs([experiment.experiment_id])
        self.kinds = Counter(run.data.tags["kind"] for run in self.runs)
        self.description = experiment.tags.get("mlflow.note.content")
        self.view = json.loads(experiment.tags["mlflow.sharedViewState.results"])
        query = {"filter_string": self.view["searchFilter"], "order_by": [self.view["orderByKey"]]}
        self.rows = self.client.search_runs([experiment.experiment_id], **query)
        self.shown = [label(run) for run in self.rows]

    def __getitem__(self, name):
        (run,) = (run for run in self.runs if label(run) == name)
        return run

    def file(self, name, folder):
        run_id = self["summary"].info.run_id
        return Path(self.client.download_artifacts(run_id, name, str(folder)))

    def check_durations(self):
        """Against the times that the trials logged as metrics."""
        for cell in (run for run in self.runs if run.data.tags["kind"] in ("cell", "superseded")):
            parent, total = cell.info.run_id, 0
            for run in (r for r in self.runs if r.data.tags.get("mlflow.parentRunId") == parent):
                own = sum(run.data.metrics.get(f"{part}_seconds", 0) for part in ("fit", "tuning"))
                assert seconds(run) == pytest.approx(own, abs=0.001)
                total += own
            assert seconds(cell) == pytest.approx(total, abs=0.001) and total > 0


def scores_in(metrics):
    """Leave out the intervals and p-values, which `sync` computes again by today's test."""
    tested = {"difference_low", "difference_high", "p", "p_holm"}
    return {name: value for name, value in metrics.items() if name not in tested}


def label(run):
    """Such as "summary", "mlp" or "mlp / seed 0"."""
    if run.data.tags["kind"] == "trial":
        return f"{run.data.tags['model']} / seed {run.data.params['seed']}"
    return run.data.tags.get("model", "summary")


def seconds(run):
    return (run.info.end_time - run.info.start_time) / 1000
