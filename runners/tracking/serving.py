"""Log a fitted model to MLflow, so that ``mlflow models serve`` answers raw rows."""

import tempfile
import warnings
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock

from ... import __version__
from ...deploy.saving import Model, load_model, save_model
from ...errors import InputError
from ..data.own import convert_like
from ..files.options import ReadOptions
from ..files.predictions import known_categories, predictions, reading_of
from . import connection


class _Served:
    def __init__(self, path: str) -> None:
        self.model = load_model(path)

    def predict(self, rows: pd.DataFrame, params: Any = None) -> pd.DataFrame:
        known = known_categories(self.model)
        X, _ = convert_like(rows.rename_axis("row"), reading_of(self.model), known, ReadOptions())
        return predictions(self.model, X)


def _load_pyfunc(path: str) -> _Served:
    """MLflow's entry point. Logged models name this module, so it must not move."""
    return _Served(path)


def log_model(model: Model, folder: Path, name: str = "model") -> str:
    """Log to the experiment ``models`` of the output folder's store; return the model's URI."""
    connection.configure()
    import mlflow.pyfunc
    from mlflow.models import ModelSignature, infer_signature
    from mlflow.types import ColSpec, Schema

    kinds = reading_of(model).kinds
    # Optional, because MLflow rejects a missing value in a required column.
    inputs = [
        ColSpec("double" if kind == "number" else "string", column, required=False)
        for column, kind in kinds.items()
    ]
    blank = pd.DataFrame({column: [None] for column in kinds})
    outputs = infer_signature(model_output=predictions(model, blank)).outputs
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        save_model(model, file := Path(scratch) / "model.tts")
        mlflow.pyfunc.save_model(
            packed := Path(scratch) / "packed",
            loader_module=__name__,
            data_path=str(file),
            signature=ModelSignature(Schema(list(inputs)), outputs),
            pip_requirements=[f"tabtranselu=={__version__}"],
        )
        try:
            with FileLock(folder / ".mlflow.lock"):
                client = connection.connect(folder)
                experiment = connection.experiment_id(client, folder, "models")
                run = client.create_run(experiment, run_name=name).info
                client.log_artifacts(run.run_id, packed, "model")
                client.set_terminated(run.run_id)
        except Exception as error:  # MLflow wraps some faults and lets others through
            reason = connection.without_credentials(str(error))[:200]
            raise InputError(f"The model was not logged to MLflow ({reason}). Is it up?") from None
    return f"runs:/{run.run_id}/model" if connection.server_uri() else f"{run.artifact_uri}/model"
