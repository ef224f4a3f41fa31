"""Records on disk. Each is a folder that appears whole, so output folders merge by copying."""

import fcntl
import hashlib
import io
import json
import os
import shutil
import sys
import uuid
import zipfile
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, ValidationError

from ... import atomic, output
from ...errors import InputError
from ...metrics import score_all
from ..files import outputs
from ..spec import STORED
from .keys import scoring_key
from .specs import FORMAT_VERSION, Cell, Experiment

KEYED = False  # see code.py
RESERVED = ("trials", "failures", "damaged", "studies", "mlartifacts", "hydra", "reference")


class Record(BaseModel, frozen=True):
    """A finished trial. Its per-row predictions lie beside it, in ``arrays.npz``."""

    format_version: int = FORMAT_VERSION
    key: str
    seed: int
    experiment: str  # the one that first asked for it
    cell: Cell
    metrics: dict[str, float]
    scoring: str = ""  # the key of the code that gave the metrics
    times: dict[str, float]
    train_rows: int
    test_rows: int
    timed_out: bool = False  # it kept its best so far, when its time was up
    params: dict[str, Any] = {}
    history: list[dict[str, float]] = []
    diagnostics: dict[str, float] = {}
    tuning: dict[str, Any] | None = None
    warnings: list[str] = []
    runtime: dict[str, str] = {}
    finished_at: float
    arrays_sha256: str = ""
    arrays_bytes: int = 0


def scores_of(arrays: dict[str, np.ndarray]) -> dict[str, float]:
    """Every metric on a trial's test rows, from its arrays."""
    return score_all(arrays["y_true"], arrays["predictions"], weights=arrays.get("test_weights"))


class _DamagedError(Exception):
    pass


def _require_readable(version: object, path: Path) -> None:
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}; this release reads up to {FORMAT_VERSION}. "
            "Upgrade tabtranselu."
        )


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def all_keys(self) -> list[str]:
        trials = self.folder / "trials"
        return sorted(p.name for p in trials.glob("*") if not p.name.startswith("."))

    def _load(self, key: str, thorough: bool) -> Record | None:
        """None if it is absent; ``_DamagedError`` if it is there but not whole."""
        folder = self.folder / "trials" / key
        if not folder.exists():
            return None
        try:
            values = json.loads((folder / "record.json").read_bytes())
            _require_readable(dict(values).get("format_version"), folder)
            record, arrays = Record.model_validate(values, context=STORED), folder / "arrays.npz"
            whole = record.key == key and arrays.stat().st_size == record.arrays_bytes
            if whole and thorough:
                whole = hashlib.sha256(arrays.read_bytes()).hexdigest() == record.arrays_sha256
            if whole:
                return record
        except InputError:
            raise
        except (FileNotFoundError, ValueError, TypeError):
            pass
        raise _DamagedError

    def read(self, key: str, thorough: bool = False) -> Record | None:
        """The record as it is stored, or None. Reading changes nothing on disk."""
        try:
            return self._load(key, thorough)
        except _DamagedError:
            print(f"Record {key} is damaged. Its command will redo it.", file=sys.stderr)
            return None

    def scored(self, key: str) -> Record | None:
        """The record, scored again from its predictions if the metrics have changed since."""
        record = self.read(key)
        if record is None or record.scoring == scoring_key():
            return record
        arrays = self.arrays(key)
        return record.model_copy(
            update={"metrics": score_all(arrays["y_true"], arrays["predictions"])}
        )

    def make_way(self, key: str) -> bool:
        """Before training: whether the trial has to run. A damaged record is set aside."""
        try:
            return self._load(key, thorough=True) is None
        except _DamagedError:
            place = self.folder / "damaged" / f"{key}.{uuid.uuid4().hex[:8]}"
            place.parent.mkdir(exist_ok=True)
            with suppress(FileNotFoundError):  # another command has just moved it
                (self.folder / "trials" / key).rename(place)
            print(f"{key} is damaged and will be redone; it is at {place}", file=sys.stderr)
            return True

    def arrays(self, key: str) -> dict[str, np.ndarray]:
        try:
            with np.load(self.folder / "trials" / key / "arrays.npz") as stored:
                return dict(stored)
        except (zipfile.BadZipFile, ValueError) as error:
            raise InputError(f"Record {key} is damaged. Run `tabtranselu verify`.") from error

    def write(self, record: Record, arrays: dict[str, Any]) -> None:
        """If another command finished the same trial first, its record stands."""
        np.savez(buffer := io.BytesIO(), **arrays)
        content = buffer.getvalue()
        seal = {"arrays_sha256": hashlib.sha256(content).hexdigest(), "arrays_bytes": len(content)}
        seal["scoring"] = scoring_key()
        final = self.folder / "trials" / record.key
        temporary = final.with_name(f".{uuid.uuid4().hex}")
        try:
            atomic.write(temporary / "arrays.npz", content)
            atomic.write(
                temporary / "record.json", record.model_copy(update=seal).model_dump_json()
            )
            temporary.rename(final)
        except OSError:
            if not final.exists():
                raise
        finally:
            shutil.rmtree(temporary, ignore_errors=True)
        self._failure_file(record.key).unlink(missing_ok=True)

    def _failure_file(self, key: str) -> Path:
        return self.folder / "failures" / f"{key}.txt"

    def write_failure(self, key: str, error: str, details: str = "") -> None:
        atomic.write(self._failure_file(key), f"{' '.join(error.split())}\n\n{details}")

    def failure(self, key: str) -> str | None:
        path = self._failure_file(key)
        return path.read_text().partition("\n")[0] if path.exists() else None

    def study_file(self, key: str) -> Path:
        return self.folder / "studies" / f"{key}.json"

    def write_experiment(self, experiment: Experiment) -> None:
        """Begin an experiment. If its report could not be written later, that is refused now."""
        self.report_folder(experiment).check(outputs.REPORT_FILES)
        path = self.folder / experiment.name / "experiment.json"
        output.File(path, outputs.EXPERIMENT).write(experiment.model_dump_json())

    def report_folder(self, experiment: Experiment) -> output.Folder:
        tables = {cell.spec.path for cell in experiment.cells if cell.spec.path}
        return output.Folder(self.folder / experiment.name, outputs.REPORT, inputs=sorted(tables))

    def outputs(self, name: str) -> list[Path]:
        """The files of an experiment's report, without any that a user has put beside them."""
        folder = output.Folder(self.folder / name, outputs.REPORT)
        return [folder.path / file for file in folder.names()]

    def experiment_names(self) -> list[str]:
        return sorted(path.parent.name for path in self.folder.glob("*/experiment.json"))

    def experiment(self, name: str) -> Experiment:
        path = self.folder / name / "experiment.json"
        try:
            values = json.loads(path.read_bytes())
            _require_readable(values.get("format_version"), path)
            return Experiment.model_validate(values, context=STORED)
        except (json.JSONDecodeError, ValidationError):
            raise InputError(
                f"{path} is damaged. Run that experiment's command again; its trials are kept."
            ) from None

    @cached_property
    def _claims(self) -> int:
        self.folder.mkdir(parents=True, exist_ok=True)
        return os.open(self.folder / ".claims", os.O_RDWR | os.O_CREAT, 0o666)

    def claim(self, key: str, mode: int = fcntl.LOCK_EX | fcntl.LOCK_NB) -> bool:
        """Tell other commands that this one is running the trial; False if one of them is.

        The claim locks one byte, so it ends with the process however that ends. It only saves
        work: where the file system has no locks, a trial may run twice and is stored once.
        """
        claims, byte = self._claims, int(hashlib.sha256(key.encode()).hexdigest()[:15], 16)
        try:
            fcntl.lockf(claims, mode, 1, byte)
        except OSError as error:
            return not isinstance(error, BlockingIOError | PermissionError)
        return True

    def release(self, key: str) -> None:
        self.claim(key, fcntl.LOCK_UN)
