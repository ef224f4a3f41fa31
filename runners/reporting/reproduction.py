"""Say which trials hold on another processor, and which are identical to the reference's."""

from collections import defaultdict
from pathlib import Path

import pandas as pd

from ...errors import InputError
from ..analysis.cells import CellResult
from ..analysis.results import Results
from ..environment import reference_folder
from ..records import reference
from ..records.store import Record
from .names import Names
from .wording import listed

_MOST_NAMED = 6


def portability_notes(results: Results, names: Names) -> list[str]:
    """Name the models whose predictions are the same on any processor, and say why others vary."""
    models: dict[str, list[str]] = defaultdict(list)  # by their arithmetic
    blas_kernels = set()
    for result in results.cells:
        if result in results.blends:  # it is as reproducible as its parts
            continue
        for record in result.records:
            if "reproducible" in record.runtime:
                models[_arithmetic(record)].append(names.model(result.cell.model))
                blas_kernels.add(record.runtime.get("blas") or "none")

    blas = "; ".join(sorted(blas_kernels))
    reasons = {
        "cuda": "were trained on a GPU",
        "torch": "are computed in torch",
        "clock": "were stopped by a time limit",
        "library": f"are computed by other libraries (BLAS: {blas})",
    }
    sentences = []
    if "engine" in models:
        sentences.append(
            "For the same seed, these models give the same predictions on any processor: "
            f"{_listed_once(models['engine'])}."
        )
    for arithmetic, reason in reasons.items():
        if arithmetic in models:
            sentences.append(
                f"These models may differ on another processor, because they {reason}: "
                f"{_listed_once(models[arithmetic])}."
            )
    if not sentences:
        return []
    return [" ".join(sentences)]


def _listed_once(models: list[str]) -> str:
    return listed(list(dict.fromkeys(models)), most=_MOST_NAMED)


def _arithmetic(record: Record) -> str:
    """What the trial's last digits depend on. Only our engine's are the same everywhere."""
    if record.timed_out:
        return "clock"
    if record.runtime.get("reproducible") == "yes":
        return "engine"
    if record.cell.code.device != "cpu":
        return "cuda"
    if "precision" in record.runtime:  # a network
        return "torch"
    return "library"


def against_reference(results: Results, names: Names) -> list[str]:
    """Count the trials whose predictions are the reference's to the bit, and explain the others.

    There is nothing to say if the committed reference holds none of the same trials.
    """
    folder = reference_folder() / results.experiment.name
    if not (folder / "trials.csv").exists():
        return []
    try:
        return _against_folder(results, folder, names)
    except InputError as error:  # a damaged reference must not cost the report
        return [str(error)]


def _against_folder(results: Results, folder: Path, names: Names) -> list[str]:
    stored = reference.read(str(folder))
    if "predictions" not in stored:
        return []
    stored_trials = stored.dropna(subset="predictions").set_index(reference.TRIAL).sort_index()
    environment = reference.provenance(str(folder)).get("environment", {})

    shared_count = 0
    differing_count = 0
    explanations = []
    for result in results.cells:
        pairs = _shared_trials(result, stored_trials)
        differing = [pair for pair in pairs if pair[0].predictions_digest != pair[1]["predictions"]]
        shared_count += len(pairs)
        differing_count += len(differing)
        if differing:
            cause = _likely_cause(*differing[0], environment)
            dataset = names.dataset(result.cell.dataset)
            model = names.model(result.cell.model)
            explanations.append(
                f"  {dataset} / {model}: {len(differing)} of {len(pairs)} "
                f"differ. Likely cause: {cause}."
            )
    if shared_count == 0:
        return []
    identical_count = shared_count - differing_count
    source = f"the reference in {folder}"
    if names.readable:  # a page is passed on, so it names no path of this machine
        source = "the reference, which is the run that is committed with the project"
    summary = f"{identical_count} of {shared_count} trials are identical to {source}."
    return [summary, *explanations]


def _shared_trials(result: CellResult, stored: pd.DataFrame) -> list[tuple[Record, pd.Series]]:
    """Each of the cell's records that the reference has too, with the reference's row."""
    cell = result.cell
    pairs = []
    for record in result.records:
        trial = (cell.dataset, cell.bare_model, cell.setup.protocol, record.seed)
        if record.predictions_digest and trial in stored.index:
            pairs.append((record, stored.loc[trial]))
    return pairs


def _likely_cause(record: Record, stored: pd.Series, environment: dict[str, str]) -> str:
    """``environment`` is that of the reference's run."""
    if record.cell.data.fingerprint != stored["fingerprint"]:
        return "the table is not the reference's"
    config_digest, code_digest, _seed = record.key.split("-")
    stored_config_digest, stored_code_digest, _seed = stored["key"].split("-")
    if config_digest != stored_config_digest:
        return "its settings or its split are not the reference's"

    arithmetic = _arithmetic(record)
    if arithmetic == "clock":
        return "a time limit stopped it"
    if arithmetic == "cuda":
        return "it was trained on a GPU"
    if arithmetic == "torch":
        return "it was computed in torch, whose rounding depends on the processor"
    other_versions = [
        f"{name} {version} here, {environment[name]} there"
        for name, version in record.cell.code.libraries.items()
        if environment.get(name, version) != version
    ]
    if other_versions:
        return f"other library versions ({'; '.join(other_versions)})"
    if code_digest != stored_code_digest:
        return "the code has changed since the reference was made"
    if arithmetic == "engine":
        return "none is known. It should be identical, so please report this"
    return _hardware_cause(record, environment)


def _hardware_cause(record: Record, environment: dict[str, str]) -> str:
    for name, title in {"blas": "BLAS kernel", "processor": "processor"}.items():
        here = record.runtime.get(name)
        there = environment.get(name)
        if here and there and here != there:
            return f"another {title} ({here} here, {there} there)"
    return "its library does not repeat its results exactly"
