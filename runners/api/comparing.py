"""``compare``: benchmark models on a user's table."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

import pandas as pd

from ...deploy.predictor import Predictor
from ...deploy.thresholds import Goal
from ...scorers import Scorer
from ..analysis.results import Results
from ..data.specs import Task
from ..records.specs import Protocol
from ..trials import devices
from ..trials.final import FinalFit
from . import keeping
from .contest import Contest, scorer_metric, settings_of, splits_of
from .entrants import Models, entrants_of, usual_entrants
from .new_entities import kept_models_time, with_both_answers
from .notebook import framed
from .running import Run
from .tables import FileOptions, SplitKind, TableRequest, read_options, split_spec
from .workspace import AnyPath, Workspace


def compare(
    frame: Any,
    target: str,
    *,
    models: Models | None = None,
    metric: str | Scorer | None = None,
    weight_column: str | None = None,
    task: Task | None = None,
    column_types: Mapping[str, str] | None = None,
    keep_case: bool = False,
    split: SplitKind | None = None,
    split_column: str | Sequence[str] | None = None,
    folds: int | None = None,
    repeats: int | None = None,
    seeds: int | Sequence[int] | None = None,
    test_size: float | None = None,
    margin: float = 0.02,
    protocol: Protocol | None = None,
    tune: int = 0,
    stop_on: str | None = None,
    time_limit: float | None = None,
    device: str = "cpu",
    workers: int | None = None,
    name: str | None = None,
    experiment_name: str | None = None,
    folder: AnyPath | None = None,
    config_dir: AnyPath | None = None,
    mlflow: bool = False,
    verbose: bool = True,
    **file_options: Unpack[FileOptions],
) -> "Comparison":
    """Cross-validate several models on a table, and report which of them do best.

    Every trial is stored, so the same call trains nothing the second time.

    Parameters
    ----------
    frame : DataFrame or path
        The table, with its target column. A file is read as `tabtranselu compare` reads it.
    target : str
        The name of the column to predict.
    models : list, optional
        Names of models, such as "catboost", and scikit-learn estimators. A pair such as
        ``("deep", forest)`` names an estimator. A pipeline is given the table's numbers and
        categories; any other estimator gets them scaled and one-hot encoded. By default:
        TabTranSELU and its fast rivals.
    metric : str or scorer, optional
        What to rank by: a metric's name, such as "roc_auc", or a scikit-learn scorer. The default
        is log loss, or RMSE for regression. Under "mae", "pinball_0.9" (at any level) or
        "poisson_deviance", the models that have such a loss also train on it.
    weight_column : str, optional
        The column that says how much each row counts, in training and in all scores.

    Reading the table
    -----------------
    task : "classification" or "regression", optional
        By default the target's values decide.
    column_types : dict, optional
        The types of any columns that should not be guessed, such as ``{"zip": "category"}``.
    keep_case : bool
        Whether "AA" and "aa" are different categories.
    file_options
        ``separator``, ``decimal``, ``missing`` and the other options of [reading](tables.md).

    Testing
    -------
    split : "random", "stratified", "group" or "time", optional
        How new rows will differ: not at all, by being of other groups, or by being later. By
        default the split is random; and if the rows are found to belong to entities, such as
        patients, the models are compared a second time, on new entities.
    split_column : str or list, optional
        The column of groups or of times. Several columns can make the groups together.
    folds, repeats : int, optional
        Of the cross-validation. By default 5 folds, and on a small table two or three repeats.
        From 2,500 rows, bags are tested on three of the five folds, unless either is given.
    seeds : int or list, optional
        In place of folds: so many random hold-outs, or one for each of these seeds.
    test_size : float, optional
        The share of the rows in a hold-out, 0.2 by default.
    margin : float
        A model within this share of the best one's error is called as good.

    Training
    --------
    protocol : "default", "bagged" or "tuned", optional
        One fit; a bag of eight fits that each stop early; or the best of many such bags. Without
        it every model is bagged. Naming "bagged" or "tuned" also adds the models' blend.
    tune : int
        The number of settings to try for each model.
    stop_on : str, optional
        The metric for early stopping and tuning. By default it is ``metric``, if that is a name.
    time_limit : float, optional
        Seconds of the processor for each trial.
    device : str
        For the networks: "cpu", "cuda" or "cuda:N".
    workers : int, optional
        How many trials run at once. The default is one for each core.

    Output
    ------
    name : str, optional
        The table's name in the report. By default it is the file's name, or "table".
    experiment_name : str, optional
        The name of the report's folder. By default it is `compare-<name>`, numbered if another
        table, or another kind of split of this one, has that name.
    folder : path, optional
        Where trials and reports are kept, `results/` by default.
    config_dir : path, optional
        A folder with YAML files for your own models, under `model/`.
    mlflow : bool
        Whether to log the results to MLflow.
    verbose : bool
        Whether to print how the table was read, and the progress.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> table = load_breast_cancer(as_frame=True).frame
    >>> models = ["linear", DecisionTreeClassifier(max_depth=2)]
    >>> comparison = compare(table, "target", models=models, repeats=1, verbose=False)
    >>> list(comparison.scores.index)
    ['linear', 'DecisionTreeClassifier']
    """
    workspace = Workspace.at(folder, config_dir=config_dir, verbose=verbose)
    request = TableRequest.of(
        frame,
        target,
        name=name,
        task=task,
        weight_column=weight_column,
        options=read_options(file_options, column_types=column_types, keep_case=keep_case),
        split=split_spec(split, split_column, test_size=test_size),
    )
    if tune and protocol is None:
        protocol = "tuned"
    training_protocol = protocol or "bagged"
    settings = settings_of(
        splits_of(
            request.split, folds=folds, repeats=repeats, seeds=seeds, protocol=training_protocol
        ),
        name=experiment_name or _default_name(request.spec.name, protocol=protocol, tune=tune),
        metric=metric,
        margin=margin,
        protocol=training_protocol,
        blend=protocol in ("bagged", "tuned"),
        tune=tune,
        stop_on=stop_on,
        time_limit=time_limit,
        device=device,
        workers=workers,
        mlflow=mlflow,
    )
    if models is None:
        entrants = usual_entrants(workspace, tunable_only=tune > 0 and protocol == "default")
    else:
        entrants = entrants_of(models, workspace)

    table = request.read()
    workspace.show_notes(table.dataset.notes)
    contest = Contest(
        request=request,
        table=table,
        entrants=entrants,
        settings=settings,
        scorer=scorer_metric(metric, table),
        has_default_name=not experiment_name,
        marks_protocol=protocol is not None,
    )
    return Comparison(contest, contest.run(workspace))


def _default_name(table_name: str, *, protocol: str | None, tune: int) -> str:
    if protocol in (None, "default"):
        return f"compare-{table_name}"
    if tune:
        protocol = "tuned"
    return f"compare-{table_name}-{protocol}"


class Comparison:
    """The result of ``compare``. It prints as a summary, and a notebook shows its whole report.

    Attributes
    ----------
    scores : DataFrame
        A row for each model, best first: its mean of each metric, its seconds and its standing.
        If entities were found, these are for new ones, and the columns that start with
        ``known_`` are for those that the models were trained on.
    entity_columns : tuple of str
        The columns in which entities were found, if any.
    answer : str
        The report's opening sentences: which model is best, and whether TabTranSELU helps.
    folder : Path
        The folder of the report, which holds `report.html`.
    complete : bool
        Whether every trial finished. The report says why any did not.
    dashboard : str or None
        The address of the results in MLflow's dashboard, if they were logged.
    """

    def __init__(self, contest: Contest, run: Run) -> None:
        self.scores = _scores(run.results)
        self.entity_columns: tuple[str, ...] = ()
        if contest.table.entities:
            self.entity_columns = contest.table.entities.summary.columns
        self.answer = run.report.answer
        self.folder = run.report.folder
        self.complete = run.results.complete
        self.dashboard = None
        if run.link is not None:
            self.dashboard = run.link.url
        self._table = contest.table
        self._settings = contest.settings
        self._run = run

    def fit(
        self,
        model: str = "best",
        *,
        models: str | Sequence[str] | None = None,
        threshold: str | float | None = None,
        positive: Any = None,
        time_limit: float | None = None,
        random_state: int = 0,
    ) -> Predictor:
        """Train one of the compared models, or their blend, on all of the rows.

        Parameters
        ----------
        model : str
            "best", "blend", or a model's name as ``scores`` has it. If entities were found,
            "best" and "blend" are chosen for the known ones.
        models : list of str, optional
            The names that "best" and "blend" choose from. By default they pass over any model
            that would store training rows, such as nearest neighbours.
        threshold, positive, time_limit, random_state
            As for ``tabtranselu.fit``.

        Examples
        --------
        >>> from sklearn.datasets import load_breast_cancer
        >>> table = load_breast_cancer(as_frame=True).frame
        >>> comparison = compare(table, "target", models=["linear"], repeats=1, verbose=False)
        >>> comparison.fit("best", threshold="recall=0.95").name
        'linear'
        """
        goal = None
        if threshold is not None:
            goal = Goal.parse(threshold)
        final = FinalFit(
            table=self._table,
            split=self._settings.split,
            seed=random_state,
            device=devices.resolved(self._settings.device),
            goal=goal,
            positive_class=positive,
            time_limit=kept_models_time(time_limit, self._table),
        )
        if isinstance(models, str):
            models = models.split(",")
        results = self._run.results.of_first_dataset()
        kept = keeping.from_results(final, results, model, among=models or ())
        return with_both_answers(kept, final).predictor

    def __repr__(self) -> str:
        return self._run.text

    def _repr_html_(self) -> str:
        return framed(self._run.report.html)


def _scores(results: Results) -> pd.DataFrame:
    tables = [_mean_scores(results, dataset) for dataset in results.by_dataset]
    if results.experiment.entities is None:
        return tables[0]
    known, new = tables
    return pd.concat([new.reindex(columns=known.columns), known.add_prefix("known_")], axis=1)


def _mean_scores(results: Results, dataset: str) -> pd.DataFrame:
    rows = {}
    for result in results.ranked(dataset):
        by_trial = pd.DataFrame(record.metrics for record in result.records)
        row = by_trial.mean().to_dict()
        row["seconds"] = result.total_seconds
        row["standing"] = results.standings[result].mark
        rows[result.cell.model] = row
    return pd.DataFrame.from_dict(rows, orient="index")
