"""Records on disk. Each is a folder that appears whole, so output folders merge by copying."""

import fcntl
import hashlib
import io
import json
import os
import shutil
import uuid
import warnings
import zipfile
from collections.abc import Container
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel

from ... import atomic, output
from ...errors import InputError
from ...metrics import score_all
from ..files import outputs
from ..spec import STORED
from . import migrations
from .keys import scoring_key
from .specs import FORMAT_VERSION, Cell, Experiment

KEYED = False  # see code.py
# The folders of the store itself. No experiment may have one of these names.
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
    predictions_digest: str = ""  # equal in two records if their predictions are, to the bit
    arrays_sha256: str = ""
    arrays_bytes: int = 0

    @property
    def total_seconds(self) -> float:
        """The trial's processor time, with its tuning."""
        return with_tuning(
            self.times.get("cpu_seconds", 0.0),
            tuning_seconds=self.times.get("tuning_seconds", 0.0),
            protocol=self.cell.setup.protocol,
        )


def with_tuning(seconds: float, *, tuning_seconds: float, protocol: str) -> float:
    """Add the time of any tuning to that of a trial's final model."""
    if tuning_seconds and protocol == "tuned":
        return tuning_seconds  # the final bag is one of the study's candidates
    return seconds + tuning_seconds


def scores_of(arrays: dict[str, np.ndarray]) -> dict[str, float]:
    """Score a trial's test rows with every metric, from its arrays."""
    return score_all(arrays["y_true"], arrays["predictions"], weights=arrays.get("test_weights"))


class _DamagedError(Exception):
    """A record's folder is there, but its files are missing, cut short or changed."""


def _read_json(path: Path) -> dict[str, Any]:
    """Read a record or an experiment file, unless a later release has written it."""
    stored = json.loads(path.read_bytes())
    if not isinstance(stored, dict):
        raise ValueError(f"{path} holds no JSON object.")
    version = stored.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}; this release reads up to {FORMAT_VERSION}. "
            "Upgrade tabtranselu."
        )
    return stored


class Store:
    """The records, failures and experiments in one output folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    # Records

    def all_keys(self) -> list[str]:
        names = [path.name for path in self.folder.glob("trials/*") if path.is_dir()]
        return sorted(name for name in names if not name.startswith("."))

    def read(self, key: str, *, thorough: bool = False) -> Record | None:
        """Return a record, or None if it is absent or damaged. Reading changes nothing on disk.

        The arrays are checked by their size and, if ``thorough``, by their digest too.
        """
        try:
            return self._load(key, thorough=thorough)
        except _DamagedError:
            warnings.warn(
                f"Record {key} is damaged. Run its experiment again to replace it.", stacklevel=2
            )
            return None

    def scored(self, key: str) -> Record | None:
        """Return a record, scored again from its predictions if the metrics have changed since."""
        record = self.read(key)
        if record is None or record.scoring == scoring_key():
            return record
        return record.model_copy(update={"metrics": scores_of(self.arrays(key))})

    def arrays(self, key: str, *, only: Container[str] | None = None) -> dict[str, np.ndarray]:
        """Return all of a trial's arrays, or those of them whose names are in ``only``."""
        try:
            with np.load(self._record_folder(key) / "arrays.npz") as stored:
                return {name: stored[name] for name in stored if only is None or name in only}
        except (zipfile.BadZipFile, ValueError) as error:
            raise InputError(f"Record {key} is damaged. Run `tabtranselu verify`.") from error

    def make_way(self, key: str) -> bool:
        """Tell whether a trial has to run. If its record is damaged, move that out of the way."""
        try:
            return self._load(key, thorough=True) is None
        except _DamagedError:
            place = self.folder / "damaged" / f"{key}.{uuid.uuid4().hex[:8]}"
            place.parent.mkdir(exist_ok=True)
            with suppress(FileNotFoundError):  # another command has just moved it
                self._record_folder(key).rename(place)
            warnings.warn(f"{key} is damaged and will be redone; it is at {place}", stacklevel=2)
            return True

    def write(self, record: Record, arrays: dict[str, Any]) -> None:
        """Store a finished trial. If another command finished it first, that record stands."""
        buffer = io.BytesIO()
        np.savez(buffer, **arrays)
        content = buffer.getvalue()
        checks = {
            "arrays_sha256": hashlib.sha256(content).hexdigest(),
            "arrays_bytes": len(content),
            "scoring": scoring_key(),
        }
        record = record.model_copy(update=checks)

        folder = self._record_folder(record.key)
        temporary = folder.with_name(f".{uuid.uuid4().hex}")
        try:
            atomic.write(temporary / "arrays.npz", content)
            atomic.write(temporary / "record.json", record.model_dump_json())
            temporary.rename(folder)
        except OSError:
            if not folder.exists():
                raise
        finally:
            shutil.rmtree(temporary, ignore_errors=True)
        self._failure_file(record.key).unlink(missing_ok=True)

    def _record_folder(self, key: str) -> Path:
        return self.folder / "trials" / key

    def _load(self, key: str, *, thorough: bool) -> Record | None:
        folder = self._record_folder(key)
        if not folder.exists():
            return None
        arrays_file = folder / "arrays.npz"
        try:
            stored = _read_json(folder / "record.json")
            record = Record.model_validate(migrations.record(stored), context=STORED)
            arrays_bytes = arrays_file.stat().st_size
        except InputError:
            raise
        except (FileNotFoundError, ValueError, TypeError):
            raise _DamagedError from None
        if record.key != key or arrays_bytes != record.arrays_bytes:
            raise _DamagedError
        if thorough:
            digest = hashlib.sha256(arrays_file.read_bytes()).hexdigest()
            if digest != record.arrays_sha256:
                raise _DamagedError
        return record

    # Trials that have not finished

    def write_failure(self, key: str, error: str, details: str = "") -> None:
        first_line = " ".join(error.split())
        atomic.write(self._failure_file(key), f"{first_line}\n\n{details}")

    def failure(self, key: str) -> str | None:
        """Return the one-line reason why a trial failed, or None if it has not."""
        path = self._failure_file(key)
        if not path.exists():
            return None
        first_line, _, _ = path.read_text().partition("\n")
        return first_line

    def study_file(self, key: str) -> Path:
        """Return the file in which a trial's tuning keeps its progress."""
        return self.folder / "studies" / f"{key}.json"

    def _failure_file(self, key: str) -> Path:
        return self.folder / "failures" / f"{key}.txt"

    # Experiments

    def experiment_names(self) -> list[str]:
        return sorted(path.parent.name for path in self.folder.glob("*/experiment.json"))

    def experiment(self, name: str) -> Experiment:
        path = self.folder / name / "experiment.json"
        try:
            stored = _read_json(path)
            return Experiment.model_validate(migrations.experiment(stored), context=STORED)
        except InputError:
            raise
        except (ValueError, TypeError):
            raise InputError(
                f"{path} is damaged. Run that experiment's command again; its trials are kept."
            ) from None

    def write_experiment(self, experiment: Experiment) -> None:
        """Begin an experiment. If its report could not be written later, that is refused now."""
        self.report_folder(experiment).check(outputs.REPORT_FILES)
        path = self.folder / experiment.name / "experiment.json"
        output.File(path, outputs.EXPERIMENT).write(experiment.model_dump_json())

    def report_folder(self, experiment: Experiment) -> output.Folder:
        tables = {cell.spec.path for cell in experiment.cells if cell.spec.path}
        return output.Folder(self.folder / experiment.name, outputs.REPORT, inputs=sorted(tables))

    def outputs(self, name: str) -> list[Path]:
        """Return the files of an experiment's report, without any that a user has added."""
        folder = output.Folder(self.folder / name, outputs.REPORT)
        return [folder.path / file for file in folder.names()]

    # Claims, by which commands that share the folder share its trials

    def claim(self, key: str) -> bool:
        """Tell other commands that this one is running the trial. Return False if one of them is.

        A claim is a lock on one byte of a file, so it ends with the process, however that ends. It
        only saves work: where the file system has no locks, a trial may run twice. It is still
        stored once.
        """
        claims_file = self._claims_file
        try:
            fcntl.lockf(claims_file, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, _claimed_byte(key))
        except (BlockingIOError, PermissionError):
            return False
        except OSError:  # the file system has no locks
            return True
        return True

    def release(self, key: str) -> None:
        with suppress(OSError):  # the file system has no locks
            fcntl.lockf(self._claims_file, fcntl.LOCK_UN, 1, _claimed_byte(key))

    @cached_property
    def _claims_file(self) -> int:
        self.folder.mkdir(parents=True, exist_ok=True)
        return os.open(self.folder / ".claims", os.O_RDWR | os.O_CREAT, 0o666)


def _claimed_byte(key: str) -> int:
    return int(hashlib.sha256(key.encode()).hexdigest()[:15], 16)
