"""How a predictor's model and its other fields are laid out in a saved file."""

from dataclasses import asdict, fields
from typing import TYPE_CHECKING, Any

from .. import migrations
from . import ensemble, saving
from .archive import Archive
from .ensemble import Ensemble
from .entities import KnownEntities
from .expectation import Basis
from .intervals import Intervals
from .profile import Profile
from .thresholds import Threshold

if TYPE_CHECKING:
    from .predictor import Predictor

_FOREST_FILE = "intervals.skops"
_STORED_WITH_MODEL = ("model", "classes")
# These fields are stored as dicts.
_FIELD_CLASSES = {
    "threshold": Threshold,
    "profile": Profile,
    "intervals": Intervals,
    "basis": Basis,
    "entities": KnownEntities,
}


def packed(predictor: "Predictor") -> Archive:
    """Return the predictor as plain values and files."""
    saved = _packed_model(predictor)
    values = {}
    for field in fields(predictor):
        if field.name not in _STORED_WITH_MODEL:
            values[field.name] = getattr(predictor, field.name)
    for name in _FIELD_CLASSES:
        if values[name] is not None:
            values[name] = asdict(values[name])
    if values["intervals"] is not None:
        saved.files[_FOREST_FILE] = values["intervals"].pop("forest")
    saved.description["predictor"] = values
    return saved


def _packed_model(predictor: "Predictor") -> Archive:
    model: Any = predictor.model
    if isinstance(model, Ensemble):
        saved = ensemble.packed(model)
        saved.description["classes"] = predictor.classes
        saved.description["training_rows_held"] = predictor.rows_held
        return saved
    saved = saving.packed(model)
    metadata = saved.description["metadata"]  # its summary of training is among the fields
    saved.description["metadata"] = {
        name: value for name, value in metadata.items() if name != "training"
    }
    return saved


def stored_fields(cls: "type[Predictor]", saved: Archive) -> dict[str, Any]:
    """Return the fields that ``packed`` stored beside the model, in this or an earlier release."""
    values = migrations.upgraded(cls, saved.description["predictor"])
    values["columns"] = tuple(values["columns"])
    if isinstance(values["group_column"], list):
        values["group_column"] = tuple(values["group_column"])
    if values["intervals"] is not None:
        values["intervals"]["forest"] = saved.files[_FOREST_FILE]
    return with_objects(values)


def with_objects(values: dict[str, Any]) -> dict[str, Any]:
    """Return the fields, with each that was stored as a dict as its own class again."""
    values = dict(values)
    for name, cls in _FIELD_CLASSES.items():
        if values.get(name) is not None:
            values[name] = migrations.restored(cls, values[name])
    return values
