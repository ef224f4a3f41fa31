"""``fit``: train one model, or a blend, on all of a user's table."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

from ... import output
from ...deploy.archive import SAVED_MODEL
from ...deploy.predictor import Predictor
from ...deploy.thresholds import Goal
from ...quoting import shell_word
from ...scorers import Scorer
from ..data.specs import Task
from ..records.specs import Protocol
from ..trials import devices
from ..trials.final import FinalFit
from . import fit_summary
from .entrants import Model, Models
from .fit_requests import FitOptions, RecipeRequest, checked_request
from .keeping import Kept
from .new_entities import kept_models_time, with_both_answers
from .tables import FileOptions, SplitKind, TableRequest, is_path, read_options, split_spec
from .workspace import AnyPath, Workspace


def fit(
    frame: Any,
    target: str,
    *,
    model: Model | None = None,
    models: Models | None = None,
    metric: str | Scorer | None = None,
    weight_column: str | None = None,
    threshold: str | float | None = None,
    positive: Any = None,
    task: Task | None = None,
    column_types: Mapping[str, str] | None = None,
    keep_case: bool = False,
    split: SplitKind | None = None,
    split_column: str | Sequence[str] | None = None,
    recipe: str | None = None,
    params: Mapping[str, Any] | None = None,
    test_size: float | None = None,
    protocol: Protocol | None = None,
    tune: int = 0,
    time_limit: float | None = None,
    device: str = "cpu",
    random_state: int = 0,
    out: AnyPath | None = None,
    name: str | None = None,
    folder: AnyPath | None = None,
    config_dir: AnyPath | None = None,
    mlflow: bool = False,
    verbose: bool = True,
    **file_options: Unpack[FileOptions],
) -> Predictor:
    """Train a model on all of a table's rows, and return it ready to predict new ones.

    Parameters
    ----------
    frame : DataFrame or path
        The table, with its target column. A file is read as `tabtranselu fit` reads it.
    target : str
        The name of the column to predict.
    model : str or estimator, optional
        A model's name, such as "catboost"; a scikit-learn estimator; or "best" or "blend", to
        choose by a comparison. A finished comparison of these rows is used if there is one.
        By default, TabTranSELU is trained.
    models : list, optional
        The models that "best" and "blend" choose from, as ``compare`` takes them.
    metric : str or scorer, optional
        What to choose, tune and stop by. A scikit-learn scorer can only choose the "best".
    weight_column : str, optional
        The column that says how much each row counts, in training and in all scores.
    threshold : str or float, optional
        Where to divide two classes: a probability, or a goal such as "f1" or "recall=0.8".
    positive : optional
        Of two classes, the one that is looked for. By default it is the rarer.

    Reading the table
    -----------------
    task, column_types, keep_case, file_options
        As for ``compare``.
    split, split_column
        As for ``compare``. Early stopping and calibration then hold out whole groups, or the
        latest rows. If no split is given and the rows belong to entities, the model is also tested
        on new ones, and its expected scores, intervals and threshold are for those.

    Training
    --------
    recipe : str, optional
        Without ``model``: "quartet" (the default), "compact", "memory", "plus" or "paper".
    params : dict, optional
        Parameters of the estimator, such as ``{"members": 4}``.
    test_size : float, optional
        Without ``model``: the share of the rows that each member holds out.
    protocol : "default", "bagged" or "tuned", optional
        With ``model``: one fit, a bag of eight, or the best of many bags. By default it is that
        of the finished comparison, or else "bagged".
    tune : int
        The number of settings to try.
    time_limit : float, optional
        Seconds for all of the training.
    device : str
        For the networks: "cpu", "cuda" or "cuda:N".
    random_state : int
        The seed.

    Output
    ------
    out : path, optional
        A `.tts` file to save the predictor in. The path is checked before any training.
    mlflow : bool
        Whether to log the predictor to MLflow, ready to be served.
    name, folder, config_dir, verbose
        As for ``compare``.

    Returns
    -------
    Predictor

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> table = load_breast_cancer(as_frame=True).frame
    >>> predictor = fit(table, "target", model="linear", verbose=False)
    >>> list(predictor.predict(table).columns)
    ['prediction', 'probability_0', 'probability_1']
    """
    workspace = Workspace.at(folder, config_dir=config_dir, verbose=verbose)
    table_request = TableRequest.of(
        frame,
        target,
        name=name,
        task=task,
        weight_column=weight_column,
        options=read_options(file_options, column_types=column_types, keep_case=keep_case),
        split=split_spec(split, split_column, test_size=test_size),
    )
    if out is not None:
        inputs = []
        if is_path(frame):
            inputs.append(frame)
        output.File(Path(out), SAVED_MODEL, inputs=inputs).check()
    goal = None
    if threshold is not None:
        goal = Goal.parse(threshold)
    options = FitOptions(
        model=model,
        models=models,
        metric=metric,
        recipe=recipe,
        params=dict(params or {}),
        test_size=test_size,
        protocol=protocol,
        tune=tune,
        time_limit=time_limit,
        device=device,
    )
    request = checked_request(options, table_request, workspace)

    table = table_request.read()
    workspace.show_notes(table.dataset.notes)
    final = FinalFit(
        table=table,
        split=table_request.split,
        seed=random_state,
        device=devices.resolved(device),
        goal=goal,
        positive_class=positive,
        will_be_saved=out is not None or mlflow,
        time_limit=kept_models_time(time_limit, table),
        say=workspace.say,
    )
    start = time.perf_counter()
    kept = with_both_answers(request.train(final), final)
    seconds = time.perf_counter() - start

    if out is not None:
        kept.predictor.save(out)
    workspace.say(*fit_summary.lines(kept, final.rows, saved_as=out))
    if mlflow:
        run_name = table_request.spec.name
        if out is not None:
            run_name = Path(out).name
        params = _source_params(table_request, final)
        if isinstance(request, RecipeRequest):
            params["recipe"] = request.recipe
        else:
            params["model"] = kept.predictor.name
        _log(kept, final, workspace, name=run_name, seconds=seconds, params=params)
    return kept.predictor


def _source_params(request: TableRequest, final: FinalFit) -> dict[str, Any]:
    """What MLflow shows of the table that a model was trained on."""
    dataset = final.table.dataset
    return {
        "file": Path(str(request.spec.path)).name,
        "target": dataset.target,
        "rows": len(dataset.y),
        "dataset_fingerprint": dataset.summary.fingerprint,
        "split.kind": final.split.kind,
        "split.column": final.split.column,
    }


def _log(kept: Kept, final: FinalFit, workspace: Workspace, **details: Any) -> None:
    """Log the predictor to MLflow, and say where to see it and how to serve it."""
    from ..tracking import dashboard, fitted, serving  # MLflow is slow to import

    folder = workspace.store.folder
    run = fitted.model_run(kept.predictor, rows=final.rows, out_of_fold=kept.out_of_fold, **details)
    logged = serving.log_run(kept.predictor, run, folder)
    workspace.say(str(dashboard.printed_link(folder, logged.link)))
    if dashboard.team_address() is None:
        workspace.say(
            "The dashboard and the model's server both take port 5000. To run both, add "
            "--port 5001 to one of them."
        )
    workspace.say(
        f"To serve it: mlflow models serve --env-manager local -m {shell_word(logged.uri)}"
    )
