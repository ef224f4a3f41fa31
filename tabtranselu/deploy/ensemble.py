"""Any models behind one schema: a single fit, a bag, or a blend of them."""

import sys
import warnings
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.preprocessing import StandardScaler

from ..baselines import inputs as encoders
from ..baselines.protocols import Member
from ..errors import InputError, TableWarning
from ..table.encoding import Encoding
from ..table.schema import Schema
from ..table.storing import restored, stored
from . import archive
from .formats import FORMATS, format_of
from .saving import Model

_INPUTS = {own.__name__: own for own in (encoders.LabelEncoded, encoders.OneHot, encoders.Native)}


@dataclass(frozen=True)
class Part:
    name: str
    weight: float
    prepare: Any  # its input's encoder, or None
    members: list[Member]
    libraries: dict[str, str]  # and their versions

    def answer(self, features: pd.DataFrame) -> np.ndarray:
        return np.mean(self._each(features), axis=0).reshape(len(features), -1)

    def disagreement(self, features: pd.DataFrame) -> np.ndarray:
        if hasattr(first := self.members[0].estimator, "disagreement") and not self.members[1:]:
            return first.disagreement(features)
        return np.var(self._each(features), axis=0)

    def _each(self, features: pd.DataFrame) -> list[np.ndarray]:
        inputs = self.prepare.encoded(features) if self.prepare else features

        def one(member: Member) -> np.ndarray:
            if self.prepare is None and hasattr(member.estimator, "answer"):  # past its own gate
                return member.decoded(member.estimator.answer(features))
            return member.answer(inputs)

        return list(map(one, self.members))

    def encode(self, features: pd.DataFrame, number: int) -> dict[str, np.ndarray]:
        """Its inputs in an ONNX graph."""
        if self.prepare:
            return {f"part_{number}": np.asarray(self.prepare.encoded(features), np.float32)}
        if not isinstance(model := self.members[0].estimator, Model) or self.members[1:]:
            raise InputError(f"{self.name} has no converter to ONNX")
        arrays = model.encoding_.apply(features, model.scalings)
        return dict(zip([f"part_{number}_numbers", f"part_{number}_codes"], arrays, strict=True))


@dataclass(frozen=True)
class Ensemble:
    schema_: Schema
    parts: list[Part]

    def answer(self, features: pd.DataFrame) -> np.ndarray:
        with warnings.catch_warnings(action="ignore", category=TableWarning):  # told already
            return np.sum([part.weight * part.answer(features) for part in self.parts], axis=0)

    def disagreement(self, features: pd.DataFrame) -> np.ndarray:
        """The variance that one member of each part has, and the whole bags have not."""
        with warnings.catch_warnings(action="ignore", category=TableWarning):
            return np.sum([p.weight**2 * p.disagreement(features) for p in self.parts], axis=0)


def stored_input(prepare: Any) -> dict[str, Any] | None:
    return prepare and {"kind": type(prepare).__name__, "encoding": asdict(prepare.encoding_)}


def _restored_input(values: dict[str, Any] | None) -> Any:
    if values is None:
        return None
    prepare = _INPUTS[values["kind"]]()
    prepare.encoding_ = Encoding.of(values["encoding"])
    return prepare


def packed(ensemble: Ensemble) -> tuple[dict[str, Any], dict[str, bytes]]:
    parts = []
    files: dict[str, bytes] = {}
    for number, part in enumerate(ensemble.parts):
        members = []
        for place, member in enumerate(part.members):
            form, stem = format_of(member.estimator), f"parts/{number}/{place}"
            try:
                contents = FORMATS[form].write(member.estimator)
            except Exception as error:  # whatever its library raises
                raise InputError(
                    f"{part.name} cannot be saved: {str(error)[:200]}. Choose another model."
                ) from None
            files |= {
                f"{stem}.{s}": c for s, c in zip(FORMATS[form].suffixes, contents, strict=True)
            }
            scale = member.scaler and [member.scaler.mean_[0], member.scaler.scale_[0]]
            own = {"classes": member.classes, "present": member.present, "scale": scale}
            members.append({"format": form, "files": stem} | own)
        named = {"name": part.name, "weight": part.weight, "libraries": part.libraries}
        parts.append(named | {"input": stored_input(part.prepare), "members": members})
    return archive.STAMP | {"schema": stored(ensemble.schema_), "parts": parts}, files


def unpacked(description: dict[str, Any], files: archive.Files) -> Ensemble:
    def member(own: dict[str, Any]) -> Member:
        form, scaler = FORMATS[own["format"]], None
        contents = (files[f"{own['files']}.{suffix}"] for suffix in form.suffixes)
        if own["scale"]:
            scaler = StandardScaler()
            scaler.mean_, scaler.scale_ = np.array(own["scale"])[:, None]
        present = own["present"] and np.array(own["present"])
        estimator = form.read(bool(own["classes"]), *contents)
        return Member(estimator, own["classes"], present, scaler, timed_out=False)

    def part(own: dict[str, Any]) -> Part:
        try:
            members = list(map(member, own["members"]))
        except (ModuleNotFoundError, InputError):
            raise
        except Exception as error:  # whatever its library raises
            if not (changed := _changed(own["libraries"])):
                raise
            raise InputError(
                f"{own['name']} does not open with these libraries ({str(error)[:100]}). "
                f"Install the versions that saved it: {', '.join(changed)}."
            ) from None
        prepare = _restored_input(own["input"])
        return Part(own["name"], own["weight"], prepare, members, own["libraries"])

    return Ensemble(restored(description["schema"]), list(map(part, description["parts"])))


def _changed(libraries: dict[str, str]) -> list[str]:
    """Those that are loaded in another version."""
    loaded = {name: getattr(sys.modules.get(name), "__version__", None) for name in libraries}
    return [
        f"{name} {version} (here {loaded[name]})"
        for name, version in libraries.items()
        if loaded[name] not in (None, version)
    ]
