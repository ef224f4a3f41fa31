"""Convert what earlier releases stored to today's form, as it is opened.

``changes.py`` holds the table of changes, and this module applies it. Nothing else in the library
knows what an earlier release stored. There are three ways in:

- A saved model's readers pass each piece of its JSON through ``upgraded`` or ``restored``.
- An object that users pickle inherits ``Migrated``, which converts it and all of its parts.
- A class that has moved is still found under its old module, which a pickle names.
"""

import functools
import sys
from collections.abc import Iterable, Mapping
from types import ModuleType
from typing import Any, TypeVar

from .changes import CHANGES, MODEL_FILE
from .entries import PACKAGE, Moved, State, StateChange, find

__all__ = ["MODEL_FILE", "Migrated", "current_name", "let_old_pickles_open", "restored", "upgraded"]

KEYED = False  # it changes no result: see runners/records/code.py

T = TypeVar("T")
_NEW_PATHS = {
    f"{PACKAGE}.{change.old_module}.{name}": f"{change.new_module}.{name}"
    for change in CHANGES
    if isinstance(change, Moved)
    for name in change.classes
}


def upgraded(owner: type | str, state: Mapping[str, Any]) -> State:
    """Return the stored fields of this class, or of ``MODEL_FILE``, in today's form."""
    state = dict(state)
    for change in _changes_to(owner):
        change.apply(state)
    return state


def restored(cls: type[T], fields: Mapping[str, Any]) -> T:
    """Create an object from the fields that were stored for it, by this or an earlier release."""
    return cls(**upgraded(cls, fields))


class Migrated:
    """Base class that converts an unpickled object, with all of its parts, to today's form.

    The parts need not inherit it. They are this package's objects and the torch modules that it
    holds, however deep.
    """

    def __setstate__(self, state: State) -> None:
        set_state = getattr(super(), "__setstate__", vars(self).update)
        set_state(state)
        _upgrade_in_place(self, visited=set())


def current_name(name: str) -> str:
    """Return today's full name for the class that stored data names in this way."""
    if name in _NEW_PATHS:
        return f"{PACKAGE}.{_NEW_PATHS[name]}"
    return name


def let_old_pickles_open() -> None:
    """Put the modules that are gone in ``sys.modules``, where a plain ``pickle.load`` looks."""
    for old_name in _NEW_PATHS:
        module_name = old_name.rpartition(".")[0]
        sys.modules.setdefault(module_name, _FormerModule(module_name))


class _FormerModule(ModuleType):
    """Imports a class only when a pickle asks for it, so that the package starts without torch."""

    def __getattr__(self, name: str) -> type:
        new_path = _NEW_PATHS.get(f"{self.__name__}.{name}")
        if new_path is None:
            raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")
        return find(new_path)


@functools.cache
def _changes_to(owner: type | str) -> list[StateChange]:
    paths = _paths_of(owner)
    state_changes = [change for change in CHANGES if isinstance(change, StateChange)]
    return [change for change in state_changes if paths.intersection(change.classes)]


@functools.cache
def _paths_of(owner: type | str) -> set[str]:
    """Return the paths of this class and its bases, if they are the package's."""
    if isinstance(owner, str):
        return {owner}
    names = [f"{base.__module__}.{base.__qualname__}" for base in owner.__mro__]
    return {name.removeprefix(f"{PACKAGE}.") for name in names if name.startswith(f"{PACKAGE}.")}


def _upgrade_in_place(value: Any, visited: set[int]) -> None:
    if id(value) in visited:
        return
    visited.add(id(value))
    value_type: type = type(value)
    for change in _changes_to(value_type):
        change.apply(vars(value))
    for part in _parts(value):
        _upgrade_in_place(part, visited)


def _parts(value: Any) -> Iterable[Any]:
    if isinstance(value, dict):
        return list(value.values())
    if isinstance(value, list | tuple):
        # Skip lists of plain values: a column may have ten thousand categories.
        if value and isinstance(value[0], int | float | str):
            return ()
        return value
    attributes = getattr(value, "__dict__", {})
    value_type: type = type(value)
    if _paths_of(value_type):
        return list(attributes.values())
    is_torch_module = "_modules" in attributes
    if is_torch_module:
        return list(attributes["_modules"].values())
    return ()
