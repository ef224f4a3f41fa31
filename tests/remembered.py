"""Slow calls into libraries, which hundreds of tests repeat with the same arguments.

Each is made once, and its result is then reused. None of our own code is skipped.
"""

import functools
import io
import pickle
import sqlite3
from contextlib import closing
from pathlib import Path

import hydra
from mlflow.store.db import utils as mlflow_database
from omegaconf import OmegaConf
from pyarrow import Array, compute

from tabtranselu.runners.environment import CONF
from tabtranselu.runners.trials import config

_SEARCH_PATH = 'hydra.searchpath=["file://'
_MOST_TEXTS = 1_000  # for more, matching takes longer than compiling the pattern

_real_load = OmegaConf.load
_real_initialize_tables = mlflow_database._initialize_tables
_latest_schema_revision = functools.cache(mlflow_database._get_latest_schema_revision)

_configs = {}
_loaded = {}
_empty_store = []  # the statements that build one


def reuse(monkeypatch):
    monkeypatch.setattr(config, "compose", _compose)
    monkeypatch.setattr(OmegaConf, "load", staticmethod(_load))
    monkeypatch.setattr(compute, "extract_regex", _extract_regex)
    monkeypatch.setattr(compute, "match_substring_regex", _match_substring_regex)
    monkeypatch.setattr(mlflow_database, "_initialize_tables", _initialize_tables)
    monkeypatch.setattr(mlflow_database, "_get_latest_schema_revision", _latest_schema_revision)


def _compose(name, overrides, **options):
    """Hydra takes 0.1 s. A config folder counts by its files, since each test has its own copy."""
    key = [name, _yaml_files(CONF)]
    for override in overrides:
        if override.startswith(_SEARCH_PATH):
            folder = Path(override.removeprefix(_SEARCH_PATH).removesuffix('"]'))
            key.append(_yaml_files(folder) or override)
        else:
            key.append(override)
    key = tuple(key)
    if key not in _configs:
        _configs[key] = hydra.compose(name, overrides, **options)
    return _configs[key]


def _yaml_files(folder):
    paths = folder.rglob("*.yaml")
    return frozenset((path.relative_to(folder), path.read_bytes()) for path in paths)


def _load(file):
    """Hydra reads a dozen files for each config. It edits what it gets, so it gets a copy."""
    if not isinstance(file, io.TextIOBase):
        return _real_load(file)
    text = file.read()
    if text not in _loaded:
        file.seek(0)
        _loaded[text] = pickle.dumps(_real_load(file))
    return pickle.loads(_loaded[text])


def _remembering(search):
    """Arrow compiles a pattern at every call, and ours are long."""
    results = {}

    def remembered_search(texts, pattern, **options):
        if options or not isinstance(texts, Array) or len(texts) > _MOST_TEXTS:
            return search(texts, pattern, **options)
        key = (pattern, texts.type, tuple(texts.to_pylist()))
        if key not in results:
            results[key] = search(texts, pattern)
        return results[key]

    return remembered_search


_extract_regex = _remembering(compute.extract_regex)
_match_substring_regex = _remembering(compute.match_substring_regex)


def _initialize_tables(engine):
    """MLflow makes a new store by running every migration that it has ever had."""
    with closing(sqlite3.connect(engine.url.database)) as database:
        is_new = not database.execute("SELECT name FROM sqlite_master").fetchall()
        if is_new and _empty_store:
            database.executescript("\n".join(_empty_store))
            return
        _real_initialize_tables(engine)
        if is_new:
            _empty_store.extend(database.iterdump())
