"""A schema as plain values and back; and the schemas of models from 0.2 and before."""

from dataclasses import asdict, dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from .cells import Cells
from .encoding import Encoding
from .kinds import Category, Kind, Number
from .schema import KINDS, Schema


@dataclass(frozen=True)
class Blank(Kind):
    """Before format 3, a column that was empty in training still had a token."""

    name: ClassVar = "empty"

    def read(self, cells: Cells) -> dict[str, pd.Series]:
        return {"": pd.Series(np.nan, cells.raw.index)}


_KINDS: dict[str, Any] = KINDS | {Blank.name: Blank}


def stored(schema: Schema) -> dict[str, Any]:
    details = {name: asdict(kind) for name, kind in schema.columns.items()}
    shared = {"by_name": schema.by_name, "missing": schema.missing}
    shared["unreadable_as_missing"] = schema.unreadable_as_missing
    return {"kinds": schema.kinds, "details": details} | shared


def restored(
    values: dict[str, Any], encoding: Encoding | None = None, metadata: dict[str, Any] | None = None
) -> Schema:
    if encoding and "details" not in values:
        return _upgraded(values, encoding, (metadata or {}).get("reading", {}))
    columns = {}
    for name, kind in values["kinds"].items():
        fields = values["details"][name].items()
        columns[name] = _KINDS[kind](**{k: tuple(v) if type(v) is list else v for k, v in fields})
    lenient = values.get("unreadable_as_missing", False)
    return Schema(columns, values["by_name"], tuple(values["missing"]), lenient)


def _upgraded(values: dict[str, Any], encoding: Encoding, file: dict[str, Any]) -> Schema:
    """Such a schema named only the kinds. ``file`` says how ``fit`` had read its file."""
    known = {column.name: tuple(column.values) for column in encoding.categories}
    columns: dict[str, Kind] = {}
    for name, kind in values["kinds"].items():
        if kind == Number.name:
            columns[name] = Number(decimal=file.get("decimal", "."))
        elif kind == Category.name:
            columns[name] = Category(known=known[name])
        elif kind == Blank.name:
            columns[name] = Blank()
        else:  # in 2026, when 0.2 was current, it read two-digit years as 1976 to 2075
            columns[name] = _KINDS[kind](order=file.get("date_order"), first_year=1976)
    return Schema(columns, values["by_name"], tuple(file.get("missing", ())))
