"""Gather what a logged model needs in a fresh environment: pinned libraries, and this package."""

import importlib
import importlib.metadata
import shutil
from pathlib import Path

from packaging.requirements import Requirement

from ...deploy.predictor import Predictor

_PACKAGE = __name__.partition(".")[0]
# These are required only if one of the predictor's models uses them.
_NOT_FOR_SERVING = {"hydra-core", "openml", "xgboost"}


def pinned(predictor: Predictor) -> list[str]:
    """Return pip's requirements for serving this predictor, at the versions installed here."""
    names = set()
    for line in importlib.metadata.requires(_PACKAGE) or []:
        requirement = Requirement(line)
        is_extra = requirement.marker is not None
        if not is_extra and requirement.name not in _NOT_FOR_SERVING:
            names.add(requirement.name)
    for part in getattr(predictor.model, "parts", ()):  # only a blend has parts
        names.update(part.libraries)
    return sorted({_pin(name) for name in names})


def _pin(name: str) -> str:
    distribution = _installed_distribution(name)
    public_version, _, _ = distribution.version.partition("+")  # no index serves a label like +cpu
    return f"{distribution.name}=={public_version}"


def _installed_distribution(name: str) -> importlib.metadata.Distribution:
    """Return the distribution of this name, or the one that provides a module of this name."""
    candidates = [name, f"{name}-cpu"]
    if name == "sklearn":
        candidates = ["scikit-learn"]
    for candidate in candidates:
        for distribution in importlib.metadata.distributions(name=candidate):
            return distribution
    providers = importlib.metadata.packages_distributions()[name]  # slow, so it is tried last
    return importlib.metadata.distribution(providers[0])


def copy_package(folder: Path) -> Path:
    """Copy this package's code into the folder, laid out as a wheel installs it."""
    copy = folder / _PACKAGE
    # In a checkout, the two subpackages lie beside the library, so each is copied by itself.
    destinations = {
        _PACKAGE: copy,
        f"{_PACKAGE}.baselines": copy / "baselines",
        f"{_PACKAGE}.runners": copy / "runners",
    }
    ignored = shutil.ignore_patterns("__pycache__", "conf")
    for package, destination in destinations.items():
        source = next(iter(importlib.import_module(package).__path__))
        shutil.copytree(source, destination, ignore=ignored, dirs_exist_ok=True)
    return copy
