"""Tell whether a function is still the one that the engine was written to match.

``definitions.json`` holds a digest of each. Comments, docstrings, annotations and layout do not
count. After changing a function and the engine alike, run ``python scripts/engine_definitions.py``.
"""

import ast
import dis
import functools
import hashlib
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import CodeType
from typing import Any

DIGESTS = Path(__file__).with_name("definitions.json")
_PACKAGE = __name__.partition(".")[0]
_IGNORED_FIELDS = ("annotation", "returns", "type_comment", "kind")


def methods_of(*classes: type) -> dict[str, Any]:
    """The methods and properties of these classes, as ``Class.method``, but for torch's own."""
    methods = {}
    for subclass in classes:
        for base in subclass.__mro__:
            if base.__module__.partition(".")[0] in ("torch", "builtins"):
                continue
            for name, member in vars(base).items():
                if isinstance(member, property):
                    member = member.fget
                if callable(member):
                    methods[f"{base.__name__}.{name}"] = member
    return methods


def objection(functions: Mapping[str, Any]) -> str | None:
    """Why the engine cannot stand in for these functions and those that they call; or None."""
    for name, function in _with_those_called(functions):
        code = getattr(function, "__code__", None)
        if code is None or code.co_qualname != name or name not in _recorded():
            return f"{name} has been patched"
        if _digest(code) != _recorded()[name]:
            return f"{name} has been edited"
    return None


def digests(functions: Mapping[str, Any]) -> dict[str, str | None]:
    """What ``definitions.json`` must hold for these functions to pass."""
    return {name: _digest(function.__code__) for name, function in _with_those_called(functions)}


def _with_those_called(functions: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """Each function, and the package's functions that it calls by their plain names.

    Calls from an ``__init__`` do not count: the engine reads whatever weights they made.
    """
    waiting = list(functions.items())
    seen = set()
    while waiting:
        name, function = waiting.pop()
        if (name, id(function)) in seen:
            continue
        seen.add((name, id(function)))
        yield name, function
        if name.endswith(".__init__"):
            continue
        for called_name in _globals_in(function.__code__):
            called = function.__globals__.get(called_name)
            if called is not None and (called_name in _recorded() or _is_our_function(called)):
                waiting.append((called_name, called))


def _is_our_function(value: Any) -> bool:
    return hasattr(value, "__code__") and value.__module__.startswith(f"{_PACKAGE}.")


@functools.cache
def _globals_in(code: CodeType) -> frozenset[str]:
    """The global names that this code reads, in its comprehensions and inner functions too."""
    names = {step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL"}
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            names |= _globals_in(constant)
    return frozenset(names)


@functools.cache
def _recorded() -> dict[str, str]:
    return json.loads(DIGESTS.read_bytes())


def _digest(code: CodeType) -> str | None:
    return _digests_in(code.co_filename).get(code.co_qualname)


@functools.cache
def _digests_in(file: str) -> dict[str, str]:
    """Of each function and method in a source file."""
    if not Path(file).is_file():
        return {}
    functions = {}
    for node in ast.parse(Path(file).read_bytes()).body:
        if isinstance(node, ast.FunctionDef):
            functions[node.name] = node
        elif isinstance(node, ast.ClassDef):
            for member in node.body:
                if isinstance(member, ast.FunctionDef):
                    functions[f"{node.name}.{member.name}"] = member
    texts = {name: json.dumps(_essence(node), sort_keys=True) for name, node in functions.items()}
    return {name: hashlib.sha256(text.encode()).hexdigest()[:16] for name, text in texts.items()}


def _essence(node: Any) -> Any:
    """A syntax tree as plain values, which are the same in each version of Python."""
    if isinstance(node, list):
        return [_essence(item) for item in node if not _is_docstring(item)]
    if not isinstance(node, ast.AST):
        return repr(node)
    fields = {
        name: _essence(value)
        for name, value in ast.iter_fields(node)
        if name not in _IGNORED_FIELDS and value is not None and value != []
    }
    return [type(node).__name__, fields]


def _is_docstring(node: Any) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
