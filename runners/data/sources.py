"""Get a pinned table from one source. Each gives the table as that source spells it."""

import hashlib
import io
import tempfile
import zipfile
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from packaging.version import Version

from .. import environment
from ..files.arff import read_arff
from .fetching import download, python
from .openml import openml_file
from .specs import DatasetSpec, Source

# An older pandas rounds long decimals unless it is asked not to, which changes a fingerprint.
_EXACT = {"float_precision": "round_trip"} if Version(pd.__version__) < Version("3.1") else {}


def cache_file(spec: DatasetSpec) -> Path:
    return environment.cache_folder() / "datasets" / f"{spec.fingerprint}.parquet"


def fetch(spec: DatasetSpec, source: Source) -> pd.DataFrame:
    if source.kind == "folder":
        folder = environment.data_folder()
        return _parse(spec, [(folder / file.name).read_bytes() for file in spec.files])
    if source.kind == "cache":
        return pd.read_parquet(io.BytesIO(cache_file(spec).read_bytes()))
    if source.kind == "sklearn":
        from sklearn import datasets

        return getattr(datasets, str(source.loader))(as_frame=True).frame
    if source.kind == "openml":
        with openml_file(int(source.id or 0)) as (path, ignored):
            is_arff = path.suffix == ".arff"
            table = read_arff(path.read_text("utf-8")).table if is_arff else pd.read_parquet(path)
            return table.drop(columns=ignored, errors="ignore")
    contents = (
        [_wheel(source)] if source.kind == "wheel" else [download("url", u) for u in source.urls]
    )
    if source.members:
        with zipfile.ZipFile(io.BytesIO(contents[0])) as archive:
            contents = [archive.read(member) for member in source.members]
    return _parse(spec, contents)


def _without(numbers: Sequence[int], content: bytes) -> bytes:
    lines = enumerate(content.splitlines(keepends=True), 1)
    return b"".join(line for number, line in lines if number not in numbers) if numbers else content


def _parse(spec: DatasetSpec, contents: Sequence[bytes]) -> pd.DataFrame:
    contents = [_without(f.skip_lines, own) for f, own in zip(spec.files, contents, strict=True)]
    tables = [
        read_arff(content.decode()).table
        if file.name.endswith(".arff")
        else pd.read_csv(
            io.BytesIO(content),
            **{"keep_default_na": False, **_EXACT, **file.csv},
        )
        for file, content in zip(spec.files, contents, strict=True)
    ]
    return pd.concat(tables, ignore_index=True)


def _wheel(source: Source) -> bytes:
    """A wheel's bytes. Refusing source archives keeps pip from running any of its code."""
    with tempfile.TemporaryDirectory() as folder:
        options = ["--no-deps", "--only-binary=:all:", "--retries=1", "--dest", folder]
        python("-m", "pip", "download", *options, "--", str(source.requirement))
        content = next(Path(folder).glob("*.whl")).read_bytes()
    if hashlib.sha256(content).hexdigest() != source.sha256:
        raise ValueError("the wheel's checksum differs from the pinned one")
    return content
