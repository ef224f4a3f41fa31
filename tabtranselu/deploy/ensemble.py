"""Any models behind one schema: a single fit, a bag, or a blend of them.

An ``Ensemble`` is a weighted sum of parts. A ``Part`` is one model, and is the mean of its
members: one for a single fit, or one a fold for a bag.
"""

import sys
import warnings
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.preprocessing import StandardScaler

from ..baselines import inputs
from ..baselines.protocols import Member
from ..errors import InputError, TableWarning
from ..metrics import Task
from ..table import storing
from ..table.encoding import Encoding
from ..table.schema import Schema
from . import archive
from .archive import Archive
from .formats import FORMATS, format_of

_ENCODERS = {"LabelEncoded": inputs.LabelEncoded, "OneHot": inputs.OneHot, "Native": inputs.Native}


@dataclass(frozen=True)
class Part:
    """One model of an ensemble.

    Attributes
    ----------
    name : str
    weight : float
        Its share of the blend.
    prepare : encoder or None
        The fitted encoder that turns features into the model's input. None passes them as they are.
    members : list of Member
    libraries : dict
        The version of each library that fitted it.
    """

    name: str
    weight: float
    prepare: Any
    members: list[Member]
    libraries: dict[str, str]

    @property
    def is_one_tabtranselu(self) -> bool:
        """Whether it is a single estimator of ours, which reads features with no encoder."""
        if self.prepare is not None or len(self.members) > 1:
            return False
        return format_of(self.members[0].estimator) == "tabtranselu"

    def answer(self, features: pd.DataFrame) -> np.ndarray:
        """Return probabilities (rows, classes), or values (rows, 1)."""
        mean = np.mean(self._answers_by_member(features), axis=0)
        return mean.reshape(len(features), -1)

    def disagreement(self, features: pd.DataFrame) -> np.ndarray:
        """Return the variance among a regressor's members, for each row."""
        if self.is_one_tabtranselu:  # its members are inside it
            return self.members[0].estimator.disagreement(features)
        return np.var(self._answers_by_member(features), axis=0)

    def _answers_by_member(self, features: pd.DataFrame) -> list[np.ndarray]:
        if self.prepare is not None:
            encoded = self.prepare.encoded(features)
            return [member.answer(encoded) for member in self.members]
        return [_answer_from_features(member, features) for member in self.members]

    def encode(self, features: pd.DataFrame, number: int) -> dict[str, np.ndarray]:
        """Return its inputs by name, in an ONNX graph of which it is part ``number``."""
        if self.prepare is not None:
            return {f"part_{number}": np.asarray(self.prepare.encoded(features), np.float32)}
        if not self.is_one_tabtranselu:
            raise InputError(f"{self.name} has no converter to ONNX")
        model = self.members[0].estimator
        numbers, codes = model.encoding_.apply(features, model.scalings)
        return {f"part_{number}_numbers": numbers, f"part_{number}_codes": codes}


def _answer_from_features(member: Member, features: pd.DataFrame) -> np.ndarray:
    if format_of(member.estimator) == "tabtranselu":
        # `answer` skips the estimator's own check of rows, which the ensemble's schema has made.
        return member.decoded(member.estimator.answer(features))
    return member.answer(features)


@dataclass(frozen=True)
class Ensemble:
    """A weighted sum of parts, which all read the features of one schema."""

    schema_: Schema
    parts: list[Part]

    def answer(self, features: pd.DataFrame) -> np.ndarray:
        """Return probabilities (rows, classes), or values (rows, 1)."""
        with _without_repeated_warnings():
            weighted = [part.weight * part.answer(features) for part in self.parts]
        return np.sum(weighted, axis=0)

    def disagreement(self, features: pd.DataFrame) -> np.ndarray:
        """Return the variance that a blend of one member of each part has, and the whole lacks."""
        with _without_repeated_warnings():
            variances = [part.weight**2 * part.disagreement(features) for part in self.parts]
        return np.sum(variances, axis=0)


def _without_repeated_warnings() -> warnings.catch_warnings:
    """A part with a schema of its own would repeat what the ensemble's has warned of."""
    return warnings.catch_warnings(action="ignore", category=TableWarning)


def packed(ensemble: Ensemble) -> Archive:
    """Return the ensemble as plain values and files, or raise if one of its models cannot be."""
    files: dict[str, bytes] = {}
    parts = []
    for part_number, part in enumerate(ensemble.parts):
        members = []
        for member_number, member in enumerate(part.members):
            stem = f"parts/{part_number}/{member_number}"
            for suffix, content in _member_files(member, part.name).items():
                files[f"{stem}.{suffix}"] = content
            members.append(_describe_member(member, stem))
        parts.append(
            {
                "name": part.name,
                "weight": part.weight,
                "libraries": part.libraries,
                "input": describe_encoder(part.prepare),
                "members": members,
            }
        )
    description = archive.HEADER | {"schema": storing.stored(ensemble.schema_), "parts": parts}
    return Archive(description=description, files=files)


def _member_files(member: Member, model_name: str) -> dict[str, bytes]:
    try:
        return FORMATS[format_of(member.estimator)].write(member.estimator)
    except Exception as error:  # each library raises its own types
        raise InputError(
            f"{model_name} cannot be saved: {str(error)[:200]}. Choose another model; or fit it in "
            "Python, and keep the predictor with joblib.dump, whose files run code when loaded."
        ) from None


def _describe_member(member: Member, stem: str) -> dict[str, Any]:
    mean_and_scale = None
    if member.scaler is not None:
        mean_and_scale = [member.scaler.mean_[0], member.scaler.scale_[0]]
    return {
        "format": format_of(member.estimator),
        "files": stem,
        "classes": member.classes,
        "present": member.present,
        "scale": mean_and_scale,
    }


def describe_encoder(encoder: Any) -> dict[str, Any] | None:
    if encoder is None:
        return None
    return {"kind": type(encoder).__name__, "encoding": asdict(encoder.encoding_)}


def unpacked(saved: Archive) -> Ensemble:
    """Return the ensemble that ``packed`` gave this archive for."""
    parts = [_restore_part(part, saved.files) for part in saved.description["parts"]]
    return Ensemble(schema_=storing.restored(saved.description["schema"]), parts=parts)


def _restore_part(description: dict[str, Any], files: dict[str, bytes]) -> Part:
    try:
        members = [_restore_member(member, files) for member in description["members"]]
    except (ModuleNotFoundError, InputError):
        raise
    except Exception as error:  # each library raises its own types
        changed = _changed_libraries(description["libraries"])
        if not changed:
            raise
        raise InputError(
            f"{description['name']} does not open with these libraries ({str(error)[:100]}). "
            f"Install the versions that saved it: {', '.join(changed)}."
        ) from None
    return Part(
        name=description["name"],
        weight=description["weight"],
        prepare=_restore_encoder(description["input"]),
        members=members,
        libraries=description["libraries"],
    )


def _restore_member(description: dict[str, Any], files: dict[str, bytes]) -> Member:
    prefix = f"{description['files']}."
    files_by_suffix = {
        name.removeprefix(prefix): content
        for name, content in files.items()
        if name.startswith(prefix)
    }
    task: Task = "regression"
    present = None
    if description["classes"]:
        task = "classification"
        present = np.array(description["present"])
    return Member(
        estimator=FORMATS[description["format"]].read(files_by_suffix, task),
        classes=description["classes"],
        present=present,
        scaler=_restore_scaler(description["scale"]),
        timed_out=False,
    )


def _restore_scaler(mean_and_scale: list[float] | None) -> StandardScaler | None:
    if mean_and_scale is None:
        return None
    mean, scale = mean_and_scale
    scaler = StandardScaler()
    scaler.mean_ = np.array([mean])
    scaler.scale_ = np.array([scale])
    return scaler


def _restore_encoder(description: dict[str, Any] | None) -> Any:
    if description is None:
        return None
    encoder = _ENCODERS[description["kind"]]()
    encoder.encoding_ = Encoding.of(description["encoding"])
    return encoder


def _changed_libraries(saved_versions: dict[str, str]) -> list[str]:
    """Describe the libraries that are loaded in another version than the one that saved a part."""
    changed = []
    for name, saved_version in saved_versions.items():
        loaded_version = getattr(sys.modules.get(name), "__version__", None)
        if loaded_version not in (None, saved_version):
            changed.append(f"{name} {saved_version} (here {loaded_version})")
    return changed
