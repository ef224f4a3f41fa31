"""Log a fitted model to MLflow, so that ``mlflow models serve`` answers raw rows."""

import io
import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock

from ...deploy.predictor import Predictor
from ...deploy.saving import Model
from ...errors import InputError
from ...table.cells import Cells
from ...table.kinds import Number
from ...table.reading import Reading
from ..files.formats import TableFile
from ..files.options import ReadOptions
from . import connection

_SERVER = "mlflow.pyfunc.scoring_server"


class _Served:
    def __init__(self, path: str) -> None:
        self.predictor = Predictor.load(path)

    def predict(self, rows: Any, params: Any = None) -> pd.DataFrame:
        """A client sees no Python warning, so doubts are also a column, where there are any."""
        from mlflow.exceptions import MlflowException

        try:
            asked = {name: value for name, value in (params or {}).items() if value}
            result = self.predictor.predict(rows, reading := Reading(), **asked)
        except InputError as error:  # as any other kind, a client would get a traceback
            raise MlflowException.invalid_parameter_value(str(error)) from None
        reading.warn()
        if reading.kept_rows is not None:  # JSON has null for an empty answer, and no NaN
            result = result.astype(object).where(result.notna(), None)
        messages = reading.warnings()
        return result.assign(warning=" ".join(messages)) if messages else result


def _csv_request(csv_input: Any, schema: Any = None) -> pd.DataFrame:
    """Read a CSV request as `predict` reads a file."""
    from mlflow.exceptions import MlflowException
    from mlflow.types import DataType

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "request.csv"
        is_stream = isinstance(csv_input, io.TextIOBase)
        path.write_bytes(csv_input.read().encode() if is_stream else Path(csv_input).read_bytes())
        try:
            names = schema.input_names() if schema else ()
            file = TableFile(path, ReadOptions(header=True), names, finds_asides=False)
            rows = pd.concat(file.chunks())
            # A reply has no place for the reader's doubts, and must line up with the request.
            for note in file.notes:
                if not (note.endswith("as empty.") or " as a title: " in note):
                    raise InputError(f"{note} Send only a header and data rows, or send JSON.")
            # The signature of a model logged by 0.2 insists on numbers or on text.
            for column in schema.inputs if schema else ():
                if column.name in rows and column.type == DataType.double:
                    cells = Cells(rows[column.name], Reading())
                    rows[column.name] = Number().read(cells)[""]
        except InputError as error:
            raise MlflowException.invalid_parameter_value(str(error)) from None
    rows = rows.reset_index(drop=True)
    return rows.astype(dict.fromkeys(rows.select_dtypes("string"), object))


def _load_pyfunc(path: str) -> _Served:
    """MLflow's entry point. Logged models name this module, so it must not move."""
    # MLflow's server parses CSV with pandas' defaults before a model sees it: NA would be a gap,
    # and 007 a 7. It has no hook for this, so a process that serves gets our reader in its place.
    if _SERVER in sys.modules:
        sys.modules[_SERVER].parse_csv_input = _csv_request  # type: ignore[attr-defined]
    return _Served(path)


def log_model(
    model: Model | Predictor,
    folder: Path,
    name: str = "model",
    *,
    y: Any = None,
    out_of_fold: Any = None,
    weights: Any = None,
    seconds: float = 0.0,
    params: dict[str, Any] | None = None,
) -> str:
    """Log to the experiment ``models`` of the output folder's store; return the model's URI.

    Given ``y``, the targets of ``out_of_fold`` or ``oof_predictions_``, the run has scores.
    ``weights``, one for each of those rows, say how much each counts in them.
    ``seconds`` of training become its duration, and ``params`` join the model's own.
    """
    from . import (  # a process that only serves needs none of them
        fitted,
        requirements,
        view,
        writing,
    )

    predictor = Predictor.of(model)
    run = fitted.model_run(
        predictor,
        name,
        y=y,
        out_of_fold=out_of_fold,
        weights=weights,
        seconds=seconds,
        params=params,
    )
    connection.configure()
    import mlflow.pyfunc
    from mlflow.models import ModelSignature, infer_signature
    from mlflow.types.schema import AnyType, ColSpec, Schema

    # Of any type, since the gate decides what a value means; optional, so that it may be null.
    # MLflow drops other columns, and one that the model leaves out may have a total's label.
    inputs = [ColSpec(AnyType(), column, required=False) for column in predictor.schema.columns]
    inferred = infer_signature(None, predictor.blank(), {"interval": 0.0, "reasons": 0})
    outputs, asked = inferred.outputs, inferred.params
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        predictor.save(file := Path(scratch) / "model.tts")
        mlflow.pyfunc.save_model(
            packed := Path(scratch) / "packed",
            loader_module=__name__,
            data_path=str(file),
            signature=ModelSignature(Schema(list(inputs)), outputs, asked),
            **requirements.of(predictor, Path(scratch)),
        )
        try:
            with FileLock(folder / ".mlflow.lock"):
                client = connection.connect(folder)
                experiment = connection.experiment_id(client, folder, view.MODELS)
                client.set_experiment_tag(experiment, view.tag(view.MODELS), view.of_models())
                made = writing.create(client, experiment, run)
                client.log_artifacts(made.info.run_id, packed, "model")
                writing.update(client, made, run)
        except Exception as error:  # MLflow wraps some faults and lets others through
            reason = connection.without_credentials(str(error))[:200]
            raise InputError(f"The model was not logged to MLflow ({reason}). Is it up?") from None
    place = f"runs:/{made.info.run_id}" if connection.server_uri() else made.info.artifact_uri
    return f"{place}/model"
