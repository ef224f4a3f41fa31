"""The `.tts` file: a zip of ``model.json`` and the files that it names."""

import io
import json
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from .. import __version__, migrations, output
from ..errors import InputError

FORMAT_VERSION = 4
# Every description starts with these, which is how a saved model is told from other files.
HEADER = {"format_version": FORMAT_VERSION, "tabtranselu": __version__}
_DESCRIPTION_FILE = "model.json"


def _is_saved_model(path: Path) -> bool:
    """Judge by the first bytes, so that a model that was cut short can still be replaced."""
    start = output.first_bytes(path, 128)
    return start.startswith(b"PK") and b'model.json{"format_version": ' in start


SAVED_MODEL = output.Kind("a saved model", _is_saved_model, uses_ledger=False)


@dataclass(frozen=True, kw_only=True)
class Archive:
    """What a `.tts` file holds: the values in ``model.json``, and its other files by name."""

    description: dict[str, Any]
    files: dict[str, bytes]

    def write(self, path: str | PathLike[str]) -> None:
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as zipped:
            zipped.writestr(_DESCRIPTION_FILE, to_json(self.description))
            for name, content in self.files.items():
                zipped.writestr(name, content)
        output.File(Path(path), SAVED_MODEL).write(buffer)


@contextmanager
def opened(path: str | PathLike[str]) -> Iterator[Archive]:
    """Read a file of any format so far. An error inside the block is blamed on the file."""
    try:
        yield _read(path)
    except (InputError, OSError):
        raise
    except ModuleNotFoundError as error:
        raise InputError(
            f"{path} needs {error.name}, which is not installed. In a checkout of tabtranselu, "
            'run: pip install ".[field]"'
        ) from None
    except Exception as error:  # each part's library raises its own types
        raise InputError(
            f"{path} is damaged, or is not a TabTranSELU model ({str(error)[:100]}). "
            "Copy it again, or fit it again."
        ) from None


def _read(path: str | PathLike[str]) -> Archive:
    with zipfile.ZipFile(path) as zipped:  # reading checks each member's CRC
        description = json.loads(zipped.read(_DESCRIPTION_FILE))
        version = description["format_version"]
        if version > FORMAT_VERSION:
            raise InputError(
                f"{path} has format version {version}; this release reads up to "
                f"{FORMAT_VERSION}. Upgrade tabtranselu."
            )
        names = [name for name in zipped.namelist() if name != _DESCRIPTION_FILE]
        files = {name: zipped.read(name) for name in names}
    return Archive(description=migrations.upgraded(migrations.MODEL_FILE, description), files=files)


def to_json(values: Any) -> str:
    return json.dumps(values, default=_from_numpy)


def _from_numpy(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    raise InputError(f"{value!r} cannot be saved. Use text or numbers as labels and settings.")
