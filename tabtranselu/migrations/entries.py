"""The kinds of entry in the table of changes.

A class is named by its path inside the package, such as ``"table.schema.Schema"``. A state is an
object's attributes by name, whether they come from a pickle or from a saved model's JSON.
"""

import copy
import importlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

PACKAGE = "tabtranselu"
State = dict[str, Any]

# A torch module keeps some of its attributes in these dicts of its state.
_TORCH_DICTS = ("_modules", "_parameters", "_buffers")


def find(path: str) -> Any:
    """Import the class or function that has this path inside the package."""
    module_name, _, name = path.rpartition(".")
    return getattr(importlib.import_module(f"{PACKAGE}.{module_name}"), name)


@dataclass(frozen=True)
class Moved:
    """These classes were in a module that is gone, and are now in another.

    A module that lives on needs no entry, but has to go on importing the classes that it had.
    """

    old_module: str
    new_module: str
    classes: list[str]


@dataclass(frozen=True)
class StateChange:
    """A change to the state of these classes, and of their subclasses."""

    classes: list[str]

    def apply(self, state: State) -> None:
        """Change an old state in place, and leave a current one as it is."""
        raise NotImplementedError


@dataclass(frozen=True)
class Added(StateChange):
    """New attributes, with the values that make an old object behave as it did."""

    values: dict[str, Any]

    def apply(self, state: State) -> None:
        for name, value in self.values.items():
            if not any(name in attributes for attributes in _attribute_dicts(state)):
                state[name] = copy.deepcopy(value)


@dataclass(frozen=True)
class Removed(StateChange):
    """Attributes that nothing reads any more."""

    names: list[str]

    def apply(self, state: State) -> None:
        for attributes in _attribute_dicts(state):
            for name in self.names:
                attributes.pop(name, None)


@dataclass(frozen=True)
class Converted(StateChange):
    """Any other change. The function must tell an old state from a current one by its shape."""

    function: Callable[[State], None]

    def apply(self, state: State) -> None:
        self.function(state)


def _attribute_dicts(state: State) -> list[State]:
    return [state, *(state[name] for name in _TORCH_DICTS if name in state)]
