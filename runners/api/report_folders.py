"""The folder in which ``evaluate`` and ``explain`` write about a saved model."""

from collections.abc import Sequence
from pathlib import Path

from ... import output
from ...errors import InputError
from ..files.options import ReadOptions
from .workspace import AnyPath


def report_folder(
    model_path: Path | None,
    table_path: AnyPath | None,
    options: ReadOptions,
    *,
    kind: output.Kind,
    suffix: str,
    out: AnyPath | None,
    files: Sequence[str] = (),
) -> output.Folder:
    """``out``; or else a folder beside the model, which also keeps its reports on other files.

    It is refused now if it, or any of these ``files`` in it, could not be written later.
    """
    inputs = [path for path in (model_path, table_path) if path]
    if out:
        folder = output.Folder(Path(out), kind, inputs=inputs)
    elif model_path is None:
        raise InputError("out=True writes beside the model's file. Give that file, or a folder.")
    else:
        source = ""
        if table_path:
            source = f"{Path(table_path).resolve()} {options.sheet} {options.member}"
        path = model_path.with_name(f"{model_path.stem}-{suffix}")
        folder = output.Folder(path, kind, inputs=inputs, source=source)
    folder.check(files)
    return folder
