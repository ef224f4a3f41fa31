"""Log a fitted model to MLflow, so that ``mlflow models serve`` answers raw rows.

Logged models name this module as their loader, so it must not move.
"""

import io
import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...deploy.predictor import Predictor
from ...deploy.saving import Model
from ...errors import InputError
from ...rows import Rows
from ...table.reading import Reading
from ..files.formats import TableFile
from ..files.headers import NoDataNote
from ..files.options import ReadOptions
from ..records import migrations
from . import connection, fitted, requirements
from .experiment import MlflowExperiment
from .writing import Run

_SCORING_SERVER = "mlflow.pyfunc.scoring_server"
# What a request may ask for beside the predictions. MLflow needs defaults, so 0 stands for "no".
_REQUEST_PARAMS = {"interval": 0.0, "reasons": 0}


def log_model(
    model: Model | Predictor,
    folder: str | Path,
    name: str = "model",
    *,
    y: Any = None,
    rows: Rows | None = None,
    out_of_fold: np.ndarray | None = None,
    seconds: float = 0.0,
    params: dict[str, Any] | None = None,
) -> str:
    """Log a fitted model to the MLflow experiment ``models``, ready to be served.

    Parameters
    ----------
    model : estimator or Predictor
        The fitted model.
    folder : str or Path
        The output folder, which holds the MLflow store unless ``MLFLOW_TRACKING_URI`` is set.
    name : str
        The run's name.
    y : array of shape (rows,), optional
        The training targets. If they are given, the run has out-of-fold scores.
    rows : Rows, optional
        The training rows, in place of ``y``. The scores then follow their weights.
    out_of_fold : array, optional
        The out-of-fold predictions of those rows. The default is the model's ``oof_predictions_``.
    seconds : float
        The training time, which MLflow shows as the run's duration.
    params : dict, optional
        Parameters to log beside the model's own.

    Returns
    -------
    str
        The model's URI, for ``mlflow models serve -m`` or ``mlflow.pyfunc.load_model``.

    Examples
    --------
    >>> model = TabTranSELUClassifier().fit(X, y)
    >>> uri = log_model(model, "results", y=y)
    >>> answers = mlflow.pyfunc.load_model(uri).predict(X)
    """
    predictor = Predictor.of(model)
    if y is not None:
        if rows is not None:
            raise InputError("Give log_model either y or rows, and not both.")
        rows = fitted.rows_of_labels(predictor, y)
    run = fitted.model_run(
        predictor, name, rows=rows, out_of_fold=out_of_fold, seconds=seconds, params=params
    )
    return log_run(predictor, run, folder).uri


class LoggedModel(NamedTuple):
    uri: str  # for `mlflow models serve`
    link: str  # to its page, from the dashboard's root


def log_run(predictor: Predictor, run: Run, folder: str | Path) -> LoggedModel:
    """Log the run that ``fitted.model_run`` has made, with the predictor as its artifact."""
    connection.configure()
    folder = Path(folder).resolve()  # MLflow takes the place of its artifacts as a URI
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        model_folder = _pack(predictor, Path(scratch))
        try:
            return _upload(run, model_folder, folder)
        except Exception as error:  # MLflow wraps some faults and lets others through
            reason = connection.short_reason(error)
            raise InputError(
                f"The model was not logged to MLflow ({reason}). If MLflow is on a server, check "
                "that the server is running."
            ) from None


def _pack(predictor: Predictor, scratch: Path) -> Path:
    """Write the predictor in MLflow's format, with all that it needs, and return its folder."""
    import mlflow.pyfunc

    model_file = scratch / "model.tts"
    model_folder = scratch / "packed"
    predictor.save(model_file)
    mlflow.pyfunc.save_model(
        model_folder,
        loader_module=__name__,
        data_path=str(model_file),
        signature=_signature(predictor),
        code_paths=[str(requirements.copy_package(scratch / "code"))],
        pip_requirements=requirements.pinned(predictor),
    )
    return model_folder


def _signature(predictor: Predictor) -> Any:
    """Return a signature that passes the table's columns on to the predictor as they were sent.

    A column has any type, since the predictor's schema decides what a value means, and is
    optional, so that it may be null. MLflow drops the columns that are not listed, so those that
    the model does not use are listed too: one of them may have the label of a total row.
    """
    from mlflow.models import ModelSignature, infer_signature
    from mlflow.types.schema import AnyType, ColSpec, Schema

    inputs = Schema([ColSpec(AnyType(), name, required=False) for name in predictor.schema.columns])
    inferred = infer_signature(model_output=predictor.blank(), params=_REQUEST_PARAMS)
    return ModelSignature(inputs=inputs, outputs=inferred.outputs, params=inferred.params)


def _upload(run: Run, model_folder: Path, output_folder: Path) -> LoggedModel:
    """Create the run, with the packed model and its page as artifacts."""
    from . import pages, view  # they import the analysis, whose libraries a served model lacks

    with connection.lock(output_folder):
        client = connection.connect(output_folder)
        experiment = MlflowExperiment(client, output_folder, view.MODELS)
        experiment.set_tags({view.tag(view.MODELS): view.of_models()})
        description = view.description(view.link(experiment.id, view.MODELS), [])
        experiment.set_tags(view.description_tags(experiment.tags(), description))
        logged = experiment.create_run(run)
        run_id = logged.info.run_id
        client.log_artifacts(run_id, model_folder, "model")
        experiment.write_page(logged, view.MODEL_PAGE, pages.model_page(run))
        experiment.update_run(logged, run)

    link = view.artifact_link(experiment.id, run_id, view.MODEL_PAGE)
    if connection.server_uri():
        return LoggedModel(f"runs:/{run_id}/model", link)
    return LoggedModel(f"{logged.info.artifact_uri}/model", link)


class _ServedModel:
    """A saved predictor, behind the interface that MLflow calls."""

    def __init__(self, path: str) -> None:
        self.predictor = Predictor.load(path)

    def predict(self, rows: Any, params: dict[str, Any] | None = None) -> pd.DataFrame:
        options = {name: value for name, value in (params or {}).items() if value}
        reading = Reading()
        try:
            answers = self.predictor.predict(rows, reading=reading, **options)
        except InputError as error:
            raise _bad_request(error) from None
        reading.warn()

        has_unanswered_rows = reading.kept_rows is not None
        if has_unanswered_rows:  # JSON has no NaN, so their answers become null
            answers = answers.astype(object).where(answers.notna(), None)
        messages = reading.warnings()
        if messages:  # a client cannot see Python's warnings
            answers = answers.assign(warning=" ".join(messages))
        return answers


def _load_pyfunc(path: str) -> _ServedModel:
    """Load a logged model. MLflow calls this function by its name."""
    # MLflow's server parses CSV with pandas' defaults, which would read NA as missing and 007 as 7.
    # It has no hook for another parser, so ours takes the place of its own.
    server: Any = sys.modules.get(_SCORING_SERVER)
    if server is not None:
        server.parse_csv_input = _parse_csv_request
    return _ServedModel(path)


def _parse_csv_request(csv_input: Any, schema: Any = None) -> pd.DataFrame:
    """Read a CSV request, from a stream or a path, as ``predict`` reads a file."""
    if isinstance(csv_input, io.TextIOBase):
        content = csv_input.read().encode()
    else:
        content = Path(csv_input).read_bytes()
    try:
        if schema:
            rows = _read_csv(content, known_columns=schema.input_names())
            rows = migrations.mlflow_request(rows, schema)
        else:
            rows = _read_csv(content, known_columns=[])
    except InputError as error:
        raise _bad_request(error) from None
    text_columns = rows.select_dtypes("string").columns
    return rows.astype(dict.fromkeys(text_columns, object))


def _read_csv(content: bytes, *, known_columns: list[str]) -> pd.DataFrame:
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "request.csv"
        path.write_bytes(content)
        file = TableFile(path, ReadOptions(header=True), known_columns, finds_asides=False)
        rows = pd.concat(file.chunks())
    # A reply has no place for the reader's notes, and its rows must line up with those sent.
    for note in file.notes:
        if not isinstance(note, NoDataNote):
            raise InputError(f"{note} Send only a header and data rows, or send JSON.")
    return rows.reset_index(drop=True)


def _bad_request(error: InputError) -> Exception:
    """Return the error as MLflow's status 400. For any other kind, a client gets a traceback."""
    from mlflow.exceptions import MlflowException

    return MlflowException.invalid_parameter_value(str(error))
