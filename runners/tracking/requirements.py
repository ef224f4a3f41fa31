"""What a logged model needs in a fresh environment. This package itself goes with it."""

import importlib
import importlib.metadata
import shutil
from pathlib import Path
from typing import Any

from packaging.requirements import Requirement

from ...deploy.predictor import Predictor

_PACKAGE = __name__.partition(".")[0]
_NOT_FOR_SERVING = {"choix", "hydra-core", "openml", "xgboost"}


def _pinned(name: str) -> str:
    """As it is installed here, without a local label such as +cpu, which no index serves."""
    providers = {"sklearn": ["scikit-learn"]}.get(name, [name, f"{name}-cpu"])
    found = [own for n in providers for own in importlib.metadata.distributions(name=n)]
    if not found:
        provider = importlib.metadata.packages_distributions()[name][0]
        found = [importlib.metadata.distribution(provider)]
    return f"{found[0].name}=={found[0].version.partition('+')[0]}"


def of(predictor: Predictor, scratch: Path) -> dict[str, Any]:
    """Arguments for MLflow's ``save_model``."""
    declared = map(Requirement, importlib.metadata.requires(_PACKAGE) or ())
    names = {own.name for own in declared if not own.marker} - _NOT_FOR_SERVING
    names |= {name for part in getattr(predictor.model, "parts", ()) for name in part.libraries}
    copy = scratch / "code" / _PACKAGE
    for inner in ("", ".baselines", ".runners"):  # in a checkout, they lie side by side
        source = next(iter(importlib.import_module(_PACKAGE + inner).__path__))
        ignored = shutil.ignore_patterns("__pycache__", "conf")
        shutil.copytree(source, copy / inner[1:], ignore=ignored, dirs_exist_ok=True)
    return {"code_paths": [str(copy)], "pip_requirements": sorted(set(map(_pinned, names)))}
