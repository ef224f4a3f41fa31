"""Tell whether a class or a function is still the one that the C was written to match.

`definitions.json` holds a digest of each. Comments, docstrings, annotations and layout do not
count. After changing a definition and its C alike, run `python scripts/engine_definitions.py`.
"""

import ast
import functools
import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from types import CodeType
from typing import Any

DIGESTS = Path(__file__).with_name("definitions.json")
_PACKAGE = Path(__file__).parents[2]
_IGNORED_FIELDS = ("annotation", "returns", "type_comment", "kind")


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


@functools.cache
def _digests_in(file: str) -> dict[str, str]:
    """Of each class and function in one of the package's files. Other files have none."""
    path = Path(file)
    if _PACKAGE not in path.parents or not path.is_file():
        return {}
    digests = {}
    for node in ast.parse(path.read_bytes()).body:
        if isinstance(node, ast.ClassDef | ast.FunctionDef):
            text = json.dumps(_essence(node), sort_keys=True)
            digests[node.name] = hashlib.sha256(text.encode()).hexdigest()[:16]
    return digests


def _code_of(member: Any) -> CodeType | None:
    function = member.fget if isinstance(member, property) else member
    return getattr(getattr(function, "__func__", function), "__code__", None)


def digest(definition: Any) -> str | None:
    """None if it, or one of its methods, has been replaced by code from elsewhere."""
    members = [definition]
    if isinstance(definition, type):
        members = [m for m in vars(definition).values() if callable(m) or isinstance(m, property)]
    codes = [_code_of(member) for member in members]
    places = {code and (code.co_filename, code.co_qualname.partition(".")[0]) for code in codes}
    place = places.pop() if len(places) == 1 else None
    return _digests_in(place[0]).get(place[1]) if place else None


@functools.cache
def _recorded() -> dict[str, str]:
    return json.loads(DIGESTS.read_bytes())


def objection(definitions: Iterable[Any]) -> str | None:
    """Why the C cannot stand in for these, or None."""
    for definition in definitions:
        name = getattr(definition, "__name__", type(definition).__name__)
        found = digest(definition)
        if found is None:
            return f"{name} has been patched"
        if found != _recorded().get(name):
            return f"{name} has been edited"
    return None
