"""The `.tts` file: a zip of ``model.json`` and the files that it names."""

import io
import json
import zipfile
from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from .. import __version__, output
from ..errors import InputError

FORMAT_VERSION = 4
STAMP = {"format_version": FORMAT_VERSION, "tabtranselu": __version__}
Files = Mapping[str, bytes]
T = TypeVar("T")


def _is_saved_model(path: Path) -> bool:
    """By its first bytes, so that a model that was cut short can be fitted again."""
    start = output.first_bytes(path, 128)
    return start.startswith(b"PK") and b'model.json{"format_version": ' in start


SAVED_MODEL = output.Kind("a saved model", _is_saved_model, uses_ledger=False)


def to_json(values: Any) -> str:
    def plain(value: Any) -> Any:
        if isinstance(value, np.generic | np.ndarray):
            return value.tolist()
        raise InputError(f"{value!r} cannot be saved. Use text or numbers as labels and settings.")

    return json.dumps(values, default=plain)


def write(path: str | PathLike[str], description: dict[str, Any], files: Files) -> None:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("model.json", to_json(description))
        for name, content in files.items():
            archive.writestr(name, content)
    output.File(Path(path), SAVED_MODEL).write(buffer)


def read(path: str | PathLike[str], restore: Callable[[dict[str, Any], Files], T]) -> T:
    try:
        with zipfile.ZipFile(path) as archive:  # reading checks each member's CRC
            description = json.loads(archive.read("model.json"))
            if (version := description["format_version"]) > FORMAT_VERSION:
                raise InputError(
                    f"{path} has format version {version}; this release reads up to "
                    f"{FORMAT_VERSION}. Upgrade tabtranselu."
                )
            files = {name: archive.read(name) for name in archive.namelist()}
        return restore(description, files)
    except (InputError, OSError):
        raise
    except ModuleNotFoundError as error:
        raise InputError(
            f"{path} needs {error.name}, which is not installed. In a checkout of tabtranselu, "
            'run: pip install ".[field]"'
        ) from None
    except Exception as error:  # each part's library has errors of its own
        raise InputError(
            f"{path} is damaged, or is not a TabTranSELU model ({str(error)[:100]}). "
            "Copy it again, or fit it again."
        ) from None
