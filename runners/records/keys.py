"""A trial's key: ``<config>-<code>-<seed>``, covering all that can change its result."""

import ast
import functools
import hashlib
import importlib.metadata
import importlib.util
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .specs import Cell, Code, Experiment, Setup

_PACKAGE = __name__.partition(".")[0]
# The harness's own share in every result.
_HARNESS = [f"{_PACKAGE}.runners.{m}" for m in ("data.splits", "trials.fitting", "records.metrics")]
_TUNING = f"{_PACKAGE}.runners.trials.tuning"
# Libraries that build objects, show progress or find folders, and compute nothing.
_INERT = {"hydra", "platformdirs", "threadpoolctl", "tqdm"}
_DISTRIBUTIONS = {"sklearn": ["scikit-learn"], "xgboost": ["xgboost-cpu", "xgboost"]}


def _digest(value: Any, length: int) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:length]


def config_id(cell: Cell) -> str:
    parts = [
        part.model_dump(mode="json", exclude_defaults=True) for part in (cell.split, cell.setup)
    ]
    return _digest([cell.data.fingerprint, *parts], 16)


def cell_id(cell: Cell) -> str:
    return f"{config_id(cell)}-{_digest([cell.code.source, cell.code.libraries], 12)}"


def trial_keys(cell: Cell) -> dict[int, str]:
    prefix = cell_id(cell)
    return {seed: f"{prefix}-{seed}" for seed in cell.seeds}


def experiment_keys(*experiments: Experiment) -> set[str]:
    cells = (cell for experiment in experiments for cell in experiment.cells)
    return {key for cell in cells for key in trial_keys(cell).values()}


def current_code(setup: Setup) -> Code:
    """Follow imports from the config's targets, by reading the source: nothing is imported."""
    roots = {*_targets([setup.estimator, setup.input]), *_HARNESS}
    return _code(frozenset(roots | {_TUNING} if setup.tune else roots))


def _targets(config: Any) -> Iterator[str]:
    if isinstance(config, dict):
        if "_target_" in config:
            yield str(config["_target_"])
        config = list(config.values())
    if isinstance(config, list):
        for value in config:
            yield from _targets(value)


@functools.cache
def _code(roots: frozenset[str]) -> Code:
    waiting, sources, libraries = list(roots), {}, {}
    while waiting:
        name = waiting.pop()
        top = name.partition(".")[0]
        if top in sys.stdlib_module_names or top in _INERT:
            continue
        if version := _version(top):
            libraries[top] = version
        elif (found := _locate(name)) and found[0] not in sources:
            sources[found[0]], imports = _read(*found)
            waiting += imports
    return Code(source=_digest(sources, 16), libraries=dict(sorted(libraries.items())))


@functools.cache
def _version(top: str) -> str | None:
    """An installed library's version; None for this project's and the user's own code."""
    found = _locate(top)
    if top == _PACKAGE or not found or not {"site-packages", "dist-packages"} & {*found[1].parts}:
        return None
    for name in _DISTRIBUTIONS.get(top, [top]):
        for distribution in importlib.metadata.distributions(name=name):
            return distribution.version
    names = importlib.metadata.packages_distributions().get(top)
    return importlib.metadata.version(names[0]) if names else None


@functools.cache
def _locate(name: str) -> tuple[str, Path] | None:
    """The module, and its file, that holds a dotted name such as ``package.module.Class``."""
    top, *rest = name.split(".")
    spec = importlib.util.find_spec(top) if top else None
    if spec is None:
        return None
    found = (top, Path(spec.origin)) if spec.origin else None
    folders = [Path(folder) for folder in spec.submodule_search_locations or []]
    if top == _PACKAGE:  # in a checkout, baselines/ and runners/ lie beside the library
        folders.append(Path(__file__).parents[2])
    for part in rest:
        top = f"{top}.{part}"
        files = [f / file for f in folders for file in (f"{part}.py", f"{part}/__init__.py")]
        found = next(((top, file) for file in files if file.is_file()), found)
        folders = [folder / part for folder in folders]
    return found


@functools.cache
def _read(module: str, path: Path) -> tuple[str, list[str]]:
    """A digest that ignores comments, docstrings and layout; and the names that are imported."""
    if path.suffix != ".py":
        return hashlib.sha256(path.read_bytes()).hexdigest(), []
    tree, imports = ast.parse(path.read_bytes(), path), []
    is_package = path.name == "__init__.py"
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            imports += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            parent = module if is_package else module.rpartition(".")[0]
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), parent)
            imports += [f"{base}.{alias.name}" for alias in node.names]
        elif isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(
            node
        ):
            node.body[0] = ast.Pass()
    native = sorted(path.parent.glob("*.[ch]")) if is_package else []
    return _digest([ast.unparse(tree), *(file.read_text() for file in native)], 64), imports
