"""Read a Python file as its top-level definitions, without what cannot change a result.

From our own modules that leaves out comments, docstrings, annotations, and the wording of errors
and help texts. From a user's module it leaves out only comments and docstrings.
"""

import ast
import copy
import functools
import importlib.util
from collections import defaultdict
from dataclasses import dataclass, field
from importlib.machinery import ModuleSpec
from pathlib import Path
from typing import Any

PACKAGE = __name__.partition(".")[0]
ON_IMPORT = ""  # in place of a name, for the statements that define nothing
# In a call of one of these functions of ours, these keyword arguments are only wording.
_WORDING_KEYWORDS = {"parameter": {"help", "group"}, "Metric": {"title"}}
# So are the positional arguments of these, which are not always called in a ``raise``.
_MESSAGE_FUNCTIONS = {"InputError", "warn", "warnings.warn"}


@dataclass(frozen=True, kw_only=True)
class Module:
    """A module's dotted name, and its file."""

    name: str
    path: Path


@dataclass(frozen=True, kw_only=True)
class Source:
    """For each name in a module: the dotted names that it imports, and its statements."""

    imports: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    statements: dict[str, list[ast.stmt]] = field(default_factory=lambda: defaultdict(list))


@dataclass(frozen=True, kw_only=True)
class Definition:
    """The code that defines one name, and the dotted names that this code uses."""

    text: str
    uses: frozenset[str]


def is_ours(dotted_name: str) -> bool:
    return dotted_name.partition(".")[0] == PACKAGE


def is_our_module(dotted_name: str) -> bool:
    """Whether this names a whole module of ours, and not something inside one."""
    if not is_ours(dotted_name):
        return False
    module = locate(dotted_name)
    return module is not None and module.name == dotted_name


@functools.cache
def locate(dotted_name: str) -> Module | None:
    """Return the module that holds a name such as ``package.module.Class``. Nothing is imported."""
    parent, dot, name = dotted_name.rpartition(".")
    if not dot:
        spec = _find_spec(name)
        if spec is None or spec.origin is None:
            return None
        return Module(name=name, path=Path(spec.origin))
    for folder in _package_folders(parent):
        for path in (folder / f"{name}.py", folder / name / "__init__.py"):
            if path.is_file():
                return Module(name=dotted_name, path=path)
    return locate(parent)


@functools.cache
def _package_folders(dotted_name: str) -> list[Path]:
    """Return the folders in which a package's modules lie, or none if this names no package."""
    parent, dot, name = dotted_name.rpartition(".")
    if dot:
        return [folder / name for folder in _package_folders(parent) if (folder / name).is_dir()]
    spec = _find_spec(name)
    if spec is None:
        return []
    folders = [Path(folder) for folder in spec.submodule_search_locations or []]
    if name == PACKAGE:  # in a checkout, baselines/ and runners/ lie beside the library
        folders.append(Path(__file__).parents[2])
    return folders


def _find_spec(top_level_name: str) -> ModuleSpec | None:
    try:
        return importlib.util.find_spec(top_level_name)
    except ValueError:  # an empty name, or a module made in memory, such as a notebook's __main__
        return None


@functools.cache
def read(module: Module) -> Source:
    contents = module.path.read_bytes()
    try:
        tree = ast.parse(contents, module.path)
    except (SyntaxError, ValueError):  # importing it will say what is wrong
        tree = ast.Module(body=[ast.Expr(ast.Constant(contents))], type_ignores=[])
    stripper = _Stripper(is_our_code=is_ours(module.name))
    tree = stripper.visit(tree)

    source = Source()
    for node in stripper.imports:
        for name, imported in _imported_names(node, module):
            source.imports[name].append(imported)
    for statement in tree.body:
        first_name, *other_names = _defined_names(statement)
        source.statements[first_name].append(statement)
        for name in other_names:  # each needs its own copy, because ``definition`` edits it
            source.statements[name].append(copy.deepcopy(statement))
    if module.name == f"{PACKAGE}.metrics":
        _define_each_metric_apart(source)
    return source


def _imported_names(node: ast.Import | ast.ImportFrom, module: Module) -> list[tuple[str, str]]:
    """Return each name that the statement binds, with the dotted name that it stands for."""
    pairs = []
    if isinstance(node, ast.Import):
        for alias in node.names:
            if alias.asname:
                pairs.append((alias.asname, alias.name))
            else:  # ``import a.b`` binds ``a``, and runs ``a.b`` too
                top_level = alias.name.partition(".")[0]
                pairs.append((top_level, top_level))
                pairs.append((alias.name, alias.name))
        return pairs

    package = module.name
    if module.path.stem != "__init__":
        package = module.name.rpartition(".")[0]
    if node.level and not package:  # importing it will say what is wrong
        return []
    base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
    for alias in node.names:
        imported = f"{base}.{alias.name}".removesuffix(".*")
        pairs.append((alias.asname or alias.name, imported))
    return pairs


def _defined_names(statement: ast.stmt) -> list[str]:
    """Return the names that a top-level statement defines or changes, or else ``ON_IMPORT``."""
    if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return [statement.name]
    if isinstance(statement, ast.Assign):
        targets = statement.targets
    elif isinstance(statement, ast.AnnAssign | ast.AugAssign):
        targets = [statement.target]
    else:
        return [ON_IMPORT]
    names = []
    for target in targets:
        if isinstance(target, ast.Tuple) and target.elts:  # ``a, b = 1, 2``
            names += [_first_name(element) for element in target.elts]
        else:
            names.append(_first_name(target))
    return names


def metric_entry(name: str) -> str:
    """Return the name under which one entry of ``metrics.METRICS`` is a definition."""
    return f"METRICS[{name}]"


def _define_each_metric_apart(source: Source) -> None:
    """Move each entry out of ``METRICS``, so that a trial can depend on some metrics only."""
    for statement in source.statements["METRICS"]:
        entries = getattr(statement, "value", None)
        if not isinstance(entries, ast.List):
            continue
        for entry in list(entries.elts):
            for keyword in getattr(entry, "keywords", []):
                if keyword.arg == "name" and isinstance(keyword.value, ast.Constant):
                    source.statements[metric_entry(str(keyword.value.value))] = [ast.Expr(entry)]
                    entries.elts.remove(entry)


def _dotted_name(node: ast.AST) -> str:
    """Return ``a.b.c`` as text, or "" for any other kind of expression."""
    if isinstance(node, ast.Name):
        return node.id
    if isinstance(node, ast.Attribute):
        owner = _dotted_name(node.value)
        if owner:
            return f"{owner}.{node.attr}"
    return ""


def _first_name(node: ast.AST) -> str:
    return _dotted_name(node).partition(".")[0]


@functools.cache
def definition(module: Module, name: str) -> Definition:
    finder = _UseFinder(module)
    statements = read(module).statements[name]
    text = "\n".join(ast.unparse(finder.visit(statement)) for statement in statements)
    return Definition(text=text, uses=frozenset(finder.uses))


class _UseFinder(ast.NodeTransformer):
    """Collects the module's top-level names that some code uses.

    It also shortens ``our_module.name`` to ``name``, so that renaming a file changes no text.
    """

    def __init__(self, module: Module) -> None:
        self.module = module
        self.source = read(module)
        self.uses: set[str] = set()

    def visit(self, node: ast.AST) -> ast.AST:
        dotted_name = _dotted_name(node)
        if not dotted_name:
            return self.generic_visit(node)
        first, _, attribute = dotted_name.partition(".")
        if first not in self.source.imports and first not in self.source.statements:
            return node
        self.uses.add(f"{self.module.name}.{dotted_name}")
        if attribute and any(map(is_our_module, self.source.imports.get(first, ()))):
            return ast.Name(attribute)
        return node


class _Stripper(ast.NodeTransformer):
    """Removes what cannot change a result, and collects the imports at every depth."""

    def __init__(self, *, is_our_code: bool) -> None:
        self.is_our_code = is_our_code
        self.imports: list[ast.Import | ast.ImportFrom] = []

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.Name | ast.Constant):  # most nodes; skipping them saves time
            return node
        if _is_docstring(node):
            return None
        if isinstance(node, ast.Import | ast.ImportFrom):
            self.imports.append(node)
            if self.is_our_code:
                return None
        if self.is_our_code:
            if isinstance(node, ast.Assign) and _dotted_name(node.targets[0]) == "__doc__":
                return None
            _strip_annotation(node)
            _strip_wording(node)
        node = self.generic_visit(node)
        if getattr(node, "body", None) == [] and not isinstance(node, ast.Module):
            node.body = [ast.Pass()]  # type: ignore[attr-defined]
        return node


def _is_docstring(node: ast.AST) -> bool:
    if not isinstance(node, ast.Expr) or not isinstance(node.value, ast.Constant):
        return False
    return isinstance(node.value.value, str)


def _strip_annotation(node: ast.AST) -> None:
    if isinstance(node, ast.FunctionDef):
        node.returns = None
    elif isinstance(node, ast.arg):
        node.annotation = None
    elif isinstance(node, ast.AnnAssign):
        # In a dataclass, ``ClassVar`` decides whether the name is a field.
        node.annotation = ast.Constant("ClassVar" in ast.unparse(node.annotation))


def _strip_wording(node: ast.AST) -> None:
    if isinstance(node, ast.Raise) and isinstance(node.exc, ast.Call):
        node.exc = node.exc.func
    elif isinstance(node, ast.Call):
        function = _dotted_name(node.func)
        if function in _MESSAGE_FUNCTIONS:
            node.args = []
        wording = _WORDING_KEYWORDS.get(function, set())
        node.keywords = [keyword for keyword in node.keywords if keyword.arg not in wording]


def forget() -> None:
    for cached in (locate, _package_folders, read, definition):
        cached.cache_clear()
