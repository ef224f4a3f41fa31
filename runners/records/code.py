"""Find the code behind a result by reading the source, without importing any of it.

Starting from the names in a config, this follows each function, class and constant that they use.
Only what those definitions do counts, not their wording or the files that they stand in. Three
kinds of module are treated differently:

- An installed library counts by its version.
- A user's module counts whole, because it may work in ways that names do not show.
- A module of ours that says ``KEYED = False`` counts only if a starting name lies in it.

The C files in a module's folder count with that module.
"""

import functools
import hashlib
import importlib.metadata
import re
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from . import definitions
from .definitions import ON_IMPORT, PACKAGE, Module, is_our_module, is_ours, locate

# These build objects, show progress, find folders or hand a frame over, so their versions do not
# change a result.
_INERT_LIBRARIES = {"hydra", "narwhals", "platformdirs", "pydantic", "threadpoolctl", "tqdm"}
_DISTRIBUTION_NAMES = {"sklearn": ["scikit-learn"], "xgboost": ["xgboost-cpu", "xgboost"]}
# A library's requirement of torch or SciPy, unless it is only for an extra or a platform.
_NUMERIC_REQUIREMENT = re.compile(r"(torch|scipy)(?![\w-])[^;]*$")
_C_COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*", re.DOTALL)


@dataclass
class Reach:
    """All that some starting names use, directly or not.

    Attributes
    ----------
    texts : set of str
        The code of each definition and C file, and each name that is used of a library.
    libraries : dict
        The version of each library.
    missing : set of str
        The libraries that are not installed.
    unkeyed : set of str
        The names that were not followed, because their module says ``KEYED = False``.
    compiled : bool
        Whether it includes C files.
    """

    texts: set[str] = field(default_factory=set)
    libraries: dict[str, str] = field(default_factory=dict)
    missing: set[str] = field(default_factory=set)
    unkeyed: set[str] = field(default_factory=set)
    compiled: bool = False

    @property
    def digest(self) -> str:
        return hashlib.sha256("\0".join(sorted(self.texts)).encode()).hexdigest()[:16]


@functools.cache
def reach(roots: frozenset[str]) -> Reach:
    """Follow these dotted names, such as ``package.module.Class``, to all that they use."""
    reached = Reach()
    root_modules = {locate(root) for root in roots}
    waiting = list(roots)
    seen = set()
    while waiting:
        dotted_name = waiting.pop()
        if dotted_name in seen:
            continue
        seen.add(dotted_name)
        if _add_if_library(reached, dotted_name):
            continue
        module = locate(dotted_name)
        if module is None:
            reached.missing.add(dotted_name.partition(".")[0])
        elif module.path.suffix != ".py":  # a user's compiled extension
            reached.texts.add(hashlib.sha256(module.path.read_bytes()).hexdigest())
        elif _is_unkeyed(module) and module not in root_modules:
            reached.unkeyed.add(dotted_name)
        else:
            waiting += _add_source(reached, module, dotted_name)
    return reached


def _add_if_library(reached: Reach, dotted_name: str) -> bool:
    """If the name lies in an installed library or the standard one, add it and return True."""
    library = dotted_name.partition(".")[0]
    if library not in sys.stdlib_module_names and library not in _INERT_LIBRARIES:
        versions = _versions(library)
        if not versions:
            return False
        reached.libraries |= versions
    reached.texts.add(dotted_name)
    return True


def _is_unkeyed(module: Module) -> bool:
    return is_ours(module.name) and "KEYED" in definitions.read(module).statements


def _add_source(reached: Reach, module: Module, dotted_name: str) -> list[str]:
    """Add the code that this name needs of its module, and return the names that the code uses."""
    source = definitions.read(module)
    name, dot, attribute = dotted_name[len(module.name) + 1 :].partition(".")
    uses = [imported + dot + attribute for imported in source.imports.get(name, ())]
    if name and is_ours(module.name):
        needed = {name, ON_IMPORT} & set(source.statements)
    else:
        needed = set(source.statements)
        uses += _imports_that_count(module)

    for needed_name in needed:
        definition = definitions.definition(module, needed_name)
        reached.texts.add(definition.text)
        uses += definition.uses

    c_sources = _c_sources(module.path.parent)
    if c_sources:
        reached.texts.update(c_sources)
        reached.compiled = True
    return uses


def _imports_that_count(module: Module) -> list[str]:
    """Return the imports of a module that counts whole.

    A user's ``import tabtranselu`` is left out, or it would bring in the whole harness. What the
    user's code takes from it is still followed.
    """
    counted = []
    for name, imports in definitions.read(module).imports.items():
        for imported in imports:
            if is_ours(module.name) or name == "*" or not is_our_module(imported):
                counted.append(imported)
    return counted


@functools.cache
def _c_sources(folder: Path) -> list[str]:
    """Return the text of each C file in the folder, without its comments and layout."""
    sources = []
    for path in folder.glob("*.[ch]"):
        code = _C_COMMENT.sub(" ", path.read_text())
        sources.append(" ".join(code.split()))
    return sources


@functools.cache
def _versions(library: str) -> dict[str, str]:
    """Return an installed library's version, with those of torch and SciPy if it needs them.

    The result is empty for anything else, such as a user's module or our own package.
    """
    module = locate(library)
    if library == PACKAGE or module is None:
        return {}
    if {"site-packages", "dist-packages"}.isdisjoint(module.path.parts):
        return {}
    distribution = _first_installed(_DISTRIBUTION_NAMES.get(library, [library]))
    if distribution is None:  # this look-up is slow, so it comes last
        providers = importlib.metadata.packages_distributions().get(library, [])
        distribution = _first_installed(providers)
    if distribution is None:
        return {}

    versions = {library: distribution.version}
    for requirement in distribution.requires or ():
        match = _NUMERIC_REQUIREMENT.match(requirement)
        if match:
            versions |= _versions(match[1])
    return versions


def _first_installed(names: Iterable[str]) -> importlib.metadata.Distribution | None:
    for name in names:
        for distribution in importlib.metadata.distributions(name=name):
            return distribution
    return None


def forget() -> None:
    """Read the source again, as a new process would."""
    definitions.forget()
    for cached in (reach, _versions, _c_sources):
        cached.cache_clear()
