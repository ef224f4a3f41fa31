"""The code behind a result, found by reading the source: nothing is imported.

From the names that a config gives, this follows each function, class and constant that they use.
What counts is what those definitions do. Comments, docstrings, annotations, the wording of errors,
and the files that they stand in do not. A user's modules count whole, since they may work in ways
that names do not show. A module of ours that says ``KEYED = False`` counts only when asked for.
"""

import ast
import copy
import functools
import hashlib
import importlib.metadata
import importlib.util
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

PACKAGE = __name__.partition(".")[0]
# These build objects, show progress, find folders or hand a frame over. They compute nothing.
_INERT = {"hydra", "narwhals", "platformdirs", "pydantic", "threadpoolctl", "tqdm"}
_DISTRIBUTIONS = {"sklearn": ["scikit-learn"], "xgboost": ["xgboost-cpu", "xgboost"]}
_ANY = ""  # in place of a name: statements that define nothing, and run on import


@dataclass
class Reach:
    texts: set[str] = field(default_factory=set)
    libraries: dict[str, str] = field(default_factory=dict)
    missing: set[str] = field(default_factory=set)  # libraries that are not installed
    compiled: bool = False  # whether it has C sources

    @property
    def digest(self) -> str:
        return hashlib.sha256("\0".join(sorted(self.texts)).encode()).hexdigest()[:16]


@dataclass
class _Module:
    imports: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    statements: dict[str, list[ast.stmt]] = field(default_factory=lambda: defaultdict(list))


@functools.cache
def reach(roots: frozenset[str]) -> Reach:
    found, waiting, seen = Reach(), list(roots), set()
    asked = {place[0] for place in map(_locate, roots) if place}
    while waiting:
        if (dotted := waiting.pop()) in seen:
            continue
        seen.add(dotted)
        top = dotted.partition(".")[0]
        if top in sys.stdlib_module_names or top in _INERT:
            found.texts.add(dotted)
        elif versions := _versions(top):
            found.texts.add(dotted)
            found.libraries |= versions
        elif place := _locate(dotted):
            waiting += _visit(found, *place, dotted[len(place[0]) + 1 :], place[0] in asked)
        else:
            found.missing.add(top)
    return found


def _visit(found: Reach, module: str, path: Path, inner: str, asked: bool) -> Iterator[str]:
    """Take in what this name needs of one module, and give the names that that uses."""
    if path.suffix != ".py":
        found.texts.add(hashlib.sha256(path.read_bytes()).hexdigest())
        return
    source, (name, dot, rest) = _parse(module, path), inner.partition(".")
    if "KEYED" in source.statements and _is_ours(module) and not asked:
        return
    whole = not (name and _is_ours(module))
    if whole:
        yield from (target for targets in source.imports.values() for target in targets)
    yield from (target + dot + rest for target in source.imports.get(name, ()))
    for own in list(source.statements) if whole else {name, _ANY} & set(source.statements):
        text, uses = _definition(module, path, own)
        found.texts.add(text)
        yield from uses
    found.texts.update(compiled := _c_sources(path.parent))
    found.compiled |= bool(compiled)


@functools.cache
def _c_sources(folder: Path) -> list[str]:
    """Without their comments."""
    texts = (file.read_text() for file in folder.glob("*.[ch]"))
    return [" ".join(re.sub(r"(?s)/\*.*?\*/|//[^\n]*", " ", text).split()) for text in texts]


def _is_ours(dotted: str) -> bool:
    return dotted.partition(".")[0] == PACKAGE


@functools.cache
def _versions(top: str) -> dict[str, str]:
    """An installed library's version, with those of the numeric ones under it; or nothing."""
    place = _locate(top)
    if top == PACKAGE or not place or not {"site-packages", "dist-packages"} & {*place[1].parts}:
        return {}

    def installed(names: list[str]) -> Any:
        return next((d for n in names for d in importlib.metadata.distributions(name=n)), None)

    found = installed(_DISTRIBUTIONS.get(top, [top]))
    found = found or installed(importlib.metadata.packages_distributions().get(top, []))
    if found is None:
        return {}
    needs = [re.match(r"(torch|scipy)(?![\w-])[^;]*$", need) for need in found.requires or ()]
    under = [_versions(need[1]) for need in needs if need]
    return {top: found.version} | {name: v for own in under for name, v in own.items()}


def _locate(dotted: str) -> tuple[str, Path] | None:
    """The module, and its file, that holds a name such as ``package.module.Class``."""
    return _search(dotted)[0]


@functools.cache
def _search(dotted: str) -> tuple[tuple[str, Path] | None, list[Path]]:
    """``_locate``'s answer, and the folders in which a longer name may go on."""
    parent, dot, part = dotted.rpartition(".")
    if dot:
        found, folders = _search(parent)
        files = [f / file for f in folders for file in (f"{part}.py", f"{part}/__init__.py")]
        found = next(((dotted, file) for file in files if file.is_file()), found)
        return found, [folder / part for folder in folders if (folder / part).is_dir()]
    if not (spec := dotted and importlib.util.find_spec(dotted)):
        return None, []
    folders = [Path(folder) for folder in spec.submodule_search_locations or []]
    if dotted == PACKAGE:  # in a checkout, baselines/ and runners/ lie beside the library
        folders.append(Path(__file__).parents[2])
    return (dotted, Path(spec.origin)) if spec.origin else None, folders


@functools.cache
def _parse(module: str, path: Path) -> _Module:
    source, parent = _Module(), module if path.stem == "__init__" else module.rpartition(".")[0]
    try:
        tree = ast.parse(path.read_bytes(), path)
    except (SyntaxError, ValueError):  # importing it will say what is wrong
        tree = ast.Module([ast.Expr(ast.Constant(path.read_bytes()))], [])
    statements = (essence := _Essence(_is_ours(module))).visit(tree).body
    for node in essence.imports:
        if isinstance(node, ast.Import):
            for alias in node.names:
                top = alias.name.partition(".")[0]
                source.imports[alias.asname or top].append(alias.name if alias.asname else top)
                source.imports[f"{alias.name} itself"].append(alias.name)
        elif parent or not node.level:
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), parent)
            for alias in node.names:
                target = f"{base}.{alias.name}".removesuffix(".*")
                source.imports[alias.asname or alias.name].append(target)
    for statement in statements:
        targets = getattr(statement, "targets", [getattr(statement, "target", statement)])
        names = [getattr(own, "name", None) or _chain(own).partition(".")[0] for own in targets]
        for place, name in enumerate(names):  # each has its own, which _definition changes
            source.statements[name].append(copy.deepcopy(statement) if place else statement)
    return source


def _chain(node: ast.AST) -> str:
    """``a.b.c``, or "" for any other expression."""
    if isinstance(node, ast.Attribute) and (owner := _chain(node.value)):
        return f"{owner}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


@functools.cache
def _definition(module: str, path: Path, name: str) -> tuple[str, frozenset[str]]:
    """A definition's text, and the dotted names that it uses."""
    source, uses = _parse(module, path), set()

    class Uses(ast.NodeTransformer):
        def visit(self, node: ast.AST) -> ast.AST:
            first, _, rest = (chain := _chain(node)).partition(".")
            if not (chain and (first in source.imports or first in source.statements)):
                return self.generic_visit(node)
            uses.add(f"{module}.{chain}")
            homes = filter(_is_ours, source.imports.get(first, ()))
            if rest and any((_locate(home) or [None])[0] == home for home in homes):
                return ast.Name(rest)  # whatever that module of ours is called
            return node

    text = "\n".join(ast.unparse(Uses().visit(own)) for own in source.statements[name])
    return text, frozenset(uses)


class _Essence(ast.NodeTransformer):
    """Leave out what cannot change a result. From a user's module, only the docstrings."""

    def __init__(self, ours: bool) -> None:
        self.ours = ours
        self.imports: list[ast.Import | ast.ImportFrom] = []

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.Expr) and isinstance(getattr(node.value, "value", None), str):
            return None
        if isinstance(node, ast.Import | ast.ImportFrom):
            self.imports.append(node)
            return None if self.ours else node
        if self.ours:
            if isinstance(node, ast.Assign) and _chain(node.targets[0]) == "__doc__":
                return None
            if isinstance(node, ast.FunctionDef):
                node.returns = None
            elif isinstance(node, ast.arg):
                node.annotation = None
            elif isinstance(node, ast.AnnAssign):
                node.annotation = ast.Constant("ClassVar" in ast.unparse(node.annotation))
            elif isinstance(node, ast.Raise) and isinstance(node.exc, ast.Call):
                node.exc = node.exc.func
        node = self.generic_visit(node)
        if getattr(node, "body", None) == [] and not isinstance(node, ast.Module):
            node.body = [ast.Pass()]  # type: ignore[attr-defined]
        return node


def forget() -> None:
    """Read the source again, as a new process would."""
    for cached in (reach, _versions, _search, _c_sources, _parse, _definition):
        cached.cache_clear()
