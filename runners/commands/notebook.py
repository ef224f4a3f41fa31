"""``compare`` and ``evaluate`` for dataframes, with results that display in a notebook."""

import html
from argparse import Namespace
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from ...deploy.predictor import Predictor
from ...deploy.thresholds import Goal
from ...errors import InputError
from ...table.frames import has_names
from ...table.reading import Reading
from .. import environment
from ..analysis import evaluation
from ..analysis.results import Results
from ..data.loading import splittable
from ..data.own import FRAME, OwnTable, frame_rows, own_frame
from ..data.specs import DatasetSpec
from ..records.store import Store
from ..reporting import evaluation as reporting
from ..spec import parse
from ..trials import devices
from ..trials.final import Final
from ..trials.planning import Tables
from . import keeping, pipeline
from .compare import config_folder, requests, with_own_name


def _framed(page: str) -> str:
    """A whole page, kept apart from the notebook's own styles."""
    return (
        f'<iframe srcdoc="{html.escape(page)}" style="width:100%;height:42rem;border:0"></iframe>'
    )


class Comparison:
    """What ``compare`` found. ``scores`` has each model's means, best first."""

    def __init__(self, table: OwnTable, results: Results, text: str, device: str) -> None:
        self._table, self._results, self._text, self._device = table, results, text, device
        self.folder = results.store.folder / results.experiment.name
        self._page = (self.folder / "report.html").read_text(encoding="utf-8")
        self.answer = " ".join(
            (self.folder / "answer.txt").read_text(encoding="utf-8").splitlines()
        )
        rows = {
            result.cell.model: pd.DataFrame(record.metrics for record in result.records)
            .mean()
            .to_dict()
            | {"seconds": result.total_seconds, "standing": results.standings[result].mark}
            for result in results.ranked(*results.by_dataset)
        }
        self.scores = pd.DataFrame.from_dict(rows, orient="index")

    def fit(
        self,
        model: str = "best",
        *,
        models: Sequence[str] | None = None,
        threshold: str | float | None = None,
        positive: Any = None,
        time_limit: float | None = None,
        random_state: int = 0,
    ) -> Predictor:
        """Train "best", "blend" or a model by its name on all of the rows.

        ``models`` are those that "best" and "blend" choose from. Without it, they pass over any
        model that would store training rows, such as nearest neighbours.
        ``threshold`` takes what `fit --threshold` takes, such as "f1" or "precision=0.9".
        """
        goal = None if threshold is None else Goal.parse(threshold)
        split, device = self._results.cells[0].cell.split, devices.resolved(self._device)
        final = Final(self._table, split, random_state, device, goal, positive)
        named = models.split(",") if isinstance(models, str) else models or ()
        return keeping.from_results(final, self._results, model, time_limit, named).predictor

    def __repr__(self) -> str:
        return self._text

    def _repr_html_(self) -> str:
        return _framed(self._page)


def compare(
    frame: Any,
    target: str,
    *,
    models: Sequence[str] | None = None,
    protocol: str = "default",
    metric: str = "log_loss",
    task: str | None = None,
    column_types: Mapping[str, str] | None = None,
    keep_case: bool = False,
    split: str = "random",
    split_column: str | None = None,
    folds: int | None = None,
    repeats: int | None = None,
    time_limit: float | None = None,
    tune: int = 0,
    stop_on: str | None = None,
    margin: float = 0.02,
    device: str = "cpu",
    workers: int | None = None,
    name: str = "table",
    folder: str | PathLike[str] | None = None,
    config_dir: str | PathLike[str] | None = None,
    mlflow: bool = False,
) -> Comparison:
    """Benchmark the models on a dataframe. Each argument is a flag of `tabtranselu compare`.

    Trials are kept in ``folder`` (by default `results/`), so asking again trains nothing.
    The report goes to `compare-<name>` there; for other rows, to `compare-<name>-2` and so on.
    """
    args = Namespace(**locals(), seeds=None, test_size=None, no_mlflow=not mlflow)
    args.name, args.models = None, models if isinstance(models, str | None) else ",".join(models)
    if not (has_names(frame) and isinstance(target, str | int)):
        raise InputError("Give a dataframe that holds the target, and that column's name.")
    read = {"types": {str(k): v for k, v in (column_types or {}).items()}, "keep_case": keep_case}
    values = {"name": name, "path": FRAME, "target": str(target), "task": task, "read": read}
    asked = requests(args, spec := parse(DatasetSpec, values, ""), [])
    table = own_frame(frame, spec, rule := asked[0].settings.split)
    tables = Tables({name: splittable(table.dataset, rule)})
    print(*table.dataset.notes, sep="\n", end="\n\n")
    place = Path(folder).resolve() if folder else environment.results_folder()
    asked = with_own_name(asked, table.dataset, Store(place))
    results, text = pipeline.run(asked, tables, "", config_folder(args), folder=place, shown=False)
    return Comparison(table, results, text, device)


class Evaluation:
    """What ``evaluate`` found: the frames ``scores``, ``by`` and ``drift``."""

    def __init__(self, found: evaluation.Evaluation) -> None:
        self._found, self.scores, self.by, self.drift = found, found.scores, found.by, found.drift

    def __repr__(self) -> str:
        return reporting.terminal_text(self._found)

    def _repr_html_(self) -> str:
        return _framed(reporting.html(self._found, "Evaluation"))


def evaluate(
    model: Any,
    frame: Any,
    target: str | None = None,
    *,
    by: str | None = None,
    metric: str | None = None,
) -> Evaluation:
    """Score a predictor, or a fitted TabTranSELU estimator, on new rows that hold the target."""
    reading = Reading()
    predictor = Predictor.of(model)
    rows = frame_rows(frame, reading, predictor.schema.categories)
    found = evaluation.evaluate(predictor, rows, reading, target=target, by=by, metric=metric)
    reading.warn()
    return Evaluation(found)
